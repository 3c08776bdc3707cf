/* A snapshot does not tell `user.name` from `sessions[token]`: both can be fast properties of a
 * shared shape, and a computed key can name a class. What only the parser makes is a function's
 * SharedFunctionInfo, and what that leads to:
 *
 *     SharedFunctionInfo -> its name, and the script that it is in
 *                        -> ScopeInfo -> the names of variables
 *                        -> BytecodeArray -> constant pool -> literals, and the x of each a.x
 *
 * Strings found there are in the source, provided that the script has a name. One without is from
 * `eval` or `new Function`, whose text was a string of the program's. Inline caches and optimised
 * code are no evidence, since they remember the keys that they met.
 *
 * V8 drops the bytecode of functions that have not run for a while. Code that leaks has run, and
 * the first 1,024 characters of each script, which a snapshot has, make up for some of the rest. */
#include "languages/javascript/evidence.h"

#include "languages/javascript/javascript.h"

#include <ctype.h>

#define LONGEST_CONSTANT 4096

/* What the engine, Node and Holdfast itself call things, whether or not any code is left. */
static const char BUILT_IN[] =
    "__proto__ constructor prototype exports _events _onTimeout Object Function Array RegExp "
    "global Window Module Timeout <symbol> (anonymous) native_bind system true false null "
    "undefined hole bigint number double int bool symbol Math JSON Reflect Atomics Generator "
    "AsyncGenerator Symbol.iterator Symbol.asyncIterator Symbol.toStringTag Symbol.toPrimitive "
    "Intl Intl.Collator Intl.DateTimeFormat Intl.DisplayNames Intl.DurationFormat Intl.ListFormat "
    "Intl.Locale Intl.NumberFormat Intl.PluralRules Intl.RelativeTimeFormat Intl.Segmenter "
    "WebAssembly WebAssembly.Global WebAssembly.Instance WebAssembly.Memory WebAssembly.Module "
    "WebAssembly.Table WebAssembly.Tag";
static const char *const BUILT_IN_PHRASES[] = {"heap number",    "smi number",   "private symbol",
                                               "Array Iterator", "Map Iterator", "Set Iterator",
                                               "String Iterator"};

struct gatherer {
    struct evidence *evidence;
    struct inspector *inspector;
    struct error *error;
    bitset visited[2]; /* by whether the code is generated */
    bitset sources;
    u32_array pending;
    struct text text;
    bool failed;
    bool has_code;

    /* Of the node being visited. */
    bool is_generated;
    bool has_constants;
};

static void gatherer_free(struct gatherer *gatherer)
{
    array_free(&gatherer->visited[false]);
    array_free(&gatherer->visited[true]);
    array_free(&gatherer->sources);
    array_free(&gatherer->pending);
    text_free(&gatherer->text);
}

static const char *name_of(const struct gatherer *gatherer, uint32_t node)
{
    return node == NONE ? "" : inspect_details(gatherer->inspector->heap, node).name;
}

static bool is_string(const struct gatherer *gatherer, uint32_t node)
{
    return js_is_a(gatherer->inspector->heap, node, "(string)");
}

static bool is_engines_class(const char *class_name)
{
    static const char *const KINDS[] = {"(compiled code)", "(system)", "(array)", "(object shape)",
                                        "(synthetic)"};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (strcmp(class_name, KINDS[i]) == 0)
            return true;
    return starts_with(class_name, "system / ");
}

/* Whether the parser or the bytecode generator put all the strings there. */
static bool holds_constants(const struct gatherer *gatherer, uint32_t node)
{
    static const char *const NAMES[] = {"(constant pool)",
                                        "(constant elements)",
                                        "(context local names)",
                                        "(function scope info)",
                                        "system / ScopeInfo",
                                        "system / BytecodeArray",
                                        "system / ObjectBoilerplateDescription",
                                        "system / ArrayBoilerplateDescription"};
    if (!is_engines_class(heap_class_name(gatherer->inspector->heap, node)))
        return false;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (strcmp(name_of(gatherer, node), NAMES[i]) == 0)
            return true;
    return false;
}

