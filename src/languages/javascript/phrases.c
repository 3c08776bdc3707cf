/* Nodes and holders in JavaScript's words. */
#include "languages/javascript/javascript.h"

#include "heap/redaction.h"

#include <inttypes.h>
#include <string.h>

#define MOST_MODULE_FIELDS 24
#define LONGEST_LABEL 120

/* A compiler at work on another thread has handles to whatever its function mentions. */
enum root_group js_root_group_of(const struct heap *heap, uint32_t node)
{
    static const char *const SCRATCH[] = {"(Handle scope)", "(Identity map)", "(Relocatable)",
                                          "(Strong roots)"};
    const char *name = js_name_of(heap, node);
    for (size_t i = 0; i < COUNT_OF(SCRATCH); i++)
        if (strcmp(name, SCRATCH[i]) == 0)
            return GROUP_SCRATCH;
    return strcmp(name, "(Stack roots)") == 0 ? GROUP_LOCALS : GROUP_LASTING;
}

static const char *script_of(struct inspector *inspector, uint32_t function)
{
    return js_script_name(inspector->heap, js_script_of(inspector, function));
}

void js_add_function(struct inspector *inspector, uint32_t function, struct text *text)
{
    uint32_t unbound = js_unbound(inspector, function);
    text_add(text, unbound == function ? "" : "bound ");
    function = unbound;
    struct node_details details = inspect_details(inspector->heap, function);
    const char *script = script_of(inspector, function);
    text_printf(text, "%s", *details.name ? details.name : "(anonymous)");
    script = details.file ? details.file : script;
    if (*script && details.column)
        text_printf(text, " (%s:%" PRIu32 ":%" PRIu32 ")", script, details.line, details.column);
    else if (*script && details.line)
        text_printf(text, " (%s:%" PRIu32 ")", script, details.line);
    else if (*script)
        text_printf(text, " (%s)", script);
}

