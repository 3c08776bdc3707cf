#include "analysis/suspects/naming.h"

/* The holder of many objects is the commonest among this many. */
#define SAMPLES 9

/* How many references may lie between one object of a structure and the next. */
#define LONGEST_LINK 3

void suspect_free(struct suspect *suspect)
{
    array_free(&suspect->accumulation.members);
    text_free(&suspect->evidence);
    array_free(&suspect->others);
}

static void forget_samples(struct namer *namer)
{
    while (namer->samples.count)
        suspect_free(&namer->samples.at[--namer->samples.count]);
}

bool namer_init(struct namer *namer, struct interpreter *interpreter, const struct tree *tree,
                unsigned threads, struct error *error)
{
    *namer =
        (struct namer){interpreter, interpreter->inspector.heap, tree, threads, .error = error};
    if (!search_init_for_naming(&namer->search, interpreter, tree, error))
        return false;
    array_use_sparsely(&namer->search.parent); /* it goes straight down the tree */
    return true;
}

void namer_free(struct namer *namer)
{
    search_free(&namer->search);
    search_free(&namer->whole_search);
    array_free(&namer->trail);
    forget_samples(namer);
    array_free(&namer->samples);
}

/* Objects that lead to one another, perhaps through arrays or links as in a B-tree, are held by
 * whatever holds the first. */
static void trim_to_first_of_kind(const struct interpreter *interpreter, u32_array *trail)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t type = heap_type_of(heap, trail->at[trail->count - 1]);
    size_t longest = owner_of_type(interpreter, type) == OWNER_RUNTIME ? 1 : LONGEST_LINK;
    for (size_t back = 1; back <= longest && back + 1 < trail->count; back++) {
        if (heap_type_of(heap, trail->at[trail->count - 1 - back]) == type) {
            trail->count -= back;
            back = 0;
        }
    }
}

static bool add_sample(struct namer *namer, uint32_t node, bool one_of_many)
{
    struct interpreter *interpreter = namer->interpreter;
    if (!search_trail(&namer->search, node, &namer->trail, namer->error) ||
        !array_push(&namer->samples, namer->error, (struct suspect){0}))
        return false;
    u32_array *trail = &namer->trail;
    if (one_of_many)
        trim_to_first_of_kind(interpreter, trail);

    struct suspect *sample = &namer->samples.at[namer->samples.count - 1];
    path_from_trail(interpreter, trail, &sample->path);
    while (sample->path.length > 1 &&
           (leads_inside(suspect_step(sample)->link) ||
            (role_of_node(interpreter, suspect_step(sample)->node) == ROLE_HIDDEN &&
             role_of_node(interpreter, suspect_step(sample)->from) != ROLE_STACK)))
        sample->path.length--;
    read_holder(interpreter, &sample->path, &sample->holder);
    return true;
}

bool same_holder(const struct namer *namer, const struct holder *a, const struct holder *b,
                 enum holder_style style)
{
    return holder_hash(namer->interpreter, a, style) == holder_hash(namer->interpreter, b, style);
}

/* The position of the nearest node that dominates all the members. */
static bool find_common_dominator(const struct tree *tree, const u32_array *members,
                                  uint32_t *position, struct error *error)
{
    SCOPED_ARRAY u32_array above = {0};
    if (!tree_ancestors(tree, members->at[0], &above, error))
        return false;
    while (tree_end(tree, above.at[above.count - 1]) <= members->at[members->count - 1])
        above.count--;
    *position = above.at[above.count - 1];
    return true;
}

static bool take_samples(struct namer *namer, const u32_array *members)
{
    uint32_t dominator = 0;
    forget_samples(namer);
    if (!find_common_dominator(namer->tree, members, &dominator, namer->error) ||
        !search_descend_to(&namer->search, dominator, namer->error))
        return false;
    size_t count = MIN(members->count, SAMPLES);
    for (size_t i = 0; i < count; i++) {
        uint32_t node =
            namer->tree->node.at[members->at[(2 * i + 1) * members->count / (2 * count)]];
        if (!search_reach(&namer->search, node))
            return fail(namer->error, "the index is inconsistent; run again with --no-cache");
        if (!add_sample(namer, node, members->count > 1))
            return false;
    }
    return true;
}

