/* Nodes and holders in JavaScript's words. */
#include "languages/javascript/javascript.h"

#include <inttypes.h>
#include <string.h>

#define MOST_MODULE_FIELDS 24
#define LONGEST_LABEL 120
#define LONGEST_CHAIN 8 /* properties; a longer one keeps its last few */

static const char *name_of(const struct heap *heap, uint32_t node)
{
    return node == NONE ? "" : inspect_details(heap, node).name;
}

/* A compiler at work on another thread has handles to whatever its function mentions. */
enum root_group js_root_group_of(const struct heap *heap, uint32_t node)
{
    static const char *const SCRATCH[] = {"(Handle scope)", "(Identity map)", "(Relocatable)",
                                          "(Strong roots)"};
    const char *name = name_of(heap, node);
    for (size_t i = 0; i < COUNT_OF(SCRATCH); i++)
        if (strcmp(name, SCRATCH[i]) == 0)
            return GROUP_SCRATCH;
    return strcmp(name, "(Stack roots)") == 0 ? GROUP_LOCALS : GROUP_LASTING;
}

/* Newer versions of V8 put "system / Script / " before the path. */
static const char *script_of(struct inspector *inspector, uint32_t function)
{
    uint32_t script = inspect_details(inspector->heap, function).script;
    uint32_t shared = js_internal(inspector, function, "shared");
    if (script == NONE)
        script = js_internal(inspector, shared, "script");
    if (script == NONE)
        script = js_internal(inspector, shared, "script_or_debug_info");
    const char *name = name_of(inspector->heap, script);
    if (!starts_with(name, "system / Script"))
        return name;
    name += strlen("system / Script");
    return starts_with(name, " / ") ? name + strlen(" / ") : name;
}

static void add_function(struct inspector *inspector, uint32_t function, struct text *text)
{
    struct node_details details = inspect_details(inspector->heap, function);
    const char *script = script_of(inspector, function);
    text_printf(text, "%s", *details.name ? details.name : "(anonymous)");
    if (*script && details.line)
        text_printf(text, " (%s:%" PRIu32 ")", script, details.line);
    else if (*script)
        text_printf(text, " (%s)", script);
}

void js_add_label(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    const char *name = name_of(heap, node);
    const char *class_name = heap_class_name(heap, node);
    if (js_is_a(heap, node, "Function")) {
        text_add(text, "function ");
        add_function(&interpreter->inspector, node, text);
    } else if (*name && !interpreter->hides_text && !ends_with(class_name, name) &&
               *class_name != '{' && !strstr(class_name, "string)")) {
        size_t length = strnlen(name, LONGEST_LABEL);
        while ((name[length] & 0xc0) == 0x80)
            length--;
        bool prefixed = starts_with(class_name, "Detached ") && !starts_with(name, "Detached ");
        text_printf(text, "%s%.*s%s", prefixed ? "Detached " : "", (int)length, name,
                    name[length] ? "..." : "");
    }
}

static bool is_context(const struct heap *heap, uint32_t node)
{
    return starts_with(heap_class_name(heap, node), "system / Context");
}

bool js_is_global_object(const struct heap *heap, uint32_t node)
{
    const char *name = name_of(heap, node);
    return strcmp(name, "global") == 0 || strcmp(name, "Window") == 0 ||
           starts_with(name, "Window /") || starts_with(name, "global /") ||
           strstr(name, "(global*)") || strstr(name, "[JSGlobalObject]");
}

/* A page has a global object for each frame, and the one with the most properties is taken. */
uint32_t js_find_global(struct inspector *inspector, const char *name)
{
    const struct heap *heap = inspector->heap;
    uint32_t best = NONE;
    ptrdiff_t most = 0;
    if (strcmp(name, "globalThis") != 0 && strcmp(name, "global") != 0)
        return NONE;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        struct edge_range edges = graph_edges(&heap->graph, node);
        if (edges.end - edges.begin > most && js_is_global_object(heap, node)) {
            most = edges.end - edges.begin;
            best = node;
        }
    }
    return best;
}

/* The function through which the path came to a variable's scope; NONE for a script's scope. */
static uint32_t capturing_function(const struct heap *heap, const struct path *path,
                                   const struct step *step)
{
    while (step > path->steps && is_context(heap, step->from))
        step--;
    return js_is_a(heap, step->from, "Function") ? step->from : NONE;
}

enum anchor_kind { ANCHOR_ROOT, ANCHOR_GLOBAL, ANCHOR_MODULE, ANCHOR_EXPORT, ANCHOR_VARIABLE };

/* Where the holder's name begins. */
struct anchor {
    const struct step *step;
    enum anchor_kind kind;
    bool users_own;
};

