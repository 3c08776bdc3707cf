#include "views/live/record_stream.h"

#include "common/monotonic.h"

#define SETTLING_NANOSECONDS 50000000

static bool print_entry(void *context, const struct ledger_line *line, struct error *error)
{
    struct record_stream *stream = context;
    struct answer answer = *stream->answer;
    answer.error = error;
    json_auto_t *row = json_object();
    if (!describe_ledger_object(&answer, &stream->opened, row, "object", line->object,
                                line->class_name) ||
        !describe_line(&answer, &stream->opened, row, line))
        return false;
    if (!record_options(answer.request)->unfolded && !line->misuse &&
        is_runtimes_own(&stream->opened, &stream->ledger, json_object_get(row, "stack")))
        return true;
    if (answer.request->form == FORM_JSON)
        json_dumpf(row, stream->page.out, JSON_ENSURE_ASCII);
    else
        print_line(&stream->page, row, true);
    page_newline(&stream->page);
    return true;
}

static void drop_finished_blocks(struct record_stream *stream)
{
    block_places *blocks = &stream->opened.recorded.recording.events;
    size_t kept = 0;
    for (size_t i = 0; i < blocks->count; i++) {
        uint32_t current = map_get(&stream->sequence_by_thread, blocks->at[i].thread);
        if (current == NONE || blocks->at[i].sequence >= current)
            blocks->at[kept++] = blocks->at[i];
    }
    blocks->count = kept;
}

static bool read_on(struct record_stream *stream, uint64_t until, struct error *error)
{
    const struct recorded *recorded = &stream->opened.recorded;
    SCOPED(event_reader_free) struct event_reader reader = {0};
    drop_finished_blocks(stream);
    ledger_use(&stream->ledger, recorded);
    if (!event_reader_init(&reader, &recorded->recording, error))
        return false;
    for (struct event event; event_reader_next(&reader, &event);) {
        if (recorded->recording.process.start_nanoseconds +
                nanoseconds_at(&recorded->definitions, event.ticks) >
            until)
            break;
        if (event.sequence == map_get(&stream->sequence_by_thread, event.thread) &&
            event.offset <= map_get(&stream->offset_by_thread, event.thread))
            continue;
        if (!map_put(&stream->sequence_by_thread, event.thread, event.sequence, error) ||
            !map_put(&stream->offset_by_thread, event.thread, event.offset, error) ||
            !ledger_take(&stream->ledger, &event, error))
            return false;
    }
    return !reader.failed;
}

void record_stream_follow(void *context, const char *path, bool last)
{
    struct record_stream *stream = context;
    struct recorded *recorded = &stream->opened.recorded;
    uint64_t until = last ? UINT64_MAX : monotonic_nanoseconds() - SETTLING_NANOSECONDS;
    SCOPED(source_close) struct source source = {0};
    struct error not_begun;
    if (ferror(stream->page.out) || !source_open(&source, path, &not_begun))
        return;
    stream->ledger.listener = print_entry;
    stream->ledger.context = stream;
    stream->opened.namer.definitions = &recorded->definitions;
    stream->opened.namer.expects_native = true;
    stream->opened.namer.ledger = &stream->ledger;
    if (recorded_open(recorded, &source, &stream->trouble) &&
        read_on(stream, until, &stream->trouble))
        *stream->trouble.message = '\0';
    fflush(stream->page.out);
    recorded_free(recorded);
    *recorded = (struct recorded){0};
}

void record_stream_free(struct record_stream *stream)
{
    stack_namer_free(&stream->opened.namer);
    ledger_free(&stream->ledger);
    map_free(&stream->sequence_by_thread);
    map_free(&stream->offset_by_thread);
}
