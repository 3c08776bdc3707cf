/* Nodes and holders, in the words of the binding's roles and kinds of reference. */
#include "languages/generic/generic.h"

#include <inttypes.h>
#include <string.h>

/* Of the links after a holder's anchor; a longer chain keeps its last few. */
#define MOST_LINKS 8

void generic_add_origin(const char *file, int64_t line, struct text *text)
{
    file = file && *file == '/' ? strrchr(file, '/') + 1 : file;
    if (file && line > 0)
        text_printf(text, " (%s:%" PRId64 ")", file, line);
    else if (file)
        text_printf(text, " (%s)", file);
}

void generic_add_site(const struct heap *heap, const struct frame *frame, struct text *text)
{
    const struct site *site = heap_frame_site(heap, frame);
    if (!site) {
        text_add(text, "native code");
        return;
    }
    if (site->class_name)
        text_printf(text, "%s.", heap_name(heap, site->class_name));
    text_add(text, site->method ? heap_name(heap, site->method) : "a function");
    if (site->line == LINE_NATIVE)
        text_add(text, " (native)");
    else
        generic_add_origin(site->file ? heap_name(heap, site->file) : NULL, site->line, text);
}

/* A suspended stack is called what its class is: a coroutine, a generator, a fiber. */
static const char *word_for(const struct heap *heap, const struct thread *thread)
{
    return thread->suspended && thread->node != NONE ? heap_class_name(heap, thread->node)
                                                     : "thread";
}

static void add_thread(const struct heap *heap, const struct thread *thread, struct text *text)
{
    text_add(text, word_for(heap, thread));
    if (thread->name)
        text_printf(text, " \"%s\"", heap_name(heap, thread->name));
}

void generic_add_label(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct node_details details = inspect_details(heap, node);
    uint32_t thread = heap_thread_of_object(heap, node);
    if (heap_frame(heap, node)) {
        generic_add_site(heap, heap_frame(heap, node), text);
    } else if (thread != NONE) {
        add_thread(heap, &heap->threads.at[thread], text);
    } else if (*details.name || details.file) {
        text_printf(text, "%s%s%s", heap_class_name(heap, node), *details.name ? " " : "",
                    details.name);
        generic_add_origin(details.file, details.line, text);
    }
}

/* Whether the step is through a variable that the program has named. */
static bool is_anchor(const struct heap *heap, const struct step *step)
{
    enum field_kind kind = step->via.kind;
    if (kind == FIELD_ROOT)
        return heap_frame(heap, step->from);
    return kind == FIELD_VARIABLE || kind == FIELD_STATIC ||
           (kind == FIELD_INSTANCE && generic_role(heap, step->from) == HF_ROLE_MODULE);
}

size_t generic_find_anchor(struct interpreter *interpreter, const struct path *path)
{
    size_t index = path->length;
    while (index > 1 && !is_anchor(interpreter->inspector.heap, &path->steps[index - 1]))
        index--;
    return index ? index - 1 : 0;
}

bool generic_path_is_runtimes_own(struct interpreter *interpreter, const struct path *path)
{
    const struct step *anchor = &path->steps[generic_find_anchor(interpreter, path)];
    return !is_anchor(interpreter->inspector.heap, anchor) && anchor->via.kind == FIELD_ROOT &&
           anchor->via.index == ROOT_VM_INTERNAL;
}

static void add_link(const struct step *step, enum holder_style style, struct text *text)
{
    const struct field *via = &step->via;
    text_add(text, step->folded ? "..." : "");
    if (via->kind == FIELD_INSTANCE)
        text_printf(text, "%s%s", step->folded ? "" : ".", via->name);
    else if (via->kind == FIELD_KEY && style == HOLDER_EXACT)
        text_printf(text, "[\"%s\"]", via->name);
    else if (via->kind == FIELD_RUNTIME && via->reported_kind != HF_REF_KEY)
        text_printf(text, *via->name == '<' ? "%s" : "<%s>", via->name);
    else
        text_add(text, "[*]");
}

