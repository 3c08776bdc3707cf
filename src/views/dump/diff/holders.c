/* The holders that grew, as suspects: named and joined as `leaks` does, and ranked by growth. */
#include "analysis/dominators/locator.h"
#include "base/quantity.h"
#include "views/dump/diff/parts.h"
#include "views/dump/suspect_rows.h"

#include <string.h>

#define SIZES_IN_TEXT 8

/* What is shared is looked for down to this fraction of the heap. */
#define SHARED_DIVISOR 100

/* In bytes a round. Taking a snapshot may itself leave a little in the runtime each time. */
#define LEAST_RUNTIME_RATE 1024

/* The same for a class loader, whose classes resolve their constants long after they are loaded. */
#define LEAST_LOADER_RATE 8192
#define FEW_LOADERS 4 /* more may be a leak of loaders */

#define NANOSECONDS_AN_HOUR 3.6e12

struct rank {
    size_t index; /* of a growth, and once they are named, of a suspect */
    int64_t bytes;
    bool steady;
};

struct lister {
    struct answer *answer;
    const struct comparison *comparison;
    struct growth_thresholds thresholds;
    struct namer namer;
    struct locator locator;
    struct suspects suspects; /* in the last dump */
    ARRAY(struct rank) ranks;
    u64_array sizes; /* for each suspect, each dump */
    size_t omitted;
};

static void lister_free(struct lister *lister)
{
    namer_free(&lister->namer);
    locator_free(&lister->locator);
    suspects_free(&lister->suspects);
    array_free(&lister->ranks);
    array_free(&lister->sizes);
}

static int steady_then_largest(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;
    if (a->steady != b->steady)
        return COMPARE(b->steady, a->steady);
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->index, b->index);
}

static int largest_first(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->index, b->index);
}

static struct rank rank_of(const struct lister *lister, size_t index, const uint64_t *sizes)
{
    size_t dumps = lister->comparison->dumps.count;
    return (struct rank){index, (int64_t)(sizes[dumps - 1] - sizes[0]),
                         trend_in(lister->answer, sizes, sizeof *sizes, dumps) == TREND_STEADY};
}

/* A series has more to go by than the sizes. */
static bool is_steady_in_series(const struct lister *lister, const struct growth *growth,
                                const uint64_t *sizes, bool by_sizes)
{
    const struct comparison *comparison = lister->comparison;
    size_t dumps = comparison->dumps.count;
    uint64_t members[MOST_FOR_TREND];
    if (growth->nodes.count && growth->nodes.count <= FEW_LOADERS &&
        role_of_node(&lister->answer->snapshot->interpreter, *growth->nodes.at) == ROLE_LOADER)
        return by_sizes && late_rate(sizes, dumps) >= LEAST_LOADER_RATE;
    if (growth->kind == ACCUMULATES_LINKS)
        return by_sizes;
    for (size_t dump = 0; dump < dumps; dump++)
        members[dump] = weight_of_growth(&comparison->series->holders, dump, growth).count;
    return by_sizes ? !may_be_turnover(sizes, members, dumps)
                    : multiplies_evenly(members, dumps) && late_rate(sizes, dumps) > 0;
}

static struct rank rank_of_growth(const struct lister *lister, size_t index)
{
    const struct comparison *comparison = lister->comparison;
    const uint64_t *sizes = growth_sizes(comparison, index);
    struct rank rank = rank_of(lister, index, sizes);
    if (comparison->series)
        rank.steady =
            is_steady_in_series(lister, &comparison->growths.at[index], sizes, rank.steady);
    return rank;
}

/* Naming a holder costs a search, so past the largest they are only counted. */
static bool choose_growths(struct lister *lister)
{
    const struct comparison *comparison = lister->comparison;
    for (size_t i = 0; i < comparison->growths.count; i++) {
        struct rank rank = rank_of_growth(lister, i);
        uint64_t least = rank.steady ? lister->thresholds.least : lister->thresholds.unsteady;
        if (rank.bytes >= (int64_t)least &&
            !array_push(&lister->ranks, lister->answer->error, rank))
            return false;
    }
    array_sort(&lister->ranks, largest_first);
    lister->omitted = lister->ranks.count - MIN(lister->ranks.count, MOST_ACCUMULATIONS);
    lister->ranks.count -= lister->omitted;
    return true;
}

