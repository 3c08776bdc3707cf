/* What may be shown of a JavaScript heap's names, given the evidence of evidence.c. V8 and Blink
 * build many names from parts, such as `{id, name}`, `<a href="...">` and `Window / https://...`,
 * and each part is judged by itself. */
#include "languages/javascript/evidence.h"
#include "languages/javascript/javascript.h"

#define SMALLEST_SLOT 4 /* bytes */
#define STRINGS_SAMPLED 16
#define SEPARATOR " / "

/* `createElement` takes any name, so only these and the source's own are kept. */
static const char TAGS[] =
    " a abbr address area article aside audio b base bdi bdo blockquote body br button canvas "
    "caption circle cite clipPath code col colgroup data datalist dd defs del details dfn dialog "
    "div dl dt ellipse em embed fieldset figcaption figure footer form g h1 h2 h3 h4 h5 h6 head "
    "header hgroup hr html i iframe image img input ins kbd label legend li line link main map "
    "mark mask menu meta meter nav noscript object ol optgroup option output p path picture "
    "polygon polyline pre progress q rect rp rt ruby s samp script search section select slot "
    "small source span strong style sub summary sup svg table tbody td template text textarea "
    "tfoot th thead time title tr track tspan u ul use var video wbr ";

/* A part of a name. */
struct part {
    const char *at;
    size_t length;
};

static struct part part_before(const char *name, const char *end)
{
    return (struct part){name, end ? (size_t)(end - name) : strlen(name)};
}

static bool strip(struct part *part, const char *prefix, const char *suffix)
{
    size_t before = strlen(prefix);
    size_t after = strlen(suffix);
    if (part->length < before + after || memcmp(part->at, prefix, before) != 0 ||
        memcmp(part->at + part->length - after, suffix, after) != 0)
        return false;
    *part = (struct part){part->at + before, part->length - before - after};
    return true;
}

static bool has_script_extension(struct part name)
{
    static const char *const EXTENSIONS[] = {".js", ".mjs", ".cjs", ".jsx",
                                             ".ts", ".tsx", ".ets", ".wasm"};
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++)
        if (strip(&name, "", EXTENSIONS[i]))
            return true;
    return false;
}

/* Of a script's name, how much is the path of a file on the program's own machine. */
static size_t local_path_length(struct part name)
{
    for (size_t i = 0; i < name.length; i++)
        name.length = strchr("?#;", name.at[i]) ? i : name.length;
    bool is_local = *name.at == '/' || starts_with(name.at, "file:///") ||
                    starts_with(name.at, "node:") ||
                    (!memmem(name.at, name.length, "://", strlen("://")) &&
                     !memchr(name.at, ',', name.length) && has_script_extension(name));
    return is_local ? name.length : 0;
}

static bool is_word(const struct evidence *evidence, struct part name)
{
    /* A number is no name, even where a script spells it out. */
    if (strspn(name.at, "0123456789") >= name.length)
        return false;
    unsigned marks = evidence_marks(evidence, name.at, name.length);
    if ((marks & IN_SOURCE) || ((marks & NAMES_A_SCRIPT) && local_path_length(name) == name.length))
        return true;
    if (!strip(&name, "get ", ""))
        strip(&name, "set ", "");
    strip(&name, "<symbol ", ">");
    return evidence_marks(evidence, name.at, name.length) & IN_SOURCE;
}

/* A block's variable may be given as one of several, as in `a|b`. */
static bool is_generated_variable(const struct evidence *evidence, const char *name)
{
    for (size_t length = 0; *name; name += length + (name[length] == '|')) {
        length = strcspn(name, "|");
        if ((evidence_marks(evidence, name, length) & (IN_SOURCE | IN_GENERATED_CODE)) ==
            IN_GENERATED_CODE)
            return true;
    }
    return false;
}

static bool is_whole_from_source(const struct evidence *evidence, enum name_use use,
                                 const char *name)
{
    /* Only the parser names a variable. */
    return is_word(evidence, part_before(name, NULL)) ||
           (use == NAME_OF_VARIABLE && !is_generated_variable(evidence, name));
}

