#include "web/html.h"

#include "base/os.h"
#include "views/view.h"

#include <string.h>

#define EMBED(name, file)                                                          \
    __asm__(".pushsection " OS_CONSTANTS_SECTION "\n" OS_SYMBOL(                   \
        name) ": .incbin \"" HOLDFAST_BUNDLE "/" file "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(BUNDLE_SCRIPT, "page.js");
EMBED(BUNDLE_STYLE, "page.css");
EMBED(BUNDLE_HASHES, "hashes.txt");

#define DOCTYPE "<!doctype html>\n"
#define TITLE "<title>Holdfast</title>\n"

void add_policy(struct text *text, bool may_ask_server)
{
    text_printf(text,
                "default-src 'none'; %s; img-src data:; base-uri 'none'; form-action 'none'%s",
                BUNDLE_HASHES, may_ask_server ? "; connect-src 'self'" : "");
}

static int add_without_markup(const char *bytes, size_t size, void *text)
{
    for (const char *mark; (mark = memchr(bytes, '<', size)); bytes = mark + 1) {
        text_add_bytes(text, bytes, (size_t)(mark - bytes));
        text_add(text, "\\u003c");
        size -= (size_t)(mark + 1 - bytes);
    }
    text_add_bytes(text, bytes, size);
    return 0;
}

void add_inert_json(struct text *text, const json_t *value)
{
    text->failed |= json_dump_callback(value, add_without_markup, text,
                                       COMPACT_JSON | JSON_REAL_PRECISION(6)) != 0;
}

void add_html(struct text *text, const struct sources *sources, json_t *sections, bool has_strings)
{
    bool is_explorer = !sections;
    json_auto_t *data =
        json_pack("{ss so sb sb so sO*}", "version", HOLDFAST_VERSION, "file",
                  json_of_bytes(sources->main_file, ""), "explorer", is_explorer, "strings",
                  has_strings, "sources", json_of_sources(sources), "sections", sections);
    text_add(text, DOCTYPE "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"");
    add_policy(text, is_explorer);
    text_printf(text,
                "\">\n<meta name=\"viewport\" content=\"width=device-width\">\n" TITLE
                "<link rel=\"icon\" href=\"data:,\">\n<style>%s</style>\n"
                "<body><noscript>This page needs JavaScript.</noscript>\n"
                "<script type=\"application/json\" id=\"data\">",
                BUNDLE_STYLE);
    add_inert_json(text, data);
    text_printf(text, "</script>\n<script>%s</script>\n", BUNDLE_SCRIPT);
}

bool is_our_html(const uint8_t *head, size_t size)
{
    return memmem(head, size, DOCTYPE, strlen(DOCTYPE)) == head &&
           memmem(head, size, TITLE, strlen(TITLE));
}
