#include "views/recording/refs/parts.h"

#include "views/recording/ledger_lines.h"

#define MOST_POINTS 200

struct course {
    uint64_t object;
    hf_name class_name;
    int64_t count;
    int64_t peak;
    uint64_t changes;

    /* In the second pass, of those that are shown. */
    json_t *points;
    uint64_t seen;
    int64_t held_peak; /* since the last point */
    uint64_t held_peak_ticks;
};

struct counter {
    struct answer *answer;
    const struct definitions *definitions;
    ARRAY(struct course) courses;
    struct map rows; /* by object */
};

static void counter_free(struct counter *counter)
{
    array_free(&counter->courses);
    map_free(&counter->rows);
}

static bool tally_line(void *context, const struct ledger_line *line, struct error *error)
{
    struct counter *counter = context;
    if (!line->object || line->count == HF_UNKNOWN)
        return true;
    if (map_get(&counter->rows, line->object) == NONE &&
        (!map_put(&counter->rows, line->object, (uint32_t)counter->courses.count, error) ||
         !array_push(&counter->courses, error,
                     (struct course){line->object, .class_name = line->class_name})))
        return false;
    struct course *course = &counter->courses.at[map_get(&counter->rows, line->object)];
    course->count = line->count;
    course->peak = MAX(course->peak, line->count);
    course->changes++;
    return true;
}

static bool add_point(struct counter *counter, json_t *points, uint64_t ticks, int64_t count)
{
    return answer_add_row(counter->answer, points,
                          json_pack("[II]", (json_int_t)nanoseconds_at(counter->definitions, ticks),
                                    (json_int_t)count));
}

/* Of each run of changes, the highest count and the last are kept. */
static bool plot_line(void *context, const struct ledger_line *line, struct error *error)
{
    (void)error;
    struct counter *counter = context;
    uint32_t row = line->count == HF_UNKNOWN ? NONE : map_get(&counter->rows, line->object);
    if (row == NONE)
        return true;
    struct course *course = &counter->courses.at[row];
    uint64_t run = course->changes <= MOST_POINTS ? 1 : course->changes / (MOST_POINTS / 2 - 1) + 1;
    if (line->count > course->held_peak) {
        course->held_peak = line->count;
        course->held_peak_ticks = line->event->ticks;
    }
    if (course->seen++ % run && course->seen != course->changes)
        return true;
    int64_t peak = course->held_peak;
    course->held_peak = 0;
    return (peak <= line->count ||
            add_point(counter, course->points, course->held_peak_ticks, peak)) &&
           add_point(counter, course->points, line->event->ticks, line->count);
}

static int highest_first(const void *left, const void *right)
{
    const struct course *a = left;
    const struct course *b = right;
    return a->count != b->count       ? COMPARE(b->count, a->count)
           : a->changes != b->changes ? COMPARE(b->changes, a->changes)
                                      : COMPARE(a->object, b->object);
}

static bool choose_objects(struct counter *counter, struct opened_recording *opened)
{
    struct answer *answer = counter->answer;
    json_t *list = answer_new_list(answer, answer->result, "objects");
    size_t shown = MIN(counter->courses.count, answer->request->limit);
    array_sort(&counter->courses, highest_first);
    map_free(&counter->rows);
    for (uint32_t i = 0; list && i < shown; i++) {
        struct course *course = &counter->courses.at[i];
        json_t *row = answer_new_row(answer, list);
        if (!row ||
            !describe_ledger_object(answer, opened, row, "id", course->object,
                                    course->class_name) ||
            !answer_merge(answer, row,
                          json_pack("{sI sI sI}", "count", (json_int_t)course->count, "peak",
                                    (json_int_t)course->peak, "changes",
                                    (json_int_t)course->changes)) ||
            !(course->points = answer_new_list(answer, row, "points")) ||
            !map_put(&counter->rows, course->object, i, answer->error))
            return false;
    }
    return list && answer_omit(answer, answer->result, NULL, counter->courses.count - shown);
}

bool add_counts(struct answer *answer, struct opened_recording *opened, struct ledger *ledger)
{
    SCOPED(counter_free)
    struct counter counter = {answer, .definitions = &opened->recorded.definitions};
    SCOPED(ledger_free) struct ledger first = {.listener = tally_line, .context = &counter};
    ledger_use(&first, &opened->recorded);
    ledger->listener = plot_line;
    ledger->context = &counter;
    bool added = recorded_visit(&opened->recorded, ledger_take, &first, answer->error) &&
                 choose_objects(&counter, opened) &&
                 recorded_visit(&opened->recorded, ledger_take, ledger, answer->error);
    ledger->listener = NULL;
    ledger->context = NULL;
    return added;
}

static const struct table_column COLUMNS[] = {
    {"count", "Count", CELL_COUNT, NULL},     {"peak", "Peak", CELL_COUNT, NULL},
    {"changes", "Changes", CELL_COUNT, NULL}, {"id", "Id", CELL_ID, NULL},
    {"class", "Class", CELL_TEXT, NULL},
};

void print_counts(struct page *page, const struct answer *answer)
{
    if (json_array_size(json_object_get(answer->result, "objects"))) {
        table_print(page, &(struct table){"objects", COLUMNS, COUNT_OF(COLUMNS)}, answer->result);
        return;
    }
    page_write(page, STYLE_PLAIN, "No reference was taken during the recording.");
    page_newline(page);
}
