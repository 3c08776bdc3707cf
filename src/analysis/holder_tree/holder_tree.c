#include "analysis/holder_tree/holder_tree.h"

#include "analysis/holder_tree/holder_groups.h"
#include "analysis/paths/path_finder.h"
#include "languages/holder.h"

/* A shared object is worth a search for one of its holders if it retains this fraction of the heap.
 */
#define SEARCHED_DIVISOR 50

struct ranked_group {
    uint64_t bytes;
    uint32_t group;
};

/* What the cut leaves of a group. */
struct remains {
    uint32_t left_out; /* children */
    uint32_t first_child;
    uint32_t next_sibling; /* this and the last are 0 if there is none */
};

struct cutting {
    struct holder_tree *holders;
    struct interpreter *interpreter;
    const struct tree *tree;
    unsigned threads;
    struct error *error;
    struct path_finder paths; /* zeroed until it is needed */
    struct holder_links links;
    holder_groups groups;
    ARRAY(struct ranked_group) ranking;
    ARRAY(struct remains) remains;
    u32_array group_of; /* by node of the holder tree; NONE for a rest */
};

static void cutting_free(struct cutting *cutting)
{
    path_finder_free(&cutting->paths);
    holder_links_free(&cutting->links);
    array_free(&cutting->groups);
    array_free(&cutting->ranking);
    array_free(&cutting->remains);
    array_free(&cutting->group_of);
}

void holder_tree_free(struct holder_tree *holders)
{
    array_free(&holders->nodes);
    names_free(&holders->names);
}

/* A group comes after its parent, which retains no less and has a lower number. */
static int largest_first(const void *left, const void *right)
{
    const struct ranked_group *a = left;
    const struct ranked_group *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->group, b->group);
}

static bool rank_groups(struct cutting *cutting, uint64_t smallest_bytes)
{
    if (!array_resize(&cutting->remains, cutting->groups.count, cutting->error))
        return false;
    for (uint32_t i = 1; i < cutting->groups.count; i++) {
        const struct holder_group *group = &cutting->groups.at[i];
        if (!group->retained.count)
            continue;
        cutting->remains.at[group->parent].left_out++;
        if (group->retained.bytes >= smallest_bytes &&
            !array_push(&cutting->ranking, cutting->error,
                        (struct ranked_group){group->retained.bytes, i}))
            return false;
    }
    array_sort(&cutting->ranking, largest_first);
    return true;
}

static bool needs_rest(const struct cutting *cutting, uint32_t group)
{
    return cutting->remains.at[group].left_out || cutting->groups.at[group].ungrouped.count;
}

static void keep_largest(struct cutting *cutting, uint64_t most_nodes)
{
    struct remains *remains = cutting->remains.at;
    size_t kept = 0;
    for (uint64_t nodes = 2; kept < cutting->ranking.count; kept++) {
        uint32_t group = cutting->ranking.at[kept].group;
        uint32_t parent = cutting->groups.at[group].parent;
        remains[parent].left_out--;
        nodes += (uint64_t)needs_rest(cutting, group) + needs_rest(cutting, parent);
        if (nodes > most_nodes) {
            remains[parent].left_out++;
            break;
        }
    }
    while (kept-- > 0) {
        uint32_t group = cutting->ranking.at[kept].group;
        struct remains *parent = &remains[cutting->groups.at[group].parent];
        remains[group].next_sibling = parent->first_child;
        parent->first_child = group;
    }
}

static void add_root_link(const struct holder_link *link, bool from_frame, struct text *text)
{
    if (from_frame)
        text_add(text, link->root_category == ROOT_STACK_LOCAL ? "local" : "native local");
    else
        text_printf(text, "%s root", link->root_kind);
    if (link->name)
        text_printf(text, " %s", link->name);
}

/* The frames of threads that have no object hang from the root. */
static void add_threads(const struct heap *heap, const struct holder_group *group,
                        struct text *text)
{
    uint32_t name = heap->threads.at[heap_frame(heap, group->example)->thread].name;
    if (group->instances > 1)
        text_add(text, "threads");
    else if (name)
        text_printf(text, "thread \"%s\"", heap_name(heap, name));
}

static void add_via(const struct cutting *cutting, const struct holder_group *group,
                    struct text *text)
{
    const struct holder_group *holder = &cutting->groups.at[group->parent];
    if (group->link == HANGS_AS_ELEMENT) {
        text_add(text, cutting->interpreter->roles.at[holder->type] == ROLE_STACK ? "" : "[*]");
        return;
    }
    if (group->link == HANGS_SHARED) {
        text_add(text, group->subject ? "" : "(shared)");
        return;
    }
    const struct holder_link *link = &cutting->links.named.at[group->link - FIRST_NAMED_LINK];
    if (link->kind == FIELD_ROOT && (group->parent || !group->subject))
        add_root_link(link, group->parent != 0, text);
    else if (link->kind == FIELD_FRAME && !group->parent)
        add_threads(cutting->interpreter->inspector.heap, group, text);
    else if (link->name && link->kind != FIELD_ROOT)
        add_reference(text, &(struct field){link->kind, link->name, .strength = STRONG}, false);
}

