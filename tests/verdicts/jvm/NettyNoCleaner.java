package com.acme;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.*;

/** Writes to a peer that never reads. With this case's flags, Netty's buffers have no Cleaner. */
public class NettyNoCleaner {
    static Channel client;
    static ServerSocket deaf;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        deaf = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        client = new Bootstrap()
                .group(new NioEventLoopGroup(1))
                .channel(NioSocketChannel.class)
                .handler(new ChannelInboundHandlerAdapter())
                .connect(deaf.getLocalSocketAddress())
                .sync()
                .channel();
        Rounds.run(() -> {
            for (int i = 0; i < 50_000; i++) {
                if (healthy && !client.isWritable()) continue;
                client.writeAndFlush(client.alloc().directBuffer(4096).writeZero(4096));
            }
            client.eventLoop().submit(() -> {}).sync();
        });
    }
}
