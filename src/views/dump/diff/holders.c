#include "analysis/dominators/locator.h"
#include "analysis/suspects/causes.h"
#include "analysis/suspects/other_holders.h"
#include "base/quantity.h"
#include "views/dump/diff/parts.h"
#include "views/dump/suspect_rows.h"

/* Naming a holder costs a search, so those past this many are only counted. */
#define MOST_NAMED 1000
#define SIZES_IN_TEXT 8

struct rank {
    size_t growth;
    int64_t bytes;
    bool steady;
};

struct lister {
    struct answer *answer;
    struct comparison *comparison;
    uint64_t runtime_threshold;
    struct namer namer;
    struct locator locator;
    struct suspects condemned; /* by a known cause, in the last dump */
    ARRAY(struct rank) ranks;
    ARRAY(struct suspect) named; /* beside the front of `ranks` */
};

static void lister_free(struct lister *lister)
{
    namer_free(&lister->namer);
    locator_free(&lister->locator);
    suspects_free(&lister->condemned);
    array_free(&lister->ranks);
    for (size_t i = 0; i < lister->named.count; i++)
        suspect_free(&lister->named.at[i]);
    array_free(&lister->named);
}

static int steady_then_largest(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;
    if (a->steady != b->steady)
        return COMPARE(b->steady, a->steady);
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->growth, b->growth);
}

static bool rank_growths(struct lister *lister, uint64_t threshold)
{
    const struct comparison *comparison = lister->comparison;
    struct answer *answer = lister->answer;
    size_t dumps = comparison->dumps.count;
    if (!locator_init(&lister->locator, &answer->snapshot->heap, answer->error))
        return false;
    for (size_t i = 0; i < comparison->growths.count; i++) {
        const uint64_t *sizes = growth_sizes(comparison, i);
        const u32_array *nodes = &comparison->growths.at[i].nodes;
        struct rank rank = {i, (int64_t)(sizes[dumps - 1] - sizes[0]),
                            grows_steadily(sizes, sizeof *sizes, dumps)};
        if (rank.bytes < (int64_t)threshold)
            continue;
        for (size_t j = 0; j < nodes->count; j++)
            locator_want(&lister->locator, nodes->at[j]);
        if (!array_push(&lister->ranks, answer->error, rank))
            return false;
    }
    array_sort(&lister->ranks, steady_then_largest);
    return !lister->ranks.count ||
           (locator_run(&lister->locator, &answer->snapshot->tree, answer->work->threads,
                        answer->error) &&
            bitset_init(&lister->condemned.is_member, answer->snapshot->tree.node.count,
                        answer->error) &&
            namer_init(&lister->namer, &answer->snapshot->interpreter, &answer->snapshot->tree,
                       answer->work->threads, answer->error) &&
            find_causes(&lister->namer, &lister->condemned));
}

/* A cause that has one of these members says more than a name: which are stale, and why. */
static struct suspect *condemned_among(const struct lister *lister, const struct growth *growth,
                                       const u32_array *members)
{
    for (size_t i = 0; i < lister->condemned.list.count; i++) {
        struct suspect *suspect = &lister->condemned.list.at[i];
        const u32_array *own = &suspect->accumulation.members;
        for (size_t j = 0; suspect->condemned && j < growth->nodes.count; j++)
            if (growth->nodes.at[j] == suspect_step(suspect)->node)
                return suspect;
        for (size_t j = 0; suspect->condemned && j < own->count; j++) {
            size_t at = array_lower_bound(&members->raw, sizeof *members->at, 0, own->at[j]);
            if (at < members->count && members->at[at] == own->at[j])
                return suspect;
        }
    }
    return NULL;
}

static bool name_growth(struct lister *lister, const struct growth *growth, struct suspect *suspect)
{
    struct namer *namer = &lister->namer;
    SCOPED_ARRAY u32_array members = {0};
    for (size_t i = 0; i < growth->nodes.count; i++)
        if (!array_push(&members, namer->error,
                        locator_position(&lister->locator, growth->nodes.at[i])))
            return false;
    keep_outermost(namer->tree, &members);
    struct suspect *condemned = condemned_among(lister, growth, &members);
    if (condemned) {
        *suspect = *condemned;
        *condemned = (struct suspect){0};
        return true;
    }
    struct accumulation accumulation = {.kind = growth->kind,
                                        .bytes = tree_retained_by_all(namer->tree, &members)};
    array_move(&accumulation.members, &members);
    bool named = name_accumulation(namer, &accumulation, suspect);
    array_free(&accumulation.members);
    return named && explain_suspect(namer, suspect);
}

