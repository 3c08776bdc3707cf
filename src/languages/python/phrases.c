/* Nodes and holders in Python's words. */
#include "languages/python/python.h"

#include <string.h>

/* Of frames or closures inside one another, how many get their own holders named. */
#define MOST_NESTING 3

void python_add_label(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct node_details details = heap_is_object(heap, node) ? inspect_details(heap, node)
                                                             : (struct node_details){.name = ""};
    if (python_is_a(heap, node, "NoneType")) {
        text_add(text, "None");
    } else if (*details.name && python_is_a(heap, node, "globals")) {
        text_printf(text, "module %s", details.name);
        /* Any other's name is its file's. */
        if (strcmp(details.name, "__main__") == 0)
            generic_add_origin(details.file, 0, text);
    } else if (*details.name && generic_role(heap, node) == HF_ROLE_CLASS) {
        text_printf(text, "class %s", details.name);
    } else {
        generic_add_label(interpreter, node, text);
    }
}

const struct phrase PYTHON_LRU_CACHE = {ANCHOR_GLOBAL, "the lru_cache of $subject", NULL};
const struct phrase PYTHON_TRACEBACK = {TERM_CLAUSE, " that is kept by the traceback of ", NULL};
static const struct phrase OF_KEPT_CLASS = {TERM_CLAUSE, ", of a class that is kept by ", NULL};
static const struct phrase IN_LOOP = {TERM_CLAUSE, " that waits in the event loop", NULL};
static const struct phrase KEPT_BY = {TERM_CLAUSE, " that is kept by ", NULL};
const struct phrase PYTHON_CLASS_ATTRIBUTE = {ANCHOR_GLOBAL, "class attribute `$scope.$name$links`",
                                              NULL};

const struct phrase PYTHON_CALLBACKS = {ANCHOR_ROOT, "the callbacks given to $name{, at $links}",
                                        NULL};
static const struct phrase CONTEXT_VARIABLE = {ANCHOR_VARIABLE, "context variable `$name$links`",
                                               NULL};
static const struct phrase IN_KEPT_CONTEXT = {TERM_CLAUSE, ", in a Context that is kept by ", NULL};
static const struct phrase OF_LOOP = {ANCHOR_FIELD, "attribute `$name$links` of the event loop",
                                      NULL};
static const struct phrase DEFAULT_VALUE = {ANCHOR_VARIABLE,
                                            "the default value of parameter `$name$links`", NULL};

#define UNEXPLAINED "native code, by a reference that the graph does not explain"
#define EXPECTED "the interpreter or an extension, by a reference that is expected"

/* Alone, and with links. */
static const struct phrase NATIVE[] = {{ANCHOR_ROOT, UNEXPLAINED, NULL},
                                       {ANCHOR_ROOT, UNEXPLAINED ": `$class$links`", NULL}};
static const struct phrase INTERNAL[] = {{ANCHOR_ROOT, EXPECTED, NULL},
                                         {ANCHOR_ROOT, EXPECTED ": `$class$links`", NULL}};

/* The step to the `lru_cache` that a path ends in; NULL if it ends in none. */
static const struct step *lru_cache_on(struct interpreter *interpreter, const struct path *path)
{
    const struct step *anchor = path->steps + generic_find_anchor(interpreter, path);
    for (const struct step *step = path->steps + path->length; step-- > anchor;)
        if (python_is_a(interpreter->inspector.heap, step->node, LRU_CACHE_CLASS) &&
            (step + 1 == path->steps + path->length || step[1].via.kind == FIELD_RUNTIME))
            return step;
    return NULL;
}

/* A variable that closures share is in a cell, which the program never sees. `original` gets each
 * step's index in the whole path. */
static void drop_cells(const struct heap *heap, struct path *path, uint32_t *original)
{
    size_t kept = 0;
    for (uint32_t i = 0; i < path->length; i++) {
        const struct step *step = &path->steps[i];
        if (kept && !step->folded && python_is_a(heap, step->from, "cell")) {
            path->steps[kept - 1].node = step->node;
        } else {
            original[kept] = i;
            path->steps[kept++] = *step;
        }
    }
    path->length = kept;
}

/* The step out of an event loop, past the anchor; 0 if there is none. Every future leads to its
 * loop, so the way there says nothing. */
