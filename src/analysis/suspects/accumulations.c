/* The search goes down the dominator tree one group at a time. A group is one object, or several
 * of one type. Its children are sorted into kinds, looking through the insides of collections and
 * the links of linked structures, and each big kind is followed further if the cause seems to lie
 * below it:
 *
 *   - A field's value is always followed: a deeper field is a better name.
 *   - An element is followed if it dwarfs the others of its class, like one bean among many.
 *   - Many objects are followed together if each holds more objects than there are of them: fifty
 *     connections with a long queue each, but not a million sessions with a few events each. So are
 *     a few objects that each hold a very large array.
 *
 * What nothing below explains stays with the group. */
#include "analysis/suspects/accumulations.h"

#include <string.h>

/* Bounds the recursion. Real chains of distinct holders are far shorter. */
#define DEEPEST 64

/* Collections and arrays inside one collection, as the levels of a trie are. */
#define MOST_WRAPPERS 32
#define SHARED_CROWD_DIVISOR 4
#define NEGLIGIBLE_MEMBER_DIVISOR 32
#define FEWEST_OBJECTS_TO_BE_DEEP 64
#define FEWEST_BYTES_TO_BE_DEEP MIB

/* How much of a subtree is looked at to tell whether it is linked. */
#define PROBE_DEPTH 24
#define PROBE_WIDTH 32
#define NESTED_LINKS 3
#define SIBLING_LINKS 8

struct kind {
    uint32_t key; /* a type; for frames, a site after the types */
    uint32_t count;
    uint64_t objects;
    uint64_t bytes;
    uint64_t largest;
    uint32_t *next_member; /* where they are being collected; else NULL */
};

typedef ARRAY(struct kind) kind_list;

struct group {
    u32_array members;
    uint64_t objects; /* 0 until it and `bytes` are known */
    uint64_t bytes;
    uint32_t type;
    enum role role;
    enum accumulation_kind kind;
    bool is_hub; /* the root, a loader or a list of classes: its children are not its elements */
};

struct tallies {
    _Alignas(64) kind_list by_key; /* zero between uses */
    u32_array used_keys;
};

/* A thread's share of a group's children: those of some members that lie in a range. */
struct piece {
    size_t first_member;
    size_t end_member;
    uint32_t begin;
    uint32_t end;
    kind_list kinds;
};

struct finder {
    const struct heap *heap;
    const struct tree *tree;
    const struct weights *weights;
    struct interpreter *interpreter;
    const uint8_t *roles;
    u8_array shape_roles;
    uint64_t threshold;
    accumulation_list *found;
    ARRAY(struct piece) pieces; /* of the group whose children are being sorted */
    struct tallies tallies[MAX_THREADS];
};

/* One pass over a group's children, to tally them or to collect the kinds that are wanted. */
struct pass {
    struct finder *finder;
    const struct group *group;
    bool collects;
    struct tallies *tallies; /* the thread's own */
};

static void group_free(struct group *group)
{
    array_free(&group->members);
}

static void forget_pieces(struct finder *finder)
{
    while (finder->pieces.count)
        array_free(&finder->pieces.at[--finder->pieces.count].kinds);
}

static void finder_free(struct finder *finder)
{
    forget_pieces(finder);
    array_free(&finder->pieces);
    array_free(&finder->shape_roles);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        array_free(&finder->tallies[i].by_key);
        array_free(&finder->tallies[i].used_keys);
    }
}

static bool is_most_of(uint64_t part, uint64_t whole)
{
    return part >= whole - whole / 3;
}

static uint32_t type_at(const struct finder *finder, uint32_t position)
{
    return tree_type_at(finder->tree, finder->heap, position);
}

HOT_INLINE void add_to_tallies(struct tallies *tallies, struct kind more)
{
    struct kind *kind = &tallies->by_key.at[more.key];
    if (!kind->count)
        tallies->used_keys.at[tallies->used_keys.count++] = more.key;
    kind->count += more.count;
    kind->objects += more.objects;
    kind->bytes += more.bytes;
    kind->largest = MAX(kind->largest, more.largest);
}

/* Moves them to a list, in the order in which they were met. */
static bool take_tallies(struct tallies *tallies, kind_list *kinds, struct error *error)
{
    if (!array_resize(kinds, tallies->used_keys.count, error))
        return false;
    for (size_t i = 0; i < kinds->count; i++) {
        uint32_t key = tallies->used_keys.at[i];
        kinds->at[i] = tallies->by_key.at[key];
        kinds->at[i].key = key;
        tallies->by_key.at[key] = (struct kind){0};
    }
    tallies->used_keys.count = 0;
    return true;
}