/* A detector that has one of these members says more than a name: which are stale, and why. */
static struct suspect *certain_among(const struct lister *lister, const struct growth *growth,
                                     const u32_array *members)
{
    for (size_t i = 0; i < lister->suspects.list.count; i++) {
        struct suspect *suspect = &lister->suspects.list.at[i];
        const u32_array *own = &suspect->accumulation.members;
        /* A detector that has charged its suspect already answers for what lies inside. */
        if (suspect->certain && members->count &&
            lies_under(lister->namer.tree, &suspect->charged, members->at[members->count / 2]))
            return suspect;
        for (size_t j = 0; suspect->certain && j < growth->nodes.count; j++)
            if (growth->nodes.at[j] == suspect_step(suspect)->node)
                return suspect;
        for (size_t j = 0; suspect->certain && j < own->count; j++) {
            size_t at = array_lower_bound(&members->raw, sizeof *members->at, 0, own->at[j]);
            if (at < members->count && members->at[at] == own->at[j])
                return suspect;
        }
    }
    return NULL;
}

static bool name_growth(struct lister *lister, uint32_t index)
{
    struct namer *namer = &lister->namer;
    const struct growth *growth = &lister->comparison->growths.at[index];
    SCOPED(suspect_free) struct suspect unnamed = {.accumulation.kind = growth->kind};
    SCOPED(suspect_free) struct suspect suspect = {0};
    u32_array *members = &unnamed.accumulation.members;
    for (size_t i = 0; i < growth->nodes.count; i++)
        if (!array_push(members, namer->error,
                        locator_position(&lister->locator, growth->nodes.at[i])))
            return false;
    keep_outermost(namer->tree, members);
    struct suspect *certain = certain_among(lister, growth, members);
    if (certain)
        return array_push(&certain->growths, namer->error, index);
    unnamed.accumulation.bytes = weight_of_all(&lister->suspects.weights, members);
    return name_accumulation(namer, &unnamed.accumulation, &suspect) &&
           array_push(&suspect.growths, namer->error, index) &&
           suspects_add(namer, &lister->suspects, &suspect);
}

static bool name_growths(struct lister *lister)
{
    struct answer *answer = lister->answer;
    struct snapshot *snapshot = answer->snapshot;
    if (!locator_init(&lister->locator, &snapshot->heap, answer->error))
        return false;
    for (size_t i = 0; i < lister->ranks.count; i++) {
        const u32_array *nodes = &lister->comparison->growths.at[lister->ranks.at[i].index].nodes;
        for (size_t j = 0; j < nodes->count; j++)
            locator_want(&lister->locator, nodes->at[j]);
    }
    if (!locator_run(&lister->locator, &snapshot->tree, answer->work->threads, answer->error) ||
        !namer_init(&lister->namer, &snapshot->interpreter, &snapshot->tree, answer->work->threads,
                    answer->error) ||
        !suspects_begin(&lister->namer, &lister->suspects))
        return false;
    for (size_t i = 0; i < lister->ranks.count; i++)
        if (!name_growth(lister, (uint32_t)lister->ranks.at[i].index))
            return false;
    return suspects_finish(&lister->namer, &lister->suspects, true);
}

/* In a series, a cache beside a leak must neither hide the leak nor count as part of it. So if any
 * of a suspect's growths is steady, only those are added up, and it returns true. */
static bool add_up_sizes(const struct lister *lister, const struct suspect *suspect,
                         uint64_t *sizes)
{
    const struct comparison *comparison = lister->comparison;
    size_t dumps = comparison->dumps.count;
    bool only_steady = false;
    for (size_t i = 0; comparison->series && i < suspect->growths.count; i++)
        only_steady |= rank_of_growth(lister, suspect->growths.at[i]).steady;
    for (size_t i = 0; i < suspect->growths.count; i++) {
        const uint64_t *own = growth_sizes(comparison, suspect->growths.at[i]);
        if (only_steady && !rank_of_growth(lister, suspect->growths.at[i]).steady)
            continue;
        for (size_t dump = 0; dump < dumps; dump++)
            sizes[dump] += own[dump];
    }
    return only_steady;
}

