/* Whose Python code is it? A module's file tells: the standard library's lies in lib/python3.N, a
 * library's in site-packages, and the rest is the application's. A class goes with the module that
 * its name begins with.
 *
 * Nothing marks a global as imported. But a module moves to the end of sys.modules when it has
 * finished loading, so the one that defined an object comes before all that imported it. */
#include "languages/owners.h"

#include "analysis/suspects/naming.h"
#include "languages/python/python.h"

#include <ctype.h>
#include <string.h>

#define MAIN "__main__"

struct modules {
    struct inspector *inspector;
    u32_array globals; /* as they finished loading, which the main module never does */
    struct map by_name;
    struct error *error;
    bool failed;
};

static void modules_free(struct modules *modules)
{
    array_free(&modules->globals);
    map_free(&modules->by_name);
}

static bool note_module(void *context, const struct field *field)
{
    struct modules *modules = context;
    const struct heap *heap = modules->inspector->heap;
    if (field->kind != FIELD_KEY || !heap_is_object(heap, field->target))
        return true;
    struct edge_range edges = graph_edges(&heap->graph, field->target);
    while (edges.begin < edges.end && !python_is_a(heap, *edges.begin, "globals"))
        edges.begin++;
    if (edges.begin == edges.end)
        return true;
    const char *name = inspect_details(heap, *edges.begin).name;
    modules->failed =
        map_get(&modules->by_name, hash_string(name)) == NONE &&
        (!map_put(&modules->by_name, hash_string(name), *edges.begin, modules->error) ||
         (strcmp(name, MAIN) != 0 && !array_push(&modules->globals, modules->error, *edges.begin)));
    return !modules->failed;
}

static bool list_modules(struct inspector *inspector, struct modules *modules, struct error *error)
{
    *modules = (struct modules){inspector, .error = error};
    uint32_t sys = inspect_reference(inspector, generic_find_global(inspector, "sys"), "__dict__");
    uint32_t table = inspect_reference(inspector, sys, "modules");
    if (table != NONE)
        inspect_fields(inspector, table, note_module, modules);
    uint32_t main = map_get(&modules->by_name, hash_string(MAIN));
    return !modules->failed && (main == NONE || array_push(&modules->globals, error, main));
}

enum owner python_owner_of_file(const char *file)
{
    if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") || strstr(file, ".egg/"))
        return OWNER_LIBRARY;
    const char *library = strstr(file, "/lib/python3");
    library = library ? library : strstr(file, "/lib64/python3");
    const char *version = library ? strstr(library, "python3") + strlen("python3") : "";
    return starts_with(file, "<frozen ") || *version == '.' || isdigit((unsigned char)*version)
               ? OWNER_RUNTIME
               : OWNER_APPLICATION;
}

/* Either name may be NULL. */
static enum owner apply_app(const struct interpreter *interpreter, enum owner guess,
                            const char *name, const char *file)
{
    if (!interpreter->app.count)
        return guess;
    bool is_named =
        (name && app_names(interpreter, name)) || (file && app_names(interpreter, file));
    return is_named ? OWNER_APPLICATION : MIN(guess, OWNER_LIBRARY);
}

static enum owner owner_of_module(struct interpreter *interpreter, uint32_t globals)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct node_details details = inspect_details(heap, globals);
    enum owner guess = OWNER_APPLICATION;
    if (details.file) {
        guess = python_owner_of_file(details.file);
    } else if (strcmp(details.name, MAIN) != 0) {
        /* The loaders of built-in and frozen modules are classes, and all others instances. */
        uint32_t loader = inspect_reference(&interpreter->inspector, globals, "__loader__");
        guess = python_is_a(heap, loader, "type") ? OWNER_RUNTIME : OWNER_LIBRARY;
    }
    return apply_app(interpreter, guess, details.name, details.file);
}

/* Of a class or a module, by the longest beginning of its name that is a module's. */
static enum owner owner_of_name(struct interpreter *interpreter, const struct modules *modules,
                                const char *name, enum owner otherwise)
{
    SCOPED_TEXT struct text prefix = {0};
    text_add(&prefix, name);
    for (char *end = prefix.chars.at + prefix.chars.count; end && prefix.chars.count;
         end = strrchr(prefix.chars.at, '.')) {
        *end = '\0';
        uint32_t globals = map_get(&modules->by_name, hash_string(prefix.chars.at));
        if (globals != NONE)
            return MAX(owner_of_module(interpreter, globals),
                       apply_app(interpreter, OWNER_RUNTIME, name, NULL));
    }
    return apply_app(interpreter, otherwise, name, NULL);
}

/* The built-in classes name no module. One that is gone was the application's, such as a plugin. */
static enum owner owner_of_class(struct interpreter *interpreter, const struct modules *modules,
                                 const char *name)
{
    if (!strchr(name, '.'))
        return OWNER_RUNTIME;
    return owner_of_name(interpreter, modules, name,
                         PYTHON.is_runtime_class(name) ? OWNER_RUNTIME : OWNER_APPLICATION);
}

