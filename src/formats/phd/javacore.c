#include "formats/phd/javacore.h"

#include "base/cursor.h"
#include "base/unicode.h"
#include "formats/jvm/class_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_LINE 8192 /* the rest of a longer one is dropped */
#define BLANKS " \t"

struct parser {
    struct javacore *javacore;
    struct names *names;
    struct error *error;
    struct cursor cursor;
    struct text line;
    struct text scratch;
    struct map seen_threads;
    struct map site_by_text;
    struct redaction *redaction; /* NULL unless a copy is being written */
    struct writer *copy;
    bool in_thread; /* stack lines belong to the last thread */
    bool in_loader;
};

static void parser_free(struct parser *parser)
{
    cursor_free(&parser->cursor);
    text_free(&parser->line);
    text_free(&parser->scratch);
    map_free(&parser->seen_threads);
    map_free(&parser->site_by_text);
}

void javacore_free(struct javacore *javacore)
{
    array_free(&javacore->threads);
    array_free(&javacore->sites);
    array_free(&javacore->stacks);
    array_free(&javacore->locks);
    array_free(&javacore->loaders);
    array_free(&javacore->classes);
    text_free(&javacore->version);
    text_free(&javacore->command_line);
}

/* Ends the string at `separator`, and returns what followed it; NULL stays NULL. */
static char *cut_at(char *separator)
{
    if (separator)
        *separator++ = '\0';
    return separator;
}

/* The hexadecimal number after the label, or 0. */
static uint64_t address_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 16) : 0;
}

static bool intern_class_name(struct parser *parser, const char *written, uint32_t *name)
{
    text_clear(&parser->scratch);
    java_add_source_name(&parser->scratch, written);
    return text_check(&parser->scratch, parser->error) &&
           names_intern(parser->names, text_string(&parser->scratch), name, parser->error);
}

/* A javacore does not tell a timed wait from another. */
static const char *const STATES[][2] = {{" state:R,", "runnable"},
                                        {" state:B,", "blocked"},
                                        {" state:CW,", "waiting"},
                                        {" state:P,", "waiting"},
                                        {" state:Z,", "terminated"}};

static const char *state_in(const char *details)
{
    for (size_t i = 0; i < COUNT_OF(STATES); i++)
        if (strstr(details, STATES[i][0]))
            return STATES[i][1];
    return NULL;
}

/* "main" J9VMThread:0x2D00500, j9thread_t:0x7A75C0, java/lang/Thread:0xFFB23D90, state:R
 * "" J9VMContinuation:0x7F3C4400, java/lang/Thread:0xFFB31A08
 *
 * The second form is a stack that is not running: a parked virtual thread's, or that of a carrier
 * whose virtual thread is listed in the first form. */
static bool read_thread(struct parser *parser, char *text)
{
    struct javacore *javacore = parser->javacore;
    const char *details = *text == '"' ? cut_at(strrchr(text + 1, '"')) : NULL;
    parser->in_thread = false;
    if (!details)
        return true;
    /* The thread that asked for the javacore is listed twice. */
    uint64_t id = address_after(details, "J9VMThread:") | address_after(details, "TID:") |
                  address_after(details, "J9VMContinuation:");
    if (id && map_get(&parser->seen_threads, id) != NONE)
        return true;
    struct javacore_thread thread = {.address = address_after(details, "java/lang/Thread:"),
                                     .first_site = (uint32_t)javacore->stacks.count};
    const char *state = state_in(details);
    parser->in_thread = true;
    return (!state || names_intern(parser->names, state, &thread.state, parser->error)) &&
           map_put(&parser->seen_threads, id, 0, parser->error) &&
           names_intern(parser->names, text + 1, &thread.name, parser->error) &&
           array_push(&javacore->threads, parser->error, thread);
}

/* (java/lang/Thread getId:0x14, isDaemon:true) */
static bool read_daemon(struct parser *parser, char *text)
{
    if (parser->in_thread)
        array_end(&parser->javacore->threads)[-1].is_daemon = strstr(text, "isDaemon:true");
    return true;
}

/* Type: Virtual, Type: Carrier or Type: Platform */
static bool read_thread_type(struct parser *parser, char *text)
{
    if (parser->in_thread)
        array_end(&parser->javacore->threads)[-1].is_virtual = starts_with(text, "Type: Virtual");
    return true;
}