static size_t step_from_loop(const struct heap *heap, const struct path *path, size_t anchor)
{
    for (size_t i = path->length; --i > anchor;) {
        const struct step *step = &path->steps[i];
        if (step->link == LINK_FIELD && heap_is_object(heap, step->from) &&
            starts_with(heap_class_name(heap, step->from), "asyncio.") &&
            ends_with(heap_class_name(heap, step->from), "EventLoop"))
            return i;
    }
    return 0;
}

/* The first attribute that is not the standard library's, on a way through the list of threads; 0
 * if there is none. Libraries hang things on a thread's object under made-up names. */
static size_t step_past_threads(const struct interpreter *interpreter, const struct path *path,
                                size_t anchor, const char *module)
{
    for (size_t i = anchor + 1; strcmp(module, "threading") == 0 && i < path->length; i++)
        if (path->steps[i].via.kind == FIELD_INSTANCE &&
            owner_of_type(interpreter, path->steps[i].via.declared_in) != OWNER_RUNTIME)
            return i;
    return 0;
}

/* A closure is made at run time, often by a decorator, so its own name says too little. A class or
 * a module that lies in a collection was probably made so too, with many others. */
static bool is_made_at_run_time(const struct path *path, size_t anchor, const char *scope)
{
    return anchor > 1 && (path->steps[anchor].via.reported_kind == HF_REF_CELL ||
                          is_element_link(path->steps[anchor - 1].link) ||
                          (path->steps[anchor].link == LINK_STATIC && strstr(scope, "<locals>")));
}

static bool is_in_context(const struct heap *heap, uint32_t node)
{
    return heap_is_object(heap, node) && starts_with(heap_class_name(heap, node), "hamt");
}

/* The length of the path to the Context that a variable is in; 0 if that is a task's or a thread's
 * own, which goes without saying. */
static size_t path_to_context(const struct heap *heap, const struct path *path, size_t anchor)
{
    while (anchor && is_in_context(heap, path->steps[anchor].from))
        anchor--;
    const struct step *step = &path->steps[anchor ? anchor - 1 : 0];
    return step->link == LINK_ROOT || step->link == LINK_RUNTIME ? 0 : anchor;
}

/* A ContextVar is usually a global of its own name. */
static enum owner owner_of_context_variable(struct interpreter *interpreter, const char *name)
{
    for (size_t i = 0; i < interpreter->globals.count; i++)
        if (interpreter->globals.at[i].owner == OWNER_APPLICATION &&
            inspect_reference(&interpreter->inspector, interpreter->globals.at[i].node, name) !=
                NONE)
            return OWNER_APPLICATION;
    return OWNER_LIBRARY;
}

/* Returns the length of the path to the generator, frame, class or function that the holder is in,
 * if what keeps that is to be named too; otherwise 0. */
