/* The table `frames`. A row is pair_key(thread, depth). It has every frame of every stack, though
 * only those that hold something are nodes. */
#include "sql/listing.h"

enum frames_column {
    FRAME_ID,
    FRAME_THREAD,
    FRAME_THREAD_NAME,
    FRAME_DEPTH,
    FRAME_CLASS,
    FRAME_METHOD,
    FRAME_FILE,
    FRAME_LINE,
    FRAME_RETAINED,
};

static bool list_frames(const struct database *database, u64_array *rows, struct error *error)
{
    const struct heap *heap = database->heap;
    for (uint32_t thread = 0; thread < heap->threads.count; thread++) {
        uint32_t stack_depth = heap->threads.at[thread].depth;
        for (uint32_t depth = 0; depth < stack_depth; depth++)
            if (!array_push(rows, error, pair_key(thread, depth)))
                return false;
        for (size_t i = heap_first_frame(heap, thread);
             i < heap->frames.count && heap->frames.at[i].thread == thread; i++)
            if (heap->frames.at[i].depth >= stack_depth &&
                !array_push(rows, error, pair_key(thread, heap->frames.at[i].depth)))
                return false;
    }
    return true;
}

static bool start(struct scan *scan, int plan, const char *detail, sqlite3_value **keys)
{
    (void)detail;
    return listing_start(scan, &scan->database->frames, list_frames, plan, keys);
}

/* NONE if the frame holds nothing. */
static uint32_t node_of_frame(const struct heap *heap, struct frame frame)
{
    size_t low = heap_first_frame(heap, frame.thread);
    for (size_t high = heap_first_frame(heap, frame.thread + 1); low < high;) {
        size_t middle = (low + high) / 2;
        if (heap->frames.at[middle].depth == frame.depth)
            return heap->totals.object_count + (uint32_t)middle;
        if (heap->frames.at[middle].depth < frame.depth)
            low = middle + 1;
        else
            high = middle;
    }
    return NONE;
}

static struct datum optional_name(const struct heap *heap, uint32_t name)
{
    return name_datum(name ? heap_name(heap, name) : NULL);
}

static struct datum thread_name(struct database *database, uint32_t thread)
{
    struct text *name = &database->scratch;
    text_clear(name);
    database->snapshot->interpreter.language->read_thread(database_inspector(database), thread,
                                                          name);
    database_record(database, text_check(name, &database->error));
    return name->chars.count ? text_datum(text_string(name)) : NULL_DATUM;
}

static struct datum read_column(struct scan *scan, int column)
{
    static const struct site UNKNOWN_SITE = {0};
    struct database *database = scan->database;
    const struct heap *heap = database->heap;
    struct frame frame = {(uint32_t)(scan->row >> 32), (uint32_t)scan->row};
    const struct site *site = heap_frame_site(heap, &frame);
    site = site ? site : &UNKNOWN_SITE;
    uint32_t node = node_of_frame(heap, frame);
    switch ((enum frames_column)column) {
    case FRAME_ID:
        return id_datum(database, node);
    case FRAME_THREAD:
        return id_datum(database, heap->threads.at[frame.thread].node);
    case FRAME_THREAD_NAME:
        return thread_name(database, frame.thread);
    case FRAME_DEPTH:
        return frame.depth == NONE ? NULL_DATUM : integer_datum(frame.depth);
    case FRAME_CLASS:
        return optional_name(heap, site->class_name);
    case FRAME_METHOD:
        return optional_name(heap, site->method);
    case FRAME_FILE:
        return optional_name(heap, site->file);
    case FRAME_LINE:
        return site->line > 0 ? integer_datum((uint64_t)site->line) : NULL_DATUM;
    case FRAME_RETAINED:
        return node == NONE ? integer_datum(0)
                            : retained_datum(database, position_of_node(database, node));
    }
    return NULL_DATUM;
}

static const struct sql_column COLUMNS[] = {
    [FRAME_ID] = {"id", COLUMN_ID},
    [FRAME_THREAD] = {"thread", COLUMN_ID},
    [FRAME_THREAD_NAME] = {"thread_name", COLUMN_TEXT},
    [FRAME_DEPTH] = {"depth", COLUMN_INTEGER},
    [FRAME_CLASS] = {"class", COLUMN_TEXT},
    [FRAME_METHOD] = {"method", COLUMN_TEXT},
    [FRAME_FILE] = {"file", COLUMN_TEXT},
    [FRAME_LINE] = {"line", COLUMN_INTEGER},
    [FRAME_RETAINED] = {"retained", COLUMN_INTEGER},
};

const struct virtual_table FRAMES_TABLE = LISTING_TABLE("frames", COLUMNS, start, read_column);