static void check_limit(const struct lister *lister, struct rank rank)
{
    const struct suspect *suspect = &lister->suspects.list.at[rank.index];
    size_t dumps = lister->comparison->dumps.count;
    if (!lister->comparison->series)
        check_fail_over(lister->answer, suspect, "grew by", (uint64_t)rank.bytes);
    else if (rank.steady)
        check_fail_over(lister->answer, suspect, "grew steadily by",
                        lasting_growth(&lister->sizes.at[rank.index * dumps], dumps));
}

/* What the runtime holds from its own C code is in caches that the program cannot add to at will,
 * such as that of the attribute names that Python has looked up. They fill for a long time. */
static bool is_in_runtimes_tables(const struct suspect *suspect)
{
    const struct step *step = suspect->path.steps;
    return suspect->path.length == 1 && step->link == LINK_ROOT &&
           step->via.index == ROOT_VM_INTERNAL;
}

static bool is_notable_in_runtime(const struct lister *lister, struct rank rank,
                                  const uint64_t *sizes)
{
    return (uint64_t)rank.bytes >= lister->thresholds.runtime ||
           (lister->comparison->series && rank.steady &&
            !is_in_runtimes_tables(&lister->suspects.list.at[rank.index]) &&
            late_rate(sizes, lister->comparison->dumps.count) >= LEAST_RUNTIME_RATE);
}

static bool rank_suspects(struct lister *lister)
{
    struct answer *answer = lister->answer;
    size_t dumps = lister->comparison->dumps.count;
    const struct language *language = lister->namer.interpreter->language;
    lister->ranks.count = 0;
    if (!array_resize(&lister->sizes, lister->suspects.list.count * dumps, answer->error))
        return false;
    for (size_t i = 0; i < lister->suspects.list.count; i++) {
        const struct suspect *suspect = &lister->suspects.list.at[i];
        uint64_t *sizes = &lister->sizes.at[i * dumps];
        bool has_steady_part = add_up_sizes(lister, suspect, sizes);
        struct rank rank = rank_of(lister, i, sizes);
        if (answer->series)
            rank.steady = has_steady_part || (rank.steady && suspect->growths.count > 1);
        bool innocent = false;
        bool is_small = !suspect->certain && !is_notable_in_runtime(lister, rank, sizes);
        if ((is_small &&
             !suspect_is_innocent(&lister->namer, suspect, NULL, OWNER_RUNTIME, &innocent)) ||
            (is_small && !innocent && language->excuse &&
             !language->excuse(&lister->namer, suspect, &innocent)) ||
            (!innocent && !array_push(&lister->ranks, answer->error, rank)))
            return false;
    }
    array_sort(&lister->ranks, steady_then_largest);
    for (size_t i = 0; i < lister->ranks.count && !answer->verdict.message[0]; i++)
        check_limit(lister, lister->ranks.at[i]);
    return !lister->omitted || answer->verdict.message[0] ||
           suspect_options(answer->request)->fail_over == UINT64_MAX ||
           fail(answer->error,
                "more than %s holders grew, so --fail-over cannot tell that none is over the "
                "limit; give a higher one",
                readable_count(MOST_ACCUMULATIONS).text);
}

static bool describe_trend(struct answer *answer, json_t *row, const uint64_t *sizes, bool steady)
{
    const struct series *series = answer->series;
    size_t dumps = series->entries.count;
    uint64_t elapsed = series->entries.at[dumps - 1].elapsed - series->entries.at->elapsed;
    double rate = late_rate(sizes, dumps);
    enum trend trend = trend_of(sizes, sizeof *sizes, dumps);
    trend = steady ? TREND_STEADY : trend == TREND_STEADY ? TREND_UNEVEN : trend;
    double rounds_an_hour = (double)(dumps - 1) * NANOSECONDS_AN_HOUR / (double)MAX(elapsed, 1);
    return answer_merge(answer, row,
                        json_pack("{ss* sI sI}", "trend",
                                  dumps >= FEWEST_FOR_TREND ? trend_name(trend) : NULL,
                                  "growth_per_round", (json_int_t)rate, "growth_per_hour",
                                  (json_int_t)(rate * rounds_an_hour)));
}

