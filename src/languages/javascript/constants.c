#include "languages/javascript/constants.h"

#include <string.h>

#define MOST_CALLERS_NAMED 3

struct constant_search {
    const struct heap *heap;
    const char *name;
    uint32_t node; /* that will do as well */
    uint32_t found;
};

static bool match_constant(void *context, const struct field *field)
{
    struct constant_search *search = context;
    if (field->target == search->node ||
        (*search->name && strcmp(js_name_of(search->heap, field->target), search->name) == 0))
        search->found = field->target;
    return search->found == NONE;
}

static uint32_t find_target(struct inspector *inspector, uint32_t from, const char *name,
                            uint32_t node)
{
    struct constant_search search = {inspector->heap, name, node, NONE};
    inspect_fields(inspector, from, match_constant, &search);
    return search.found;
}

/* A function that has run often has machine code, which leads to its bytecode. */
static uint32_t pool_of(struct inspector *inspector, uint32_t code)
{
    uint32_t data = js_internal(inspector, code, "function_data");
    data = data != NONE ? data : js_internal(inspector, code, "trusted_function_data");
    uint32_t bytecode = js_internal(inspector, data, "interpreter_data");
    return find_target(inspector, bytecode == NONE ? data : bytecode, "(constant pool)", NONE);
}

bool js_mentions(struct inspector *inspector, const struct js_caller *caller, const char *name)
{
    return find_target(inspector, caller->pool, name, NONE) != NONE;
}

bool js_mentions_function(struct inspector *inspector, const struct js_caller *caller,
                          uint32_t function)
{
    return find_target(inspector, caller->pool, js_name_of(inspector->heap, function),
                       js_internal(inspector, function, "shared")) != NONE;
}

/* A closure has a place, and with a source map, its own file in a bundle. */
static void find_closures(struct interpreter *interpreter, js_callers *callers)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t type = heap_type_named(heap, "Function");
    for (uint32_t node = 0; callers->count && node < heap->totals.object_count; node++) {
        if (heap_type_of(heap, node) != type)
            continue;
        struct edge_range edges = graph_edges(&heap->graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            if (*edge < callers->at->code || *edge > array_end(callers)[-1].code)
                continue;
            size_t at = FIRST_ROW(*callers, struct js_caller, code, *edge);
            if (callers->at[at].code == *edge)
                callers->at[at].closure = node;
        }
    }
    size_t kept = 0;
    for (const struct js_caller *caller = callers->at; caller < array_end(callers); caller++)
        if (caller->closure == NONE ||
            js_owner_of_function(interpreter, caller->closure) == OWNER_APPLICATION)
            callers->at[kept++] = *caller;
    callers->count = kept;
}

bool js_find_callers(struct interpreter *interpreter, const char *name, uint32_t script,
                     js_callers *callers, struct error *error)
{
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    uint32_t type = heap_type_named(heap, "(compiled code)");
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        uint32_t own = heap_type_of(heap, node) == type ? js_script_of_code(inspector, node) : NONE;
        if (own == NONE || (script != NONE && own != script) ||
            js_owner_of_file(interpreter, js_script_name(heap, own)) != OWNER_APPLICATION)
            continue;
        struct js_caller caller = {node, pool_of(inspector, node), NONE};
        if (js_mentions(inspector, &caller, name) && !array_push(callers, error, caller))
            return false;
    }
    find_closures(interpreter, callers);
    return true;
}

static void add_caller(struct inspector *inspector, const struct js_caller *caller,
                       struct text *text)
{
    if (caller->closure != NONE) {
        js_add_function(inspector, caller->closure, text);
        return;
    }
    const char *name = js_own_name(inspector->heap, caller->code, "system / SharedFunctionInfo");
    text_printf(text, "%s (%s)", *name && *name != '(' ? name : "(anonymous)",
                js_script_name(inspector->heap, js_script_of_code(inspector, caller->code)));
}

void js_add_callers(struct interpreter *interpreter, const char *lead, const js_callers *callers,
                    struct text *text)
{
    for (size_t i = 0; callers->count <= MOST_CALLERS_NAMED && i < callers->count; i++) {
        text_add(text, i ? " and " : lead);
        add_caller(&interpreter->inspector, &callers->at[i], text);
        text_add(text, i + 1 < callers->count ? "" : ".");
    }
}
