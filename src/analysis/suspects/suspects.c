#include "analysis/suspects/suspects.h"

#include "analysis/suspects/causes.h"
#include "analysis/suspects/claims.h"
#include "analysis/suspects/contents.h"
#include "base/radix_sort.h"

#define CLASSES_THAT_SPEAK_FOR_CONTENTS 3
#define FEW_LITERALS_DIVISOR 20

/* Weakly held objects that come to less than this fraction of the threshold change no verdict. */
#define NEGLIGIBLE_DIVISOR 50

static void drop(struct suspects *suspects, size_t index)
{
    suspect_free(&suspects->list.at[index]);
    suspects->list.at[index] = suspects->list.at[--suspects->list.count];
}

void suspects_free(struct suspects *suspects)
{
    while (suspects->list.count)
        drop(suspects, 0);
    array_free(&suspects->list);
    array_free(&suspects->is_charged);
    weights_free(&suspects->weights);
}

static bool is_like(const struct namer *namer, const struct suspect *a, const struct suspect *b)
{
    return !a->scattered && !b->scattered && a->cause == b->cause && !a->growths.count &&
           !b->growths.count && a->holder.count == b->holder.count &&
           heap_type_of(namer->heap, suspect_step(a)->node) ==
               heap_type_of(namer->heap, suspect_step(b)->node) &&
           same_holder(namer->interpreter, &a->holder, &b->holder, HOLDER_PATTERN);
}

/* Only the suspects from `first` on are looked at for a like one. */
static bool join(const struct namer *namer, struct suspects *suspects, size_t first,
                 struct suspect *suspect)
{
    const u32_array *members = &suspect->accumulation.members;
    for (size_t i = first; i < suspects->list.count; i++) {
        struct suspect *like = &suspects->list.at[i];
        if (!is_like(namer, like, suspect))
            continue;
        size_t common = count_common_steps(&like->path, &suspect->path);
        like->common_steps = MIN(MIN(like->common_steps, suspect->common_steps), common);
        like->accumulation.bytes += suspect->accumulation.bytes;
        like->one_holder &= suspect->one_holder && same_holder(namer->interpreter, &like->holder,
                                                               &suspect->holder, HOLDER_EXACT);
        if (suspect_step(like)->node != suspect_step(suspect)->node)
            like->count = like->count && suspect->count ? like->count + suspect->count : 0;
        return array_append(&like->accumulation.members, members->at, members->count, namer->error);
    }
    if (!array_push(&suspects->list, namer->error, *suspect))
        return false;
    *suspect = (struct suspect){0};
    return true;
}

bool suspects_add(const struct namer *namer, struct suspects *suspects, struct suspect *suspect)
{
    return join(namer, suspects, 0, suspect);
}

static int by_size(const void *left, const void *right)
{
    const struct accumulation *a = left;
    const struct accumulation *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : COMPARE(a->members.at[0], b->members.at[0]);
}

/* Where all functions or plain objects share a class, a crowd of leaked ones is mixed with the
 * program's own small ones. The large ones may have a holder, though the crowd has none. */
static bool narrow_to_large(struct namer *namer, const struct suspects *suspects,
                            struct suspect *crowd)
{
    const u32_array *members = &crowd->accumulation.members;
    if (!crowd->scattered || !namer->interpreter->language->has_module_scopes)
        return true;
    SCOPED(suspect_free) struct suspect large = {0};
    SCOPED(suspect_free) struct suspect named = {0};
    struct accumulation *part = &large.accumulation;
    part->kind = crowd->accumulation.kind;
    for (const uint32_t *member = members->at; member < array_end(members); member++) {
        uint64_t bytes = weight_at(&suspects->weights, *member);
        if (bytes < crowd->accumulation.bytes / members->count / 2)
            continue;
        part->bytes += bytes;
        if (!array_push(&part->members, namer->error, *member))
            return false;
    }
    if (part->bytes < suspects->threshold || part->members.count == members->count)
        return true;
    if (!name_accumulation(namer, part, &named))
        return false;
    if (!named.scattered && holder_last_own(&named.holder)) {
        suspect_free(crowd);
        *crowd = named;
        named = (struct suspect){0};
    }
    return true;
}

