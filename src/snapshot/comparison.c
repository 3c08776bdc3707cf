#include "snapshot/comparison.h"

#include "languages/owners.h"
#include "snapshot/series.h"

#include <stdio.h>
#include <string.h>

struct subject {
    struct snapshot *snapshot;
    bool only_lasting; /* as a series does */
    struct spanning_tree spanning;
    struct type_classes classes;
};

struct comparer {
    struct comparison *comparison;
    char *const *paths;
    const struct open_options *options;
    struct work *work;
    struct error *error;
    struct opened_input first;
    struct subject ends[2];
};

static void subject_free(struct subject *subject)
{
    spanning_tree_free(&subject->spanning);
    type_classes_free(&subject->classes);
}

static void comparer_free(struct comparer *comparer)
{
    subject_free(&comparer->ends[0]);
    subject_free(&comparer->ends[1]);
    input_close(&comparer->first);
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->dumps.count; i++)
        text_free(&comparison->dumps.at[i].warnings);
    array_free(&comparison->dumps);
    class_history_free(&comparison->classes);
    growth_list_free(&comparison->growths);
    array_free(&comparison->sizes);
}

static bool open_earlier(struct comparer *comparer, size_t dump, struct opened_input *input)
{
    struct snapshot *snapshot = &input->snapshot;
    const struct snapshot *last = comparer->ends[1].snapshot;
    if (!input_open(input, comparer->paths[dump], HOLDS_HEAP, comparer->options, comparer->work,
                    comparer->error) ||
        !input_check_holds(input, HOLDS_HEAP, comparer->error))
        return false;
    progress_begin(&comparer->work->progress, "comparing", 0);
    if (snapshot->file->format != last->file->format)
        return fail(comparer->error, "%s is %s but %s is %s, so they cannot be compared",
                    snapshot->file->source.name, snapshot->file->format->name,
                    last->file->source.name, last->file->format->name);
    /* The spanning trees match only if both dumps' classes have the same owners. */
    interpreter_choose_application(&snapshot->interpreter, &last->interpreter.app);
    if (last->interpreter.has_owners &&
        !interpreter_find_owners(&snapshot->interpreter, comparer->error))
        return false;
    return !last->heap.mask || snapshot_hide_data(snapshot, last->heap.mask, comparer->error);
}

static bool build_spanning_tree(void *subjects, unsigned worker, size_t index, struct error *error)
{
    (void)worker;
    struct subject *subject = (struct subject *)subjects + index;
    return spanning_tree_build(&subject->spanning, &subject->snapshot->interpreter,
                               &subject->snapshot->tree, subject->only_lasting, error);
}

struct dump_facts facts_of(const struct snapshot *snapshot, const struct spanning_tree *spanning)
{
    const struct heap *heap = &snapshot->heap;
    struct dump_facts facts = {tree_reachable(&snapshot->tree), spanning->off_heap,
                               .truncated = heap->totals.truncated};
    for (size_t i = 0; i < heap->facts.count; i++)
        if (strcmp(heap_name(heap, heap->facts.at[i].key), "written") == 0)
            snprintf(facts.written, sizeof facts.written, "%s",
                     heap_name(heap, heap->facts.at[i].text));
    return facts;
}

static bool survey(struct comparer *comparer, size_t dump, struct subject *subject)
{
    const struct heap *heap = &subject->snapshot->heap;
    struct dump_facts *facts = &comparer->comparison->dumps.at[dump];
    *facts = facts_of(subject->snapshot, &subject->spanning);
    for (size_t i = 0; i < heap->warnings.count; i++)
        text_printf(&facts->warnings, "%s\n", heap_name(heap, heap->warnings.at[i]));
    return text_check(&facts->warnings, comparer->error) &&
           count_classes(&comparer->comparison->classes, dump, &subject->spanning,
                         &subject->snapshot->tree, comparer->work->threads, &subject->classes,
                         comparer->error);
}