static bool follow(void *context, const struct field *field)
{
    struct gatherer *gatherer = context;
    bitset *visited = &gatherer->visited[gatherer->is_generated];
    uint32_t node = field->target;
    if (node == NONE || bitset_has(visited, node))
        return true;
    /* Baseline code stands between a function and its bytecode. */
    bool leads_on = holds_constants(gatherer, node) ||
                    (field->kind == FIELD_RUNTIME && ends_with(field->name, "function_data") &&
                     js_is_a(gatherer->inspector->heap, node, "(compiled code)"));
    if (leads_on || (gatherer->has_constants && is_string(gatherer, node)))
        bitset_add(visited, node);
    gatherer->failed |= leads_on && !array_push(&gatherer->pending, gatherer->error, node);
    return true;
}

static void read_constants(struct gatherer *gatherer, uint32_t node)
{
    for (;; node = gatherer->pending.at[--gatherer->pending.count]) {
        gatherer->has_constants = holds_constants(gatherer, node);
        inspect_fields(gatherer->inspector, node, follow, gatherer);
        if (!gatherer->pending.count)
            return;
    }
}

struct code_links {
    bool is_function; /* a SharedFunctionInfo */
    uint32_t script;
    uint32_t source;
};

static bool note_code_link(void *context, const struct field *field)
{
    struct code_links *links = context;
    if (field->kind != FIELD_RUNTIME)
        return true;
    if (strcmp(field->name, "script") == 0 || strcmp(field->name, "script_or_debug_info") == 0)
        links->script = field->target;
    else if (strcmp(field->name, "source") == 0)
        links->source = field->target;
    links->is_function |= links->script != NONE || strcmp(field->name, "name_or_scope_info") == 0;
    return true;
}

static struct code_links links_of(const struct gatherer *gatherer, uint32_t node)
{
    struct code_links links = {.script = NONE, .source = NONE};
    if (node != NONE)
        inspect_fields(gatherer->inspector, node, note_code_link, &links);
    return links;
}

/* Newer versions of V8 put the kind of node before its name. */
static const char *name_after(const struct gatherer *gatherer, uint32_t node, const char *kind)
{
    const char *name = name_of(gatherer, node);
    if (!starts_with(name, kind))
        return name;
    name += strlen(kind);
    return starts_with(name, " / ") ? name + strlen(" / ") : name;
}

static bool is_generated(const struct gatherer *gatherer, uint32_t script)
{
    if (strcmp(name_of(gatherer, script), "system / DebugInfo") == 0)
        script = links_of(gatherer, script).script;
    const char *name = name_after(gatherer, script, "system / Script");
    return script != NONE && (!*name || starts_with(name, "evalmachine."));
}

static void read_code(struct gatherer *gatherer, uint32_t node)
{
    struct code_links links = links_of(gatherer, node);
    if (links.source != NONE) {
        const char *name = name_after(gatherer, node, "system / Script");
        evidence_mark(gatherer->evidence, name, strlen(name), NAMES_A_SCRIPT);
        if (!is_generated(gatherer, node))
            bitset_add(&gatherer->sources, links.source);
    } else if (links.is_function) {
        gatherer->has_code = true;
        gatherer->is_generated = is_generated(gatherer, links.script);
        if (!gatherer->is_generated)
            evidence_add(gatherer->evidence,
                         name_after(gatherer, node, "system / SharedFunctionInfo"));
        if (links.script != NONE)
            read_constants(gatherer, node);
    }
}

/* An ES module's exports are a table in which each name comes before its cell. */
static bool add_export_names(const struct heap *heap, uint32_t table, u32_array *names,
                             struct error *error)
{
    struct edge_range slots = graph_edges(&heap->graph, table);
    for (const uint32_t *slot = slots.begin; slot + 1 < slots.end; slot++)
        if (js_is_a(heap, slot[0], "(string)") &&
            strcmp(inspect_details(heap, slot[1]).name, "system / Cell") == 0 &&
            !array_push(names, error, slot[0]))
            return false;
    return true;
}