static void add_part(struct text *text, struct part part, bool stays)
{
    stays ? text_add_bytes(text, part.at, part.length) : text_add(text, HIDDEN_NAME);
}

/* A host may be a customer's and a path may have a token in it, so a URL keeps only its scheme and
 * the name of a script's file. */
static void add_address(struct text *text, const char *name)
{
    size_t local = local_path_length(part_before(name, NULL));
    const char *host = name + strspn(name, "abcdefghijklmnopqrstuvwxyz-");
    if (local || !starts_with(host, "://")) {
        add_part(text, (struct part){name, local}, local);
        return;
    }
    host += strlen("://");
    text_printf(text, "%.*s%s", (int)(host - name), name, HIDDEN_NAME);
    const char *end = host + strcspn(host, "?#;");
    const char *file = memrchr(host, '/', (size_t)(end - host));
    if (file && has_script_extension(part_before(file, end)))
        text_add_bytes(text, file, (size_t)(end - file));
}

/* `{id, "a,b"}`. A name that needs quotes is taken for data. */
static void add_properties(struct text *text, const struct evidence *evidence, const char *name)
{
    const char *end = name + strlen(name) - 1;
    for (const char *at = name + 1; at < end;) {
        const char *next = at;
        if (*at == '"')
            for (next++; next < end && *next != '"';)
                next += *next == '\\' ? 2 : 1;
        next = next < end ? strstr(next, ", ") : NULL;
        struct part property = part_before(at, next ? next : end);
        text_add(text, at == name + 1 ? "{" : ", ");
        add_part(text, property, is_word(evidence, property));
        at += property.length + strlen(", ");
    }
    text_add(text, "}");
}

static void add_element(struct text *text, const struct evidence *evidence, const char *name)
{
    struct part tag = {name + 1, strcspn(name + 1, " >")};
    bool is_standard = false;
    for (const char *at = TAGS; at[1] && !is_standard; at = strchr(at + 1, ' '))
        is_standard = strncmp(at + 1, tag.at, tag.length) == 0 && at[tag.length + 1] == ' ';
    text_add(text, "<");
    add_part(text, tag, is_standard || is_word(evidence, tag));
    text_add(text, ">");
}

/* What comes before any " / ". V8 tags some objects, as in `Window [JSGlobalObject]`. */
static bool is_public_head(const struct evidence *evidence, struct part head)
{
    static const char *const SUFFIXES[] = {
        " [JSGlobalObject]", " [JSGlobalProxy]",  " (global*)", " (global)",
        " (prototype)",      " (internal cache)", " "};
    if ((evidence_marks(evidence, head.at, head.length) & (NAMES_NATIVE_CLASS | IS_A_STRING)) ==
        NAMES_NATIVE_CLASS)
        return true;
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        strip(&head, "", SUFFIXES[i]);
    return is_word(evidence, head);
}

static void add_public_parts(struct text *text, const struct evidence *evidence, enum name_use use,
                             const char *name)
{
    if (use == NAME_OF_FILE && (evidence_marks(evidence, name, strlen(name)) & NAMES_A_SCRIPT)) {
        add_address(text, name);
        return;
    }
    if (use != NAME_OF_CLASS && use != NAME_OF_OBJECT) {
        text_add(text, HIDDEN_NAME);
        return;
    }
    if (starts_with(name, "Detached ")) {
        text_add(text, "Detached ");
        name += strlen("Detached ");
    }
    const char *tail = strstr(name, SEPARATOR);
    /* The engine and Node follow their prefix with the name of a C++ class. */
    bool is_kind = starts_with(name, "system" SEPARATOR) || starts_with(name, "Node" SEPARATOR);
    tail = is_kind ? strstr(tail + strlen(SEPARATOR), SEPARATOR) : tail;
    struct part head = part_before(name, tail);
    if (*name == '{' && ends_with(name, "}")) {
        add_properties(text, evidence, name);
    } else if (*name == '<') {
        add_element(text, evidence, name);
    } else if (evidence_marks(evidence, name, strlen(name)) & NAMES_A_SCRIPT) {
        add_address(text, name);
    } else if (!is_kind && !is_public_head(evidence, head)) {
        text_add(text, HIDDEN_NAME);
    } else {
        text_add_bytes(text, name, head.length + (tail ? strlen(SEPARATOR) : 0));
        tail = tail ? tail + strlen(SEPARATOR) : "";
        bool is_scope = starts_with(tail, "scope @") && !tail[strspn(tail, "scope @0123456789")];
        if (!*tail || is_scope || is_word(evidence, part_before(tail, NULL)))
            text_add(text, tail);
        else
            add_address(text, tail);
    }
}

