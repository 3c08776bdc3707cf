#include "base/quantity.h"
#include "base/unicode.h"
#include "views/dump/diff/parts.h"
#include "views/dump/off_heap_rows.h"
#include "views/dump/suspect_rows.h"
#include "views/dump/watching.h"
#include "views/live/live_input.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_THRESHOLD (64 * KIB)
#define RUNTIME_THRESHOLD MIB

/* Steady growth over several rounds means something even when it is small. */
#define STEADY_THRESHOLD KIB

#define MOST_WARM_UP 1000000

struct growth_thresholds growth_thresholds(const struct request *request, uint64_t heap_bytes,
                                           bool of_series)
{
    uint64_t chosen = chosen_threshold(request, heap_bytes);
    uint64_t usual = chosen ? chosen : DEFAULT_THRESHOLD;
    uint64_t least = MAX(
        MIN(of_series && !chosen ? STEADY_THRESHOLD : usual, suspect_options(request)->fail_over),
        1);
    return (struct growth_thresholds){least, of_series ? usual : least,
                                      chosen ? 0 : RUNTIME_THRESHOLD};
}

static bool describe_totals(struct answer *answer, json_t *row, const struct dump_facts *facts)
{
    return answer_merge(answer, row,
                        json_pack("{sI sI sb}", "objects", (json_int_t)facts->reachable.count,
                                  "bytes", (json_int_t)facts->reachable.bytes, "truncated",
                                  (int)facts->truncated)) &&
           describe_off_heap(answer, row, &facts->off_heap);
}

static bool describe_entry(struct answer *answer, json_t *row, size_t dump,
                           const struct dump_facts *facts)
{
    const struct series *series = answer->series;
    return row &&
           answer_merge(
               answer, row,
               json_pack(
                   "{so? sI}", "file",
                   dump + 1 == series->entries.count ? json_of_bytes(answer->request->file, "")
                                                     : NULL,
                   "elapsed_ns",
                   (json_int_t)(series->entries.at[dump].elapsed - series->entries.at->elapsed))) &&
           describe_totals(answer, row, facts);
}

static bool describe_dump(struct answer *answer, json_t *row, size_t dump,
                          const struct dump_facts *facts)
{
    SCOPED_TEXT struct text file = {0};
    const char *path = file_of(answer->request, dump);
    text_add_modified_utf8(&file, (const uint8_t *)path, strlen(path));
    if (!row || !answer_set_text(answer, row, "file", &file) ||
        !describe_totals(answer, row, facts))
        return false;
    if (dump && *facts->written && strcmp(facts->written, facts[-1].written) < 0 &&
        !answer_warn(answer,
                     "%s was written before the dump that it follows; give the oldest first",
                     text_string(&file)))
        return false;
    /* The last dump's are added as for any command. */
    for (const char *line = text_string(&facts->warnings);
         *line && dump < answer->request->earlier_count; line = strchr(line, '\n') + 1)
        if (!answer_warn(answer, "%s: %.*s", text_string(&file), (int)strcspn(line, "\n"), line))
            return false;
    return true;
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    uint64_t heap_bytes = tree_reachable(&answer->snapshot->tree).bytes;
    struct growth_thresholds thresholds = growth_thresholds(request, heap_bytes, answer->series);
    uint64_t threshold = thresholds.least;
    /* The first of a series is about to be removed, and must leave no index behind. */
    struct open_options options = {request->read, !request->no_cache && !answer->series};
    SCOPED(comparison_free) struct comparison comparison = {.series = answer->series};
    if (!compare_dumps(&comparison, request->earlier_files, request->earlier_count,
                       answer->snapshot, &options, threshold, answer->work, answer->error))
        return false;
    progress_begin(&answer->work->progress, "naming the holders", 0);

    const struct dump_facts *dumps = comparison.dumps.at;
    struct amount first = dumps->reachable;
    struct amount last = dumps[comparison.dumps.count - 1].reachable;
    if (!answer_merge(answer, answer->result,
                      json_pack("{sI sI sI}", "objects_change",
                                (json_int_t)(last.count - first.count), "bytes_change",
                                (json_int_t)(last.bytes - first.bytes), "threshold",
                                (json_int_t)threshold)))
        return false;
    uint64_t moved = dumps[comparison.dumps.count - 1].off_heap.bytes - dumps->off_heap.bytes;
    if (moved &&
        !answer_set(answer, answer->result, "off_heap_change", json_integer((json_int_t)moved)))
        return false;
    json_t *list = answer_new_list(answer, answer->result, "dumps");
    for (size_t i = 0; list && i < comparison.dumps.count; i++)
        if (!(answer->series ? describe_entry : describe_dump)(answer, answer_new_row(answer, list),
                                                               i, &dumps[i]))
            return false;
    return list &&
           (!comparison.unrelated_ids ||
            answer_warn(answer, "the ids in these snapshots do not match, as when they are of "
                                "different processes, so no object is counted as new or gone")) &&
           describe_growths(answer, &comparison, thresholds) &&
           describe_class_changes(answer, &comparison.classes);
}

