/* Nodes and holders in JavaScript's words. */
#include "languages/javascript/javascript.h"

#include <inttypes.h>
#include <string.h>

#define MOST_MODULE_FIELDS 24
#define LONGEST_LABEL 120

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
    return starts_with(heap_class_name(heap, node), "system / Context") ||
           (js_is_a(heap, node, "(array)") && starts_with(name_of(heap, node), "LexicalEnv"));
}

bool js_is_global_object(const struct heap *heap, uint32_t node)
{
    const char *name = name_of(heap, node);
    return strcmp(name, "global") == 0 || strcmp(name, "Window") == 0 ||
           strcmp(name, "GlobalObject") == 0 || starts_with(name, "Window /") ||
           starts_with(name, "global /") || strstr(name, "(global*)") ||
           strstr(name, "[JSGlobalObject]");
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

static void add_callee(struct interpreter *interpreter, uint32_t function, struct text *text)
{
    if (js_is_a(interpreter->inspector.heap, function, "Function"))
        add_function(&interpreter->inspector, function, text);
}

static const struct phrase ROOT = {ANCHOR_ROOT, "$name$links", NULL};
static const struct phrase LOCAL = {ANCHOR_LOCAL, "a local variable$links", NULL};
static const struct phrase LOCAL_HANDLE = {ANCHOR_LOCAL, "a local handle$links", NULL};
static const struct phrase GLOBAL_HANDLE = {ANCHOR_ROOT, "a global handle$links", NULL};
static const struct phrase UNRETAINED = {ANCHOR_ROOT, "no known holder: $name$links", NULL};
static const struct phrase GLOBAL = {ANCHOR_GLOBAL, "globalThis.$name$links", NULL};
static const struct phrase MODULE = {ANCHOR_GLOBAL, "module{ $scope}: exports$links", NULL};
static const struct phrase EXPORT = {ANCHOR_GLOBAL, "module{ $scope}: export $name$links", NULL};
static const struct phrase NAMELESS_EXPORT = {ANCHOR_GLOBAL, "module{ $scope}: ($name)$links",
                                              NULL};
static const struct phrase VARIABLE = {ANCHOR_VARIABLE, "variable $name$links", NULL};
static const struct phrase CLOSURE_VARIABLE = {
    ANCHOR_VARIABLE, "closure variable $name$links, captured by $subject", add_callee};
static const struct phrase TIMER = {ANCHOR_ROOT, "a pending timer{ for $subject}$links",
                                    add_callee};
static const struct phrase KEPT_BY_TIMER = {TERM_CLAUSE, ", which a pending timer keeps", NULL};
const struct phrase JS_EVENT = {TERM_CLAUSE, ", listening for \"$name\"", NULL};

/* Where the holder's name begins. */
struct anchor {
    const struct step *step;
    const struct phrase *phrase;
    bool users_own;
};

static struct anchor anchor_at(struct inspector *inspector, const struct path *path,
                               const struct step *step)
{
    const struct heap *heap = inspector->heap;
    /* ArkTS keeps a module's exports in an array, which the reader has named after the module. */
    if (step->via.kind == FIELD_VARIABLE && js_is_a(heap, step->from, "(array)") &&
        !is_context(heap, step->from))
        return (struct anchor){step, &EXPORT, true};
    if (step->via.kind == FIELD_VARIABLE) {
        uint32_t function = capturing_function(heap, path, step);
        bool internal = function != NONE && starts_with(script_of(inspector, function), "node:");
        return (struct anchor){step, function == NONE ? &VARIABLE : &CLOSURE_VARIABLE, !internal};
    }
    /* An ES module keeps each export in a cell, which its importers share. */
    if (step - path->steps >= 3 && strcmp(name_of(heap, step->from), "system / Cell") == 0 &&
        strcmp(name_of(heap, step[-2].from), "system / SourceTextModule") == 0)
        return (struct anchor){step, &EXPORT, true};
    if (step->via.kind == FIELD_ROOT && step->via.index == ROOT_NATIVE_REFERENCE)
        return (struct anchor){step, &GLOBAL_HANDLE, true};
    if (step->via.kind == FIELD_ROOT && step->via.index == ROOT_NATIVE_LOCAL)
        return (struct anchor){step, &LOCAL_HANDLE, true};
    if (step->via.kind == FIELD_ROOT && step->via.index == ROOT_STACK_LOCAL)
        return (struct anchor){step, &LOCAL, true};
    if (step->via.kind != FIELD_INSTANCE || step == path->steps)
        return (struct anchor){0};
    if (js_is_a(heap, step->from, "Module") && strcmp(step->via.name, "exports") == 0)
        return (struct anchor){step, &MODULE, true};
    if (js_is_global_object(heap, step->from))
        return (struct anchor){step, &GLOBAL, !strchr(step->via.name, ' ')};
    return (struct anchor){0};
}

/* The last that is the user's own, or else the last of any. */
static struct anchor find_anchor(struct inspector *inspector, const struct path *path)
{
    struct anchor best = {path->steps, &ROOT, false};
    for (const struct step *step = path->steps; step < path->steps + path->length; step++) {
        struct anchor anchor = anchor_at(inspector, path, step);
        if (anchor.step && anchor.users_own >= best.users_own)
            best = anchor;
        else if (best.phrase == &ROOT && js_is_a(inspector->heap, step->node, "(synthetic)"))
            best.step = step;
    }
    return best;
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
static void name_export(struct inspector *inspector, uint32_t module, uint32_t cell,
                        struct term *term)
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
    term->scope = script;
    term->name = name_of(heap, search.name);
    if (!*term->name) {
        term->phrase = &NAMELESS_EXPORT;
        term->name = search.name == NONE ? "an import" : "an export";
    }
}

static void add_anchor(struct interpreter *interpreter, const struct path *path,
                       struct anchor anchor, struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct step *step = anchor.step;
    struct term *term =
        holder_add_step(interpreter, holder, anchor.phrase, path, (size_t)(step - path->steps));
    term->link = step->via.kind == FIELD_ROOT ? LINK_ROOT : LINK_VARIABLE;
    if (anchor.phrase == &CLOSURE_VARIABLE) {
        term->node = capturing_function(heap, path, step);
    } else if (anchor.phrase == &MODULE) {
        /* Node's cache has each module under its path. */
        const char *key = step[-1].via.name;
        term->scope = key && strchr(key, '/') ? key : NULL;
    } else if (anchor.phrase == &EXPORT && step->via.kind == FIELD_VARIABLE) {
        term->scope = name_of(heap, step->from);
    } else if (anchor.phrase == &EXPORT) {
        name_export(&interpreter->inspector, step[-2].from, step->from, term);
    } else if (anchor.phrase == &ROOT) {
        term->link = LINK_ROOT;
        term->name = *name_of(heap, step->node) ? name_of(heap, step->node) : "a root";
        if (step->link == LINK_ROOT && step->via.index == ROOT_INFERRED)
            term->phrase = &INFERRED_ROOT_ANCHOR;
        else if (step->link == LINK_ROOT && step->via.index == ROOT_UNRETAINED)
            term->phrase = &UNRETAINED;
        else if (js_root_group_of(heap, step->node) == GROUP_LOCALS)
            term->phrase = &LOCAL;
    }
}

/* An EventEmitter keeps its listeners in `_events`, under the event's name. */
static void add_event(const struct interpreter *interpreter, const struct path *path,
                      struct holder *holder)
{
    for (size_t i = path->length; --i > 0;) {
        const struct step *step = &path->steps[i];
        if (step[-1].via.name && strcmp(step[-1].via.name, "_events") == 0 && step->via.name) {
            holder_add_step(interpreter, holder, &JS_EVENT, path, i);
            return;
        }
    }
}

void js_read_holder(struct interpreter *interpreter, const struct path *path, struct holder *holder)
{
    struct inspector *inspector = &interpreter->inspector;
    struct anchor anchor = find_anchor(inspector, path);
    const struct step *timer = timer_on(inspector->heap, path);
    /* The way to a timer is all the runtime's own bookkeeping. */
    bool from_timer =
        timer && (!anchor.users_own || anchor.phrase == &GLOBAL) && anchor.step < timer;
    if (from_timer)
        holder_add(holder, &TIMER, inspect_reference(inspector, timer->node, "_onTimeout"))->step =
            (uint32_t)(timer - path->steps);
    else
        add_anchor(interpreter, path, anchor, holder);
    holder_add_links(interpreter, holder, path, holder_anchor(holder)->step + 1);
    if (timer && timer < anchor.step && anchor.phrase->kind == ANCHOR_VARIABLE)
        holder_add(holder, &KEPT_BY_TIMER, NONE);
    if (!from_timer)
        add_event(interpreter, path, holder);
    holder_set_owner(holder, 0, anchor.users_own || timer ? OWNER_APPLICATION : OWNER_RUNTIME);
}