bool python_find_owners(struct interpreter *interpreter, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(modules_free) struct modules modules = {0};
    if (!list_modules(&interpreter->inspector, &modules, error) ||
        !array_resize(&interpreter->site_owners, heap->sites.count, error))
        return false;
    interpreter->globals.count = 0;
    for (const uint32_t *at = modules.globals.at; at < array_end(&modules.globals); at++)
        if (!array_push(&interpreter->globals, error,
                        (struct module_scope){*at, NONE, inspect_details(heap, *at).name,
                                              owner_of_module(interpreter, *at)}))
            return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        interpreter->owners.at[type] =
            (uint8_t)owner_of_class(interpreter, &modules, heap_type_name(heap, type));
    for (size_t i = 0; i < heap->sites.count; i++) {
        const char *module = heap_name(heap, heap->sites.at[i].class_name);
        const char *file = heap_name(heap, heap->sites.at[i].file);
        interpreter->site_owners.at[i] =
            (uint8_t)(*file == '/'
                          ? apply_app(interpreter, python_owner_of_file(file), module, file)
                          : owner_of_name(interpreter, &modules, module,
                                          python_owner_of_file(file)));
    }
    return true;
}

enum owner python_owner_of(struct interpreter *interpreter, uint32_t scope)
{
    const struct heap *heap = interpreter->inspector.heap;
    if (heap_frame(heap, scope))
        return owner_of_frame(interpreter, heap_frame(heap, scope));
    if (!heap_is_object(heap, scope))
        return OWNER_APPLICATION;
    if (python_is_a(heap, scope, "globals"))
        return owner_of_module(interpreter, scope);
    struct node_details details = inspect_details(heap, scope);
    if (generic_role(heap, scope) == HF_ROLE_CLASS) {
        SCOPED(modules_free) struct modules modules = {0};
        return list_modules(&interpreter->inspector, &modules, &(struct error){0})
                   ? owner_of_class(interpreter, &modules, details.name)
                   : OWNER_APPLICATION;
    }
    uint32_t globals = inspect_reference(&interpreter->inspector, scope, "__globals__");
    globals =
        globals != NONE ? globals : inspect_reference(&interpreter->inspector, scope, "__dict__");
    return python_is_a(heap, globals, "globals")
               ? owner_of_module(interpreter, globals)
               : owner_of_type(interpreter, heap_type_of(heap, scope));
}

/* Under another name, it may as well have been handed to a library as imported from it. */
static bool name_by_definer(struct namer *namer, struct term *anchor, struct term *clause)
{
    struct interpreter *interpreter = namer->interpreter;
    SCOPED(modules_free) struct modules modules = {0};
    if (!list_modules(&interpreter->inspector, &modules, namer->error))
        return false;
    for (const uint32_t *at = modules.globals.at;
         at < array_end(&modules.globals) && *at != clause->node; at++) {
        struct field variable;
        if (!graph_has_edge(&namer->heap->graph, *at, anchor->node) ||
            !inspect_edge(&interpreter->inspector, *at, anchor->node, &variable))
            continue;
        enum owner owner = owner_of_module(interpreter, *at);
        if (inspect_reference(&interpreter->inspector, *at, anchor->name) != anchor->node) {
            if (owner != anchor->owner)
                continue;
            anchor->type = NONE; /* its `scope` has no such name to let go of */
            anchor->name = variable.name;
            anchor->is_data = name_is_data(&variable);
        }
        clause->node = *at;
        anchor->owner = clause->owner = owner;
        break;
    }
    return true;
}

/* What an instance shares with its class, as every logger does the manager, is the class's. Any
 * instance leads there, so the one on the path says nothing. */
static void name_by_class(struct interpreter *interpreter, const struct path *path,
                          struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct term *terms = holder->terms;
    size_t end = 1;
    while (end < holder->count && terms[end].phrase->kind == TERM_LINK)
        end++;
    for (size_t i = end; --i;) {
        uint32_t class = terms[i].type == NONE ? NONE : heap->types.at[terms[i].type].node;
        if (class == NONE || terms[i].link != LINK_FIELD || terms[i].is_data ||
            role_of_node(interpreter, path->steps[terms[i].step].from) != ROLE_PLAIN ||
            !graph_has_edge(&heap->graph, class, terms[i].node) ||
            inspect_reference(&interpreter->inspector, class, terms[i].name) != terms[i].node)
            continue;
        terms[i].phrase = &PYTHON_CLASS_ATTRIBUTE;
        terms[i].scope = inspect_details(heap, class).name;
        terms[i].link = LINK_STATIC;
        terms[i].owner = MAX(terms[i].owner, terms[0].owner);
        holder->count = end - i;
        memmove(terms, terms + i, holder->count * sizeof *terms);
        return;
    }
}

bool python_refine_holder(struct namer *namer, const struct path *path, struct holder *holder)
{
    name_by_class(namer->interpreter, path, holder);
    struct term *anchor = NULL;
    for (struct term *term = holder->terms; term < holder->terms + holder->count; term++) {
        if (term->phrase->kind > TERM_CLAUSE)
            anchor = term->phrase->kind == ANCHOR_GLOBAL && term->name ? term : NULL;
        else if (anchor && term->phrase->kind == TERM_CLAUSE &&
                 python_is_a(namer->heap, term->node, "globals") &&
                 !name_by_definer(namer, anchor, term))
            return false;
    }
    return true;
}
