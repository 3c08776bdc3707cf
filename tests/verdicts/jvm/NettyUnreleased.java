package com.acme;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.net.*;

/** A handler drops each pooled buffer without releasing it. */
public class NettyUnreleased {
    static boolean healthy;

    @ChannelHandler.Sharable
    static class IngestHandler extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (healthy) ((ByteBuf) message).release();
        }
    }

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        SocketAddress address = new ServerBootstrap()
                .group(new NioEventLoopGroup(2))
                .channel(NioServerSocketChannel.class)
                .childHandler(new IngestHandler())
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel()
                .localAddress();
        Rounds.run(() -> {
            for (int i = 0; i < 2; i++) upload(address);
        });
    }

    static void upload(SocketAddress address) throws Exception {
        try (Socket socket = new Socket()) {
            socket.connect(address);
            for (int i = 0; i < 600; i++) socket.getOutputStream().write(new byte[65_536]);
            socket.shutdownOutput();
            // The server closes its end once it has read everything.
            socket.getInputStream().read();
        }
    }
}
