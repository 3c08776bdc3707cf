/* The line on which a script declares one of its outermost variables. A snapshot has no positions
 * for variables, and only the first 1,024 characters of each script. The rest is read from the
 * script's file, if that is on this machine and begins the same. */
#include "base/confinement.h"
#include "base/descriptor.h"
#include "languages/javascript/javascript.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define LONGEST_SCRIPT (32 << 20)

bool js_is_in_identifier(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           character & 0x80;
}

static bool read_script(const char *name, const struct text *beginning, struct text *whole)
{
    name += starts_with(name, "file://") ? strlen("file://") : 0;
    struct stat status;
    if (*name != '/' || stat(name, &status) || !S_ISREG(status.st_mode) ||
        status.st_size > LONGEST_SCRIPT)
        return false;
    SCOPED_DESCRIPTOR int fd = open_input(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char block[1 << 14];
    for (ssize_t got = 0; fd >= 0 && whole->chars.count < (size_t)status.st_size &&
                          !whole->failed && (got = read(fd, block, sizeof block)) > 0;)
        text_add_bytes(whole, block, (size_t)got);
    return starts_with(text_string(whole), text_string(beginning));
}

static bool ends_with_keyword(const char *line, const char *end)
{
    static const char *const KEYWORDS[] = {"const", "let", "var", "class", "function"};
    const char *word = end;
    while (word > line && js_is_in_identifier(word[-1]))
        word--;
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if ((size_t)(end - word) == strlen(KEYWORDS[i]) && starts_with(word, KEYWORDS[i]))
            return true;
    return false;
}

/* As in `let name` or `const a = 1, name = 2`. `line` is past its indentation. */
static bool is_declaration(const char *line, const char *name, size_t length)
{
    const char *before = name;
    const char *after = name + length;
    if (js_is_in_identifier(*after) || (name > line && js_is_in_identifier(name[-1])) ||
        *line == '*' || starts_with(line, "//") || starts_with(line, "/*"))
        return false;
    while (before > line && before[-1] == ' ')
        before--;
    after += strspn(after, " ");
    return ends_with_keyword(line, before) ||
           (before > line && before[-1] == ',' && *after == '=' && !strchr("=>", after[1]) &&
            ends_with_keyword(line, line + strcspn(line, " \n")));
}

/* Functions may declare the same name, but they are indented further. A tie settles nothing, and in
 * part of a script, nor does an indented line. */
static uint32_t find_line(const char *source, const char *name, bool is_whole)
{
    size_t least = is_whole ? SIZE_MAX : 1;
    uint32_t found = 0;
    uint32_t number = 1;
    const char *line = source;
    const char *end = strchrnul(line, '\n');
    for (const char *at = source; (at = strstr(at, name)); at++) {
        for (; at > end; number++)
            end = strchrnul(line = end + 1, '\n');
        size_t indent = strspn(line, " \t");
        if (indent > least || !is_declaration(line + indent, at, strlen(name)))
            continue;
        found = indent < least || found == number ? number : 0;
        least = indent;
    }
    return found;
}

uint32_t js_find_declaration(struct interpreter *interpreter, const struct module_scope *scope,
                             const char *name)
{
    struct inspector *inspector = &interpreter->inspector;
    uint64_t key = hash_string(name) ^ hash_number(scope->node);
    uint32_t line = map_get(&interpreter->declarations, key);
    if (line != NONE)
        return line;
    SCOPED_TEXT struct text beginning = {0};
    SCOPED_TEXT struct text whole = {0};
    enum text_extent extent = js_add_text(
        inspector, js_internal(inspector, scope->script, "source"), LONGEST_SCRIPT, &beginning);
    bool has_file = extent == PARTIAL_TEXT && read_script(scope->name, &beginning, &whole);
    line = *name ? find_line(text_string(has_file ? &whole : &beginning), name,
                             has_file || extent == WHOLE_TEXT)
                 : 0;
    struct error ignored; /* it would only be found again */
    (void)map_put(&interpreter->declarations, key, line, &ignored);
    return line;
}