HOT_INLINE void meet_weighed(const struct pass *pass, uint32_t position, uint64_t retained)
{
    if (!retained)
        return;
    const struct finder *finder = pass->finder;
    const struct heap *heap = finder->heap;
    uint32_t key = type_at(finder, position);
    if (UNLIKELY(heap->types.at[key].kind == TYPE_SYNTHETIC)) {
        const struct site *site =
            heap_frame_site(heap, heap_frame(heap, finder->tree->node.at[position]));
        key = site ? (uint32_t)(heap->types.count + (size_t)(site - heap->sites.at)) : key;
    }
    struct kind *kind = &pass->tallies->by_key.at[key];
    if (!pass->collects)
        add_to_tallies(pass->tallies,
                       (struct kind){key, 1, tree_end(finder->tree, position) - position, retained,
                                     .largest = retained});
    else if (kind->next_member)
        *kind->next_member++ = position;
}

HOT_INLINE void meet_child(const struct pass *pass, uint32_t position)
{
    meet_weighed(pass, position, weight_at(pass->finder->weights, position));
}

/* The root may have millions of children, and each begins where the last one ends. */
static void meet_own_children(const struct pass *pass, uint32_t begin, uint32_t end)
{
    const struct tree tree = *pass->finder->tree; /* which no store can then change */
    struct weights weights = *pass->finder->weights;
    weights.tree = &tree;
    uint64_t before = weight_before(&weights, begin);
    for (uint32_t child = begin, next = 0; child < end; child = next) {
        uint64_t after = weight_before(&weights, next = tree_end(&tree, child));
        meet_weighed(pass, child, after - before);
        before = after;
    }
}

/* Meets what lies under a collection, an array or a part, going through the insides: all parts, and
 * the arrays and backing collections that hang straight from a collection. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_WRAPPERS deep */
static void meet_elements(const struct pass *pass, uint32_t position, uint32_t begin, uint32_t end,
                          unsigned wrappers)
{
    const struct finder *finder = pass->finder;
    const uint8_t *shape_roles = finder->shape_roles.at;
    uint32_t next_child = begin;
    uint32_t last_part = position;
    for (uint32_t at = begin; at < end;) {
        enum role role = shape_roles[tree_shape_at(finder->tree, at)];
        if (is_inner_role(role)) {
            last_part = at++;
            continue;
        }
        bool backs = wrappers < MOST_WRAPPERS && (role == ROLE_ARRAY || role == ROLE_COLLECTION);
        while (backs && next_child < at)
            next_child = tree_end(finder->tree, next_child);
        uint32_t parent = next_child == at ? position : last_part;
        backs =
            backs && at < tree_end(finder->tree, parent) &&
            classify_edge(finder->interpreter, type_at(finder, parent),
                          wrappers || parent != position, type_at(finder, at), NULL) == LINK_INSIDE;
        if (backs)
            meet_elements(pass, at, at + 1, tree_end(finder->tree, at), wrappers + 1);
        else
            meet_child(pass, at);
        at = tree_end(finder->tree, at);
    }
}

/* Meets the largest subtrees that have no link in them. */
static void meet_payloads(const struct pass *pass, uint32_t position)
{
    const struct finder *finder = pass->finder;
    uint32_t link_type = type_at(finder, position);
    /* A collection's own array is not a link in a chain of arrays. */
    bool stop_at_collections = finder->roles[link_type] == ROLE_ARRAY;
    for (uint32_t at = position + 1, next_link = at; at < tree_end(finder->tree, position);) {
        while (next_link < tree_end(finder->tree, position) &&
               (next_link < at || type_at(finder, next_link) != link_type))
            next_link++;
        if (next_link < tree_end(finder->tree, at) &&
            !(stop_at_collections && finder->roles[type_at(finder, at)] == ROLE_COLLECTION)) {
            at++;
        } else {
            meet_child(pass, at);
            at = tree_end(finder->tree, at);
        }
    }
}

