#include "analysis/suspects.h"

#include "analysis/contents.h"
#include "analysis/paths.h"

#include <string.h>

/* The holder of many objects is the commonest among this many. */
#define SAMPLES 9

/* Each costs a search. */
#define MOST_CONDEMNED 50

#define CLASSES_THAT_SPEAK_FOR_CONTENTS 3

struct namer {
    struct interpreter *interpreter;
    const struct tree *tree;
    struct search search;
    u32_array trail;
    ARRAY(struct suspect) samples;
};

static void suspect_free(struct suspect *suspect)
{
    array_free(&suspect->accumulation.members);
    text_free(&suspect->holder);
    text_free(&suspect->pattern);
}

static void forget_samples(struct namer *namer)
{
    while (namer->samples.count)
        suspect_free(&namer->samples.at[--namer->samples.count]);
}

static void namer_free(struct namer *namer)
{
    search_free(&namer->search);
    array_free(&namer->trail);
    forget_samples(namer);
    array_free(&namer->samples);
}

static bool add_sample(struct namer *namer, uint32_t node, bool one_of_many, struct error *error)
{
    struct interpreter *interpreter = namer->interpreter;
    const struct heap *heap = interpreter->inspector.heap;
    if (!search_trail(&namer->search, node, &namer->trail, error) ||
        !array_push(&namer->samples, error, (struct suspect){0}))
        return false;
    /* Objects that lead to one another are held by whatever holds the first. */
    u32_array *trail = &namer->trail;
    while (one_of_many && trail->count > 2 &&
           heap_type_of(heap, trail->at[trail->count - 2]) == heap_type_of(heap, node))
        trail->count--;

    struct suspect *sample = &namer->samples.at[namer->samples.count - 1];
    path_from_trail(interpreter, trail, &sample->path);
    while (suspect_step(sample)->inside ||
           (sample->path.length > 1 &&
            role_of_node(interpreter, suspect_step(sample)->node) == ROLE_HIDDEN &&
            role_of_node(interpreter, suspect_step(sample)->from) != ROLE_STACK))
        sample->path.length--;
    interpreter->language->add_holder(interpreter, &sample->path, HOLDER_EXACT, &sample->holder);
    interpreter->language->add_holder(interpreter, &sample->path, HOLDER_PATTERN, &sample->pattern);
    return text_check(&sample->holder, error) && text_check(&sample->pattern, error);
}

/* The position of the nearest node that dominates all the members. */
static bool find_common_dominator(const struct tree *tree, const u32_array *members,
                                  uint32_t *position, struct error *error)
{
    SCOPED_ARRAY u32_array above = {0};
    if (!tree_ancestors(tree, members->at[0], &above, error))
        return false;
    while (tree->end.at[above.at[above.count - 1]] <= members->at[members->count - 1])
        above.count--;
    *position = above.at[above.count - 1];
    return true;
}

static bool take_samples(struct namer *namer, const u32_array *members, struct error *error)
{
    uint32_t dominator = 0;
    forget_samples(namer);
    if (!find_common_dominator(namer->tree, members, &dominator, error) ||
        !search_descend_to(&namer->search, dominator, error))
        return false;
    size_t count = MIN(members->count, SAMPLES);
    for (size_t i = 0; i < count; i++) {
        uint32_t node =
            namer->tree->node.at[members->at[(2 * i + 1) * members->count / (2 * count)]];
        if (!search_reach(&namer->search, node))
            return fail(error, "the index is inconsistent; run again with --no-cache");
        if (!add_sample(namer, node, members->count > 1, error))
            return false;
    }
    return true;
}

static bool same_text(const struct text *a, const struct text *b)
{
    return strcmp(text_string(a), text_string(b)) == 0;
}

static bool name_accumulation(struct namer *namer, struct accumulation *accumulation,
                              struct suspect *suspect, struct error *error)
{
    if (!take_samples(namer, &accumulation->members, error))
        return false;
    struct suspect *samples = namer->samples.at;
    struct suspect *best = samples;
    size_t best_votes = 0;
    for (size_t i = 0; i < namer->samples.count; i++) {
        size_t votes = 0;
        for (size_t j = i; j < namer->samples.count; j++)
            votes += same_text(&samples[i].pattern, &samples[j].pattern);
        best = votes > best_votes ? &samples[i] : best;
        best_votes = MAX(best_votes, votes);
    }