/* `weights` has one for each growth. */
static void note_sizes(struct comparison *comparison, size_t dump, const uint64_t *weights)
{
    const growth_list *growths = &comparison->growths;
    uint64_t *sizes = comparison->sizes.at;
    for (size_t i = 0; i < growths->count; i++)
        sizes[i * comparison->dumps.count + dump] = weights[i];
    for (size_t i = 0; i < growths->count; i++) {
        if (growths->at[i].enclosing == SIZE_MAX)
            continue;
        uint64_t *outer = &sizes[growths->at[i].enclosing * comparison->dumps.count + dump];
        *outer -= MIN(*outer, weights[i]);
    }
}

static bool weigh_between(struct comparer *comparer, size_t dump, uint64_t *weights)
{
    SCOPED(input_close) struct opened_input input = {0};
    SCOPED(subject_free) struct subject subject = {.snapshot = &input.snapshot};
    return open_earlier(comparer, dump, &input) &&
           build_spanning_tree(&subject, 0, 0, comparer->error) &&
           survey(comparer, dump, &subject) &&
           weigh_growth(&comparer->comparison->growths, &subject.spanning, weights,
                        comparer->error) &&
           input_check(&input, comparer->error);
}

static bool recall_between(struct comparer *comparer, size_t dump, uint64_t *weights)
{
    struct comparison *comparison = comparer->comparison;
    const struct series *series = comparison->series;
    const struct series_entry *entry = &series->entries.at[dump];
    comparison->dumps.at[dump] = entry->facts;
    for (size_t i = 0; i < comparison->growths.count; i++)
        weights[i] = weight_of_growth(&series->holders, dump, &comparison->growths.at[i]).bytes;
    return copy_classes(&comparison->classes, dump, &series->classes, entry->classes.at,
                        entry->classes.count, comparer->error);
}

static bool find_sizes(struct comparer *comparer)
{
    struct comparison *comparison = comparer->comparison;
    const growth_list *growths = &comparison->growths;
    size_t last = comparison->dumps.count - 1;
    SCOPED_ARRAY u64_array weights = {0};
    if (!array_resize(&weights, growths->count, comparer->error) ||
        !array_resize(&comparison->sizes, growths->count * (last + 1), comparer->error))
        return false;
    for (size_t dump = 0; dump <= last; dump++) {
        for (size_t i = 0; i < growths->count; i++)
            weights.at[i] = dump ? growths->at[i].after : growths->at[i].before;
        if (dump && dump < last &&
            !(comparison->series ? recall_between : weigh_between)(comparer, dump, weights.at))
            return false;
        note_sizes(comparison, dump, weights.at);
    }
    return true;
}

bool compare_dumps(struct comparison *comparison, char *const *paths, size_t count,
                   struct snapshot *last, const struct open_options *options, uint64_t threshold,
                   struct work *work, struct error *error)
{
    SCOPED(comparer_free)
    struct comparer comparer = {comparison, paths, options, work, .error = error};
    struct subject *ends = comparer.ends;
    ends[0].snapshot = &comparer.first.snapshot;
    ends[1].snapshot = last;
    ends[0].only_lasting = ends[1].only_lasting = comparison->series;
    count = comparison->series ? comparison->series->entries.count - 1 : count;
    comparison->classes.dump_count = count + 1;
    if (!array_resize(&comparison->dumps, count + 1, error) ||
        !open_earlier(&comparer, 0, &comparer.first) ||
        !parallel_for(work->threads, 2, build_spanning_tree, ends, error) ||
        !survey(&comparer, 0, &ends[0]) || !survey(&comparer, count, &ends[1]) ||
        !find_growth(&ends[0].spanning, &ends[1].spanning, threshold, comparison->series,
                     &comparison->growths, error) ||
        !find_sizes(&comparer))
        return false;
    if (last->heap.reader->keeps_ids && !comparison->series &&
        !heap_fact_number(&last->heap, FROZEN_COPY_FACT) &&
        !heap_fact_number(ends[0].spanning.interpreter->inspector.heap, FROZEN_COPY_FACT)) {
        if (!compare_ids(&comparison->classes, &ends[0].classes, &ends[1].classes, work->threads,
                         error))
            return false;
        comparison->unrelated_ids = !comparison->classes.turnovers.count;
    }
    return input_check(&comparer.first, error);
}