/* A crowd that has several holders because it is several fields of one collection's elements is
 * told by that collection. */
static bool widen_to_collection(struct namer *namer, const struct weights *weights,
                                struct suspect *suspect)
{
    const u32_array *members = &suspect->accumulation.members;
    struct accumulation whole = {.kind = ACCUMULATES_ELEMENTS,
                                 .bytes = suspect->accumulation.bytes};
    uint32_t top = 0;
    if (!find_common_dominator(namer->tree, members->at[0], members->at[members->count - 1], &top,
                               namer->error))
        return false;
    if (role_of_node(namer->interpreter, namer->tree->node.at[top]) != ROLE_COLLECTION ||
        whole.bytes <= weight_at(weights, top) / 2)
        return true;
    suspect_free(suspect);
    *suspect = (struct suspect){0};
    bool named =
        array_push(&whole.members, namer->error, top) && name_accumulation(namer, &whole, suspect);
    array_free(&whole.members);
    return named;
}

bool suspects_gather(struct namer *namer, struct suspects *suspects, const u32_array *under)
{
    SCOPED(accumulations_free) accumulation_list found = {0};
    size_t first = suspects->list.count;
    if (!find_accumulations(namer->interpreter, &suspects->weights, under, suspects->threshold,
                            &found, namer->error))
        return false;
    array_sort(&found, by_size);
    suspects->is_partial |= found.count > MOST_ACCUMULATIONS;
    for (size_t i = 0; i < MIN(found.count, MOST_ACCUMULATIONS); i++) {
        SCOPED(suspect_free) struct suspect suspect = {0};
        if (!name_accumulation(namer, &found.at[i], &suspect) ||
            !narrow_to_large(namer, suspects, &suspect) ||
            (suspect.scattered && !suspect.unrelated &&
             !widen_to_collection(namer, &suspects->weights, &suspect)) ||
            !join(namer, suspects, first, &suspect))
            return false;
    }
    return true;
}

bool suspects_disclaim(struct namer *namer, struct suspects *suspects, const u32_array *positions)
{
    for (size_t i = suspects->list.count; i-- > 0;) {
        struct suspect *suspect = &suspects->list.at[i];
        u32_array *members = &suspect->accumulation.members;
        size_t kept = 0;
        for (size_t j = 0; j < members->count; j++)
            if (suspect->certain || !lies_under(namer->tree, positions, members->at[j]))
                members->at[kept++] = members->at[j];
        if (!kept) {
            drop(suspects, i);
        } else if (kept < members->count) {
            SCOPED(suspect_free) struct suspect before = *suspect;
            *suspect = (struct suspect){0};
            before.accumulation.members.count = kept;
            keep_outermost(namer->tree, &before.accumulation.members);
            before.accumulation.bytes =
                weight_of_all(&suspects->weights, &before.accumulation.members);
            if (!name_accumulation(namer, &before.accumulation, suspect))
                return false;
        }
    }
    return true;
}

static void add_weight(struct suspect *suspect, struct weight weight, uint64_t sign)
{
    suspect->weight.strong += sign * (weight.strong + (suspect->counts_weak ? weight.weak : 0));
    suspect->weight.weak += sign * (suspect->counts_weak ? 0 : weight.weak);
}

static void add_block(struct suspect *suspect, const struct off_heap_block *block)
{
    if (block->kind->is_overhead && !suspect->certain && !suspect->growths.count)
        return;
    account_add(&suspect->off_heap, block);
    suspect->weight.off_heap += block->bytes;
}

