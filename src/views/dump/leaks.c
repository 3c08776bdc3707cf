#include "base/quantity.h"
#include "views/dump/findings.h"
#include "views/dump/off_heap_rows.h"
#include "views/dump/suspect_rows.h"
#include "views/dump/watching.h"
#include "views/live/live_input.h"

#define DEFAULT_SHARE 0.05
#define DEFAULT_FLOOR MIB
#define RUNTIME_FLOOR (8 * MIB)

/* Each suspect costs a search, so the threshold is lower than this only for a limit that it would
 * otherwise not do justice to, and then a step at a time. */
#define SMALLEST_SHARE 0.001
#define THRESHOLD_STEP 8

static struct suspects choose_thresholds(const struct request *request, uint64_t heap_bytes,
                                         bool was_full)
{
    /* Whatever fills a heap that ran out is too large, however small the heap. */
    uint64_t floor = was_full ? 1 : DEFAULT_FLOOR;
    uint64_t runtime_floor = was_full ? MIN(RUNTIME_FLOOR, heap_bytes / 2) : RUNTIME_FLOOR;
    uint64_t chosen = chosen_threshold(request, heap_bytes);
    uint64_t limit = suspect_options(request)->fail_over;
    uint64_t threshold =
        chosen ? chosen : MAX(floor, (uint64_t)(DEFAULT_SHARE * (double)heap_bytes));
    /* A limit would mean nothing if what passes it were too small to be looked for. */
    return (struct suspects){
        MAX(MIN(threshold, limit), (uint64_t)(SMALLEST_SHARE * (double)heap_bytes)),
        .runtime_threshold = chosen ? 0 : runtime_floor,
        .library_threshold = MIN(runtime_floor, limit)};
}

static bool passes(const struct suspects *suspects, uint64_t limit)
{
    return suspects->list.count && suspect_size(suspects->list.at) > limit;
}

static bool find_down_to_limit(struct answer *answer, struct namer *namer,
                               struct suspects *suspects)
{
    uint64_t limit = suspect_options(answer->request)->fail_over;
    for (struct suspects fresh = *suspects;; *suspects = fresh) {
        if (!find_suspects(namer, suspects))
            return false;
        if (passes(suspects, limit) || limit == UINT64_MAX)
            return true;
        if (suspects->is_partial)
            return fail(answer->error,
                        "more than %s places hold %s, so --fail-over cannot tell that none is over "
                        "the limit; give a higher one",
                        readable_count(MOST_ACCUMULATIONS).text,
                        readable_size(suspects->threshold).text);
        if (suspects->threshold <= limit)
            return true;
        fresh.threshold = MAX(limit, fresh.threshold / THRESHOLD_STEP);
        suspects_free(suspects);
    }
}

/* What the collector can free is no suspect, but it may be why the heap looks full. */
static bool describe_weakly_held(struct answer *answer, struct namer *namer,
                                 struct suspects *suspects)
{
    uint64_t bytes = weight_of(&suspects->weights, 0).weak;
    SCOPED(suspect_free) struct suspect largest = {0};
    SCOPED_TEXT struct text holder = {0};
    for (size_t i = 0; i < suspects->list.count; i++)
        if (suspects->list.at[i].counts_weak)
            bytes -= MIN(bytes, suspects->list.at[i].weight.strong);
    if (!bytes || bytes < suspects->threshold)
        return true;
    if (!find_weakly_held(namer, suspects, &largest))
        return false;
    if (largest.path.length && largest.accumulation.bytes > bytes / 2)
        add_suspect_holder(namer->interpreter, &largest, &holder);
    return answer_set(answer, answer->result, "weakly_held",
                      json_pack("{sI}", "bytes", (json_int_t)bytes)) &&
           answer_set_text(answer, json_object_get(answer->result, "weakly_held"), "holder",
                           &holder);
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    struct snapshot *snapshot = answer->snapshot;
    struct amount reachable = tree_reachable(&snapshot->tree);
    SCOPED(findings_free) struct findings findings = {0};
    if (!add_findings(answer, &findings))
        return false;
    SCOPED(suspects_free)
    struct suspects suspects =
        choose_thresholds(request, reachable.bytes, heap_was_full(&findings));
    SCOPED(namer_free) struct namer namer = {0};
    if (!namer_init(&namer, &snapshot->interpreter, &snapshot->tree, answer->work->threads,
                    answer->error) ||
        !find_down_to_limit(answer, &namer, &suspects))
        return false;
    uint64_t asked = chosen_threshold(request, reachable.bytes);
    if (asked && asked < suspects.threshold &&
        !answer_warn(answer, "no suspect is looked for under 0.1%% of the heap, which is %s",
                     readable_size(suspects.threshold).text))
        return false;
    if (suspects.list.count)
        check_fail_over(answer, suspects.list.at, "holds", suspect_size(suspects.list.at));
    if (!check_gate_can_tell(answer, snapshot->file->source.name,
                             snapshot->heap.totals.truncated) ||
        !answer_merge(answer, answer->result,
                      json_pack("{sI sI sI sb}", "objects", (json_int_t)reachable.count, "bytes",
                                (json_int_t)reachable.bytes, "threshold",
                                (json_int_t)suspects.threshold, "truncated",
                                (int)snapshot->heap.totals.truncated)))
        return false;
    size_t shown = MIN(suspects.list.count, request->limit);
    json_t *list = answer_new_list(answer, answer->result, "suspects");
    for (size_t i = 0; list && i < shown; i++)
        if (!describe_suspect(answer, answer_new_row(answer, list), &suspects.list.at[i],
                              &suspects))
            return false;
    return list && answer_omit(answer, answer->result, NULL, suspects.list.count - shown) &&
           add_garbage_suspect(answer, &findings.garbage, suspects.threshold,
                               suspect_options(request)->fail_over) &&
           describe_weakly_held(answer, &namer, &suspects) &&
           describe_footprint(answer, &suspects.weights.off_heap);
}