static void meet_children(const struct pass *pass, const struct piece *piece)
{
    const struct group *group = pass->group;
    for (size_t i = piece->first_member; i < piece->end_member; i++) {
        uint32_t member = group->members.at[i];
        uint32_t begin = MAX(member + 1, piece->begin);
        uint32_t end = MIN(tree_end(pass->finder->tree, member), piece->end);
        if (group->kind == ACCUMULATES_LINKS)
            meet_payloads(pass, member);
        else if (group->kind == ACCUMULATES_ELEMENTS || group->role == ROLE_HIDDEN)
            meet_elements(pass, member, begin, end, 0);
        else
            meet_own_children(pass, begin, end);
    }
}

static bool tallies_init(const struct finder *finder, struct tallies *tallies, struct error *error)
{
    size_t key_count = finder->heap->types.count + finder->heap->sites.count;
    return array_resize(&tallies->by_key, key_count, error) &&
           array_reserve(&tallies->used_keys, key_count, error);
}

static bool meet_piece(void *context, unsigned worker, size_t index, struct error *error)
{
    struct pass pass = *(const struct pass *)context;
    struct piece *piece = &pass.finder->pieces.at[index];
    pass.tallies = &pass.finder->tallies[worker];
    if (!tallies_init(pass.finder, pass.tallies, error))
        return false;
    for (const struct kind *kind = piece->kinds.at; kind < array_end(&piece->kinds); kind++)
        pass.tallies->by_key.at[kind->key].next_member = kind->next_member;
    meet_children(&pass, piece);
    for (const struct kind *kind = piece->kinds.at; kind < array_end(&piece->kinds); kind++)
        pass.tallies->by_key.at[kind->key].next_member = NULL;
    return pass.collects || take_tallies(pass.tallies, &piece->kinds, error);
}

static bool meet_all_pieces(struct finder *finder, const struct group *group, bool collects,
                            struct error *error)
{
    return parallel_for(finder->weights->threads, finder->pieces.count, meet_piece,
                        &(struct pass){finder, group, .collects = collects}, error);
}

static bool cut_into_pieces(struct finder *finder, const struct group *group, struct error *error)
{
    forget_pieces(finder);
    uint64_t last_size = TREE_PIECE;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t member = group->members.at[i];
        uint32_t size = tree_end(finder->tree, member) - member;
        SCOPED_ARRAY u32_array cuts = {0};
        if (size > 2 * TREE_PIECE && group->kind != ACCUMULATES_LINKS) {
            if (!tree_cut_children(finder->tree, member, finder->weights->threads, &cuts, error))
                return false;
            for (size_t cut = 1; cut < cuts.count; cut++)
                if (!array_push(&finder->pieces, error,
                                (struct piece){i, i + 1, cuts.at[cut - 1], .end = cuts.at[cut]}))
                    return false;
            last_size = TREE_PIECE;
        } else if (last_size < TREE_PIECE) {
            finder->pieces.at[finder->pieces.count - 1].end_member++;
            last_size += size;
        } else {
            if (!array_push(&finder->pieces, error, (struct piece){i, i + 1, .end = NONE}))
                return false;
            last_size = size;
        }
    }
    return true;
}

/* The name of a field or variable from one position to another: "" for an element, and NULL if
 * there is no reference. */
static const char *name_between(const struct finder *finder, uint32_t from, uint32_t to)
{
    struct field field;
    const uint32_t *nodes = finder->tree->node.at;
    if (!inspect_edge(&finder->interpreter->inspector, nodes[from], nodes[to], &field))
        return NULL;
    return field.kind == FIELD_INSTANCE || field.kind == FIELD_VARIABLE ? field.name : "";
}

/* Whether it refers to two of its own class, of which one may be its prototype. */
static bool has_links(const struct finder *finder, uint32_t position)
{
    struct edge_range edges = graph_edges(&finder->heap->graph, finder->tree->node.at[position]);
    unsigned count = 0;
    for (const uint32_t *edge = edges.begin; edge < edges.end && edge < edges.begin + PROBE_WIDTH;
         edge++)
        count += heap_type_of(finder->heap, *edge) == type_at(finder, position);
    return count >= 2;
}

/* Whether objects of the same class recur along the heaviest path, or crowd under one node. Where
 * all plain objects or closures share a class, that says nothing: they must recur by the same name,
 * or crowd under a node that does not refer to them itself. */