static size_t add_innermost(struct interpreter *interpreter, const struct path *path,
                            struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t first_term = holder->count;
    size_t index = generic_find_anchor(interpreter, path);
    const struct step *anchor = &path->steps[index];
    const struct step *cache = lru_cache_on(interpreter, path);
    /* As what keeps another holder, it is an object like any other. */
    cache = first_term && cache == path->steps + path->length - 1 ? NULL : cache;
    const struct frame *frame = heap_frame(heap, anchor->from);
    const char *scope =
        heap_is_object(heap, anchor->from) ? inspect_details(heap, anchor->from).name : "";
    enum owner owner = OWNER_APPLICATION;
    uint32_t wrapped =
        cache ? inspect_reference(&interpreter->inspector, cache->node, "__wrapped__") : NONE;
    size_t from_loop = step_from_loop(heap, path, index);
    size_t past_threads = step_past_threads(interpreter, path, index, scope);
    bool wraps_method = python_is_a(heap, wrapped, "method");
    if (wraps_method)
        wrapped = inspect_reference(&interpreter->inspector, wrapped, "__func__");
    if (wrapped != NONE) {
        holder_add(holder, &PYTHON_LRU_CACHE, wrapped)->step = (uint32_t)(cache - path->steps);
        owner = python_owner_of(interpreter, wrapped);
    } else if (from_loop) {
        holder_add_step(interpreter, holder, &OF_LOOP, path, from_loop);
        holder_add_links(interpreter, holder, path, from_loop + 1);
        owner = OWNER_RUNTIME;
    } else if (past_threads) {
        owner = holder_add_step(interpreter, holder, &FIELD_ANCHOR, path, past_threads)->owner;
        holder_add_links(interpreter, holder, path, past_threads + 1);
    } else if (is_in_context(heap, anchor->from)) {
        holder_add_step(interpreter, holder, &CONTEXT_VARIABLE, path, index);
        holder_add_links(interpreter, holder, path, index + 1);
        owner = owner_of_context_variable(interpreter, anchor->via.name);
    } else if (anchor->link == LINK_STATIC) {
        struct term *term =
            holder_add_step(interpreter, holder, &PYTHON_CLASS_ATTRIBUTE, path, index);
        term->scope = scope;
        term->scope_varies = is_made_at_run_time(path, index, scope);
        holder_add_links(interpreter, holder, path, index + 1);
        owner = python_owner_of(interpreter, anchor->from);
    } else if (anchor->link == LINK_ROOT && anchor->via.index == ROOT_VM_INTERNAL &&
               anchor->via.name) {
        holder_add(holder, &PYTHON_CALLBACKS, NONE)->name = anchor->via.name;
        holder_add_links(interpreter, holder, path, 1);
        owner = OWNER_LIBRARY;
    } else if (anchor->link == LINK_ROOT && !frame && anchor->via.index != ROOT_GLOBAL) {
        const struct phrase *phrases =
            anchor->via.index == ROOT_NATIVE_REFERENCE ? NATIVE : INTERNAL;
        holder_add(holder, &phrases[path->length > 1], NONE)->type =
            heap_type_of(heap, anchor->node);
        holder_add_links(interpreter, holder, path, 1);
        /* Native code is no owner beside the program's own references. */
        owner = anchor->via.index == ROOT_VM_INTERNAL ? OWNER_RUNTIME : OWNER_LIBRARY;
    } else {
        generic_read_holder(interpreter, path, holder);
        owner = python_owner_of(interpreter, anchor->from);
        if (anchor->via.reported_kind == HF_REF_UPVALUE && anchor->via.name != UNNAMED_FIELD)
            holder->terms[first_term].phrase = &DEFAULT_VALUE;
        if (python_is_a(heap, anchor->from, "globals"))
            holder->terms[first_term].scope = scope;
    }
    /* An attribute is its object's class's, and all the rest is the anchor's. */
    for (struct term *term = holder->terms + first_term; term < holder->terms + holder->count;
         term++)
        term->owner = term->phrase->kind == TERM_LINK && term->type != NONE
                          ? owner_of_type(interpreter, term->type)
                          : owner;
    if (wraps_method)
        return (size_t)(cache - path->steps) + 1;
    if (wrapped != NONE || from_loop || past_threads)
        return 0;
    if (is_in_context(heap, anchor->from))
        return path_to_context(heap, path, index);
    if (frame)
        return heap->threads.at[frame->thread].suspended && index > 1 ? index - 1 : 0;
    return is_made_at_run_time(path, index, scope) ? index : 0;
}

void python_read_holder(struct interpreter *interpreter, const struct path *path,
                        struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct path rest = *path;
    uint32_t original[MAX_STEPS];
    drop_cells(heap, &rest, original);
    for (int nesting = 0;
         (rest.length = add_innermost(interpreter, &rest, holder)) && nesting < MOST_NESTING;
         nesting++) {
        if (python_is_a(heap, rest.steps[rest.length - 1].node, "coroutine") &&
            step_from_loop(heap, &rest, 0)) {
            holder_add(holder, &IN_LOOP, NONE);
            break;
        }
        size_t length = rest.length;
        bool is_in_traceback = false;
        while (length > 1 && (python_is_a(heap, rest.steps[length - 1].node, "frame") ||
                              python_is_a(heap, rest.steps[length - 1].node, "traceback")))
            is_in_traceback |= python_is_a(heap, rest.steps[--length].node, "traceback");
        rest.length = is_in_traceback ? length : rest.length;
        uint32_t kept = rest.steps[rest.length - 1].node;
        holder_add(holder,
                   is_in_traceback                                   ? &PYTHON_TRACEBACK
                   : !heap_is_object(heap, kept)                     ? &KEPT_BY
                   : generic_role(heap, kept) == HF_ROLE_CLASS       ? &OF_KEPT_CLASS
                   : python_is_a(heap, kept, "_contextvars.Context") ? &IN_KEPT_CONTEXT
                                                                     : &KEPT_BY,
                   NONE);
    }
    for (size_t i = 0; i < holder->count; i++)
        holder->terms[i].step = original[holder->terms[i].step];
}