/* Gives each suspect the weight of what is charged to it, less what is charged to others inside. */
static bool weigh(const struct namer *namer, struct suspects *suspects)
{
    const struct tree *tree = namer->tree;
    struct suspect *list = suspects->list.at;
    SCOPED_ARRAY u64_array charged = {0}; /* pair_key(position, suspect) */
    array_free(&suspects->is_charged);
    if (!bitset_init(&suspects->is_charged, tree->node.count, namer->error))
        return false;
    for (uint32_t i = 0; i < suspects->list.count; i++) {
        list[i].weight = (struct weight){0};
        list[i].off_heap = (struct off_heap_account){0};
        for (size_t j = 0; j < list[i].charged.count; j++)
            if (!array_push(&charged, namer->error, pair_key(list[i].charged.at[j], i)))
                return false;
    }
    if (suspects->list.count > 1)
        radix_sort_by_high_half(&charged, (uint32_t)tree->node.count);
    /* The front of the array, which has been read, is the stack of subtrees that are still open. */
    const struct off_heap *off_heap = &suspects->weights.off_heap;
    for (size_t i = 0, open = 0, block = 0; i < charged.count || open;) {
        uint32_t next_block =
            block < off_heap->blocks.count ? off_heap->blocks.at[block].node : NONE;
        uint64_t pair = i < charged.count ? charged.at[i] : UINT64_MAX;
        uint32_t position = (uint32_t)(pair >> 32);
        while (open && tree_end(tree, charged.at[open - 1] >> 32) <= MIN(position, next_block))
            open--;
        if (next_block < position) {
            if (open)
                add_block(&list[(uint32_t)charged.at[open - 1]], &off_heap->blocks.at[block]);
            block++;
            continue;
        }
        if (i++ == charged.count)
            break;
        struct weight weight = weight_of(&suspects->weights, position);
        bitset_add(&suspects->is_charged, position);
        add_weight(&list[(uint32_t)pair], weight, 1);
        if (open)
            add_weight(&list[(uint32_t)charged.at[open - 1]], weight, UINT64_MAX);
        charged.at[open++] = pair;
    }
    return true;
}

bool suspect_is_innocent(const struct namer *namer, const struct suspect *suspect,
                         const bitset *excluded, enum owner owner, bool *innocent)
{
    const struct holder *holder = &suspect->holder;
    SCOPED(contents_free) struct contents contents = {0};
    *innocent = suspect->scattered || holder_is_runtimes_own(holder) ||
                (owner == OWNER_LIBRARY &&
                 (holder_anchor(holder)->phrase->kind == ANCHOR_GLOBAL ||
                  holder_anchor(holder)->phrase->kind == ANCHOR_FIELD) &&
                 !holder_last_own(holder));
    /* The runtime's own loader has all the program's classes, whatever they hold. */
    bool is_loader = role_of_node(namer->interpreter, suspect_step(suspect)->node) == ROLE_LOADER;
    if (*innocent && !is_loader &&
        !find_contents(namer->heap, namer->tree, &suspect->charged, excluded, &contents,
                       namer->error))
        return false;
    for (size_t i = 0; i < MIN(contents.by_type.count, CLASSES_THAT_SPEAK_FOR_CONTENTS); i++) {
        const struct type_amount *part = &contents.by_type.at[i];
        /* A library makes literals too, and even the runtime a few. */
        *innocent &=
            owner_of_type(namer->interpreter, part->type) <= owner ||
            ((owner == OWNER_LIBRARY ||
              part->amount.bytes < contents.by_type.at->amount.bytes / FEW_LITERALS_DIVISOR) &&
             is_literal_type(namer->interpreter, part->type));
    }
    return true;
}

/* Any program has some stacks off the heap, and one that uses channels a few buffers, as it has
 * libraries' tables. A low limit does not make a suspect of what is only estimated. */
static bool is_too_small(const struct suspects *suspects, const struct suspect *suspect)
{
    bool is_estimated = suspect->off_heap.count && suspect->off_heap.rows[0].kind->estimated;
    uint64_t floor = is_estimated ? suspects->runtime_threshold
                                  : MIN(suspects->runtime_threshold, suspects->library_threshold);
    return !suspect->certain && suspect->weight.strong < suspects->threshold &&
           suspect_size(suspect) < MAX(suspects->threshold, floor);
}