void js_add_label(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    const char *name = js_name_of(heap, node);
    const char *class_name = heap_class_name(heap, node);
    if (js_is_a(heap, node, "Function")) {
        text_add(text, "function ");
        js_add_function(&interpreter->inspector, node, text);
    } else if (starts_with(class_name, "blink::") && strchr(class_name, '<')) {
        /* The arguments of a C++ template can fill a screen. */
        text_add_bytes(text, class_name, strcspn(class_name, "<"));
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
           (js_is_a(heap, node, "(array)") && starts_with(js_name_of(heap, node), "LexicalEnv"));
}

bool js_is_global_object(const struct heap *heap, uint32_t node)
{
    const char *name = js_name_of(heap, node);
    return strcmp(name, "global") == 0 || strcmp(name, "Window") == 0 ||
           strcmp(name, "GlobalObject") == 0 || starts_with(name, "Window /") ||
           starts_with(name, "global /") || strstr(name, "(global*)") ||
           strstr(name, "[JSGlobalObject]");
}

/* A page has a global object for each frame, and the one with the most properties is taken. Node's
 * `process` is behind a getter, and is found in the same way. */
uint32_t js_find_global(struct inspector *inspector, const char *name)
{
    const struct heap *heap = inspector->heap;
    uint32_t best = NONE;
    ptrdiff_t most = 0;
    bool is_process = strcmp(name, "process") == 0;
    if (!is_process && strcmp(name, "globalThis") != 0 && strcmp(name, "global") != 0)
        return NONE;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        struct edge_range edges = graph_edges(&heap->graph, node);
        if (edges.end - edges.begin > most &&
            (is_process ? js_is_a(heap, node, "process") : js_is_global_object(heap, node))) {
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
    for (; step > path->steps && is_context(heap, step->from); step--)
        /* In a chain of closures, the one before the fold stands for them all. */
        if (step->folded && js_is_a(heap, step[-1].node, "Function"))
            return step[-1].node;
    return js_is_a(heap, step->from, "Function") ? step->from : NONE;
}

static void add_callee(struct interpreter *interpreter, uint32_t function, struct text *text)
{
    if (js_is_a(interpreter->inspector.heap, function, "Function"))
        js_add_function(&interpreter->inspector, function, text);
}

static const struct phrase ROOT = {ANCHOR_ROOT, "$name$links", NULL};
static const struct phrase LOCAL = {ANCHOR_LOCAL, "a local variable$links", NULL};
static const struct phrase LOCAL_HANDLE = {ANCHOR_LOCAL, "a local handle$links", NULL};
static const struct phrase GLOBAL_HANDLE = {ANCHOR_ROOT, "a global handle$links", NULL};
static const struct phrase UNRETAINED = {ANCHOR_ROOT, "no known holder: $name$links", NULL};
static const struct phrase GLOBAL = {ANCHOR_GLOBAL, "globalThis.$name$links", NULL};
static const struct phrase GLOBALS = {ANCHOR_GLOBAL, "globalThis[*]$links", NULL};
static const struct phrase MODULE = {ANCHOR_GLOBAL, "module{ $scope}: exports$links", NULL};
static const struct phrase EXPORT = {ANCHOR_GLOBAL, "module{ $scope}: export $name$links", NULL};
static const struct phrase NAMELESS_EXPORT = {ANCHOR_GLOBAL, "module{ $scope}: ($name)$links",
                                              NULL};
static const struct phrase VARIABLE = {ANCHOR_VARIABLE, "variable $name$links", NULL};
static const struct phrase CLOSURE_VARIABLE = {
    ANCHOR_VARIABLE, "closure variable $name$links, captured by $subject", add_callee};
static const struct phrase SCRIPT_VARIABLE = {ANCHOR_GLOBAL,
                                              "variable $name$links, declared in $scope", NULL};
static const struct phrase DECLARED_VARIABLE = {
    ANCHOR_GLOBAL, "variable $name$links, declared at $scope:$index", NULL};
static const struct phrase COLUMN = {TERM_CLAUSE, ":$index", NULL};
static const struct phrase PROCESS = {ANCHOR_GLOBAL, "process$links", NULL};
static const struct phrase REALM = {ANCHOR_ROOT, "globalThis$links", NULL};
const struct phrase JS_TIMER = {ANCHOR_ROOT, "a pending timer{ for $subject}$links", add_callee};
const struct phrase JS_EVENT = {TERM_CLAUSE, ", listening for \"$name\"", NULL};

/* Where the holder's name begins. */
struct anchor {
    const struct step *step;
    const struct phrase *phrase;
    enum owner owner;
    bool lasts; /* it is there whatever led to it, so what came before does not matter */
};

/* A string has a name only if a script has it too, which a JSON file has not. Node's cache has each
 * module under its path. */
static const char *file_of_module(struct inspector *inspector, const struct step *step)
{
    const char *file =
        js_name_of(inspector->heap, inspect_reference(inspector, step->from, "filename"));
    const char *key = step[-1].via.name;
    return *file && strcmp(file, HIDDEN_NAME) != 0 ? file : key && strchr(key, '/') ? key : "";
}

uint32_t js_callback_of(struct inspector *inspector, uint32_t timer)
{
    return js_unbound(inspector, inspect_reference(inspector, timer, "_onTimeout"));
}

/* Node gives each module these, and keeps its own data behind them. */
static bool is_given_by_node(const struct heap *heap, const struct step *step)
{
    return js_is_a(heap, step->node, "Module") ||
           (js_is_a(heap, step->node, "Function") && step->via.name &&
            strcmp(step->via.name, "require") == 0);
}

static struct anchor variable_at(struct interpreter *interpreter, const struct path *path,
                                 const struct step *step)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct module_scope *scope = scope_at(interpreter, step->from);
    if (scope)
        return (struct anchor){step, &SCRIPT_VARIABLE,
                               is_given_by_node(heap, step) ? OWNER_RUNTIME : scope->owner, true};
    /* ArkTS keeps a module's exports in an array, which the reader has named after the module. */
    if (js_is_a(heap, step->from, "(array)") && !is_context(heap, step->from))
        return (struct anchor){step, &EXPORT,
                               js_owner_of_file(interpreter, js_name_of(heap, step->from)), true};
    uint32_t function = capturing_function(heap, path, step);
    if (function == NONE)
        return (struct anchor){step, &VARIABLE, js_owner_of_context(interpreter, step->from),
                               false};
    return (struct anchor){step, &CLOSURE_VARIABLE, js_owner_of_function(interpreter, function),
                           false};
}

static bool is_timer(const struct heap *heap, uint32_t node)
{
    return js_is_a(heap, node, "Timeout") || js_is_a(heap, node, "DOMTimer") ||
           js_is_a(heap, node, "blink::DOMTimer");
}

/* The way to a timer is all the runtime's own bookkeeping, unless the program has kept that one. */
static struct anchor timer_at(struct interpreter *interpreter, const struct step *step)
{
    if (js_is_a(interpreter->inspector.heap, step->node, "Timeout") &&
        !(step->via.name && starts_with(step->via.name, "_idle")) && step->link != LINK_ELEMENT)
        return (struct anchor){0};
    uint32_t callback = js_callback_of(&interpreter->inspector, step->node);
    enum owner owner =
        callback == NONE ? OWNER_APPLICATION : js_owner_of_function(interpreter, callback);
    return (struct anchor){step, &JS_TIMER, MAX(owner, OWNER_LIBRARY), step->link != LINK_ELEMENT};
}

/* The engine and Node put their own functions and accessors on the global object. */
static enum owner owner_of_global(struct interpreter *interpreter, const struct step *step)
{
    if (strchr(step->via.name, ' '))
        return OWNER_RUNTIME;
    return js_is_a(interpreter->inspector.heap, step->node, "Function")
               ? js_owner_of_function(interpreter, step->node)
               : OWNER_APPLICATION;
}

static struct anchor anchor_at(struct interpreter *interpreter, const struct path *path,
                               const struct step *step)
{
    const struct heap *heap = interpreter->inspector.heap;
    if (js_is_a(heap, step->node, "process"))
        return (struct anchor){step, &PROCESS, OWNER_RUNTIME, true};
    if (step->via.kind == FIELD_VARIABLE)
        return variable_at(interpreter, path, step);
    /* An ES module keeps each export in a cell, which its importers share. */
    if (step - path->steps >= 3 && strcmp(js_name_of(heap, step->from), "system / Cell") == 0 &&
        strcmp(js_name_of(heap, step[-2].from), "system / SourceTextModule") == 0)
        return (struct anchor){step, &EXPORT, OWNER_APPLICATION, true};
    if (step->via.kind == FIELD_ROOT && step->via.index == ROOT_NATIVE_REFERENCE)
        return (struct anchor){step, &GLOBAL_HANDLE, OWNER_APPLICATION, true};
    if (step->via.kind == FIELD_ROOT && step->via.index == ROOT_NATIVE_LOCAL)
        return (struct anchor){step, &LOCAL_HANDLE, OWNER_APPLICATION, true};
    if (step->via.kind == FIELD_ROOT && step->via.index == ROOT_STACK_LOCAL)
        return (struct anchor){step, &LOCAL, OWNER_APPLICATION, true};
    if (step == path->steps)
        return (struct anchor){0};
    if (starts_with(js_name_of(heap, step->from), "system / NativeContext"))
        return (struct anchor){step, &REALM, OWNER_RUNTIME, true};
    if (step->via.kind == FIELD_INSTANCE && js_is_a(heap, step->from, "Module") &&
        strcmp(step->via.name, "exports") == 0)
        return (struct anchor){
            step, &MODULE,
            js_owner_of_file(interpreter, file_of_module(&interpreter->inspector, step)), true};
    if (step->via.kind == FIELD_INSTANCE && js_is_global_object(heap, step->from))
        return (struct anchor){step, &GLOBAL, owner_of_global(interpreter, step), true};
    if (step->via.kind == FIELD_KEY && js_is_global_object(heap, step->from))
        return (struct anchor){step, &GLOBALS, OWNER_APPLICATION, true};
    return is_timer(heap, step->node) ? timer_at(interpreter, step) : (struct anchor){0};
}

/* The last that lasts, or a later one whose code is at least as near to the user. */
static struct anchor find_anchor(struct interpreter *interpreter, const struct path *path)
{
    struct anchor best = {path->steps, &ROOT, OWNER_RUNTIME, true};
    for (const struct step *step = path->steps; step < path->steps + path->length; step++) {
        struct anchor anchor = anchor_at(interpreter, path, step);
        if (anchor.phrase == &JS_TIMER && !anchor.lasts && best.owner != OWNER_RUNTIME)
            continue;
        if (anchor.step && (anchor.lasts || anchor.owner >= best.owner))
            best = anchor;
        else if (best.phrase == &ROOT &&
                 js_is_a(interpreter->inspector.heap, step->node, "(synthetic)"))
            best.step = step;
    }
    return best;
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
    term->name = js_name_of(heap, search.name);
    if (!*term->name) {
        term->phrase = &NAMELESS_EXPORT;
        term->name = search.name == NONE ? "an import" : "an export";
    }
}

/* The site at which a source map has the step's variable declared; NONE if none does. */
static uint32_t find_mapped_declaration(const struct heap *heap, const struct step *step)
{
    return heap->reader->declaration_of
               ? heap->reader->declaration_of(heap, step->from, step->via.name)
               : NONE;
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
        term->scope = file_of_module(&interpreter->inspector, step);
    } else if (anchor.phrase == &SCRIPT_VARIABLE) {
        const struct module_scope *scope = scope_at(interpreter, step->from);
        uint32_t site = find_mapped_declaration(heap, step);
        uint32_t line = site == NONE ? js_find_declaration(interpreter, scope, term->name)
                                     : (uint32_t)heap->sites.at[site].line;
        term->scope = site == NONE ? scope->name : heap_name(heap, heap->sites.at[site].file);
        term->phrase = line ? &DECLARED_VARIABLE : term->phrase;
        term->index = line ? line : NONE;
    } else if (anchor.phrase == &JS_TIMER || anchor.phrase == &PROCESS || anchor.phrase == &REALM) {
        /* The same holder, by whichever reference the runtime came to it. */
        *term = (struct term){anchor.phrase, .type = NONE, .index = NONE, .step = term->step,
                              .node = js_callback_of(&interpreter->inspector, step->node)};
    } else if (anchor.phrase == &EXPORT && step->via.kind == FIELD_VARIABLE) {
        term->scope = js_name_of(heap, step->from);
    } else if (anchor.phrase == &EXPORT) {
        name_export(&interpreter->inspector, step[-2].from, step->from, term);
        anchor.owner = js_owner_of_file(interpreter, term->scope);
    } else if (anchor.phrase == &ROOT) {
        term->link = LINK_ROOT;
        term->name = *js_name_of(heap, step->node) ? js_name_of(heap, step->node) : "a root";
        if (step->link == LINK_ROOT && step->via.index == ROOT_INFERRED)
            term->phrase = &INFERRED_ROOT_ANCHOR;
        else if (step->link == LINK_ROOT && step->via.index == ROOT_UNRETAINED)
            term->phrase = &UNRETAINED;
        else if (js_root_group_of(heap, step->node) == GROUP_LOCALS)
            term->phrase = &LOCAL;
    }
    term->owner = anchor.owner;
}

