/* A survivor is what a cut or a freed object refers to, and stays. They are grouped by class, and a
 * search that keeps off the cuts finds a holder for the largest of each group. */
#include "views/dump/frees/survivors.h"

#include "analysis/suspects/naming.h"
#include "views/dump/objects.h"

#define MOST_GROUPS 5

/* Any structure shares a few constants. A group matters from this part of all the bytes, and
 * unless a cut leads to it, from this size. */
#define NEGLIGIBLE_DIVISOR 100
#define SMALLEST_GROUP (16 * KIB)

struct group {
    uint32_t type;
    uint32_t largest; /* a position */
    struct amount amount;
    bool is_named;
};

struct survivors {
    struct answer *answer;
    const struct letting_go *letting_go;
    const struct freed *freed;
    bitset referred; /* by node */
    bitset named;    /* the cuts' own targets */
    ARRAY(struct group) groups;
    uint64_t bytes;
    struct namer namer;
    struct search search;
};

static void survivors_free(struct survivors *survivors)
{
    array_free(&survivors->referred);
    array_free(&survivors->named);
    array_free(&survivors->groups);
    namer_free(&survivors->namer);
    search_free(&survivors->search);
}

static bool find_referred(struct survivors *survivors)
{
    const struct graph *graph = &survivors->answer->snapshot->heap.graph;
    const bitset *freed = &survivors->freed->nodes;
    const cut_list *cuts = &survivors->letting_go->cuts;
    if (!bitset_init(&survivors->referred, graph_node_count(graph), survivors->answer->error) ||
        !bitset_init(&survivors->named, graph_node_count(graph), survivors->answer->error))
        return false;
    for (uint32_t word = 0; word < freed->count; word++)
        for (uint32_t bits = freed->at[word].bits; bits; bits &= bits - 1) {
            struct edge_range edges = graph_edges(graph, word * 32 + (uint32_t)__builtin_ctz(bits));
            for (; edges.begin < edges.end; edges.begin++)
                bitset_add(&survivors->referred, *edges.begin);
        }
    for (const struct cut *cut = cuts->at; cut < array_end(cuts); cut++) {
        bitset_add(&survivors->referred, cut->to);
        bitset_add(&survivors->named, cut->to);
    }
    for (uint32_t word = 0; word < freed->count; word++)
        survivors->referred.at[word].bits &= ~freed->at[word].bits;
    return true;
}

/* An object's class, and the owner that it points back to, were never expected to go with it. */
static bool was_expected_to_go(const struct survivors *survivors, uint32_t position)
{
    const struct snapshot *snapshot = survivors->answer->snapshot;
    const u32_array *sources = &survivors->freed->sources;
    uint32_t node = snapshot->tree.node.at[position];
    enum role role = role_of_node(&snapshot->interpreter, node);
    if (bitset_has(&survivors->named, node))
        return true;
    if (role == ROLE_CLASS || role == ROLE_LOADER || role == ROLE_STACK || role == ROLE_HIDDEN)
        return false;
    size_t next = array_lower_bound(&sources->raw, sizeof position, 0, position);
    return next == sources->count || sources->at[next] >= tree_end(&snapshot->tree, position);
}

static int largest_first(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    return a->amount.bytes != b->amount.bytes ? COMPARE(b->amount.bytes, a->amount.bytes)
                                              : COMPARE(a->type, b->type);
}

static bool find_groups(struct survivors *survivors)
{
    const struct snapshot *snapshot = survivors->answer->snapshot;
    const struct tree *tree = &snapshot->tree;
    if (!find_referred(survivors) ||
        !array_resize(&survivors->groups, snapshot->heap.types.count, survivors->answer->error))
        return false;
    for (uint32_t at = 1; at < tree->node.count; at++) {
        if (LIKELY(!bitset_has(&survivors->referred, tree->node.at[at])) ||
            !was_expected_to_go(survivors, at))
            continue;
        uint32_t type = tree_type_at(tree, &snapshot->heap, at);
        struct group *group = &survivors->groups.at[type];
        uint64_t bytes = tree_retained(tree, at);
        if (!group->amount.count || bytes > tree_retained(tree, group->largest))
            group->largest = at;
        group->type = type;
        group->is_named |= bitset_has(&survivors->named, tree->node.at[at]);
        group->amount.count++;
        group->amount.bytes += bytes;
        survivors->bytes += bytes;
        at = tree_end(tree, at) - 1;
    }
    array_sort(&survivors->groups, largest_first);
    uint64_t negligible = (survivors->bytes + survivors->freed->amount.bytes) / NEGLIGIBLE_DIVISOR;
    size_t kept = 0;
    for (const struct group *group = survivors->groups.at; group < array_end(&survivors->groups);
         group++)
        if (group->amount.bytes > negligible &&
            (group->is_named || group->amount.bytes >= SMALLEST_GROUP))
            survivors->groups.at[kept++] = *group;
    survivors->groups.count = kept;
    return true;
}

