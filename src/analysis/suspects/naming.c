#include "analysis/suspects/naming.h"

/* The holder of many objects is the commonest among this many. */
#define SAMPLES 9

/* How many references may lie between one object of a structure and the next. */
#define LONGEST_LINK 3

void suspect_free(struct suspect *suspect)
{
    array_free(&suspect->accumulation.members);
    text_free(&suspect->holder);
    text_free(&suspect->pattern);
    text_free(&suspect->evidence);
    for (size_t i = 0; i < suspect->others.count; i++)
        text_free(&suspect->others.at[i].holder);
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
    size_t longest =
        interpreter->language->is_runtime_class(heap_type_name(heap, type)) ? 1 : LONGEST_LINK;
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
    while (suspect_step(sample)->inside ||
           (sample->path.length > 1 &&
            role_of_node(interpreter, suspect_step(sample)->node) == ROLE_HIDDEN &&
            role_of_node(interpreter, suspect_step(sample)->from) != ROLE_STACK))
        sample->path.length--;
    interpreter->language->add_holder(interpreter, &sample->path, HOLDER_EXACT, &sample->holder);
    interpreter->language->add_holder(interpreter, &sample->path, HOLDER_PATTERN, &sample->pattern);
    return text_check(&sample->holder, namer->error) && text_check(&sample->pattern, namer->error);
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
            votes += text_equals(&samples[i].pattern, &samples[j].pattern);
        best = votes > best_votes ? &samples[i] : best;
        best_votes = MAX(best_votes, votes);
    }

    bool one_holder = true;
    bool one_object = true;
    for (size_t i = 0; i < namer->samples.count; i++) {
        if (!text_equals(&samples[i].pattern, &best->pattern))
            continue;
        one_holder &= text_equals(&samples[i].holder, &best->holder);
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

bool settle_holder(const struct namer *namer, struct suspect *suspect)
{
    text_clear(&suspect->holder);
    text_add(&suspect->holder, suspect->scattered ? "many holders, such as " : "");
    namer->interpreter->language->add_holder(namer->interpreter, &suspect->path,
                                             suspect->one_holder ? HOLDER_EXACT : HOLDER_EXAMPLE,
                                             &suspect->holder);
    return text_check(&suspect->holder, namer->error);
}

bool add_other_holder(const struct namer *namer, struct suspect *suspect, const struct path *path,
                      struct text *holder)
{
    bool known = text_equals(holder, &suspect->holder);
    for (size_t i = 0; i < suspect->others.count; i++)
        known |= text_equals(holder, &suspect->others.at[i].holder);
    suspect->more_holders |= !known && suspect->others.count == MOST_OTHER_HOLDERS;
    if (known || suspect->others.count == MOST_OTHER_HOLDERS)
        return true;
    if (!text_check(holder, namer->error) ||
        !array_push(&suspect->others, namer->error, (struct other_holder){*path, *holder}))
        return false;
    *holder = (struct text){0};
    return true;
}