static bool is_linked(const struct finder *finder, uint32_t position)
{
    uint32_t type = type_at(finder, position);
    bool by_names =
        finder->interpreter->language->has_module_scopes &&
        finder->interpreter->language->is_runtime_class(heap_type_name(finder->heap, type));
    const char *first_name = NULL;
    const char *name = "";
    unsigned nested = 0;
    for (unsigned depth = 0; depth < PROBE_DEPTH; depth++) {
        uint32_t heaviest = NONE;
        unsigned seen = 0;
        unsigned siblings = 0;
        FOR_EACH_CHILD (child, finder->tree, position) {
            if (seen++ == PROBE_WIDTH)
                break;
            siblings +=
                type_at(finder, child) == type &&
                (!by_names || (!name_between(finder, position, child) && has_links(finder, child)));
            if (heaviest == NONE ||
                weight_at(finder->weights, child) > weight_at(finder->weights, heaviest))
                heaviest = child;
        }
        if (siblings >= SIBLING_LINKS && type_at(finder, position) == type)
            return true;
        if (heaviest == NONE)
            break;
        const char *step = by_names ? name_between(finder, position, heaviest) : NULL;
        name = step && *step ? step : name;
        position = heaviest;
        if (type_at(finder, position) != type)
            continue;
        first_name = first_name ? first_name : name;
        if (strcmp(first_name, name) == 0 && ++nested == NESTED_LINKS)
            return true;
    }
    return false;
}

static void classify(const struct finder *finder, struct group *group)
{
    for (size_t i = 0, count = group->objects ? 0 : group->members.count; i < count; i++) {
        uint32_t member = group->members.at[i];
        group->objects += tree_end(finder->tree, member) - member;
        group->bytes += weight_at(finder->weights, member);
    }
    uint32_t typical = group->members.at[group->members.count / 2];
    group->type = type_at(finder, typical);
    group->role = typical ? finder->roles[group->type] : ROLE_STACK;
    if ((group->role == ROLE_PLAIN || group->role == ROLE_ARRAY) && is_linked(finder, typical))
        group->kind = ACCUMULATES_LINKS;
    else if (group->role == ROLE_COLLECTION || group->role == ROLE_ARRAY ||
             group->role == ROLE_PART)
        group->kind = ACCUMULATES_ELEMENTS;
    else
        group->kind = ACCUMULATES_NOTHING;
}

static bool is_deep(uint64_t count, uint64_t objects, uint64_t bytes)
{
    return objects / count >= MAX(count, FEWEST_OBJECTS_TO_BE_DEEP) ||
           (count < FEWEST_OBJECTS_TO_BE_DEEP && bytes / count >= FEWEST_BYTES_TO_BE_DEEP);
}

static enum role role_of_kind(const struct finder *finder, const struct kind *kind)
{
    return kind->key < finder->heap->types.count ? finder->roles[kind->key] : ROLE_STACK;
}

static uint64_t threshold_for(const struct finder *finder, const struct group *group,
                              const struct kind *kind)
{
    bool is_shared_crowd = group->is_hub && kind->count > 1 &&
                           role_of_kind(finder, kind) == ROLE_PLAIN &&
                           owner_of_type(finder->interpreter, kind->key) == OWNER_APPLICATION;
    return is_shared_crowd ? finder->threshold / SHARED_CROWD_DIVISOR + 1 : finder->threshold;
}

/* Returns, through `in_children`, the bytes of all kinds. The rest are the group's own insides. */
static bool find_big_kinds(struct finder *finder, struct group *group, kind_list *big,
                           uint64_t *in_children, struct error *error)
{
    if (!cut_into_pieces(finder, group, error) || !meet_all_pieces(finder, group, false, error))
        return false;
    for (const struct piece *piece = finder->pieces.at; piece < array_end(&finder->pieces); piece++)
        for (size_t i = 0; i < piece->kinds.count; i++)
            add_to_tallies(finder->tallies, piece->kinds.at[i]);
    if (!take_tallies(finder->tallies, big, error))
        return false;
    group->is_hub = !group->members.at[0] || group->role == ROLE_LOADER;
    for (size_t i = 0; i < big->count && group->kind == ACCUMULATES_ELEMENTS; i++)
        group->is_hub |= group->members.count == 1 && big->at[i].count > 1 &&
                         role_of_kind(finder, &big->at[i]) == ROLE_CLASS;
    size_t kept = 0;
    for (const struct kind *kind = big->at; kind < array_end(big); kind++) {
        *in_children += kind->bytes;
        if (kind->bytes >= threshold_for(finder, group, kind))
            big->at[kept++] = *kind;
    }
    big->count = kept;
    return true;
}