/* java/io/Foo.read(Foo.java:272(Compiled Code)), (Native Method) or (Bytecode PC:7) */
static bool add_site(struct parser *parser, char *text)
{
    struct site site = {0};
    char *place = cut_at(strchr(text, '('));
    const char *method = cut_at(strrchr(text, '.'));
    if (place && starts_with(place, "Native Method")) {
        site.line = LINE_NATIVE;
    } else if (place && !starts_with(place, "Bytecode PC")) {
        place[strcspn(place, "()")] = '\0';
        const char *number = cut_at(strchr(place, ':'));
        long line = number ? strtol(number, NULL, 10) : 0;
        site.line = line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
        if (!names_intern(parser->names, place, &site.file, parser->error))
            return false;
    }
    return (!method || intern_class_name(parser, text, &site.class_name)) &&
           names_intern(parser->names, method ? method : text, &site.method, parser->error) &&
           array_push(&parser->javacore->sites, parser->error, site);
}

static bool read_frame(struct parser *parser, char *text)
{
    struct javacore *javacore = parser->javacore;
    if (!parser->in_thread || !starts_with(text, "at "))
        return true;
    /* Equal places must share a site, whether or not they were compiled. */
    cut_at(strstr(text, "(Compiled Code)"));
    if (ends_with(text, ")"))
        cut_at(strrchr(text, ')'));
    uint32_t key = 0;
    if (!names_intern(parser->names, text, &key, parser->error))
        return false;
    uint32_t site = map_get(&parser->site_by_text, key);
    if (site == NONE) {
        site = (uint32_t)javacore->sites.count;
        if (!map_put(&parser->site_by_text, key, site, parser->error) ||
            !add_site(parser, text + strlen("at ")))
            return false;
    }
    javacore->threads.at[javacore->threads.count - 1].depth++;
    return array_push(&javacore->stacks, parser->error, site);
}

/* (entered lock: java/io/Foo@0xFFB044B0, entry count: 1) */
static bool read_lock(struct parser *parser, char *text)
{
    static const char PREFIX[] = "(entered lock: ";
    struct javacore *javacore = parser->javacore;
    if (!parser->in_thread || !starts_with(text, PREFIX))
        return true;
    const char *address = cut_at(strrchr(text + strlen(PREFIX), '@'));
    struct javacore_lock lock = {.thread = (uint32_t)javacore->threads.count - 1};
    uint32_t frames = javacore->threads.at[lock.thread].depth;
    if (!address || !frames)
        return true;
    lock.depth = frames - 1;
    lock.object.address = strtoull(address, NULL, 16);
    return intern_class_name(parser, text + strlen(PREFIX), &lock.object.class_name) &&
           array_push(&javacore->locks, parser->error, lock);
}

/* Loader sun/misc/Launcher$AppClassLoader(0xFFB23CE0) */
static bool read_loader(struct parser *parser, char *text)
{
    static const char PREFIX[] = "Loader ";
    const char *address = cut_at(strrchr(text, '('));
    parser->in_loader = address && starts_with(text, PREFIX);
    if (!parser->in_loader)
        return true;
    const char *name = text + strlen(PREFIX);
    struct javacore_loader loader = {.object.address = strtoull(address, NULL, 16),
                                     .boot = strcmp(name, "*System*") == 0};
    return (loader.boot || intern_class_name(parser, name, &loader.object.class_name)) &&
           array_push(&parser->javacore->loaders, parser->error, loader);
}

/* java/util/ArrayList(0x2F01000) */
static bool read_class(struct parser *parser, char *text)
{
    struct javacore *javacore = parser->javacore;
    if (!parser->in_loader || !cut_at(strchr(text, '(')))
        return true;
    struct javacore_class class = {.loader = (uint32_t)javacore->loaders.count - 1};
    return intern_class_name(parser, text, &class.name) &&
           array_push(&javacore->classes, parser->error, class);
}

static bool read_version(struct parser *parser, char *text)
{
    text_clear(&parser->javacore->version);
    text_add(&parser->javacore->version, text);
    return text_check(&parser->javacore->version, parser->error);
}

static bool read_command_line(struct parser *parser, char *text)
{
    struct text *line = &parser->javacore->command_line;
    text_clear(line);
    text_printf(line, "%s%s", text, parser->line.chars.count >= LONGEST_LINE ? "..." : "");
    return text_check(line, parser->error);
}