static void print_row(struct page *page, const struct snapshot *snapshot, size_t rank,
                      const json_t *suspect)
{
    char size[80];
    uint64_t retained = number_at(suspect, "retained");
    uint64_t off_heap = off_heap_at(suspect);
    if (off_heap > retained / 100)
        snprintf(size, sizeof size, "%s (%s on the heap)", readable_size(retained + off_heap).text,
                 readable_size(retained).text);
    else
        snprintf(size, sizeof size, "%s (%s)", readable_size(retained).text,
                 readable_share(real_at(suspect, "share")).text);
    print_suspect(page, snapshot, rank, size, NULL, suspect);
}

static void print_weakly_held(struct page *page, const json_t *weak)
{
    page_newline(page);
    page_printf(page, STYLE_PLAIN,
                "%s is held only softly or weakly, so the collector can free it.",
                readable_size(number_at(weak, "bytes")).text);
    if (json_object_get(weak, "holder"))
        page_printf(page, STYLE_PLAIN, " Most of that is under %s.", string_at(weak, "holder"));
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *suspects = json_object_get(result, "suspects");
    uint64_t omitted = omitted_from(result, NULL);
    uint64_t count = json_array_size(suspects) + omitted;
    print_findings(page, answer);
    page_printf(page, STYLE_STRONG, "%s suspect%s", count ? readable_count(count).text : "No",
                plural(count));
    page_printf(page, STYLE_PLAIN, " in %s of reachable memory (%s objects)",
                readable_size(number_at(result, "bytes")).text,
                readable_count(number_at(result, "objects")).text);
    if (off_heap_is_notable(off_heap_at(result), number_at(result, "bytes")))
        page_printf(page, STYLE_PLAIN, " and %s off the heap",
                    readable_size(off_heap_at(result)).text);
    page_newline(page);
    if (!count) {
        page_printf(page, STYLE_PLAIN,
                    "Nothing of the program's own piles up to %s. Try a lower --threshold.",
                    readable_size(number_at(result, "threshold")).text);
        page_newline(page);
    }
    for (size_t i = 0; i < json_array_size(suspects); i++)
        print_row(page, answer->snapshot, i + 1, json_array_get(suspects, i));
    print_omitted(page, result);
    if (json_object_get(result, "weakly_held"))
        print_weakly_held(page, json_object_get(result, "weakly_held"));
    print_unexplained(page, result);
    const json_t *first = json_array_get(suspects, 0);
    print_watch(page, answer, first);
    if (number_at(first, "count") > 1 &&
        !answer->snapshot->interpreter.language->is_runtime_class(string_at(first, "class")))
        print_next(page, answer, "why", string_at(first, "class"));
    else
        print_next(page, answer, first ? "show" : "top", first ? string_at(first, "id") : NULL);
}

static const struct table_column COLUMNS[] = {
    {"retained", NULL, CELL_SIZE, NULL}, {"share", NULL, CELL_SHARE, NULL},
    {"id", NULL, CELL_ID, NULL},         {"class", NULL, CELL_TEXT, NULL},
    {"holder", NULL, CELL_TEXT, NULL},   {"description", NULL, CELL_TEXT, NULL},
    {"off_heap", NULL, CELL_SIZE, NULL},
};

static const struct table TABLE = {"suspects", COLUMNS, COUNT_OF(COLUMNS)};

static const struct option_spec OPTIONS[] = {
    {"threshold", "SIZE|N%", "the least that a suspect holds, down to 0.1%",
     AS_PARSED(struct suspect_options, threshold, parse_threshold)},
    {"fail-over", "SIZE", "exit with status 3 if a suspect holds more than this",
     AS_SIZE(struct suspect_options, fail_over, 0, UINT64_MAX), .is_setting = true},
    {"output", "FILE", "with a process id, keep its dump in this file; -o for short", AS_OUTPUT},
    GZIP_OPTION,
    WORKERS_OPTION,
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "find what holds the memory",
    "4242",
    "take a snapshot of that process first, and keep it in the cache or as -o says",
    "app.hprof --threshold 1%",
    "include smaller suspects",
    "app.hprof --fail-over 50M",
    "fail a build if any suspect holds more than that",
    "app.hprof --json",
    "the same, with each step of each path, for a script",
    NULL,
};

const struct view LEAKS_VIEW = {
    .name = "leaks",
    .summary = "which of your fields and frames hold the memory",
    .description =
        "Ranks the places where memory piles up. Each suspect has its size, the field or variable "
        "that holds it, its contents and a path from a root. A known cause comes with its usual "
        "fix. A suspect holds at least 1 MiB and 5% of the heap. It needs 8 MiB if none of your "
        "code is involved, or if it is nearly all off the heap.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct suspect_options, .fail_over = UINT64_MAX),
    .default_limit = 10,
    .tells_owners = true,
    .heeds_app = true,
    .keeps_answer = true,
    .has_suspects = true,
    .keeps_snapshot = true,
    .build = build,
    .print = print,
    .table = &TABLE,
};
