/* Nodes and holders in Java's words. */
#include "languages/java/java.h"

#include <inttypes.h>
#include <string.h>

/* A longer chain of fields keeps its first and its last few. */
#define LONGEST_CHAIN 5

static void add_thread(struct inspector *inspector, uint32_t thread, struct text *text)
{
    const struct thread *record = &inspector->heap->threads.at[thread];
    SCOPED_TEXT struct text name = {0};
    struct field field;
    java_read_thread(inspector, thread, &name);
    /* Virtual threads often have no name, and the JVM then shows their id. */
    if (name.chars.count)
        text_printf(text, "\"%s\"", text_string(&name));
    else if (inspect_declared_field(inspector, record->node, "java.lang.Thread", "tid", &field))
        text_printf(text, "#%" PRId64, field.value);
    else
        text_printf(text, "with serial %" PRIu32, record->serial);
}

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
        text_add(text, "thread ");
        add_thread(&interpreter->inspector, thread, text);
    }
}

void java_add_thread_of_holder(struct inspector *inspector, uint32_t thread,
                               enum holder_style style, struct text *text)
{
    text_add(text, style == HOLDER_EXACT ? "thread " : "threads");
    if (style == HOLDER_EXAMPLE)
        text_add(text, " such as ");
    if (style != HOLDER_PATTERN)
        add_thread(inspector, thread, text);
}

/* The step at which the user's part of a path begins: the last static field or local variable,
 * or else the root. */
size_t java_find_anchor(struct interpreter *interpreter, const struct path *path)
{
    (void)interpreter;
    size_t anchor = 0;
    for (size_t i = 0; i < path->length; i++)
        if (path->steps[i].via.kind == FIELD_STATIC || path->steps[i].via.kind == FIELD_ROOT)
            anchor = i;
    return anchor;
}

bool java_path_is_runtimes_own(struct interpreter *interpreter, const struct path *path)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct step *step = path->steps + java_find_anchor(interpreter, path);
    const struct frame *frame = heap_frame(heap, step->from);
    bool own = role_of_node(interpreter, step->node) == ROLE_CLASS;
    if (frame)
        own = is_runtime_frame(interpreter, frame);
    else if (step->via.kind == FIELD_STATIC)
        own = java_is_runtime_class(heap_type_name(heap, step->via.declared_in));
    for (; own && step < path->steps + path->length; step++)
        own = java_is_runtime_class(heap_class_name(heap, step->node));
    return own;
}

static void add_maker(const struct heap *heap, uint32_t node, struct text *text)
{
    const struct made_object *pinned = made_object_for(&heap->pinned, node);
    const struct origin *origin = pinned ? &heap->origins.at[pinned->origin] : NULL;
    if (!origin || !origin->depth)
        return;
    const struct site *site = &heap->sites.at[heap->stacks.at[origin->first_site]];
    const char *file = heap_name(heap, site->file);
    text_printf(text, " made in %s", heap_name(heap, site->method));
    if (site->line > 0)
        text_printf(text, " (%s:%d)", strrchr(file, '/') ? strrchr(file, '/') + 1 : file,
                    site->line);
}

static void add_anchor(struct interpreter *interpreter, const struct step *step,
                       enum holder_style style, struct text *text)
{
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    const struct frame *frame = heap_frame(heap, step->from);
    uint32_t thread = heap_thread_of_object(heap, step->node);
    if (step->via.kind == FIELD_STATIC) {
        text_printf(text, "static %s.%s", heap_type_name(heap, step->via.declared_in),
                    step->via.name);
    } else if (frame) {
        text_add(text, step->via.index == ROOT_STACK_LOCAL ? "local " : "native local ");
        if (step->via.name)
            text_printf(text, "`%s` ", step->via.name);
        text_add(text, "in ");
        java_add_site(heap, frame, text);
        text_add(text, ", ");
        java_add_thread_of_holder(inspector, frame->thread, style, text);
    } else if (thread != NONE) {
        java_add_thread_of_holder(inspector, thread, style, text);
    } else if (step->via.kind != FIELD_ROOT ||
               heap_type_of_class_object(heap, step->node) != NONE) {
        java_add_label(interpreter, step->node, text);
    } else if (step->via.index == ROOT_NATIVE_REFERENCE) {
        text_add(text, "a JNI global reference");
        add_maker(heap, step->node, text);
    } else if (step->via.index == ROOT_INFERRED) {
        text_add(text, "an inferred root");
    } else {
        text_printf(text, "a root of kind %s", step->via.root_kind);
    }
}

static bool is_link(const struct step *step)
{
    return !step->inside && !step->element && step->via.kind != FIELD_ELEMENT;
}

/* Whether a step only repeats the one before, as along a list. */
static bool repeats(const struct step *step)
{
    return step->via.kind == FIELD_INSTANCE && step[-1].via.kind == FIELD_INSTANCE &&
           step->via.name == step[-1].via.name && step->via.declared_in == step[-1].via.declared_in;
}

static void add_link(struct interpreter *interpreter, const struct step *step, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    text_add(text, step->folded ? " -> ... " : " -> ");
    if (step->via.kind == FIELD_INSTANCE)
        text_printf(text, "%s.%s", java_short_name(heap_type_name(heap, step->via.declared_in)),
                    step->via.name);
    else if (step->via.name)
        text_add(text, step->via.name);
    else
        java_add_label(interpreter, step->node, text);
}

static void add_index(const struct step *step, enum holder_style style, struct text *text)
{
    if (step->element || step->via.index == NONE || style != HOLDER_EXACT)
        text_add(text, "[*]");
    else
        text_printf(text, "[%" PRIu64 "]", step->via.index);
}

void java_add_holder(struct interpreter *interpreter, const struct path *path,
                     enum holder_style style, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct step *anchor = path->steps + java_find_anchor(interpreter, path);
    const struct step *end = path->steps + path->length;
    add_anchor(interpreter, anchor, style, text);
    /* A root has no name to hang an index on, so its class stands in. */
    if (anchor->via.kind == FIELD_ROOT && anchor + 1 < end && !is_link(anchor + 1))
        text_printf(text, " -> %s", java_short_name(heap_class_name(heap, anchor->node)));

    size_t links = 0;
    for (const struct step *step = anchor + 1; step < end; step++)
        links += is_link(step) && !repeats(step);
    size_t seen = 0;
    bool shown = true;
    for (const struct step *step = anchor + 1; step < end; step++) {
        if (!is_link(step)) {
            if (shown && !step->inside)
                add_index(step, style, text);
        } else if (!repeats(step)) {
            bool was_shown = shown;
            seen++;
            shown = links <= LONGEST_CHAIN || seen == 1 || links - seen < LONGEST_CHAIN - 2;
            if (shown)
                add_link(interpreter, step, text);
            else if (was_shown)
                text_add(text, " -> ...");
        }
    }
}