/* Moves the ranks of those that are shown to the front, and counts the rest. */
static bool name_growths(struct lister *lister, size_t *omitted)
{
    struct answer *answer = lister->answer;
    size_t limit = MIN(answer->request->limit, MOST_NAMED);
    for (size_t i = 0; i < lister->ranks.count; i++) {
        struct rank rank = lister->ranks.at[i];
        bool wanted = lister->named.count < limit;
        bool may_fail = (uint64_t)rank.bytes > suspect_options(answer->request)->fail_over &&
                        !answer->verdict.message[0];
        SCOPED(suspect_free) struct suspect suspect = {0};
        bool innocent = false;
        if ((wanted || may_fail) &&
            (!name_growth(lister, &lister->comparison->growths.at[rank.growth], &suspect) ||
             (!suspect.condemned && (uint64_t)rank.bytes < lister->runtime_threshold &&
              !suspect_is_runtimes_own(&lister->namer, &suspect, NULL, &innocent))))
            return false;
        if (innocent)
            continue;
        if (may_fail)
            check_fail_over(answer, &suspect, "grew by", (uint64_t)rank.bytes);
        *omitted += !wanted;
        if (!wanted)
            continue;
        lister->ranks.at[lister->named.count] = rank;
        if (!array_push(&lister->named, answer->error, suspect))
            return false;
        suspect = (struct suspect){0};
    }
    return true;
}

static bool describe_growth(struct lister *lister, json_t *row, size_t index)
{
    struct answer *answer = lister->answer;
    struct rank rank = lister->ranks.at[index];
    size_t dumps = lister->comparison->dumps.count;
    if (!describe_suspect(answer, row, &lister->named.at[index], NULL) ||
        !answer_set(answer, row, "growth", json_integer(rank.bytes)) ||
        (dumps > 2 && !answer_set(answer, row, "steady", json_boolean(rank.steady))))
        return false;
    json_t *list = answer_new_list(answer, row, "sizes");
    const uint64_t *sizes = growth_sizes(lister->comparison, rank.growth);
    for (size_t i = 0; list && i < dumps; i++)
        if (!answer_add_row(answer, list, json_integer((json_int_t)sizes[i])))
            return false;
    return list;
}

bool describe_growths(struct answer *answer, struct comparison *comparison, uint64_t threshold,
                      uint64_t runtime_threshold)
{
    SCOPED(lister_free)
    struct lister lister = {answer, comparison, runtime_threshold,
                            .condemned.threshold = threshold};
    size_t omitted = 0;
    if (!rank_growths(&lister, threshold) || !name_growths(&lister, &omitted) ||
        (lister.named.count &&
         !find_other_holders(&lister.namer, lister.named.at, lister.named.count)))
        return false;
    json_t *list = answer_new_list(answer, answer->result, "suspects");
    for (size_t i = 0; list && i < lister.named.count; i++)
        if (!describe_growth(&lister, answer_new_row(answer, list), i))
            return false;
    return list && answer_omit(answer, answer->result, "suspects", omitted);
}

static void add_history(const json_t *suspect, struct text *text)
{
    const json_t *sizes = json_object_get(suspect, "sizes");
    const json_t *steady = json_object_get(suspect, "steady");
    size_t count = json_array_size(sizes);
    size_t shown = MIN(count, SIZES_IN_TEXT);
    for (size_t i = 0; i < shown; i++) {
        const json_t *size = json_array_get(sizes, i * (count - 1) / (shown - 1));
        text_printf(text, "%s%s", i ? " -> " : "",
                    readable_size((uint64_t)json_integer_value(size)).text);
    }
    if (steady)
        text_add(text, json_is_true(steady) ? ", growing steadily" : ", not steady");
}

void print_growths(struct page *page, const struct answer *answer)
{
    const json_t *suspects = json_object_get(answer->result, "suspects");
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const json_t *suspect = json_array_get(suspects, i);
        SCOPED_TEXT struct text history = {0};
        add_history(suspect, &history);
        page->failed |= history.failed;
        print_suspect(page, answer->snapshot, i + 1,
                      readable_change(change_at(suspect, "growth"), readable_size).text,
                      text_string(&history), suspect);
    }
    uint64_t omitted = omitted_from(answer->result, "suspects");
    if (!omitted)
        return;
    page_newline(page);
    page_printf(page, STYLE_FAINT, "(%s more; raise --limit to see them)",
                readable_count(omitted).text);
    page_newline(page);
}
