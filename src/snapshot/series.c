#include "snapshot/series.h"

#include "analysis/growth/trend.h"
#include "languages/owners.h"

/* These bound the number of holders that are noted. */
#define THRESHOLD_DIVISOR 16
#define HEAP_DIVISOR (4 * MIB)

#define SMALLEST_OBJECT 16

bool series_add(struct series *series, const char *path, uint64_t elapsed,
                const struct read_options *read, const struct app_globs *app, uint64_t threshold,
                struct work *work, struct error *error)
{
    SCOPED(input_close) struct opened_input input = {0};
    SCOPED(spanning_tree_free) struct spanning_tree spanning = {0};
    SCOPED(type_classes_free) struct type_classes classes = {0};
    struct snapshot *snapshot = &input.snapshot;
    if (!input_open(&input, path, HOLDS_HEAP, &(struct open_options){*read, false}, work, error) ||
        !input_check_holds(&input, HOLDS_HEAP, error) ||
        !array_push(&series->entries, error, (struct series_entry){.elapsed = elapsed}))
        return false;
    progress_begin(&work->progress, "weighing the holders", 0);
    struct series_entry *entry = &series->entries.at[series->entries.count - 1];
    interpreter_choose_application(&snapshot->interpreter, app);
    series->classes.dump_count = 1;
    if ((app->count && !interpreter_find_owners(&snapshot->interpreter, error)) ||
        !spanning_tree_build(&spanning, &snapshot->interpreter, &snapshot->tree, true, error))
        return false;
    entry->facts = facts_of(snapshot, &spanning);
    uint64_t least =
        MAX(threshold / THRESHOLD_DIVISOR, entry->facts.reachable.bytes / HEAP_DIVISOR);
    return count_classes(&series->classes, 0, &spanning, &snapshot->tree, work->threads, &classes,
                         error) &&
           array_append(&entry->classes, series->classes.amounts.at, series->classes.amounts.count,
                        error) &&
           route_weights_add(&series->holders, &spanning, least, error) &&
           input_check(&input, error);
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < series->entries.count; i++)
        array_free(&series->entries.at[i].classes);
    array_free(&series->entries);
    class_history_free(&series->classes);
    route_weights_free(&series->holders);
}

bool series_is_growing(const struct series *series, double least_rate)
{
    const struct route_weights *holders = &series->holders;
    size_t count = holders->dumps.count;
    uint64_t sizes[MOST_FOR_TREND];
    uint64_t members[MOST_FOR_TREND];
    for (size_t row = 0; count && row < holders->row_of_route.count; row++) {
        for (size_t dump = 0; dump < count; dump++) {
            sizes[dump] = route_weight_at(holders, dump, row).bytes;
            members[dump] = route_weight_at(holders, dump, row).count;
        }
        if (may_go_on(sizes, count, least_rate) ||
            (least_rate <= SMALLEST_OBJECT && multiplies_evenly(members, count)))
            return true;
    }
    return false;
}
