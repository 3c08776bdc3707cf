/* Nodes and holders, in the words of the binding's roles and kinds of reference. */
#include "languages/generic/generic.h"

#include <inttypes.h>
#include <string.h>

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

void generic_add_label(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct node_details details = inspect_details(heap, node);
    uint32_t thread = heap_thread_of_object(heap, node);
    if (heap_frame(heap, node)) {
        generic_add_site(heap, heap_frame(heap, node), text);
    } else if (thread != NONE) {
        if (heap->threads.at[thread].name)
            add_thread_name(interpreter, thread, HOLDER_EXACT, text);
        else
            text_add(text,
                     heap->threads.at[thread].suspended ? heap_class_name(heap, node) : "thread");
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

size_t generic_find_anchor(const struct interpreter *interpreter, const struct path *path)
{
    size_t index = path->length;
    while (index > 1 && !is_anchor(interpreter->inspector.heap, &path->steps[index - 1]))
        index--;
    return index ? index - 1 : 0;
}

const struct link_phrases GENERIC_LINKS = {
    .by_kind = {[LINK_ELEMENT] = {TERM_LINK, "[*]", NULL},
                [LINK_KEY] = {TERM_LINK, "[\"$name\"]", NULL},
                [LINK_FIELD] = {TERM_LINK, ".$name", NULL},
                [LINK_RUNTIME] = {TERM_LINK, "$bracketed", NULL}},
    .gap = " ... ",
    .longest_chain = 8,
};

/* With a name, and without. */
#define VARIABLE(kind, noun)                           \
    {                                                  \
        {kind, noun " `$name$links`", NULL},           \
        {                                              \
            kind, "an unnamed " noun "{ $links}", NULL \
        }                                              \
    }

static const struct phrase LOCAL[] = VARIABLE(ANCHOR_LOCAL, "local");
static const struct phrase NATIVE[] = VARIABLE(ANCHOR_ROOT, "native reference");
static const struct phrase GLOBAL[] = VARIABLE(ANCHOR_GLOBAL, "global");
static const struct phrase ROOT[] = VARIABLE(ANCHOR_ROOT, "root");
static const struct phrase UPVALUE[] = VARIABLE(ANCHOR_VARIABLE, "upvalue");
static const struct phrase CELL[] = VARIABLE(ANCHOR_VARIABLE, "closure variable");
static const struct phrase STATIC[] = VARIABLE(ANCHOR_GLOBAL, "static");
static const struct phrase IN_FRAME = {TERM_CLAUSE, " in $subject, $thread", NULL};
static const struct phrase OF_NAMED = {TERM_CLAUSE, " of $subject", NULL};
static const struct phrase OF_NAMELESS = {TERM_CLAUSE, " of a $subject", NULL};

static const struct phrase *phrases_for(const struct heap *heap, const struct step *anchor)
{
    switch (anchor->via.kind) {
    case FIELD_ROOT:
        if (heap_frame(heap, anchor->from))
            return LOCAL;
        return anchor->via.index == ROOT_NATIVE_REFERENCE ? NATIVE
               : anchor->via.index == ROOT_GLOBAL         ? GLOBAL
                                                          : ROOT;
    case FIELD_VARIABLE:
        return anchor->via.reported_kind == HF_REF_UPVALUE ? UPVALUE
               : anchor->via.reported_kind == HF_REF_CELL  ? CELL
                                                           : LOCAL;
    case FIELD_STATIC:
        return STATIC;
    default:
        return anchor->via.kind == FIELD_INSTANCE ? GLOBAL : ROOT;
    }
}

/* A cell that closures share stands between a variable and its function. */
static uint32_t owner_of_variable(const struct interpreter *interpreter, const struct path *path,
                                  size_t anchor)
{
    while (anchor > 1 && role_of_node(interpreter, path->steps[anchor].from) == ROLE_HIDDEN)
        anchor--;
    return path->steps[anchor].from;
}

static void add_owner(struct interpreter *interpreter, uint32_t owner, struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED_TEXT struct text label = {0};
    interpreter->language->add_label(interpreter, owner, &label);
    if (label.chars.count)
        holder_add(holder, &OF_NAMED, owner);
    else if (heap_is_object(heap, owner) && generic_role(heap, owner) != HF_ROLE_MODULE)
        holder_add(holder, &OF_NAMELESS, owner);
}

void generic_read_holder(struct interpreter *interpreter, const struct path *path,
                         struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t first_term = holder->count;
    size_t index = generic_find_anchor(interpreter, path);
    const struct step *anchor = &path->steps[index];
    bool unnamed = !anchor->via.name || anchor->via.name == UNNAMED_FIELD;
    holder_add_step(interpreter, holder, &phrases_for(heap, anchor)[unnamed], path, index);
    holder_add_links(interpreter, holder, path, index + 1);
    if (heap_frame(heap, anchor->from))
        holder_add(holder, &IN_FRAME, anchor->from);
    else
        add_owner(interpreter, owner_of_variable(interpreter, path, index), holder);
    bool internal = !is_anchor(heap, anchor) && anchor->link == LINK_ROOT &&
                    anchor->via.index == ROOT_VM_INTERNAL;
    holder_set_owner(holder, first_term, internal ? OWNER_RUNTIME : OWNER_APPLICATION);
}