static bool explore(struct finder *finder, struct group *group, unsigned depth, uint64_t *explained,
                    struct error *error);

/* Which children of a kind to follow: those of at least `alone` bytes singly, and perhaps the rest
 * together. */
struct choice {
    uint64_t alone;
    bool together;
};

static struct choice choose(const struct finder *finder, const struct group *group,
                            const struct kind *kind)
{
    enum role role = role_of_kind(finder, kind);
    /* Each class, loader and thread is a holder of its own, wherever it is kept. */
    bool scope = role == ROLE_CLASS || role == ROLE_LOADER || role == ROLE_STACK;
    if (scope || group->is_hub || group->kind == ACCUMULATES_NOTHING)
        return (struct choice){finder->threshold, true};
    if (role == ROLE_DATA)
        return (struct choice){UINT64_MAX, false};
    if (is_most_of(kind->largest, kind->bytes))
        return (struct choice){MAX(kind->largest, finder->threshold), false};
    /* Where the application's own objects are linked, it is they that pile up. So it is with a
     * library's, in a language that has no table of its collections. */
    if (group->kind == ACCUMULATES_LINKS && kind->count >= FEWEST_OBJECTS_TO_BE_DEEP &&
        owner_of_type(finder->interpreter, group->type) >=
            (finder->interpreter->language->has_module_scopes ? OWNER_LIBRARY : OWNER_APPLICATION))
        return (struct choice){UINT64_MAX, false};
    return (struct choice){UINT64_MAX, is_deep(kind->count, kind->objects, kind->bytes)};
}

static bool is_followed(const struct finder *finder, const struct group *group,
                        const struct kind *kind)
{
    struct choice choice = choose(finder, group, kind);
    return kind->largest >= choice.alone || choice.together;
}

typedef ARRAY(u32_array) member_lists;

static void member_lists_free(member_lists *lists)
{
    for (size_t i = 0; i < lists->count; i++)
        array_free(&lists->at[i]);
    array_free(lists);
}