/* A search takes few cuts, and only of strong edges. For the rest it keeps off their sources
 * altogether, so it may miss a path but never gives one that is cut. */
static bool begin_search(struct survivors *survivors)
{
    struct snapshot *snapshot = survivors->answer->snapshot;
    const struct letting_go *letting_go = survivors->letting_go;
    const bitset *freed = &survivors->freed->nodes;
    struct search *search = &survivors->search;
    if (!namer_init(&survivors->namer, &snapshot->interpreter, &snapshot->tree,
                    survivors->answer->work->threads, survivors->answer->error) ||
        !path_finder_new_search(&survivors->namer.paths, search))
        return false;
    search->may_miss = true;
    for (size_t i = 0; i < letting_go->objects.count; i++)
        search_block(search, letting_go->objects.at[i]);
    size_t made = 0;
    for (const struct cut *cut = letting_go->cuts.at; cut < array_end(&letting_go->cuts); cut++) {
        if (bitset_has(freed, cut->to))
            search_block(search, cut->to);
        else if (bitset_has(freed, cut->from))
            continue;
        else if (!cut->is_weak && made++ < MOST_CUTS)
            search_cut(search, cut->from, cut->to);
        else if (cut->from != snapshot->heap.graph.root)
            search_block(search, cut->from);
    }
    return true;
}

struct uncut_search {
    const cut_list *cuts;
    struct step *step;
    uint32_t ordinal;
};

static bool take_uncut_field(void *context, const struct field *field)
{
    struct uncut_search *search = context;
    search->ordinal++;
    if (field->target != search->step->node || field->strength != search->step->via.strength)
        return true;
    for (size_t i = FIRST_ROW(*search->cuts, struct cut, from, search->step->from);
         i < search->cuts->count && search->cuts->at[i].from == search->step->from; i++)
        if (search->cuts->at[i].ordinal == search->ordinal)
            return true;
    search->step->via = *field;
    return false;
}

static bool describe_holder(struct survivors *survivors, json_t *row, uint32_t node)
{
    struct answer *answer = survivors->answer;
    struct namer *namer = &survivors->namer;
    struct search *search = &survivors->search;
    if (!search_reach(search, node) || search_parent(search, node) == node)
        return true;
    struct path path;
    struct holder holder;
    SCOPED_TEXT struct text text = {0};
    if (!search_trail(search, node, &namer->paths.trail, answer->error))
        return false;
    path_from_trail(namer->interpreter, &namer->paths.trail, &path);
    /* A path has the first field from one object to another, which may be one that is cut. */
    for (struct step *step = path.steps; step < path.steps + path.length; step++)
        if (bitset_has(&survivors->named, step->node))
            inspect_fields(&namer->interpreter->inspector, step->from, take_uncut_field,
                           &(struct uncut_search){&survivors->letting_go->cuts, step, 0});
    if (!namer_read_holder(namer, &path, &holder))
        return false;
    if (number_at(row, "count") == 1)
        name_entries(namer->interpreter, &path, &holder);
    add_holder(namer->interpreter, &holder,
               number_at(row, "count") > 1 ? HOLDER_ELEMENTS : HOLDER_EXACT, &text);
    return answer_set_text(answer, row, "holder", &text) && describe_path(answer, row, &path);
}

bool describe_survivors(struct answer *answer, const struct letting_go *letting_go,
                        const struct freed *freed)
{
    SCOPED(survivors_free) struct survivors survivors = {answer, letting_go, .freed = freed};
    json_t *list = answer_new_list(answer, answer->result, "still_held");
    if (!list || !find_groups(&survivors) || (survivors.groups.count && !begin_search(&survivors)))
        return false;
    size_t shown = MIN(survivors.groups.count, MOST_GROUPS);
    for (size_t i = 0; i < shown; i++) {
        const struct group *group = &survivors.groups.at[i];
        uint32_t node = answer->snapshot->tree.node.at[group->largest];
        json_t *row = answer_new_row(answer, list);
        if (!row || !describe_object(answer, row, node, group->type) ||
            !answer_merge(answer, row,
                          json_pack("{sI sI}", "count", (json_int_t)group->amount.count, "retained",
                                    (json_int_t)group->amount.bytes)) ||
            !describe_holder(&survivors, row, node))
            return false;
    }
    return answer_omit(answer, answer->result, "still_held", survivors.groups.count - shown) &&
           answer_set(answer, answer->result, "still_held_bytes",
                      json_integer((json_int_t)survivors.bytes));
}