static struct anchor anchor_at(struct inspector *inspector, const struct path *path,
                               const struct step *step)
{
    const struct heap *heap = inspector->heap;
    if (step->via.kind == FIELD_VARIABLE) {
        uint32_t function = capturing_function(heap, path, step);
        bool internal = function != NONE && starts_with(script_of(inspector, function), "node:");
        return (struct anchor){step, ANCHOR_VARIABLE, !internal};
    }
    /* An ES module keeps each export in a cell, which its importers share. */
    if (step - path->steps >= 3 && strcmp(name_of(heap, step->from), "system / Cell") == 0 &&
        strcmp(name_of(heap, step[-2].from), "system / SourceTextModule") == 0)
        return (struct anchor){step, ANCHOR_EXPORT, true};
    if (step->via.kind != FIELD_INSTANCE || step == path->steps)
        return (struct anchor){0};
    if (js_is_a(heap, step->from, "Module") && strcmp(step->via.name, "exports") == 0)
        return (struct anchor){step, ANCHOR_MODULE, true};
    if (js_is_global_object(heap, step->from))
        return (struct anchor){step, ANCHOR_GLOBAL, !strchr(step->via.name, ' ')};
    return (struct anchor){0};
}

/* The last that is the user's own, or else the last of any. */
static struct anchor find_anchor(struct inspector *inspector, const struct path *path)
{
    struct anchor best = {path->steps, ANCHOR_ROOT, false};
    for (const struct step *step = path->steps; step < path->steps + path->length; step++) {
        struct anchor anchor = anchor_at(inspector, path, step);
        if (anchor.step && anchor.users_own >= best.users_own)
            best = anchor;
        else if (best.kind == ANCHOR_ROOT && js_is_a(inspector->heap, step->node, "(synthetic)"))
            best.step = step;
    }
    return best;
}

size_t js_find_anchor(struct interpreter *interpreter, const struct path *path)
{
    return (size_t)(find_anchor(&interpreter->inspector, path).step - path->steps);
}

static const struct step *last_step_to(const struct heap *heap, const struct path *path,
                                       const char *class_name)
{
    for (const struct step *step = path->steps + path->length; step-- > path->steps;)
        if (js_is_a(heap, step->node, class_name))
            return step;
    return NULL;
}

static const struct step *timer_on(const struct heap *heap, const struct path *path)
{
    const struct step *timer = last_step_to(heap, path, "Timeout");
    return timer ? timer : last_step_to(heap, path, "DOMTimer");
}

bool js_path_is_runtimes_own(struct interpreter *interpreter, const struct path *path)
{
    return !find_anchor(&interpreter->inspector, path).users_own &&
           !timer_on(interpreter->inspector.heap, path);
}

/* The objects before it name the module: they are in Node's cache under their paths. */
static void add_module(const struct path *path, const struct step *exports, struct text *text)
{
    const struct field *via = &exports[-1].via;
    bool named = exports > path->steps && via->name && strchr(via->name, '/');
    text_printf(text, "module%s%s: exports", named ? " " : "", named ? via->name : "");
}

struct export_search {
    struct inspector *inspector;
    uint32_t cell;
    uint32_t targets[MOST_MODULE_FIELDS];
    size_t count;
    uint32_t previous;
    uint32_t name; /* the string in the slot before the cell */
};

static bool gather_target(void *context, const struct field *field)
{
    struct export_search *search = context;
    search->targets[search->count++] = field->target;
    return search->count < MOST_MODULE_FIELDS;
}

static bool find_cell(void *context, const struct field *field)
{
    struct export_search *search = context;
    if (field->target == search->cell &&
        js_is_a(search->inspector->heap, search->previous, "(string)"))
        search->name = search->previous;
    search->previous = field->target;
    return search->name == NONE;
}

/* A module's fields have no names. One is a table from the names of its exports to their cells, and
 * one leads to its code. A cell that is not in the table is an import. */
static void add_export(struct inspector *inspector, uint32_t module, uint32_t cell,
                       struct text *text)
{
    const struct heap *heap = inspector->heap;
    struct export_search search = {.inspector = inspector, .cell = cell, .name = NONE};
    const char *script = "";
    inspect_fields(inspector, module, gather_target, &search);
    for (size_t i = 0; i < search.count; i++) {
        uint32_t function = js_internal(inspector, search.targets[i], "function");
        if (function != NONE)
            script = script_of(inspector, function);
        search.previous = NONE;
        if (search.name == NONE && js_is_a(heap, search.targets[i], "(array)"))
            inspect_fields(inspector, search.targets[i], find_cell, &search);
    }
    const char *name = name_of(heap, search.name);
    text_printf(text, "module%s%s: ", *script ? " " : "", script);
    text_printf(text,
                *name                 ? "export %s"
                : search.name == NONE ? "(an import)"
                                      : "(an export)",
                name);
}

