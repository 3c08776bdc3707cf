/* Whose code is it? A script is Node's if its name begins with `node:`, a library's if it lies in
 * node_modules, and otherwise the application's. A class goes with the script of its constructor.
 *
 * The variables at the top of a script are to JavaScript what static fields are to Java, so each
 * script's outermost scope is listed too. A script with several, such as one that a test runner
 * loads again and again, has none that lasts. */
#include "languages/owners.h"

#include "languages/javascript/javascript.h"

#include <string.h>

/* Real scopes and bound functions nest far less deeply. */
#define DEEPEST_SCOPE 256
#define DEEPEST_BINDING 8

const char *js_own_name(const struct heap *heap, uint32_t node, const char *kind)
{
    const char *name = js_name_of(heap, node);
    if (!starts_with(name, kind))
        return name;
    name += strlen(kind);
    return starts_with(name, " / ") ? name + strlen(" / ") : name;
}

const char *js_script_name(const struct heap *heap, uint32_t script)
{
    return js_own_name(heap, script, "system / Script");
}

uint32_t js_script_of_code(struct inspector *inspector, uint32_t code)
{
    uint32_t script = js_internal(inspector, code, "script");
    return script == NONE ? js_internal(inspector, code, "script_or_debug_info") : script;
}

uint32_t js_script_of(struct inspector *inspector, uint32_t function)
{
    uint32_t script = inspect_details(inspector->heap, function).script;
    return script == NONE ? js_script_of_code(inspector, js_internal(inspector, function, "shared"))
                          : script;
}

uint32_t js_unbound(struct inspector *inspector, uint32_t function)
{
    for (int depth = 0; depth < DEEPEST_BINDING &&
                        strcmp(js_name_of(inspector->heap, function), "native_bind") == 0;
         depth++) {
        uint32_t target = js_internal(inspector, function, "bound_function");
        if (!js_is_a(inspector->heap, target, "Function"))
            break;
        function = target;
    }
    return function;
}

enum owner js_owner_of_file(const struct interpreter *interpreter, const char *name)
{
    enum owner guess = starts_with(name, "node:") || starts_with(name, "extensions::")
                           ? OWNER_RUNTIME
                       : strstr(name, "node_modules/") || strstr(name, "node_modules\\") ||
                               starts_with(name, "chrome-extension:")
                           ? OWNER_LIBRARY
                           : OWNER_APPLICATION;
    return interpreter->app.count && *name ? overruled(guess, app_names(interpreter, name)) : guess;
}

/* The engine's own functions have code and no script. ArkTS shows neither. */
enum owner js_owner_of_function(struct interpreter *interpreter, uint32_t function)
{
    struct inspector *inspector = &interpreter->inspector;
    function = js_unbound(inspector, function);
    const char *source = inspect_details(inspector->heap, function).file;
    if (source)
        return js_owner_of_file(interpreter, source);
    uint32_t script = js_script_of(inspector, function);
    return script == NONE && js_internal(inspector, function, "shared") != NONE
               ? OWNER_RUNTIME
               : js_owner_of_file(interpreter, js_script_name(inspector->heap, script));
}

enum owner js_owner_of_context(struct interpreter *interpreter, uint32_t context)
{
    for (int depth = 0; context != NONE && depth < DEEPEST_SCOPE; depth++) {
        if (scope_at(interpreter, context))
            return scope_at(interpreter, context)->owner;
        context = js_internal(&interpreter->inspector, context, "previous");
    }
    return OWNER_APPLICATION;
}

struct census {
    struct interpreter *interpreter;
    struct error *error;
    u32_array instances;  /* by type, so far */
    bitset is_context;    /* by type */
    bitset has_owner;     /* by type */
    bitset seen;          /* contexts */
    bitset is_runtimes;   /* likewise */
    struct map by_script; /* the hash of its name, to its index among the scopes */
    u32_array weak_maps;
    /* The last that were met, which saves reading the fields of each promise's closures. */
    uint32_t native_context;
    uint32_t engines_code;
};

static void census_free(struct census *census)
{
    array_free(&census->instances);
    array_free(&census->is_context);
    array_free(&census->has_owner);
    array_free(&census->seen);
    array_free(&census->is_runtimes);
    map_free(&census->by_script);
    array_free(&census->weak_maps);
}

/* A prototype that was written as a literal has methods, but no constructor. */
static uint32_t find_function_of_class(struct inspector *inspector, uint32_t prototype)
{
    uint32_t constructor = inspect_reference(inspector, prototype, "constructor");
    if (prototype == NONE || js_is_a(inspector->heap, constructor, "Function"))
        return constructor;
    struct edge_range edges = graph_edges(&inspector->heap->graph, prototype);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        if (js_is_a(inspector->heap, *edge, "Function"))
            return *edge;
    return NONE;
}

/* Classes of one name are one type, which is the application's if any of them is. */
static void weigh_instance(struct census *census, uint32_t node, uint32_t type)
{
    struct interpreter *interpreter = census->interpreter;
    struct inspector *inspector = &interpreter->inspector;
    const char *name = heap_type_name(inspector->heap, type);
    /* Nodes are detached only by the page's own doing. */
    if (*name == '{' || starts_with(name, "Detached <") ||
        interpreter->language->is_runtime_class(name))
        return;
    uint32_t constructor =
        find_function_of_class(inspector, inspect_reference(inspector, node, "__proto__"));
    if (constructor == NONE)
        return;
    enum owner owner = js_owner_of_function(interpreter, constructor);
    if (!bitset_has(&census->has_owner, type) || owner > owner_of_type(interpreter, type))
        interpreter->owners.at[type] = (uint8_t)owner;
    bitset_add(&census->has_owner, type);
}