static bool find_source_name(void *context, const struct field *field)
{
    uint32_t *name = context;
    if (field->name &&
        (strcmp(field->name, "LocalName") == 0 || strcmp(field->name, "EcmaModuleRecordName") == 0))
        *name = field->target;
    return *name == NONE;
}

/* ArkTS has a record for each module and each export, with the string that names it. */
static bool add_record_name(struct inspector *inspector, uint32_t node, u32_array *names,
                            struct error *error)
{
    const struct heap *heap = inspector->heap;
    uint32_t name = NONE;
    if (js_is_a(heap, node, "SourceTextModule") || js_is_a(heap, node, "LocalExportEntry"))
        inspect_fields(inspector, node, find_source_name, &name);
    return !js_is_a(heap, name, "(string)") || array_push(names, error, name);
}

bool js_list_export_names(const struct heap *heap, u32_array *names, struct error *error)
{
    SCOPED(inspector_free) struct inspector inspector;
    inspector_init(&inspector, heap);
    bool is_arkts = js_is_arkts(heap);
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        if (is_arkts && !add_record_name(&inspector, node, names, error))
            return false;
        if (strcmp(inspect_details(heap, node).name, "system / SourceTextModule") != 0)
            continue;
        struct edge_range tables = graph_edges(&heap->graph, node);
        for (const uint32_t *table = tables.begin; table < tables.end; table++)
            if (js_is_a(heap, *table, "(array)") && !add_export_names(heap, *table, names, error))
                return false;
    }
    return true;
}

/* The engine's list of roots has its own words, such as "length", each under a name. */
static bool note_root(void *context, const struct field *field)
{
    struct gatherer *gatherer = context;
    if (field->kind == FIELD_RUNTIME &&
        (ends_with(field->name, "_string") || ends_with(field->name, "_symbol")))
        evidence_add(gatherer->evidence, name_of(gatherer, field->target));
    return true;
}

/* ArkTS has one pool for each file of bytecode. */
static bool note_pooled(void *context, const struct field *field)
{
    struct gatherer *gatherer = context;
    if (is_string(gatherer, field->target))
        bitset_add(&gatherer->visited[false], field->target);
    return true;
}

static void mark_head(struct evidence *evidence, const char *name, unsigned marks)
{
    name += starts_with(name, "Detached ") ? strlen("Detached ") : 0;
    const char *end = strstr(name, " / ");
    evidence_mark(evidence, name, end ? (size_t)(end - name) : strlen(name), marks);
}

/* A class is named by the kind of its nodes, by the embedder's C++, or by a constructor. The last
 * can be any string, and its objects are those that have a map. */
static void read_class(struct gatherer *gatherer, uint32_t example)
{
    const char *class_name = heap_class_name(gatherer->inspector->heap, example);
    if (*class_name == '(' && strcmp(class_name, name_of(gatherer, example)) != 0)
        evidence_add(gatherer->evidence, class_name);
    else if (js_internal(gatherer->inspector, example, "map") == NONE)
        mark_head(gatherer->evidence, class_name, NAMES_NATIVE_CLASS);
}

static void read_engines_node(struct gatherer *gatherer, uint32_t node, const char *class_name)
{
    const char *name = name_of(gatherer, node);
    if (strcmp(class_name, "(synthetic)") == 0) {
        mark_head(gatherer->evidence, name, NAMES_NATIVE_CLASS);
        inspect_fields(gatherer->inspector, node, note_root, gatherer);
    } else if (starts_with(name, "ArkInternalConstantPool")) {
        inspect_fields(gatherer->inspector, node, note_pooled, gatherer);
    } else if (strcmp(class_name, "(compiled code)") == 0 ||
               starts_with(name, "system / SharedFunctionInfo") ||
               starts_with(name, "system / Script")) {
        read_code(gatherer, node);
    }
    /* A tag such as "(object elements)". The code for a function has that function's name in it. */
    if (*name == '(' && ends_with(name, ")") && !strstr(name, " for "))
        evidence_add(gatherer->evidence, name);
}

