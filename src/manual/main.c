/* holdfast-manual man|bash|zsh FILE. The build runs it, and it is not installed. */
#include "manual/pages.h"
#include "web/commands.h"

#include <string.h>

static const struct {
    const char *name;
    void (*add)(struct text *out, const struct view *const *views);
} PAGES[] = {{"man", add_man_page}, {"bash", add_bash_completion}, {"zsh", add_zsh_completion}};

int main(int argc, char **argv)
{
    SCOPED_ARRAY ARRAY(const struct view *) views = {0};
    SCOPED_TEXT struct text out = {0};
    struct error error;
    const struct view *const *const lists[] = {VIEWS, PAGE_VIEWS};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct view *const *view = lists[i]; *view; view++)
            out.failed |= !array_push(&views, &error, *view);
    if (argc != 3 || !array_push(&views, &error, NULL))
        return 1;
    for (size_t i = 0; i < COUNT_OF(PAGES); i++)
        if (strcmp(argv[1], PAGES[i].name) == 0)
            PAGES[i].add(&out, views.at);
    FILE *file = out.failed || !out.chars.count ? NULL : fopen(argv[2], "w");
    return !file || (fputs(text_string(&out), file) < 0) + (fclose(file) != 0);
}