/* A crowd with many holders, all inside one suspect, is that suspect's. */
static bool is_within_another(const struct namer *namer, const struct suspects *suspects,
                              const struct suspect *crowd)
{
    const u32_array *own = &crowd->charged;
    for (const struct suspect *other = suspects->list.at; other < array_end(&suspects->list);
         other++)
        if (!other->scattered && holder_last_own(&other->holder) && own->count &&
            lies_under(namer->tree, &other->charged, own->at[own->count / 4]) &&
            lies_under(namer->tree, &other->charged, own->at[own->count * 3 / 4]))
            return true;
    return false;
}

static bool drop_innocent(const struct namer *namer, struct suspects *suspects)
{
    for (size_t i = suspects->list.count; i-- > 0;)
        if (suspects->list.at[i].scattered && !suspects->list.at[i].certain &&
            is_within_another(namer, suspects, &suspects->list.at[i]))
            drop(suspects, i);
    if (!weigh(namer, suspects))
        return false;
    size_t weighed = suspects->list.count;
    for (size_t i = suspects->list.count; i-- > 0;)
        if (is_too_small(suspects, &suspects->list.at[i]))
            drop(suspects, i);
    if (suspects->list.count < weighed && !weigh(namer, suspects))
        return false;
    weighed = suspects->list.count;
    for (size_t i = suspects->list.count; i-- > 0;) {
        const struct suspect *suspect = &suspects->list.at[i];
        bool innocent = false;
        /* Where memory is merely spread about, no size makes a suspect of it. */
        bool spread =
            suspect->unrelated ||
            (suspect->count == 1 &&
             role_of_node(namer->interpreter, suspect_step(suspect)->node) == ROLE_LOADER);
        if (!suspect->certain && suspects->runtime_threshold &&
            (spread || suspect_size(suspect) < suspects->runtime_threshold) &&
            !suspect_is_innocent(namer, suspect, &suspects->is_charged,
                                 spread || suspect_size(suspect) < suspects->library_threshold
                                     ? OWNER_LIBRARY
                                     : OWNER_RUNTIME,
                                 &innocent))
            return false;
        const struct language *language = namer->interpreter->language;
        if (!innocent && !suspect->certain && suspects->runtime_threshold && language->excuse &&
            !language->excuse(namer, suspect, &innocent))
            return false;
        if (innocent)
            drop(suspects, i);
    }
    /* What was dropped from inside another suspect is that one's again. */
    return suspects->list.count == weighed || weigh(namer, suspects);
}

static int largest_first(const void *left, const void *right)
{
    const struct suspect *a = left;
    const struct suspect *b = right;
    return suspect_size(a) != suspect_size(b) ? COMPARE(suspect_size(b), suspect_size(a))
                                              : by_size(&a->accumulation, &b->accumulation);
}

bool suspects_begin(struct namer *namer, struct suspects *suspects)
{
    return weights_init(&suspects->weights, namer->interpreter, namer->tree,
                        suspects->threshold / NEGLIGIBLE_DIVISOR, namer->threads, namer->error) &&
           suspects_gather(namer, suspects, NULL) && run_detectors(namer, suspects);
}

bool suspects_finish(struct namer *namer, struct suspects *suspects, bool only_growths)
{
    if (!settle_claims(namer, suspects, only_growths) ||
        !(only_growths ? weigh(namer, suspects) : drop_innocent(namer, suspects)))
        return false;
    array_sort(&suspects->list, largest_first);
    for (size_t i = 0; i < suspects->list.count; i++) {
        if (!explain_suspect(namer, &suspects->list.at[i]))
            return false;
        name_keys(namer->interpreter, &suspects->list.at[i]);
    }
    return true;
}

bool find_suspects(struct namer *namer, struct suspects *suspects)
{
    return suspects_begin(namer, suspects) && suspects_finish(namer, suspects, false);
}

bool find_weakly_held(struct namer *namer, struct suspects *suspects, struct suspect *largest)
{
    SCOPED(accumulations_free) accumulation_list found = {0};
    struct weights weak = suspects->weights;
    weak.only_weak = true;
    if (!find_accumulations(namer->interpreter, &weak, NULL, suspects->threshold, &found,
                            namer->error))
        return false;
    array_sort(&found, by_size);
    return !found.count || name_accumulation(namer, found.at, largest);
}