static bool describe_growth(struct lister *lister, json_t *row, struct rank rank)
{
    struct answer *answer = lister->answer;
    size_t dumps = lister->comparison->dumps.count;
    if (!describe_suspect(answer, row, &lister->suspects.list.at[rank.index], &lister->suspects) ||
        !answer_set(answer, row, "growth", json_integer(rank.bytes)) ||
        (dumps > 2 && !answer_set(answer, row, "steady", json_boolean(rank.steady))) ||
        (answer->series &&
         !describe_trend(answer, row, &lister->sizes.at[rank.index * dumps], rank.steady)))
        return false;
    json_t *list = answer_new_list(answer, row, "sizes");
    for (size_t i = 0; list && i < dumps; i++)
        if (!answer_add_row(answer, list,
                            json_integer((json_int_t)lister->sizes.at[rank.index * dumps + i])))
            return false;
    return list;
}

bool describe_growths(struct answer *answer, struct comparison *comparison,
                      struct growth_thresholds thresholds)
{
    uint64_t shared = tree_reachable(&answer->snapshot->tree).bytes / SHARED_DIVISOR;
    SCOPED(lister_free)
    struct lister lister = {
        answer, comparison, thresholds,
        .suspects = {MAX(thresholds.unsteady, shared), .runtime_threshold = thresholds.runtime}};
    if (!choose_growths(&lister) ||
        (lister.ranks.count && (!name_growths(&lister) || !rank_suspects(&lister))))
        return false;
    size_t shown = MIN(lister.ranks.count, answer->request->limit);
    json_t *list = answer_new_list(answer, answer->result, "suspects");
    for (size_t i = 0; list && i < shown; i++)
        if (!describe_growth(&lister, answer_new_row(answer, list), lister.ranks.at[i]))
            return false;
    for (size_t i = 0; i < comparison->dumps.count; i++)
        if (!check_gate_can_tell(answer, file_of(answer->request, i),
                                 comparison->dumps.at[i].truncated))
            return false;
    size_t steady = 0;
    for (size_t i = 0; i < lister.ranks.count; i++)
        steady += lister.ranks.at[i].steady;
    if (comparison->series && comparison->dumps.count >= FEWEST_FOR_TREND &&
        !answer_set(answer, answer->result, "steady_holders", json_integer((json_int_t)steady)))
        return false;
    return list && answer_omit(answer, answer->result, "suspects",
                               lister.omitted + lister.ranks.count - shown);
}

static void add_trend(const json_t *suspect, bool by_round, struct text *text)
{
    const char *trend = string_at(suspect, "trend");
    bool is_steady = strcmp(trend, "steady") == 0;
    if (is_steady || strcmp(trend, "slowing") == 0)
        text_printf(text, ", %s %s %s",
                    is_steady ? "growing steadily by" : "slowing down, and lately growing by",
                    readable_size((uint64_t)MAX(change_at(suspect, by_round ? "growth_per_round"
                                                                            : "growth_per_hour"),
                                                0))
                        .text,
                    by_round ? "a round" : "an hour");
    else
        text_add(text, strcmp(trend, "levelled") == 0 ? ", levelled off" : ", not steady");
}

static void add_history(const json_t *suspect, bool by_round, struct text *text)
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
    if (json_object_get(suspect, "trend"))
        add_trend(suspect, by_round, text);
    else if (steady)
        text_add(text, json_is_true(steady) ? ", growing steadily" : ", not steady");
}

void print_growths(struct page *page, const struct answer *answer)
{
    const json_t *suspects = json_object_get(answer->result, "suspects");
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const json_t *suspect = json_array_get(suspects, i);
        SCOPED_TEXT struct text history = {0};
        add_history(suspect, answer->request->dump.between, &history);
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