/* One pass serves all the kinds that are followed. The others' lists stay empty. */
static bool collect_kinds(struct finder *finder, const struct group *group, const kind_list *kinds,
                          member_lists *lists, struct error *error)
{
    if (!array_resize(lists, kinds->count, error))
        return false;
    struct kind *by_key = finder->tallies->by_key.at;
    bool any = false;
    for (size_t i = 0; i < kinds->count; i++) {
        if (!is_followed(finder, group, &kinds->at[i]))
            continue;
        if (!array_resize(&lists->at[i], kinds->at[i].count, error))
            return false;
        by_key[kinds->at[i].key].next_member = lists->at[i].at;
        any = true;
    }
    for (const struct piece *piece = finder->pieces.at; piece < array_end(&finder->pieces); piece++)
        for (struct kind *kind = piece->kinds.at; kind < array_end(&piece->kinds); kind++)
            if ((kind->next_member = by_key[kind->key].next_member))
                by_key[kind->key].next_member += kind->count;
    for (size_t i = 0; i < kinds->count; i++)
        by_key[kinds->at[i].key].next_member = NULL;
    return !any || meet_all_pieces(finder, group, true, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST deep */
static bool explore_kind(struct finder *finder, const struct group *group, const struct kind *kind,
                         u32_array *members, unsigned depth, uint64_t *explained,
                         struct error *error)
{
    struct choice choice = choose(finder, group, kind);
    if (!members->count)
        return true;
    SCOPED(group_free) struct group rest = {0};
    array_move(&rest.members, members);

    /* Where each of a crowd has several fields of one class, those that are all but empty would
     * outvote the one that holds the memory. */
    bool has_several_each = group->kind == ACCUMULATES_NOTHING && group->members.count > 1 &&
                            kind->count > group->members.count;
    uint64_t least = has_several_each ? kind->bytes / kind->count / NEGLIGIBLE_MEMBER_DIVISOR : 0;
    if (!least && kind->largest < choice.alone) {
        rest.objects = kind->objects;
        rest.bytes = kind->bytes;
        return explore(finder, &rest, depth + 1, explained, error);
    }
    uint64_t rest_bytes = 0;
    size_t kept = 0;
    for (size_t i = 0; i < rest.members.count; i++) {
        uint32_t member = rest.members.at[i];
        uint64_t retained = weight_at(finder->weights, member);
        SCOPED(group_free) struct group one = {0};
        if (retained < MIN(least, choice.alone))
            continue;
        if (retained < choice.alone) {
            rest.members.at[kept++] = member;
            rest_bytes += retained;
        } else if (!array_push(&one.members, error, member) ||
                   !explore(finder, &one, depth + 1, explained, error)) {
            return false;
        }
    }
    rest.members.count = kept;
    return !choice.together || rest_bytes < threshold_for(finder, group, kind) ||
           explore(finder, &rest, depth + 1, explained, error);
}

static void forget_since(accumulation_list *list, size_t count)
{
    while (list->count > count)
        array_free(&list->at[--list->count].members);
}

/* Adds to `*explained` the bytes of the accumulations found in or under the group. */
/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST deep */
static bool explore(struct finder *finder, struct group *group, unsigned depth, uint64_t *explained,
                    struct error *error)
{
    classify(finder, group);
    bool crowd = group->members.count > 1 && group->role != ROLE_STACK && group->role != ROLE_CLASS;
    bool descend = depth < DEEPEST && group->role != ROLE_DATA &&
                   (!crowd || is_deep(group->members.count, group->objects, group->bytes));
    SCOPED_ARRAY kind_list kinds = {0};
    uint64_t in_children = 0;
    SCOPED(member_lists_free) member_lists children = {0};
    if (descend && (!find_big_kinds(finder, group, &kinds, &in_children, error) ||
                    !collect_kinds(finder, group, &kinds, &children, error)))
        return false;

    size_t found_before = finder->found->count;
    uint64_t below = 0;
    uint64_t largest_rest = 0;
    bool lists_classes = group->role == ROLE_CLASS && group->members.count > 1;
    for (size_t i = 0; i < kinds.count; i++) {
        uint64_t in_kind = 0;
        if (!explore_kind(finder, group, &kinds.at[i], &children.at[i], depth, &in_kind, error))
            return false;
        below += in_kind;
        largest_rest = MAX(largest_rest, kinds.at[i].bytes - in_kind);
        lists_classes |= group->kind == ACCUMULATES_ELEMENTS &&
                         role_of_kind(finder, &kinds.at[i]) == ROLE_CLASS &&
                         is_most_of(kinds.at[i].bytes, group->bytes);
    }
    /* Several objects are one story, unless their parts tell nearly all of it. */
    if (crowd && !is_most_of(below, group->bytes)) {
        forget_since(finder->found, found_before);
        below = 0;
    }

    /* Beside an accumulation, odds and ends are not another one, however much they add up to. */
    bool piles_up = group->kind != ACCUMULATES_NOTHING &&
                    group->bytes - in_children + largest_rest >= finder->threshold;
    bool is_root = group->members.at[0] == 0;
    *explained += below;
    /* What many classes hold between them is their loader's to answer for. */
    if (is_root || lists_classes || (below && !piles_up))
        return true;
    struct accumulation accumulation = {.kind = group->kind, .bytes = group->bytes - below};
    *explained += accumulation.bytes;
    if (!array_push(finder->found, error, accumulation))
        return false;
    array_move(&finder->found->at[finder->found->count - 1].members, &group->members);
    return true;
}

bool find_accumulations(struct interpreter *interpreter, const struct weights *weights,
                        const u32_array *under, uint64_t threshold, accumulation_list *found,
                        struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(finder_free)
    struct finder finder = {.heap = heap,
                            .tree = weights->tree,
                            .weights = weights,
                            .interpreter = interpreter,
                            .roles = interpreter->roles.at,
                            .threshold = MAX(threshold, 1),
                            .found = found};
    SCOPED(group_free) struct group root = {0};
    uint64_t explained = 0;
    for (size_t shape = 0; shape < heap->shapes.count; shape++)
        if (!array_push(&finder.shape_roles, error, finder.roles[heap->shapes.at[shape].type]))
            return false;
    return tallies_init(&finder, finder.tallies, error) &&
           (under ? array_append(&root.members, under->at, under->count, error)
                  : array_push(&root.members, error, 0)) &&
           explore(&finder, &root, 0, &explained, error);
}

void accumulations_free(accumulation_list *list)
{
    forget_since(list, 0);
    array_free(list);
}