/* An EventEmitter keeps its listeners in `_events`, under the event's name. */
static bool is_event(const struct step *step)
{
    return step[-1].via.name && strcmp(step[-1].via.name, "_events") == 0 && step->via.name;
}

/* An object that a library made of closures, such as a store, leads to their variables by each of
 * its methods. Nobody would let go of those one by one. */
static bool is_librarys_method(struct interpreter *interpreter, const struct step *step,
                               const struct path *path)
{
    const struct heap *heap = interpreter->inspector.heap;
    return step + 1 < path->steps + path->length && is_context(heap, step[1].node) &&
           js_is_a(heap, step->node, "Function") &&
           js_owner_of_function(interpreter, step->node) == OWNER_LIBRARY;
}

/* A property of an object without a class of its own is declared by whoever holds the object. */
static void find_link_owners(struct interpreter *interpreter, const struct path *path,
                             struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    for (struct term *term = holder->terms + 1; term < holder->terms + holder->count; term++) {
        const struct step *step = &path->steps[term->step];
        const char *class_name = heap_class_name(heap, step->from);
        if (is_event(step))
            term->owner = MAX(holder->terms->owner, OWNER_LIBRARY);
        else if (step->via.kind == FIELD_VARIABLE)
            term->owner = variable_at(interpreter, path, step).owner;
        else if (js_is_a(heap, step->from, "Function") && step->via.kind == FIELD_INSTANCE)
            term->owner = js_owner_of_function(interpreter, step->from);
        else if (*class_name == '{' || interpreter->language->is_runtime_class(class_name) ||
                 term->type == NONE)
            term->owner = is_librarys_method(interpreter, step, path)
                              ? MIN(OWNER_LIBRARY, term[-1].owner)
                              : term[-1].owner;
    }
}

