package com.acme;

import freemarker.cache.*;
import freemarker.template.*;
import java.io.StringWriter;
import java.util.Map;

/** The same text is registered under a new name for each mail, in a cache with strong references. */
public class FreemarkerPerMail {
    static boolean healthy;

    static class Templates {
        final Configuration config = new Configuration(Configuration.VERSION_2_3_31);

        String render(long mail, String text) throws Exception {
            String name = healthy ? "welcome" : "mail-" + mail;
            ((StringTemplateLoader) config.getTemplateLoader()).putTemplate(name, text, 1);
            StringWriter out = new StringWriter();
            config.getTemplate(name).process(Map.of("name", "Ada", "total", 3), out);
            return out.toString();
        }
    }

    static final Templates TEMPLATES = new Templates();
    static long next;

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        TEMPLATES.config.setTemplateLoader(new StringTemplateLoader());
        TEMPLATES.config.setLocalizedLookup(false);
        TEMPLATES.config.setCacheStorage(new StrongCacheStorage());
        Rounds.run(() -> {
            for (int i = 0; i < 3000; i++)
                TEMPLATES.render(next++, "<p>Dear ${name},</p><#if total gt 2>You have ${total} items.</#if>\n".repeat(7));
        });
    }
}
