#include "languages/python/python.h"

#include <string.h>

/* Of suspended frames inside one another, how many get their own holders named. */
#define MOST_NESTING 2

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

const struct step *python_lru_cache_on(struct interpreter *interpreter, const struct path *path)
{
    const struct step *anchor = path->steps + generic_find_anchor(interpreter, path);
    for (const struct step *step = path->steps + path->length; step-- > anchor;)
        if (python_is_a(interpreter->inspector.heap, step->node, LRU_CACHE_CLASS) &&
            (step + 1 == path->steps + path->length || step[1].via.kind == FIELD_RUNTIME))
            return step;
    return NULL;
}

/* A variable that closures share is in a cell, which the program never sees. */
static void drop_cells(const struct heap *heap, struct path *path)
{
    size_t kept = 0;
    for (size_t i = 0; i < path->length; i++) {
        const struct step *step = &path->steps[i];
        if (kept && !step->folded && python_is_a(heap, step->from, "cell"))
            path->steps[kept - 1].node = step->node;
        else
            path->steps[kept++] = *step;
    }
    path->length = kept;
}

static void add_root(struct interpreter *interpreter, const struct path *path,
                     enum holder_style style, struct text *text)
{
    const struct step *root = path->steps;
    text_add(text, root->via.index == ROOT_NATIVE_REFERENCE
                       ? "native code, by a reference that the graph does not explain"
                       : "the interpreter or an extension, by a reference that is expected");
    if (path->length < 2)
        return;
    text_printf(text, ": `%s", heap_class_name(interpreter->inspector.heap, root->node));
    generic_add_links(interpreter, path, 0, style, text);
    text_add(text, "`");
}

/* Returns the length of the path to the generator or frame that the holder is in; 0 if none. */
static size_t add_innermost(struct interpreter *interpreter, const struct path *path,
                            enum holder_style style, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t index = generic_find_anchor(interpreter, path);
    const struct step *anchor = &path->steps[index];
    const struct step *cache = python_lru_cache_on(interpreter, path);
    const struct frame *frame = heap_frame(heap, anchor->from);
    uint32_t wrapped =
        cache ? inspect_reference(&interpreter->inspector, cache->node, "__wrapped__") : NONE;
    if (wrapped != NONE) {
        text_add(text, "the lru_cache of ");
        python_add_label(interpreter, wrapped, text);
    } else if (anchor->via.kind == FIELD_STATIC) {
        text_printf(text, "class attribute `%s.%s", inspect_details(heap, anchor->from).name,
                    anchor->via.name);
        generic_add_links(interpreter, path, index, style, text);
        text_add(text, "`");
    } else if (anchor->via.kind == FIELD_ROOT && !frame && anchor->via.index != ROOT_GLOBAL) {
        add_root(interpreter, path, style, text);
    } else {
        generic_add_holder(interpreter, path, style, text);
    }
    return wrapped == NONE && frame && heap->threads.at[frame->thread].suspended && index > 1
               ? index - 1
               : 0;
}

void python_add_holder(struct interpreter *interpreter, const struct path *path,
                       enum holder_style style, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct path rest = *path;
    drop_cells(heap, &rest);
    for (int nesting = 0;
         (rest.length = add_innermost(interpreter, &rest, style, text)) && nesting < MOST_NESTING;
         nesting++) {
        size_t length = rest.length;
        bool is_in_traceback = false;
        while (length > 1 && (python_is_a(heap, rest.steps[length - 1].node, "frame") ||
                              python_is_a(heap, rest.steps[length - 1].node, "traceback")))
            is_in_traceback |= python_is_a(heap, rest.steps[--length].node, "traceback");
        rest.length = is_in_traceback ? length : rest.length;
        text_add(text,
                 is_in_traceback ? " that is kept by the traceback of " : " that is kept by ");
    }
}