    bool one_holder = true;
    bool one_object = true;
    for (size_t i = 0; i < namer->samples.count; i++) {
        if (!same_text(&samples[i].pattern, &best->pattern))
            continue;
        one_holder &= same_text(&samples[i].holder, &best->holder);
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

static bool is_like(const struct heap *heap, const struct suspect *a, const struct suspect *b)
{
    return same_text(&a->pattern, &b->pattern) && !a->scattered && !b->scattered &&
           a->cause == b->cause &&
           heap_type_of(heap, suspect_step(a)->node) == heap_type_of(heap, suspect_step(b)->node);
}

/* Takes over what `suspect` owns, joining it to a like one if there is any. */
static bool add_suspect(const struct heap *heap, struct suspects *suspects, struct suspect *suspect,
                        struct error *error)
{
    for (size_t i = 0; i < suspects->list.count; i++) {
        struct suspect *like = &suspects->list.at[i];
        if (!is_like(heap, like, suspect))
            continue;
        like->accumulation.bytes += suspect->accumulation.bytes;
        like->one_holder &= suspect->one_holder && same_text(&like->holder, &suspect->holder);
        if (suspect_step(like)->node != suspect_step(suspect)->node)
            like->count = like->count && suspect->count ? like->count + suspect->count : 0;
        const u32_array *members = &suspect->accumulation.members;
        return array_append(&like->accumulation.members, members->at, members->count, error);
    }
    if (!array_push(&suspects->list, error, *suspect))
        return false;
    *suspect = (struct suspect){0};
    return true;
}

/* These are suspects whatever their size. */
static bool add_condemned(struct namer *namer, struct suspects *suspects, struct error *error)
{
    struct interpreter *interpreter = namer->interpreter;
    SCOPED_ARRAY u32_array nodes = {0};
    const char *cause = NULL;
    if (interpreter->language->find_condemned &&
        !interpreter->language->find_condemned(interpreter, &nodes, &cause, error))
        return false;
    for (size_t i = 0; i < MIN(nodes.count, MOST_CONDEMNED); i++) {
        uint32_t position = tree_position_of(namer->tree, nodes.at[i]);
        if (namer->tree->strength.at[nodes.at[i]] != STRONG ||
            bitset_has(&suspects->is_member, position))
            continue;
        SCOPED(suspect_free) struct suspect suspect = {0};
        struct accumulation one = {.kind = ACCUMULATES_NOTHING,
                                   .bytes = tree_retained(namer->tree, position)};
        bool named = array_push(&one.members, error, position) &&
                     name_accumulation(namer, &one, &suspect, error);
        array_free(&one.members);
        suspect.cause = cause;
        if (!named || !add_suspect(interpreter->inspector.heap, suspects, &suspect, error))
            return false;
    }
    return true;
}

static bool is_runtimes_own(const struct namer *namer, const struct suspects *suspects,
                            const struct suspect *suspect, bool *own, struct error *error)
{
    const struct heap *heap = namer->interpreter->inspector.heap;
    SCOPED(contents_free) struct contents contents = {0};
    *own = suspect->scattered ||
           namer->interpreter->language->path_is_runtimes_own(namer->interpreter, &suspect->path);
    /* The runtime's own loader has all the program's classes, whatever they hold. */
    bool is_loader = role_of_node(namer->interpreter, suspect_step(suspect)->node) == ROLE_LOADER;
    if (*own && !is_loader &&
        !find_contents(heap, namer->tree, &suspect->accumulation.members,
                       suspect->accumulation.bytes, &suspects->is_member, &contents, error))
        return false;
    for (size_t i = 0; i < MIN(contents.by_type.count, CLASSES_THAT_SPEAK_FOR_CONTENTS); i++)
        *own &= namer->interpreter->language->is_runtime_class(
            heap_type_name(heap, contents.by_type.at[i].type));
    return true;
}

static int largest_first(const void *left, const void *right)
{
    const struct accumulation *a = left;
    const struct accumulation *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : COMPARE(a->members.at[0], b->members.at[0]);
}

static bool finish(struct namer *namer, uint64_t runtime_threshold, struct suspects *suspects,
                   struct error *error)
{
    struct interpreter *interpreter = namer->interpreter;
    for (size_t i = suspects->list.count; i-- > 0;) {
        struct suspect *suspect = &suspects->list.at[i];
        bool innocent = false;
        /* Where memory is merely spread about, no size makes a suspect of it. */
        bool spread = suspect->unrelated ||
                      (suspect->count == 1 &&
                       role_of_node(interpreter, suspect_step(suspect)->node) == ROLE_LOADER);
        if (!suspect->cause && runtime_threshold &&
            (spread || suspect->accumulation.bytes < runtime_threshold) &&
            !is_runtimes_own(namer, suspects, suspect, &innocent, error))
            return false;
        if (innocent) {
            suspect_free(suspect);
            *suspect = suspects->list.at[--suspects->list.count];
        } else if (!suspect->one_holder || suspect->scattered) {
            text_clear(&suspect->holder);
            text_add(&suspect->holder, suspect->scattered ? "many holders, such as " : "");
            interpreter->language->add_holder(interpreter, &suspect->path,
                                              suspect->one_holder ? HOLDER_EXACT : HOLDER_EXAMPLE,
                                              &suspect->holder);
            if (!text_check(&suspect->holder, error))
                return false;
        }
    }
    _Static_assert(offsetof(struct suspect, accumulation) == 0, "they sort as accumulations");
    array_sort(&suspects->list, largest_first);
    return true;
}

bool find_suspects(struct interpreter *interpreter, const struct tree *tree, uint64_t threshold,
                   uint64_t runtime_threshold, struct suspects *suspects, struct error *error)
{
    SCOPED(accumulations_free) accumulation_list found = {0};
    SCOPED(namer_free) struct namer namer = {.interpreter = interpreter, .tree = tree};
    if (!find_accumulations(interpreter, tree, threshold, &found, error) ||
        !bitset_init(&suspects->is_member, tree->end.count, error) ||
        !search_init(&namer.search, interpreter->inspector.heap, tree, error) ||
        !search_prefer_fields(&namer.search, interpreter, error))
        return false;
    array_sort(&found, largest_first);
    for (size_t i = 0; i < found.count; i++) {
        for (size_t j = 0; j < found.at[i].members.count; j++)
            bitset_add(&suspects->is_member, found.at[i].members.at[j]);
        SCOPED(suspect_free) struct suspect suspect = {0};
        if (!name_accumulation(&namer, &found.at[i], &suspect, error) ||
            !add_suspect(interpreter->inspector.heap, suspects, &suspect, error))
            return false;
    }
    return add_condemned(&namer, suspects, error) &&
           finish(&namer, runtime_threshold, suspects, error);
}

void suspects_free(struct suspects *suspects)
{
    for (size_t i = 0; i < suspects->list.count; i++)
        suspect_free(&suspects->list.at[i]);
    array_free(&suspects->list);
    array_free(&suspects->is_member);
}