static void print_off_heap_change(struct page *page, const json_t *result)
{
    const json_t *dumps = json_object_get(result, "dumps");
    uint64_t first = off_heap_at(json_array_get(dumps, 0));
    uint64_t last = off_heap_at(json_array_get(dumps, json_array_size(dumps) - 1));
    if (MAX(first, last) - MIN(first, last) < number_at(result, "threshold"))
        return;
    page_printf(page, STYLE_PLAIN, "Off the heap it went from %s to %s (%s)",
                readable_size(first).text, readable_size(last).text,
                readable_change(change_at(result, "off_heap_change"), readable_size).text);
    page_newline(page);
}

static void print_rounds(struct page *page, const json_t *dumps)
{
    size_t rounds = json_array_size(dumps) - 1;
    page_printf(page, STYLE_PLAIN, " in %zu round%s over %s,", rounds, plural(rounds),
                readable_duration(number_at(json_array_get(dumps, rounds), "elapsed_ns")).text);
}

static void print_headline(struct page *page, const json_t *result)
{
    const json_t *dumps = json_object_get(result, "dumps");
    uint64_t count =
        json_array_size(json_object_get(result, "suspects")) + omitted_from(result, "suspects");
    bool is_series = json_object_get(result, "finished");
    bool tells_steady = json_object_get(result, "steady_holders");
    count = tells_steady ? number_at(result, "steady_holders") : count;
    page_printf(page, STYLE_STRONG, "%s holder%s grew%s", count ? readable_count(count).text : "No",
                plural(count), tells_steady ? " steadily" : "");
    if (is_series)
        print_rounds(page, dumps);
    page_printf(
        page, STYLE_PLAIN, " as reachable memory went from %s to %s (%s, %s objects)",
        readable_size(number_at(json_array_get(dumps, 0), "bytes")).text,
        readable_size(number_at(json_array_get(dumps, json_array_size(dumps) - 1), "bytes")).text,
        readable_change(change_at(result, "bytes_change"), readable_size).text,
        readable_change(change_at(result, "objects_change"), readable_count).text);
    page_newline(page);
    print_off_heap_change(page, result);
    if (count || tells_steady)
        return;
    page_printf(page, STYLE_PLAIN,
                "Nothing of the program's own grew by %s. Try a lower --threshold.",
                readable_size(number_at(result, "threshold")).text);
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    print_headline(page, result);
    print_growths(page, answer);
    if (json_array_size(json_object_get(result, "classes"))) {
        page_newline(page);
        table_print(page, &CLASS_CHANGES, result);
    }
    const json_t *first = json_array_get(json_object_get(result, "suspects"), 0);
    print_watch(page, answer, first);
    print_next(page, answer, first ? "show" : "leaks", first ? string_at(first, "id") : NULL);
}

static bool parse_warm_up(const char *text, void *member)
{
    char *end = NULL;
    unsigned long rounds = strtoul(text, &end, 10);
    *(uint32_t *)member = (uint32_t)rounds + 1;
    return end != text && !*end && rounds <= MOST_WARM_UP;
}

static const struct option_spec OPTIONS[] = {
    {"threshold", "SIZE|N%", "the least growth that makes a suspect",
     AS_PARSED(struct suspect_options, threshold, parse_threshold)},
    {"fail-over", "SIZE", "exit with status 3 if a suspect grew by more than this",
     AS_SIZE(struct suspect_options, fail_over, 0, UINT64_MAX), .is_setting = true},
    {"every", "TIME", "with a process id, the time between snapshots; 30s by default",
     AS_DURATION(struct request, dump.every), .is_setting = true},
    {"between", "COMMAND", "with a process id, run this shell command between snapshots",
     AS_TEXT(struct request, dump.between), .is_setting = true},
    {"count", "N",
     "how many snapshots to take; 6, or with --between up to 21 while something grows",
     AS_NUMBER(struct request, dump.count, 2, MOST_FOR_TREND), .is_setting = true},
    {"warm-up", "N", "how many rounds come before the first snapshot; 2 with --between, or else 0",
     AS_PARSED(struct request, dump.warm_up, parse_warm_up), .is_setting = true},
    WORKERS_OPTION,
    {0},
};

static const char *const EXAMPLES[] = {
    "before.hprof after.hprof",
    "find what grew",
    "1.heapsnapshot 2.heapsnapshot 3.heapsnapshot",
    "put what grew at every step first",
    "before.hprof after.hprof --fail-over 1M",
    "fail a build if any holder grew by more than that",
    "4242 --every 10m --count 12",
    "watch a running JVM, Node or Python, and give what grows by the hour",
    "4242 --between ./load.sh --fail-over 10K",
    "a leak test: fail if something grows with every run of the script",
    "before.hprof after.hprof --csv --limit 0",
    "every class that changed",
    NULL,
};

const struct view DIFF_VIEW = {
    .name = "diff",
    .summary = "what grew between dumps, or grows in a running process",
    .description =
        "Compares dumps of one program, oldest first. They must have one format, but need not be "
        "of one process. It lists the holders that grew by 64 KiB, or by 1 MiB if they are the "
        "runtime's own, and then the classes that changed. What grew at every step comes first. "
        "Ids are those of the last dump. Given a process id, it takes the snapshots itself, and "
        "only steady growth fails --fail-over.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    .operands = SEVERAL_FILES,
    OWN_OPTIONS(OPTIONS, struct suspect_options, .fail_over = UINT64_MAX),
    .default_limit = 10,
    .tells_owners = true,
    .heeds_app = true,
    .has_suspects = true,
    .build = build,
    .print = print,
    .table = &CLASS_CHANGES,
};
