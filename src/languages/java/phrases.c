/* Nodes and holders in Java's words. */
#include "languages/java/java.h"

#include <inttypes.h>
#include <string.h>

void java_add_site(const struct heap *heap, const struct frame *frame, struct text *text)
{
    const struct site *site = heap_frame_site(heap, frame);
    if (!site) {
        text_add(text, "an unknown frame");
        return;
    }
    text_printf(text, "%s%s%s", heap_name(heap, site->class_name), site->class_name ? "." : "",
                heap_name(heap, site->method));
    if (site->line == LINE_NATIVE)
        text_add(text, " (native)");
    else if (site->file && site->line)
        text_printf(text, " (%s:%" PRId32 ")", heap_name(heap, site->file), site->line);
    else if (site->file)
        text_printf(text, " (%s)", heap_name(heap, site->file));
}

void java_add_label(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t type = heap_type_of_class_object(heap, node);
    uint32_t thread = heap_thread_of_object(heap, node);
    if (heap_frame(heap, node)) {
        java_add_site(heap, heap_frame(heap, node), text);
    } else if (type != NONE) {
        text_printf(text, "class %s", heap_type_name(heap, type));
    } else if (thread != NONE) {
        add_thread_name(interpreter, thread, HOLDER_EXACT, text);
    }
}

static void add_maker(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct made_object *pinned = made_object_for(&heap->pinned, node);
    const struct origin *origin = pinned ? &heap->origins.at[pinned->origin] : NULL;
    if (!origin || !origin->depth)
        return;
    const struct site *site = &heap->sites.at[heap->stacks.at[origin->first_site]];
    const char *file = heap_name(heap, site->file);
    text_add(text, heap_name(heap, site->method));
    if (site->line > 0)
        text_printf(text, " (%s:%d)", strrchr(file, '/') ? strrchr(file, '/') + 1 : file,
                    site->line);
}

const struct link_phrases JAVA_LINKS = {
    .by_kind = {[LINK_ELEMENT] = {TERM_LINK, "[$index]", NULL},
                [LINK_KEY] = {TERM_LINK, "[\"$name\"]", NULL},
                [LINK_FIELD] = {TERM_LINK, " -> $type.$name", NULL},
                [LINK_STATIC] = {TERM_LINK, " -> $type.$name", NULL},
                [LINK_RUNTIME] = {TERM_LINK, " -> $name", NULL},
                [LINK_FRAME] = {TERM_LINK, " -> $subject", NULL}},
    .gap = " -> ...",
    .longest_chain = 5,
};

static const struct phrase LOCAL = {ANCHOR_LOCAL, "local {`$name` }in $subject, $thread$links",
                                    NULL};
static const struct phrase NATIVE_LOCAL = {
    ANCHOR_LOCAL, "native local {`$name` }in $subject, $thread$links", NULL};
static const struct phrase THREAD = {ANCHOR_THREAD, "$thread$links", NULL};
static const struct phrase JNI_GLOBAL = {
    ANCHOR_ROOT, "a JNI global reference{ made in $subject}$links", add_maker};
static const struct phrase CONTAINER = {TERM_LINK, " -> $type", NULL};

/* The last static field or local variable, or else the root. */
static size_t find_anchor(const struct path *path)
{
    size_t anchor = 0;
    for (size_t i = 0; i < path->length; i++)
        if (path->steps[i].link == LINK_STATIC || path->steps[i].link == LINK_ROOT)
            anchor = i;
    return anchor;
}

static const struct phrase *phrase_of_anchor(const struct heap *heap, const struct step *step)
{
    if (step->link == LINK_STATIC)
        return &STATIC_ANCHOR;
    if (heap_frame(heap, step->from))
        return step->via.index == ROOT_STACK_LOCAL ? &LOCAL : &NATIVE_LOCAL;
    if (heap_thread_of_object(heap, step->node) != NONE)
        return &THREAD;
    if (step->link != LINK_ROOT || heap_type_of_class_object(heap, step->node) != NONE)
        return &OBJECT_ANCHOR;
    if (step->via.index == ROOT_NATIVE_REFERENCE)
        return &JNI_GLOBAL;
    return step->via.index == ROOT_INFERRED ? &INFERRED_ROOT_ANCHOR : &ROOT_ANCHOR;
}

void java_read_holder(struct interpreter *interpreter, const struct path *path,
                      struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t index = find_anchor(path);
    const struct step *step = &path->steps[index];
    const struct frame *frame = heap_frame(heap, step->from);
    struct term *anchor =
        holder_add_step(interpreter, holder, phrase_of_anchor(heap, step), path, index);
    if (frame) {
        anchor->node = step->from;
        anchor->owner = owner_of_frame(interpreter, frame);
    } else if (step->link != LINK_STATIC) {
        anchor->name = anchor->phrase == &ROOT_ANCHOR ? step->via.root_kind : NULL;
        anchor->owner =
            role_of_node(interpreter, step->node) == ROLE_CLASS ? OWNER_RUNTIME : OWNER_LIBRARY;
    }
    /* A root has no name to hang an index on, so its class stands in. */
    if (step->link == LINK_ROOT && index + 1 < path->length &&
        (step[1].link == LINK_INSIDE || step[1].link == LINK_ELEMENT))
        holder_add(holder, &CONTAINER, step->node)->type = heap_type_of(heap, step->node);
    holder_add_links(interpreter, holder, path, index + 1);
}