/* No variable can refer to a context, so the only one that a function or a context refers to is the
 * one that it is in. */
static uint32_t outer_context(struct census *census, uint32_t node)
{
    const struct heap *heap = census->interpreter->inspector.heap;
    struct edge_range edges = graph_edges(&heap->graph, node);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
        if (bitset_has(&census->is_context, heap_type_of(heap, *edge)))
            return *edge;
    if (graph_has_edge(&heap->graph, node, census->native_context))
        return NONE;
    /* The graph lacks the edges to the program's objects from those that only the engine holds. */
    uint32_t previous = bitset_has(&census->is_context, heap_type_of(heap, node))
                            ? js_internal(&census->interpreter->inspector, node, "previous")
                            : NONE;
    if (previous == NONE || bitset_has(&census->is_context, heap_type_of(heap, previous)))
        return previous;
    census->native_context = previous;
    return NONE;
}

static bool add_runtime_scope(struct census *census, uint32_t node)
{
    bitset_add(&census->is_runtimes, node);
    return array_push(&census->interpreter->runtime_scopes, census->error, node);
}

static bool add_scopes_of(struct census *census, uint32_t function)
{
    struct interpreter *interpreter = census->interpreter;
    uint32_t chain[DEEPEST_SCOPE];
    size_t depth = 0;
    uint32_t outer = outer_context(census, function);
    for (; outer != NONE && !bitset_has(&census->seen, outer) && depth < DEEPEST_SCOPE;
         outer = outer_context(census, outer))
        bitset_add(&census->seen, chain[depth++] = outer);
    bool is_outermost =
        depth && outer == NONE &&
        !graph_has_edge(&interpreter->inspector.heap->graph, function, census->engines_code);
    uint32_t script = is_outermost ? js_script_of(&interpreter->inspector, function) : NONE;
    if (is_outermost && script == NONE)
        census->engines_code = js_internal(&interpreter->inspector, function, "shared");
    const char *name = js_script_name(interpreter->inspector.heap, script);
    bool is_runtimes = outer == NONE ? js_owner_of_file(interpreter, name) == OWNER_RUNTIME
                                     : bitset_has(&census->is_runtimes, outer);
    for (size_t i = 0; is_runtimes && i < depth; i++)
        if (!add_runtime_scope(census, chain[i]))
            return false;
    if (!depth || !*name)
        return true;
    uint32_t top = chain[depth - 1];
    uint32_t known = map_get(&census->by_script, hash_string(name));
    if (known != NONE) {
        interpreter->scopes.at[known].node = NONE;
        return true;
    }
    return map_put(&census->by_script, hash_string(name), (uint32_t)interpreter->scopes.count,
                   census->error) &&
           array_push(
               &interpreter->scopes, census->error,
               (struct module_scope){top, script, name, js_owner_of_file(interpreter, name)});
}

static int by_node(const void *left, const void *right)
{
    return COMPARE(((const struct module_scope *)left)->node,
                   ((const struct module_scope *)right)->node);
}

bool js_find_owners(struct interpreter *interpreter, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(census_free)
    struct census census = {interpreter, .error = error, .native_context = NONE,
                            .engines_code = NONE};
    SCOPED_ARRAY bitset is_weak_map = {0};
    if (!array_resize(&census.instances, heap->types.count, error) ||
        !bitset_init(&census.is_context, heap->types.count, error) ||
        !bitset_init(&census.has_owner, heap->types.count, error) ||
        !bitset_init(&is_weak_map, heap->types.count, error) ||
        !bitset_init(&census.is_runtimes, graph_node_count(&heap->graph), error) ||
        !bitset_init(&census.seen, graph_node_count(&heap->graph), error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        const char *name = heap_type_name(heap, type);
        if (strcmp(name, "system / Context") == 0 || starts_with(name, "system / Context / "))
            bitset_add(&census.is_context, type);
        if (ends_with(name, "WeakMap"))
            bitset_add(&is_weak_map, type);
    }
    uint32_t process = heap_type_named(heap, "process");
    uint32_t function = heap_type_named(heap, "Function");
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        uint32_t type = heap_type_of(heap, node);
        uint32_t count = ++census.instances.at[type];
        if (!(count & (count - 1)))
            weigh_instance(&census, node, type);
        if ((type == function && !add_scopes_of(&census, node)) ||
            (type == process && !add_runtime_scope(&census, node)) ||
            (bitset_has(&is_weak_map, type) && !array_push(&census.weak_maps, error, node)))
            return false;
    }
    for (uint32_t type = 0; interpreter->app.count && type < heap->types.count; type++)
        if (app_names(interpreter, heap_type_name(heap, type)))
            interpreter->owners.at[type] = OWNER_APPLICATION;
    array_sort(&interpreter->scopes, by_node);
    interpreter->scopes.count = FIRST_ROW(interpreter->scopes, struct module_scope, node, NONE);
    return js_move_weak_map_values(interpreter, &census.weak_maps, error);
}