static void add_anchor(struct interpreter *interpreter, const struct path *path,
                       struct anchor anchor, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct step *step = anchor.step;
    if (anchor.kind == ANCHOR_VARIABLE) {
        bool captured = capturing_function(heap, path, step) != NONE;
        text_printf(text, "%s %s", captured ? "closure variable" : "variable", step->via.name);
    } else if (anchor.kind == ANCHOR_GLOBAL) {
        text_printf(text, "globalThis.%s", step->via.name);
    } else if (anchor.kind == ANCHOR_MODULE) {
        add_module(path, step, text);
    } else if (anchor.kind == ANCHOR_EXPORT) {
        add_export(&interpreter->inspector, step[-2].from, step->from, text);
    } else if (step->via.kind == FIELD_ROOT && step->via.index == ROOT_INFERRED) {
        text_add(text, "an inferred root");
    } else if (js_root_group_of(heap, step->node) == GROUP_LOCALS) {
        text_add(text, "a local variable");
    } else {
        const char *name = name_of(heap, step->node);
        text_add(text, *name ? name : "a root");
    }
}

static bool is_spoken(const struct interpreter *interpreter, const struct step *step)
{
    bool engines_own =
        step->via.kind == FIELD_RUNTIME ||
        (step->via.kind == FIELD_ELEMENT && role_of_node(interpreter, step->from) != ROLE_PLAIN);
    return !step->inside && (step->element || !engines_own);
}

static void add_link(const struct step *step, enum holder_style style, struct text *text)
{
    bool exact = style == HOLDER_EXACT;
    text_add(text, step->folded ? "..." : "");
    if (step->via.kind == FIELD_VARIABLE)
        text_printf(text, " -> variable %s", step->via.name);
    else if (step->via.kind == FIELD_INSTANCE)
        text_printf(text, "%s%s", step->folded ? "" : ".", step->via.name);
    else if (step->via.kind == FIELD_KEY && exact)
        text_printf(text, "[\"%s\"]", step->via.name);
    else
        text_add(text, "[*]");
}

static void add_chain(const struct interpreter *interpreter, const struct path *path,
                      const struct step *anchor, enum holder_style style, struct text *text)
{
    const struct step *end = path->steps + path->length;
    size_t left = 0;
    for (const struct step *step = anchor + 1; step < end; step++)
        left += is_spoken(interpreter, step);
    text_add(text, left > LONGEST_CHAIN ? " ... " : "");
    for (const struct step *step = anchor + 1; step < end; step++) {
        bool repeats = step->via.kind == FIELD_INSTANCE && step->via.name == step[-1].via.name;
        if (is_spoken(interpreter, step) && left-- <= LONGEST_CHAIN && !repeats)
            hides_name(interpreter, &step->via) ? text_add(text, "[*]")
                                                : add_link(step, style, text);
    }
}

/* An EventEmitter keeps its listeners in `_events`, under the event's name. */
static void add_event(const struct interpreter *interpreter, const struct path *path,
                      struct text *text)
{
    for (const struct step *step = path->steps + path->length; --step > path->steps;)
        if (step[-1].via.name && strcmp(step[-1].via.name, "_events") == 0 && step->via.name &&
            !hides_name(interpreter, &step->via)) {
            text_printf(text, ", listening for \"%s\"", step->via.name);
            return;
        }
}

static void add_timer(struct inspector *inspector, const struct step *timer, const char *lead,
                      struct text *text)
{
    uint32_t callback = inspect_reference(inspector, timer->node, "_onTimeout");
    text_add(text, lead);
    if (js_is_a(inspector->heap, callback, "Function")) {
        text_add(text, " for ");
        add_function(inspector, callback, text);
    }
}

void js_add_holder(struct interpreter *interpreter, const struct path *path,
                   enum holder_style style, struct text *text)
{
    struct inspector *inspector = &interpreter->inspector;
    struct anchor anchor = find_anchor(inspector, path);
    const struct step *timer = timer_on(inspector->heap, path);
    /* The way to a timer is all the runtime's own bookkeeping. */
    if (timer && (!anchor.users_own || anchor.kind == ANCHOR_GLOBAL) && anchor.step < timer) {
        add_timer(inspector, timer, "a pending timer", text);
        add_chain(interpreter, path, timer, style, text);
        return;
    }
    add_anchor(interpreter, path, anchor, text);
    add_chain(interpreter, path, anchor.step, style, text);
    uint32_t function = anchor.kind == ANCHOR_VARIABLE
                            ? capturing_function(inspector->heap, path, anchor.step)
                            : NONE;
    if (function != NONE) {
        text_add(text, ", captured by ");
        add_function(inspector, function, text);
    }
    if (timer && timer < anchor.step && anchor.kind == ANCHOR_VARIABLE)
        text_add(text, ", which a pending timer keeps");
    add_event(interpreter, path, text);
}
