/* Labels and holders, in Ruby's words:
 *
 *     a constant or variable of module Shop: `Store.@carts[*]`
 *     a variable captured by a Proc: `Array`, kept by a global variable: `Hash[*]` */
#include "languages/ruby/ruby.h"

#include <string.h>

static void add_place(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    struct node_details details = inspect_details(interpreter->inspector.heap, node);
    generic_add_origin(details.file, details.line, text);
}

void ruby_add_label(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct node_details details = inspect_details(heap, node);
    if (role_of_node(interpreter, node) == ROLE_CLASS) {
        uint32_t type = heap_type_of_class_object(heap, node);
        text_printf(text, "%s %s", ruby_is_a(heap, node, "Class") ? "class" : "module",
                    type == NONE ? details.name : heap_type_name(heap, type));
    } else if (details.file && ruby_is_a(heap, node, "Proc")) {
        text_add(text, "Proc");
        add_place(interpreter, node, text);
    }
}

const struct link_phrases RUBY_LINKS = {
    .by_kind =
        {[LINK_ELEMENT] = {TERM_LINK, "[*]", NULL}, [LINK_FIELD] = {TERM_LINK, ".$name", NULL}},
    .gap = " ... ",
    .longest_chain = 8,
};

/* In each, $scope is the class of what the variable holds. */
static const struct phrase UNNAMED_LINK = {TERM_LINK, " -> $scope", NULL};
static const struct phrase TOP_LEVEL = {ANCHOR_GLOBAL, "a top-level constant: `$scope$links`",
                                        NULL};
static const struct phrase OF_MODULE = {ANCHOR_GLOBAL,
                                        "a constant or variable of $subject: `$scope$links`", NULL};
static const struct phrase MODULE_VARIABLE = {ANCHOR_GLOBAL, "`$name$links` of $subject", NULL};
static const struct phrase GLOBAL = {ANCHOR_GLOBAL, "a global variable: `$scope$links`", NULL};
static const struct phrase CAPTURED = {ANCHOR_VARIABLE,
                                       "a variable captured by a $subject: `$scope$links`", NULL};
static const struct phrase LOCAL = {ANCHOR_LOCAL, "a local variable: `$scope$links`", NULL};
static const struct phrase IN_THREAD = {ANCHOR_LOCAL,
                                        "a local or thread-local variable: `$scope$links`", NULL};
static const struct phrase NATIVE_STACK = {ANCHOR_ROOT, "the native stack: `$scope$links`", NULL};
static const struct phrase FINALIZER_TABLE = {ANCHOR_ROOT, "a finalizer: `$scope$links`", NULL};
static const struct phrase INTERPRETER = {ANCHOR_ROOT,
                                          "the interpreter or an extension: `$scope$links`", NULL};
static const struct phrase MODULE = {ANCHOR_ROOT, "$subject$links", NULL};
static const struct phrase KEPT_BY = {TERM_CLAUSE, ", kept by ", NULL};
static const struct phrase MADE_AT = {TERM_CLAUSE, "$subject", add_place};

/* The step that leads to the first object before this step's source that is not the interpreter's
 * own; NULL if there is none. */
static const struct step *visible_source(const struct interpreter *interpreter,
                                         const struct path *path, size_t step)
{
    while (step-- > 0)
        if (role_of_node(interpreter, path->steps[step].node) != ROLE_HIDDEN)
            return &path->steps[step];
    return NULL;
}

/* From Ruby 4 a module's instance variables are in an object of their own, which has their names.
 */
static bool is_anchor(const struct interpreter *interpreter, const struct path *path, size_t step)
{
    enum link_kind link = path->steps[step].link;
    const struct step *source = visible_source(interpreter, path, step);
    return link == LINK_STATIC || link == LINK_VARIABLE ||
           (source && role_of_node(interpreter, source->node) == ROLE_CLASS &&
            role_of_node(interpreter, path->steps[step].node) != ROLE_HIDDEN);
}