/* One passing reference from a stack is enough to part a large structure from its field. */
static bool add_nearest_holder(struct cutting *cutting, const struct holder_group *group,
                               struct text *text)
{
    struct interpreter *interpreter = cutting->interpreter;
    if (group->link != HANGS_SHARED || group->subject || group->instances > 1 ||
        group->retained.bytes <= cutting->groups.at[0].retained.bytes / SEARCHED_DIVISOR)
        return true;
    struct path path;
    if ((!cutting->paths.heap &&
         !path_finder_init(&cutting->paths, interpreter, cutting->tree, cutting->error)) ||
        !find_path_to_node(&cutting->paths, group->example, &path))
        return false;
    struct holder holder;
    read_holder(interpreter, &path, &holder);
    if (!holder_is_runtimes_own(&holder)) {
        text_add(text, " ");
        add_holder(interpreter, &holder, HOLDER_EXACT, text);
    }
    return true;
}

/* An object that is alone in its group goes by its own name, if it has one. */
static void add_what(const struct cutting *cutting, const struct holder_group *group,
                     struct text *text)
{
    struct interpreter *interpreter = cutting->interpreter;
    if (group->instances == 1)
        interpreter->language->add_label(interpreter, group->example, text);
    else
        text_add(text, names_get(&cutting->holders->names, group->subject));
    if (!text->chars.count)
        text_add(text, heap_type_name(interpreter->inspector.heap, group->type));
}

static bool add_node(struct cutting *cutting, struct holder_node node, uint32_t group,
                     const char *via, const char *what)
{
    struct holder_tree *holders = cutting->holders;
    if (node.parent != NONE)
        holders->nodes.at[node.parent].child_count++;
    return names_intern(&holders->names, via, &node.via, cutting->error) &&
           names_intern(&holders->names, what, &node.what, cutting->error) &&
           array_push(&holders->nodes, cutting->error, node) &&
           array_push(&cutting->group_of, cutting->error, group);
}

static bool add_group(struct cutting *cutting, uint32_t parent, uint32_t index)
{
    const struct holder_group *group = &cutting->groups.at[index];
    SCOPED_TEXT struct text via = {0};
    SCOPED_TEXT struct text what = {0};
    if (index) {
        add_via(cutting, group, &via);
        add_what(cutting, group, &what);
        if (!add_nearest_holder(cutting, group, &via))
            return false;
    }
    struct holder_node node = {.parent = parent,
                               .example = group->example,
                               .instances = group->instances,
                               .own = group->own,
                               .retained = group->retained,
                               .repeats = group->repeats};
    return text_check(&via, cutting->error) && text_check(&what, cutting->error) &&
           add_node(cutting, node, index, text_string(&via), index ? text_string(&what) : "(heap)");
}

static bool add_children(struct cutting *cutting, uint32_t parent)
{
    uint32_t index = cutting->group_of.at[parent];
    cutting->holders->nodes.at[parent].first_child = (uint32_t)cutting->holders->nodes.count;
    if (index == NONE)
        return true;
    const struct holder_group *group = &cutting->groups.at[index];
    const struct remains *remains = cutting->remains.at;
    struct amount shown = group->own;
    for (uint32_t child = remains[index].first_child; child; child = remains[child].next_sibling) {
        amount_add(&shown, cutting->groups.at[child].retained);
        if (!add_group(cutting, parent, child))
            return false;
    }
    struct amount rest = {group->retained.count - shown.count, group->retained.bytes - shown.bytes};
    return !rest.count || add_node(cutting,
                                   (struct holder_node){.parent = parent,
                                                        .example = NONE,
                                                        .instances = remains[index].left_out,
                                                        .own = rest,
                                                        .retained = rest,
                                                        .is_rest = true},
                                   NONE, "", "(the rest)");
}

bool holder_tree_build(struct holder_tree *holders, struct interpreter *interpreter,
                       const struct tree *tree, struct holder_limits limits, unsigned threads,
                       struct error *error)
{
    SCOPED(cutting_free)
    struct cutting cutting = {holders, interpreter, tree, threads, .error = error};
    if (!holder_links_find(&cutting.links, interpreter, tree, threads, error) ||
        !group_holders(&cutting.groups, &holders->names, &cutting.links, interpreter, tree,
                       error) ||
        !rank_groups(&cutting, limits.smallest_bytes))
        return false;
    keep_largest(&cutting, limits.most_nodes);
    if (!add_group(&cutting, NONE, 0))
        return false;
    for (uint32_t node = 0; node < holders->nodes.count; node++)
        if (!add_children(&cutting, node))
            return false;
    return inspector_check(&interpreter->inspector, error);
}

void add_holder_label(const struct holder_tree *holders, const struct holder_node *node,
                      struct text *text)
{
    text_printf(text, "%s%s%s", names_get(&holders->names, node->via), node->via ? ": " : "",
                names_get(&holders->names, node->what));
}