static void read_node(struct gatherer *gatherer, uint32_t node)
{
    struct inspector *inspector = gatherer->inspector;
    const char *class_name = heap_class_name(inspector->heap, node);
    struct node_details details = inspect_details(inspector->heap, node);
    /* A source map spells out its files and the names of their functions. */
    if (details.file && strcmp(class_name, "Function") == 0) {
        evidence_mark(gatherer->evidence, details.file, strlen(details.file), NAMES_A_SCRIPT);
        evidence_add(gatherer->evidence, details.name);
    }
    if (is_engines_class(class_name))
        read_engines_node(gatherer, node, class_name);
    /* An engine without SharedFunctionInfos names a function as its bytecode does. */
    else if (strcmp(class_name, "Function") == 0 && js_internal(inspector, node, "shared") == NONE)
        evidence_add(gatherer->evidence, name_of(gatherer, node));
}

static void add_identifiers(struct evidence *evidence, const char *source)
{
    for (size_t length = 0; *source; source += MAX(length, 1)) {
        for (length = 0; js_is_in_identifier(source[length]);)
            length++;
        evidence_mark(evidence, source, length, IN_SOURCE);
    }
}

static void read_string(struct gatherer *gatherer, uint32_t node)
{
    bool is_constant = bitset_has(&gatherer->visited[false], node);
    bool is_source = bitset_has(&gatherer->sources, node);
    struct text *text = &gatherer->text;
    if (!gatherer->has_code && is_string(gatherer, node)) {
        const char *name = name_of(gatherer, node);
        evidence_mark(gatherer->evidence, name, strlen(name), IS_A_STRING);
    }
    if ((!is_constant && !is_source && !bitset_has(&gatherer->visited[true], node)) ||
        !is_string(gatherer, node))
        return;
    text_clear(text);
    inspect_text(gatherer->inspector, node, LONGEST_CONSTANT, text);
    if (is_source)
        add_identifiers(gatherer->evidence, text_string(text));
    else
        evidence_mark(gatherer->evidence, text_string(text), text->chars.count,
                      is_constant ? IN_SOURCE : IN_GENERATED_CODE);
}

bool js_gather_evidence(struct evidence *evidence, struct inspector *inspector, struct error *error)
{
    const struct heap *heap = inspector->heap;
    uint32_t count = heap->totals.object_count;
    SCOPED(gatherer_free) struct gatherer gatherer = {evidence, inspector, .error = error};
    SCOPED_ARRAY bitset seen_types = {0};
    if (!bitset_init(&gatherer.visited[false], count, error) ||
        !bitset_init(&gatherer.visited[true], count, error) ||
        !bitset_init(&gatherer.sources, count, error) ||
        !bitset_init(&seen_types, heap->types.count, error))
        return false;
    evidence_add_words(evidence, BUILT_IN);
    for (size_t i = 0; i < COUNT_OF(BUILT_IN_PHRASES); i++)
        evidence_add(evidence, BUILT_IN_PHRASES[i]);
    if (!js_list_export_names(heap, &gatherer.pending, error))
        return false;
    while (gatherer.pending.count)
        bitset_add(&gatherer.visited[false], gatherer.pending.at[--gatherer.pending.count]);
    for (uint32_t node = 0; node < count; node++) {
        read_node(&gatherer, node);
        if (!bitset_has(&seen_types, heap_type_of(heap, node)))
            read_class(&gatherer, node);
        bitset_add(&seen_types, heap_type_of(heap, node));
    }
    /* In the order of the nodes, which is nearly that of the file. */
    for (uint32_t node = 0; node < count; node++)
        read_string(&gatherer, node);
    return !gatherer.failed && text_check(&gatherer.text, error);
}
