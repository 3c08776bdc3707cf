#include "formats/recording/events.h"

/* Places are in the order of their streams, so that settles a tie between one thread's blocks. */
static int compare_moments(uint64_t a_ticks, const struct block_place *a, uint64_t b_ticks,
                           const struct block_place *b)
{
    return a_ticks != b_ticks ? COMPARE(a_ticks, b_ticks) : COMPARE(a, b);
}

static int latest_first(const void *left, const void *right)
{
    const struct block_place *a = *(const struct block_place *const *)left;
    const struct block_place *b = *(const struct block_place *const *)right;
    return compare_moments(b->ticks, b, a->ticks, a);
}

bool event_reader_init(struct event_reader *reader, const struct recording *recording,
                       struct error *error)
{
    *reader = (struct event_reader){.recording = recording, .error = error};
    for (size_t i = 0; i < recording->events.count; i++)
        if (!array_push(&reader->waiting, error, &recording->events.at[i]))
            return false;
    array_sort(&reader->waiting, latest_first);
    return true;
}

void event_reader_free(struct event_reader *reader)
{
    for (size_t i = 0; i < reader->open.count; i++)
        block_reader_free(&reader->open.at[i]);
    array_free(&reader->open);
    array_free(&reader->waiting);
}

static bool is_earlier(const struct block_reader *a, const struct block_reader *b)
{
    return compare_moments(a->record.ticks, a->place, b->record.ticks, b->place) < 0;
}

static bool swap_if_earlier(struct block_reader *below, struct block_reader *above)
{
    if (!is_earlier(below, above))
        return false;
    struct block_reader moved = *below;
    *below = *above;
    *above = moved;
    return true;
}

static bool advance_top(struct event_reader *reader)
{
    struct block_reader *open = reader->open.at;
    if (!block_has_more(open)) {
        block_reader_free(open);
        open[0] = open[--reader->open.count];
    } else if (!block_read_record(open, reader->error)) {
        return false;
    }
    for (size_t at = 0, child = 1; child < reader->open.count; at = child, child = 2 * at + 1) {
        child += child + 1 < reader->open.count && is_earlier(&open[child + 1], &open[child]);
        if (!swap_if_earlier(&open[child], &open[at]))
            break;
    }
    return true;
}

static bool open_block(struct event_reader *reader, const struct block_place *place)
{
    if (!array_push(&reader->open, reader->error, (struct block_reader){0}))
        return false;
    struct block_reader *open = reader->open.at;
    size_t at = reader->open.count - 1;
    if (!block_load(&open[at], reader->recording, place, reader->error))
        return false;
    if (!block_has_more(&open[at])) {
        block_reader_free(&open[--reader->open.count]);
        return true;
    }
    if (!block_read_record(&open[at], reader->error))
        return false;
    while (at && swap_if_earlier(&open[at], &open[(at - 1) / 2]))
        at = (at - 1) / 2;
    return true;
}

/* No record is earlier than its block, so a block is wanted only once time has reached it. */
static bool is_block_due(const struct event_reader *reader)
{
    if (!reader->waiting.count)
        return false;
    const struct block_place *next = reader->waiting.at[reader->waiting.count - 1];
    const struct block_reader *top = reader->open.at;
    return !reader->open.count ||
           compare_moments(next->ticks, next, top->record.ticks, top->place) < 0;
}

bool event_reader_next(struct event_reader *reader, struct event *event)
{
    reader->failed = reader->failed || (reader->top_given && !advance_top(reader));
    while (!reader->failed && is_block_due(reader))
        reader->failed = !open_block(reader, reader->waiting.at[--reader->waiting.count]);
    reader->top_given = !reader->failed && reader->open.count;
    if (reader->top_given) {
        const struct block_reader *top = reader->open.at;
        *event = (struct event){top->record.kind,
                                top->record.ticks,
                                top->place->thread,
                                top->place->sequence,
                                (uint32_t)(top->record.offset - top->place->chunk.offset),
                                top->record.body};
    }
    return reader->top_given;
}

uint64_t recording_lost_events(const struct recording *recording)
{
    uint64_t lost = MIN(recording->status.lost_events, INT64_MAX);
    for (size_t i = 0; i < recording->events.count; i++)
        lost += recording->events.at[i].ring ? 0 : recording->events.at[i].lost;
    return MIN(lost, INT64_MAX);
}