static const struct line_kind {
    const char *tag;
    bool (*read)(struct parser *parser, char *text);
    const char *prefix; /* of the lines that a copy has as they are */
} LINES[] = {
    {"1CIJAVAVERSION", read_version, ""},
    {"1CICMDLINE", read_command_line, NULL},
    {"3XMTHREADINFO", read_thread, NULL},
    {"3XMTHREADINFO4", read_thread_type, ""},
    {"3XMJAVALTHREAD", read_daemon, "(java/lang/Thread getId:"},
    {"3XMVTHDINFO", read_thread, NULL},
    {"3XMVTHDINFO1", read_thread_type, ""},
    {"4XESTACKTRACE", read_frame, "at "},
    {"5XESTACKTRACE", read_lock, "(entered lock: "},
    {"2CLTEXTCLLOAD", read_loader, "Loader "},
    {"3CLTEXTCLASS", read_class, ""},
};

/* A thread's line keeps its addresses, and its name only if the runtime chose that. */
static void add_thread_line(struct parser *parser, char *text, struct text *line)
{
    static const char *const LABELS[] = {
        "J9VMThread:", "TID:", "J9VMContinuation:", "java/lang/Thread:"};
    const char *details = *text == '"' ? cut_at(strrchr(text + 1, '"')) : NULL;
    if (!details)
        return;
    text_add(line, "\"");
    redaction_add_name(parser->redaction, line, 1U << NAME_OF_THREAD, text + 1);
    text_add(line, "\"");
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        if (address_after(details, LABELS[i]))
            text_printf(line, " %s0x%" PRIX64 ",", LABELS[i], address_after(details, LABELS[i]));
    for (size_t i = 0; i < COUNT_OF(STATES); i++)
        text_add(line, strstr(details, STATES[i][0]) ? STATES[i][0] : "");
}

static bool copy_line(struct parser *parser, const struct line_kind *kind, char *text)
{
    struct text *line = &parser->scratch;
    text_clear(line);
    text_printf(line, "%-14s ", kind->tag);
    if (!kind->prefix)
        add_thread_line(parser, text, line);
    else if (kind->read == read_thread_type)
        text_add(line, starts_with(text, "Type: Virtual") ? "Type: Virtual" : "Type: Platform");
    else if (starts_with(text, kind->prefix))
        text_add(line, text);
    text_add(line, "\n");
    return text_check(line, parser->error) &&
           writer_add_string(parser->copy, text_string(line), parser->error);
}

static bool parse_line(struct parser *parser, char *line)
{
    char *text = cut_at(strpbrk(line, BLANKS));
    text = text ? text + strspn(text, BLANKS) : NULL;
    for (const struct line_kind *kind = LINES; text && kind < LINES + COUNT_OF(LINES); kind++)
        if (strcmp(line, kind->tag) == 0 && !(parser->copy && kind->read == read_command_line))
            return parser->copy ? copy_line(parser, kind, text) : kind->read(parser, text);
    if (parser->copy)
        parser->redaction->tallies[REMOVED_RECORDS]++;
    return true;
}

static bool read_line(struct parser *parser)
{
    struct cursor *cursor = &parser->cursor;
    uint8_t bytes[LONGEST_LINE];
    size_t length = 0;
    while (!cursor_at_limit(cursor)) {
        const uint8_t *byte = cursor_take(cursor, 1, parser->error);
        if (!byte)
            return false;
        if (*byte == '\n')
            break;
        if (*byte != '\r' && length < sizeof bytes)
            bytes[length++] = *byte;
    }
    if (!length)
        return true;
    text_clear(&parser->line);
    text_add_modified_utf8(&parser->line, bytes, length);
    return text_check(&parser->line, parser->error) && parse_line(parser, parser->line.chars.at);
}

static bool read_lines(struct parser *parser, const struct neighbour *file)
{
    SCOPED(source_close) struct source source = {0};
    if (!neighbour_open(&source, file, parser->error) ||
        (source_needs_unpacking(&source) && !fail(parser->error, "%s: is compressed", file->path)))
        return false;
    cursor_init(&parser->cursor, &source);
    while (!cursor_at_limit(&parser->cursor))
        if (!read_line(parser))
            return false;
    return true;
}

bool javacore_read(struct javacore *javacore, const struct neighbour *file, struct names *names,
                   struct error *error)
{
    SCOPED(parser_free)
    struct parser parser = {.javacore = javacore, .names = names, .error = error};
    return read_lines(&parser, file);
}

bool javacore_redact(const struct neighbour *file, struct redaction *redaction, struct error *error)
{
    SCOPED(parser_free)
    struct parser parser = {.error = error,
                            .redaction = redaction,
                            .copy = redaction->begin_companion(redaction, JAVACORE_SUFFIX)};
    return parser.copy && read_lines(&parser, file);
}