void generic_add_links(const struct interpreter *interpreter, const struct path *path,
                       size_t anchor, enum holder_style style, struct text *text)
{
    const struct step *spoken[MAX_STEPS];
    size_t count = 0;
    for (const struct step *step = path->steps + anchor + 1; step < path->steps + path->length;
         step++)
        if (step->via.kind != FIELD_FRAME && (step->via.kind != FIELD_RUNTIME ||
                                              role_of_node(interpreter, step->node) != ROLE_HIDDEN))
            spoken[count++] = step;
    text_add(text, count > MOST_LINKS ? " ... " : "");
    for (size_t i = count - MIN(count, MOST_LINKS); i < count; i++)
        hides_name(interpreter, &spoken[i]->via) ? text_add(text, "[*]")
                                                 : add_link(spoken[i], style, text);
}

static const char *noun_for(const struct heap *heap, const struct step *anchor)
{
    switch (anchor->via.kind) {
    case FIELD_ROOT:
        if (heap_frame(heap, anchor->from))
            return "local";
        return anchor->via.index == ROOT_NATIVE_REFERENCE ? "native reference"
               : anchor->via.index == ROOT_GLOBAL         ? "global"
                                                          : "root";
    case FIELD_VARIABLE:
        return anchor->via.reported_kind == HF_REF_UPVALUE ? "upvalue"
               : anchor->via.reported_kind == HF_REF_CELL  ? "closure variable"
                                                           : "local";
    case FIELD_STATIC:
        return "static";
    default:
        return anchor->via.kind == FIELD_INSTANCE ? "global" : "root";
    }
}

static void add_stack(const struct heap *heap, const struct frame *frame, enum holder_style style,
                      struct text *text)
{
    const struct thread *thread = &heap->threads.at[frame->thread];
    text_add(text, " in ");
    generic_add_site(heap, frame, text);
    text_add(text, ", ");
    if (style == HOLDER_PATTERN || !thread->name)
        text_printf(text, "in a %s", word_for(heap, thread));
    else
        text_printf(text, "%s%s \"%s\"", word_for(heap, thread),
                    style == HOLDER_EXACT ? "" : "s such as", heap_name(heap, thread->name));
}

/* A cell that closures share stands between a variable and its function. */
static uint32_t owner_of_variable(const struct interpreter *interpreter, const struct path *path,
                                  size_t anchor)
{
    while (anchor > 1 && role_of_node(interpreter, path->steps[anchor].from) == ROLE_HIDDEN)
        anchor--;
    return path->steps[anchor].from;
}

static void add_owner(struct interpreter *interpreter, const struct path *path, size_t anchor,
                      struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t owner = owner_of_variable(interpreter, path, anchor);
    SCOPED_TEXT struct text label = {0};
    interpreter->language->add_label(interpreter, owner, &label);
    text->failed |= label.failed;
    if (label.chars.count)
        text_printf(text, " of %s", text_string(&label));
    else if (heap_is_object(heap, owner) && generic_role(heap, owner) != HF_ROLE_MODULE)
        text_printf(text, " of a %s", heap_class_name(heap, owner));
}

void generic_add_holder(struct interpreter *interpreter, const struct path *path,
                        enum holder_style style, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t index = generic_find_anchor(interpreter, path);
    const struct step *anchor = &path->steps[index];
    const char *name = anchor->via.name == UNNAMED_FIELD ? NULL : anchor->via.name;
    SCOPED_TEXT struct text links = {0};
    generic_add_links(interpreter, path, index, style, &links);
    text->failed |= links.failed;
    if (name)
        text_printf(text, "%s `%s%s`", noun_for(heap, anchor), name, text_string(&links));
    else
        text_printf(text, "an unnamed %s%s%s", noun_for(heap, anchor), links.chars.count ? " " : "",
                    text_string(&links));
    if (heap_frame(heap, anchor->from))
        add_stack(heap, heap_frame(heap, anchor->from), style, text);
    else
        add_owner(interpreter, path, index, text);
}
