#include "render/page.h"

#include "base/resident.h"
#include "base/unicode.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define NARROWEST 40
#define ELLIPSIS "..."
#define SHORTEST_FITTED 16

bool is_capable_terminal(FILE *out)
{
    const char *terminal = getenv("TERM");
    return isatty(fileno(out)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

struct page page_open(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    struct page page = {.out = out,
                        .colour = is_capable_terminal(out) && !(no_colour && *no_colour)};
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col)
        page.width = MAX(size.ws_col, NARROWEST);
    return page;
}

static bool is_unsafe(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void text_add_escaped(struct text *text, const char *string)
{
    const uint8_t *at = (const uint8_t *)string;
    while (*at >= ' ' && *at <= '~')
        at++;
    text_add_bytes(text, string, (size_t)(at - (const uint8_t *)string));
    for (const uint8_t *end = at + strlen((const char *)at); at < end;) {
        uint32_t character = utf8_next(&at, end);
        if (is_unsafe(character))
            text_printf(text, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        else
            text_add_character(text, character);
    }
}

static size_t columns_of(uint32_t character)
{
    locale_t before = uselocale(utf8_locale());
    int known = wcwidth((wchar_t)character);
    uselocale(before);
    return known < 0 ? 1 : (size_t)known;
}

/* Moves over as many whole characters as fit in `*room`, and takes their width from it. */
static const char *advance(const char *string, const char *end, size_t *room)
{
    while (string < end) {
        if (*string >= ' ' && *string <= '~' && *room) {
            string++;
            --*room;
            continue;
        }
        const uint8_t *next = (const uint8_t *)string;
        uint32_t character = utf8_next(&next, (const uint8_t *)end);
        size_t width = character < 0x80 ? 1 : columns_of(character);
        if (is_unsafe(character))
            width = character < 0x100 ? strlen("\\xNN") : strlen("\\uNNNN");
        if (width > *room)
            break;
        *room -= width;
        string = (const char *)next;
    }
    return string;
}

static size_t width_of(const char *string, const char *end)
{
    size_t room = SIZE_MAX;
    advance(string, end, &room);
    return SIZE_MAX - room;
}

size_t display_width(const char *string)
{
    return width_of(string, string + strlen(string));
}

/* The characters must already be escaped. */
static void put(struct page *page, enum style style, const char *string, const char *end)
{
    static const char *const CODES[] = {
        [STYLE_STRONG] = "1", [STYLE_FAINT] = "2", [STYLE_ACCENT] = "1;36", [STYLE_ALERT] = "1;31"};
    bool styled = page->colour && style != STYLE_PLAIN && string < end;
    if (styled)
        fprintf(page->out, "\033[%sm", CODES[style]);
    resident_fwrite(page->out, string, (size_t)(end - string));
    if (styled)
        fputs("\033[0m", page->out);
    page->column += width_of(string, end);
}

static size_t room_left(const struct page *page)
{
    return page->width ? page->width - MIN(page->column, page->width) : SIZE_MAX;
}

void page_write(struct page *page, enum style style, const char *string)
{
    SCOPED_TEXT struct text escaped = {0};
    text_add_escaped(&escaped, string);
    page->failed |= escaped.failed;
    const char *at = text_string(&escaped);
    for (const char *end = at + escaped.chars.count; at < end;) {
        size_t room = room_left(page);
        const char *limit = advance(at, end, &room);
        const char *space = limit;
        while (space < end && space > at && *space != ' ')
            space--;
        /* A word longer than a whole line is left for the terminal to break. */
        if (space == at && *at != ' ' && page->column <= page->hanging_indent)
            space = strchrnul(at, ' ');
        put(page, style, at, space);
        at = space + strspn(space, " ");
        if (space < end) {
            size_t indent = page->hanging_indent;
            page_newline(page);
            page_indent(page, indent);
        }
    }
}

void page_printf(struct page *page, enum style style, const char *format, ...)
{
    SCOPED_TEXT struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    page->failed |= text.failed;
    page_write(page, style, text_string(&text));
}

void page_write_fitted(struct page *page, enum style style, const char *string)
{
    SCOPED_TEXT struct text escaped = {0};
    text_add_escaped(&escaped, string);
    page->failed |= escaped.failed;
    const char *at = text_string(&escaped);
    const char *end = at + escaped.chars.count;
    size_t room = MAX(room_left(page), SHORTEST_FITTED);
    size_t width = width_of(at, end);
    if (width > room) {
        /* The end of a name says more than its package. */
        size_t head = room / 3;
        size_t skipped = width - (room - head - strlen(ELLIPSIS));
        put(page, style, at, advance(at, end, &head));
        put(page, STYLE_FAINT, ELLIPSIS, &ELLIPSIS[strlen(ELLIPSIS)]);
        at = advance(at, end, &skipped);
    }
    put(page, style, at, end);
}

void page_indent(struct page *page, size_t column)
{
    for (; page->column < column; page->column++)
        fputc(' ', page->out);
    page->hanging_indent = page->width && page->column > page->width * 2 / 3 ? 0 : page->column;
}

void page_newline(struct page *page)
{
    fputc('\n', page->out);
    page->column = page->hanging_indent = 0;
}

static void add_shell_word(struct text *text, const char *word)
{
    static const char SAFE[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                               "_-./:@+,=%";
    bool quoted = !*word || word[strspn(word, SAFE)];
    text_add(text, quoted ? " '" : " ");
    for (; *word; word++)
        *word == '\'' ? text_add(text, "'\\''") : text_add_bytes(text, word, 1);
    text_add(text, quoted ? "'" : "");
}

void page_heading(struct page *page, const char *heading)
{
    page_newline(page);
    page_write(page, STYLE_STRONG, heading);
    page_newline(page);
}

void page_command(struct page *page, const char *lead, const char *const *words)
{
    SCOPED_TEXT struct text command = {0};
    text_add(&command, "holdfast");
    for (; *words; words++)
        add_shell_word(&command, *words);
    page->failed |= command.failed;
    /* Never wrapped by us, or it could not be pasted. */
    size_t width = page->width;
    page->width = 0;
    page_write(page, STYLE_FAINT, lead);
    page_write(page, STYLE_STRONG, text_string(&command));
    page->width = width;
    page_newline(page);
}
