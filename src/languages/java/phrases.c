/* Nodes and holders in Java's words. */
#include "languages/java/java.h"

#include <inttypes.h>
#include <string.h>

#define LONGEST_NAME 80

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
    if (inspect_is_ordinary(&interpreter->inspector, node))
        return;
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

/* A captured variable or an outer instance, which the compiler named. */
static bool is_synthetic(const struct step *step)
{
    return starts_with(step->via.name, "this$") || starts_with(step->via.name, "val$") ||
           starts_with(step->via.name, "arg$");
}

static enum owner owner_of_step(const struct interpreter *interpreter, const struct step *step)
{
    return step->link == LINK_FIELD ? owner_of_type(interpreter, step->via.declared_in)
                                    : OWNER_RUNTIME;
}

/* A shutdown hook or a framework's registry is only how the path came to the application's object.
 * This is the first of the application's fields after the last of a library's; 0 if the anchor
 * itself leads there well enough. */
static size_t find_leading_field(const struct interpreter *interpreter, const struct path *path,
                                 const struct term *anchor)
{
    size_t lead = 0;
    for (size_t i = path->length; --i > anchor->step;) {
        enum owner owner = owner_of_step(interpreter, &path->steps[i]);
        if (owner == OWNER_LIBRARY && lead)
            return lead;
        if (owner == OWNER_APPLICATION && !(lead && is_synthetic(&path->steps[i])))
            lead = i;
    }
    bool is_telling = anchor->owner == OWNER_APPLICATION || anchor->phrase == &THREAD ||
                      anchor->phrase == &JNI_GLOBAL ||
                      interpreter->inspector.heap->reader->lacks_fields;
    /* With nothing of the application's, a library's field says more than the JDK's registry. */
    for (size_t i = anchor->step + 1; !lead && anchor->owner == OWNER_RUNTIME && i < path->length;
         i++)
        lead = owner_of_step(interpreter, &path->steps[i]) == OWNER_LIBRARY ? i : 0;
    return is_telling ? 0 : lead;
}

static void add_var_name(struct interpreter *interpreter, uint32_t var, struct text *text)
{
    struct inspector *inspector = &interpreter->inspector;
    uint32_t space = inspect_reference(inspector, inspect_reference(inspector, var, "ns"), "name");
    uint32_t symbol = inspect_reference(inspector, var, "sym");
    java_add_text(inspector, inspect_reference(inspector, space, "name"), LONGEST_NAME, text);
    text_add(text, "/");
    java_add_text(inspector, inspect_reference(inspector, symbol, "name"), LONGEST_NAME, text);
}

static const struct phrase VAR = {ANCHOR_GLOBAL, "the var $subject$links", add_var_name};
static const struct phrase NAMELESS_VAR = {ANCHOR_GLOBAL, "a var$links", NULL};

/* Clojure's globals are objects, which have their names as text. What lies between one and the next
 * collection is an atom or the like. */
static bool read_var(struct interpreter *interpreter, const struct path *path, size_t first,
                     struct holder *holder)
{
    size_t root = path->length;
    while (--root > first &&
           !(java_is_a(interpreter->inspector.heap, path->steps[root].from, "clojure.lang.Var") &&
             path->steps[root].link == LINK_FIELD &&
             strcmp(path->steps[root].via.name, "root") == 0))
        continue;
    if (root <= first)
        return false;
    SCOPED_TEXT struct text name = {0};
    add_var_name(interpreter, path->steps[root].from, &name);
    holder->count = 0;
    struct term *var = holder_add_step(interpreter, holder,
                                       shows_text(interpreter) ? &VAR : &NAMELESS_VAR, path, root);
    var->node = path->steps[root].from;
    var->type = NONE;
    var->owner = starts_with(text_string(&name), "clojure.") ? OWNER_LIBRARY : OWNER_APPLICATION;
    size_t next = root + 1;
    while (next < path->length && path->steps[next].link == LINK_FIELD &&
           (java_is_a(interpreter->inspector.heap, path->steps[next].from, "clojure.lang.Atom") ||
            java_is_a(interpreter->inspector.heap, path->steps[next].from,
                      "java.util.concurrent.atomic.AtomicReference")))
        next++;
    holder_add_links(interpreter, holder, path, next);
    return true;
}

static void add_own_name(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    text_printf(text, "%s ", java_short_name(heap_class_name(interpreter->inspector.heap, node)));
    add_quoted_text(interpreter, inspect_reference(&interpreter->inspector, node, "name"), text);
}

static const struct phrase OF_NAMED = {TERM_CLAUSE, ", of the $subject", add_own_name};

/* A library's queue, cache or appender is often known by the name that it was given. */
static void add_named_object(struct interpreter *interpreter, const struct path *path,
                             struct holder *holder)
{
    struct inspector *inspector = &interpreter->inspector;
    for (size_t i = path->length; --i > holder_anchor(holder)->step;) {
        const struct step *step = &path->steps[i];
        if (owner_of_step(interpreter, step) == OWNER_APPLICATION)
            return;
        SCOPED_TEXT struct text name = {0};
        if (owner_of_step(interpreter, step) == OWNER_LIBRARY &&
            role_of_node(interpreter, step->from) == ROLE_PLAIN &&
            java_add_text(inspector, inspect_reference(inspector, step->from, "name"), 1, &name) &&
            name.chars.count) {
            holder_add(holder, &OF_NAMED, step->from)->is_data = true;
            return;
        }
    }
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
    if (read_var(interpreter, path, index, holder))
        return;
    size_t lead = find_leading_field(interpreter, path, anchor);
    if (lead) {
        holder->count = 0;
        holder_add_step(interpreter, holder, &FIELD_ANCHOR, path, index = lead);
    }
    /* A root has no name to hang an index on, so its class stands in. */
    if (!lead && step->link == LINK_ROOT && index + 1 < path->length &&
        (step[1].link == LINK_INSIDE || step[1].link == LINK_ELEMENT))
        holder_add(holder, &CONTAINER, step->node)->type = heap_type_of(heap, step->node);
    holder_add_links(interpreter, holder, path, index + 1);
    add_named_object(interpreter, path, holder);
}