struct measure {
    uint64_t highest_index;
    uint32_t store; /* of the elements, or NONE */
};

static bool measure_field(void *context, const struct field *field)
{
    struct measure *measure = context;
    if (field->kind == FIELD_ELEMENT && !field->reported_kind)
        measure->highest_index = MAX(measure->highest_index, field->index);
    else if (field->kind == FIELD_RUNTIME && strcmp(field->name, "elements") == 0)
        measure->store = field->target;
    return true;
}

/* An index past what the store has room for is no position, but the key of a hash table. The
 * store's size may have gone to its owner. */
static bool is_numbered_by_data(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    struct measure measure = {.store = NONE};
    inspect_fields(inspector, node, measure_field, &measure);
    struct edge_range edges = graph_edges(&heap->graph, node);
    return measure.highest_index > 2 * (uint64_t)(edges.end - edges.begin) &&
           measure.highest_index * SMALLEST_SLOT >
               heap_shallow_size(heap, node) +
                   (measure.store == NONE ? 0 : heap_shallow_size(heap, measure.store));
}

static bool choose(const struct heap *heap, struct kept *kept, struct error *error)
{
    SCOPED(inspector_free) struct inspector inspector;
    inspector_init(&inspector, heap);
    if (!bitset_init(&kept->numbered_by_data, heap->totals.object_count, error))
        return false;
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        if (is_numbered_by_data(&inspector, node))
            bitset_add(&kept->numbered_by_data, node);
    /* A holder is named by the string of its export. */
    SCOPED_ARRAY u32_array exports = {0};
    bool chosen = js_list_export_names(heap, &exports, error);
    for (size_t i = 0; chosen && i < exports.count; i++)
        chosen = array_push(&kept->parts, error, WHOLE_OBJECT(exports.at[i]));
    return chosen && inspector_check(&inspector, error);
}

/* A few strings stay, and a program may have one that reads like the placeholder. */
static bool was_applied(struct inspector *inspector)
{
    const struct heap *heap = inspector->heap;
    SCOPED_TEXT struct text text = {0};
    unsigned seen = 0;
    unsigned removed = 0;
    for (uint32_t node = 0; node < heap->totals.object_count && seen < STRINGS_SAMPLED; node++) {
        text_clear(&text);
        if (js_is_a(heap, node, "(string)") &&
            inspect_text(inspector, node, sizeof REDACTED, &text)) {
            seen++;
            removed += strcmp(text_string(&text), REDACTED) == 0;
        }
    }
    return removed > seen / 2;
}

static const char *const REMAINS[] = {
    "every object, its size and its references, and so the length of every string",
    "whether a property is true, false, null or undefined",
    "the names of classes, functions, variables and properties that the scripts spell out",
    "the paths of local scripts, and the file names of those that came from a URL",
    NULL,
};

const struct redaction_rules JAVASCRIPT_REDACTION = {
    .is_from_source = is_whole_from_source,
    .was_applied = was_applied,
    .remains = REMAINS,
    .has_sparse_arrays = true,
    .gather = js_gather_evidence,
    .add_public_parts = add_public_parts,
    .choose = choose,
};