static const struct phrase *phrase_of_root(const struct field *root)
{
    return root->index == ROOT_GLOBAL                   ? &GLOBAL
           : root->index == ROOT_INFERRED               ? &INFERRED_ROOT_ANCHOR
           : root->index == ROOT_VM_INTERNAL            ? &NATIVE_STACK
           : strcmp(root->root_kind, "finalizers") == 0 ? &FINALIZER_TABLE
                                                        : &INTERPRETER;
}

static const struct phrase *phrase_of(const struct interpreter *interpreter,
                                      const struct step *anchor, uint32_t source)
{
    const struct heap *heap = interpreter->inspector.heap;
    if (anchor->link == LINK_VARIABLE)
        return ruby_is_a(heap, source, "Proc")                         ? &CAPTURED
               : role_of_node(interpreter, anchor->from) == ROLE_STACK ? &IN_THREAD
                                                                       : &LOCAL;
    if (anchor->link == LINK_FIELD && anchor->via.name != UNNAMED_FIELD)
        return &MODULE_VARIABLE;
    if (anchor->link == LINK_RUNTIME && role_of_node(interpreter, anchor->node) == ROLE_CLASS)
        return &MODULE;
    return strcmp(inspect_details(heap, source).name, "Object") == 0 ? &TOP_LEVEL : &OF_MODULE;
}

/* The dump cannot show whose a global or a local is, so those count as the application's. */
static enum owner owner_of_anchor(const struct interpreter *interpreter, const struct term *anchor)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct phrase *phrase = anchor->phrase;
    if (phrase == &INTERPRETER)
        return OWNER_RUNTIME;
    uint32_t type = phrase == &OF_MODULE || phrase == &MODULE_VARIABLE || phrase == &MODULE
                        ? heap_type_of_class_object(heap, anchor->node)
                        : NONE;
    return type == NONE ? OWNER_APPLICATION : owner_of_type(interpreter, type);
}

/* Returns the step to the Proc that has captured the anchor, or NULL. */
static const struct step *add_terms(struct interpreter *interpreter, const struct path *path,
                                    struct holder *holder)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t index = path->length - 1;
    if (role_of_node(interpreter, path->steps[index].node) == ROLE_CLASS) {
        struct term *module = holder_add_step(interpreter, holder, &MODULE, path, index);
        module->name = NULL;
        module->owner = owner_of_anchor(interpreter, module);
        return NULL;
    }
    while (index && !is_anchor(interpreter, path, index))
        index--;
    const struct step *source = visible_source(interpreter, path, index);
    const struct phrase *phrase =
        index ? phrase_of(interpreter, &path->steps[index], source ? source->node : NONE)
              : phrase_of_root(&path->steps[0].via);
    /* What only the interpreter sees is not worth naming, if something else follows. */
    while (!source && index + 1 < path->length &&
           role_of_node(interpreter, path->steps[index].node) == ROLE_HIDDEN)
        index++;
    uint32_t held = path->steps[index].node;
    struct term *anchor = holder_add_step(interpreter, holder, phrase, path, index);
    anchor->scope = heap_class_name(heap, held);
    anchor->node = phrase == &MODULE || !source ? held : source->node;
    anchor->owner = owner_of_anchor(interpreter, anchor);
    holder_add_links(interpreter, holder, path, index + 1);
    for (struct term *link = anchor + 1; link < holder->terms + holder->count; link++)
        if (link->name == UNNAMED_FIELD) {
            link->phrase = &UNNAMED_LINK;
            link->scope = heap_class_name(heap, link->node);
        }
    /* Where the value was made is the nearest that the dump has to the variable's name. */
    if (phrase->kind == ANCHOR_GLOBAL && inspect_details(heap, held).file)
        holder_add(holder, &MADE_AT, held);
    return phrase == &CAPTURED ? source : NULL;
}

void ruby_read_holder(struct interpreter *interpreter, const struct path *path,
                      struct holder *holder)
{
    const struct step *to_proc = add_terms(interpreter, path, holder);
    if (!to_proc)
        return;
    struct path shorter = *path;
    shorter.length = (size_t)(to_proc - path->steps) + 1;
    holder_add(holder, &KEPT_BY, NONE);
    add_terms(interpreter, &shorter, holder);
}
