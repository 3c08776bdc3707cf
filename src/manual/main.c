/* holdfast-manual man|reference|bash|zsh FILE. The build runs it, and it is not installed. */
#include "manual/pages.h"
#include "mcp/commands.h"

#include <string.h>

static const struct {
    const char *name;
    void (*add)(struct text *out, const struct view *const *views);
} PAGES[] = {{"man", add_man_page},
             {"reference", add_command_reference},
             {"bash", add_bash_completion},
             {"zsh", add_zsh_completion}};

int main(int argc, char **argv)
{
    SCOPED_TEXT struct text out = {0};
    if (argc != 3)
        return 1;
    for (size_t i = 0; i < COUNT_OF(PAGES); i++)
        if (strcmp(argv[1], PAGES[i].name) == 0)
            PAGES[i].add(&out, PROGRAM_VIEWS);
    FILE *file = out.failed || !out.chars.count ? NULL : fopen(argv[2], "w");
    return !file || (fputs(text_string(&out), file) < 0) + (fclose(file) != 0);
}
