package com.acme;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.net.*;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A feed ignores isWritable(), and its one subscriber never reads. */
public class NettySlowClient {
    static class Feed {
        final Set<Channel> subscribers = ConcurrentHashMap.newKeySet();

        void publish(boolean healthy) {
            for (Channel channel : subscribers) {
                if (healthy && !channel.isWritable()) continue;
                channel.writeAndFlush(channel.alloc().buffer(256).writeZero(256));
            }
        }
    }

    @ChannelHandler.Sharable
    static class Join extends ChannelInboundHandlerAdapter {
        @Override
        public void channelActive(ChannelHandlerContext context) {
            FEED.subscribers.add(context.channel());
        }
    }

    static final Feed FEED = new Feed();
    static final Socket CLIENT = new Socket();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        CLIENT.connect(new ServerBootstrap()
                .group(new NioEventLoopGroup(2))
                .channel(NioServerSocketChannel.class)
                .childHandler(new Join())
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel()
                .localAddress());
        while (FEED.subscribers.isEmpty()) Thread.sleep(10);
        Rounds.run(() -> {
            for (int i = 0; i < 250_000; i++) FEED.publish(healthy);
            for (Channel channel : FEED.subscribers) channel.eventLoop().submit(() -> {}).sync();
        });
    }
}