uint32_t js_script_of_holder(struct interpreter *interpreter, const struct path *path,
                             const struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct term *anchor = holder_anchor(holder);
    if (anchor->phrase == &CLOSURE_VARIABLE)
        return js_script_of(&interpreter->inspector, anchor->node);
    const struct module_scope *own = scope_at(interpreter, path->steps[anchor->step].from);
    for (size_t i = 0; !own && anchor->scope && i < interpreter->scopes.count; i++)
        if (strcmp(js_script_name(heap, interpreter->scopes.at[i].script), anchor->scope) == 0)
            own = &interpreter->scopes.at[i];
    return own ? own->script : NONE;
}

void js_read_holder(struct interpreter *interpreter, const struct path *path, struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    add_anchor(interpreter, path, find_anchor(interpreter, path), holder);
    size_t first = holder_anchor(holder)->step + 1;
    /* The holder has named a timer's callback already. */
    const char *next = first < path->length ? path->steps[first].via.name : NULL;
    first += holder_anchor(holder)->phrase == &JS_TIMER && next && strcmp(next, "_onTimeout") == 0;
    holder_add_links(interpreter, holder, path, first);
    find_link_owners(interpreter, path, holder);
    /* The browser's links within a tree of nodes have no names. */
    size_t end = path->length;
    while (end > first &&
           starts_with(heap_class_name(heap, path->steps[end - 1].from), "Detached ") &&
           path->steps[end - 1].link == LINK_ELEMENT)
        end--;
    holder_end_at(holder, end - 1);
    uint32_t site = holder_anchor(holder)->phrase == &DECLARED_VARIABLE
                        ? find_mapped_declaration(heap, &path->steps[holder_anchor(holder)->step])
                        : NONE;
    if (site != NONE)
        holder_add(holder, &COLUMN, NONE)->index = heap->sites.at[site].column;
    for (size_t i = path->length; i-- > first;)
        if (is_event(&path->steps[i]) &&
            role_of_node(interpreter, path->steps[i].node) == ROLE_COLLECTION) {
            holder_add_step(interpreter, holder, &JS_EVENT, path, i)->owner = OWNER_RUNTIME;
            break;
        }
}