bool name_accumulation(struct namer *namer, struct accumulation *accumulation,
                       struct suspect *suspect)
{
    if (!take_samples(namer, &accumulation->members))
        return false;
    struct suspect *samples = namer->samples.at;
    struct suspect *best = samples;
    size_t best_votes = 0;
    for (size_t i = 0; i < namer->samples.count; i++) {
        size_t votes = 0;
        for (size_t j = i; j < namer->samples.count; j++)
            votes += same_holder(namer, &samples[i].holder, &samples[j].holder, HOLDER_PATTERN);
        best = votes > best_votes ? &samples[i] : best;
        best_votes = MAX(best_votes, votes);
    }

    bool one_holder = true;
    bool one_object = true;
    for (size_t i = 0; i < namer->samples.count; i++) {
        if (!same_holder(namer, &samples[i].holder, &best->holder, HOLDER_PATTERN))
            continue;
        one_holder &= same_holder(namer, &samples[i].holder, &best->holder, HOLDER_EXACT);
        one_object &= suspect_step(&samples[i])->node == suspect_step(best)->node;
    }
    *suspect = *best;
    *best = (struct suspect){0};
    suspect->one_holder = one_holder;
    suspect->scattered = best_votes * 2 < namer->samples.count;
    suspect->unrelated = best_votes == 1 && namer->samples.count == SAMPLES;
    suspect->count = accumulation->members.count;
    suspect->accumulation = *accumulation;
    accumulation->members = (u32_array){0};

    /* The members may be only the insides of the collection that the path ends at. */
    const struct heap *heap = namer->interpreter->inspector.heap;
    uint32_t node = suspect_step(suspect)->node;
    if (heap_type_of(heap, node) !=
        tree_type_at(namer->tree, heap, suspect->accumulation.members.at[0])) {
        suspect->accumulation.kind = ACCUMULATES_ELEMENTS;
        suspect->count = one_object ? 1 : 0;
    }
    /* Parts whose collection is lost, and owners of hidden objects, have no elements to count. */
    bool is_array = heap->types.at[heap_type_of(heap, node)].kind == TYPE_OBJECT_ARRAY;
    if (suspect->accumulation.kind == ACCUMULATES_ELEMENTS && !is_array &&
        role_of_node(namer->interpreter, node) != ROLE_COLLECTION)
        suspect->accumulation.kind = ACCUMULATES_NOTHING;
    return true;
}

bool namer_find_trail(struct namer *namer, uint32_t node)
{
    struct search *search = &namer->whole_search;
    if (!search->heap &&
        !search_init_for_naming(search, namer->interpreter, namer->tree, namer->error))
        return false;
    return search_reach(search, node)
               ? search_trail(search, node, &namer->trail, namer->error)
               : fail(namer->error, "the index is inconsistent; run again with --no-cache");
}

bool namer_find_path(struct namer *namer, uint32_t node, struct path *path)
{
    if (!namer_find_trail(namer, node))
        return false;
    path_from_trail(namer->interpreter, &namer->trail, path);
    return true;
}

void add_suspect_holder(struct interpreter *interpreter, const struct suspect *suspect,
                        struct text *text)
{
    text_add(text, suspect->scattered ? "many holders, such as " : "");
    add_holder(interpreter, &suspect->holder, suspect->one_holder ? HOLDER_EXACT : HOLDER_EXAMPLE,
               text);
}

bool add_other_holder(const struct namer *namer, struct suspect *suspect, const struct path *path,
                      const struct holder *holder)
{
    bool known = same_holder(namer, holder, &suspect->holder, HOLDER_PATTERN);
    for (size_t i = 0; i < suspect->others.count; i++)
        known |= same_holder(namer, holder, &suspect->others.at[i].holder, HOLDER_EXACT);
    suspect->more_holders |= !known && suspect->others.count == MOST_OTHER_HOLDERS;
    return known || suspect->others.count == MOST_OTHER_HOLDERS ||
           array_push(&suspect->others, namer->error, (struct other_holder){*path, *holder});
}
