package com.acme;

import java.util.*;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Element;

/** The crawler keeps a page's heading, which points at its parent. */
public class JsoupTitles {
    static boolean healthy;

    record PageInfo(String url, Element heading) {}

    static class Crawler {
        final Map<String, PageInfo> visited = new LinkedHashMap<>();

        void visit(String url) {
            StringBuilder html = new StringBuilder("<h1>" + url + "</h1><ul>");
            for (int i = 0; i < 100; i++) html.append("<li class=row><a href='/p/" + i + "'>Product " + i + "</a></li>");
            Element heading = Jsoup.parse(html.toString()).selectFirst("h1");
            visited.put(url, new PageInfo(url, healthy ? new Element("h1").text(heading.text()) : heading));
        }
    }

    static final Crawler CRAWLER = new Crawler();

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 500; i++) CRAWLER.visit("/page/" + i);
        });
    }
}
