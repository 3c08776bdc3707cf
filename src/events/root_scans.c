#include "events/root_scans.h"

#include <stdlib.h>

/* Rows are added as they come, with repeats, and then sorted and merged. */
struct reader {
    struct scans *scans;
    uint64_t kinds[HFR_SCAN_RECORDS];
    struct error *error;

    /* Of the block that is being read. */
    struct scanned_frame frame;
    size_t first_frame;
    bool has_collection;
    bool has_frame;
    bool is_fixing;
};

static bool take_beginning(struct reader *reader, struct block_record *record)
{
    struct scans *scans = reader->scans;
    struct scanned_collection collection = {body_number(&record->body), .ticks = record->ticks};
    collection.kind = body_small_number(&record->body);
    uint64_t flags = body_number(&record->body);
    collection.is_afterwards = flags & HF_ROOTS_AFTERWARDS;
    collection.is_in_ring = collection.is_unfinished = !(flags & HFR_SCAN_KEPT);
    reader->frame = (struct scanned_frame){.collection = (uint32_t)scans->collections.count};
    reader->first_frame = scans->frames.count;
    reader->has_collection = true;
    reader->has_frame = reader->is_fixing = false;
    return array_push(&scans->collections, reader->error, collection);
}

static bool take_frame(struct reader *reader, struct block_record *record)
{
    struct scanned_frame frame = reader->frame;
    struct body *body = &record->body;
    frame.depth = body_small_number(body);
    frame.site.method = body_small_number(body);
    frame.site.line = (int32_t)body_small_number(body);
    frame.site.location = (int64_t)(body_number(body) - 1);
    frame.pc = body_number(body);
    frame.return_address = body_number(body);
    frame.start = body_number(body);
    frame.ticks = record->ticks;
    frame.fixing_ticks = reader->is_fixing ? record->ticks : 0;
    reader->has_frame = true;
    return array_push(&reader->scans->frames, reader->error, frame);
}

static bool take_root(struct reader *reader, struct body *body)
{
    struct scanned_root root = {.frame = (uint32_t)reader->scans->frames.count - 1};
    root.storage = (hf_storage)body_small_number(body);
    root.place = hfr_unzigzag(body_number(body));
    root.value = body_number(body);
    root.new_value = body_number(body);
    root.base = body_number(body);
    root.invalid = body_small_number(body);
    root.variable = body_small_number(body);
    root.class_name = body_small_number(body);
    return !reader->has_frame || array_push(&reader->scans->roots, reader->error, root);
}

static void take_end(struct reader *reader, struct body *body, uint32_t lost)
{
    struct scans *scans = reader->scans;
    struct scanned_collection *collection = &scans->collections.at[reader->frame.collection];
    if (!collection->is_in_ring)
        return;
    collection->is_unfinished = false;
    collection->dropped += body_small_number(body);
    for (size_t i = reader->first_frame; i < scans->frames.count; i++)
        scans->frames.at[i].is_complete = !lost;
}

static bool take_record(struct reader *reader, struct block_record *record, uint32_t lost)
{
    const uint64_t *kinds = reader->kinds;
    if (record->kind == kinds[HFR_SCAN_BEGIN])
        return take_beginning(reader, record);
    if (!reader->has_collection)
        return true;
    if (record->kind == kinds[HFR_SCAN_FRAME])
        return take_frame(reader, record);
    if (record->kind == kinds[HFR_SCAN_ROOT])
        return take_root(reader, &record->body);
    if (record->kind == kinds[HFR_SCAN_PHASE]) {
        reader->is_fixing = body_number(&record->body) == HF_FIXING;
    } else if (record->kind == kinds[HFR_SCAN_THREAD]) {
        reader->frame.thread = (int64_t)body_number(&record->body);
        reader->frame.thread_name = body_small_number(&record->body);
    } else if (record->kind == kinds[HFR_SCAN_END]) {
        take_end(reader, &record->body, lost);
    }
    return true;
}

static bool read_blocks(struct reader *reader)
{
    const struct recording *recording = &reader->scans->recorded->recording;
    SCOPED(block_reader_free) struct block_reader block = {0};
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct block_place *place = &recording->events.at[i];
        if (!place->ring)
            continue;
        reader->has_collection = false;
        if (!block_load(&block, recording, place, reader->error))
            return false;
        while (block_has_more(&block))
            if (!block_read_record(&block, reader->error) ||
                !take_record(reader, &block.record, place->lost))
                return false;
        if (reader->has_collection)
            reader->scans->collections.at[reader->frame.collection].dropped += place->lost;
    }
    return true;
}

/* ---- Merging ---- */

/* Sorts a table's row numbers, and leaves in `moved_to` where each row belongs once those that
 * compare equal are one. */
static bool rank_rows(const struct array *table, int (*compare)(const void *, const void *, void *),
                      u32_array *order, u32_array *moved_to, struct error *error)
{
    if (!array_resize(order, table->count, error) || !array_resize(moved_to, table->count, error))
        return false;
    for (uint32_t i = 0; i < order->count; i++)
        order->at[i] = i;
    array_sort_with(order, compare, table->at);
    for (uint32_t i = 1; i < order->count; i++)
        moved_to->at[order->at[i]] = moved_to->at[order->at[i - 1]] +
                                     (compare(&order->at[i - 1], &order->at[i], table->at) != 0);
    return true;
}

/* Of two with one number, the kind that was named first comes first. */
static int compare_collections(const void *left, const void *right, void *table)
{
    const struct scanned_collection *a =
        (struct scanned_collection *)table + *(const uint32_t *)left;
    const struct scanned_collection *b =
        (struct scanned_collection *)table + *(const uint32_t *)right;
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a->kind, b->kind);
}

static int compare_frames(const void *left, const void *right, void *table)
{
    const struct scanned_frame *a = (struct scanned_frame *)table + *(const uint32_t *)left;
    const struct scanned_frame *b = (struct scanned_frame *)table + *(const uint32_t *)right;
    return a->collection != b->collection ? COMPARE(a->collection, b->collection)
           : a->thread != b->thread       ? COMPARE(a->thread, b->thread)
                                          : COMPARE(a->depth, b->depth);
}

static int compare_roots(const void *left, const void *right, void *table)
{
    const struct scanned_root *a = (struct scanned_root *)table + *(const uint32_t *)left;
    const struct scanned_root *b = (struct scanned_root *)table + *(const uint32_t *)right;
    return a->frame != b->frame       ? COMPARE(a->frame, b->frame)
           : a->storage != b->storage ? COMPARE(a->storage != HF_IN_REGISTER ? a->storage + 1 : 0,
                                                b->storage != HF_IN_REGISTER ? b->storage + 1 : 0)
           : a->place != b->place ? COMPARE(a->place, b->place)
                                  : COMPARE(a->value, b->value);
}

static bool merge_collections(struct scans *scans, struct error *error)
{
    SCOPED_ARRAY u32_array order = {0};
    SCOPED_ARRAY u32_array moved_to = {0};
    SCOPED_ARRAY ARRAY(struct scanned_collection) old = {0};
    array_move(&old, &scans->collections);
    if (!rank_rows(&old.raw, compare_collections, &order, &moved_to, error))
        return false;
    for (size_t i = 0; i < order.count; i++) {
        const struct scanned_collection *row = &old.at[order.at[i]];
        if (moved_to.at[order.at[i]] == scans->collections.count) {
            if (!array_push(&scans->collections, error, *row))
                return false;
            continue;
        }
        struct scanned_collection *same = &scans->collections.at[scans->collections.count - 1];
        same->ticks = MIN(same->ticks, row->ticks);
        same->dropped += row->dropped;
        same->is_unfinished |= row->is_unfinished;
        same->is_in_ring |= row->is_in_ring;
    }
    for (size_t i = 0; i < scans->frames.count; i++)
        scans->frames.at[i].collection = moved_to.at[scans->frames.at[i].collection];
    return true;
}

static bool merge_frames(struct scans *scans, struct error *error)
{
    SCOPED_ARRAY u32_array order = {0};
    SCOPED_ARRAY u32_array moved_to = {0};
    SCOPED_ARRAY ARRAY(struct scanned_frame) old = {0};
    array_move(&old, &scans->frames);
    if (!rank_rows(&old.raw, compare_frames, &order, &moved_to, error))
        return false;
    for (size_t i = 0; i < order.count; i++) {
        const struct scanned_frame *row = &old.at[order.at[i]];
        if (moved_to.at[order.at[i]] == scans->frames.count &&
            !array_push(&scans->frames, error, *row))
            return false;
        struct scanned_frame *same = &scans->frames.at[scans->frames.count - 1];
        same->ticks = MIN(same->ticks, row->ticks);
        same->fixing_ticks = MAX(same->fixing_ticks, row->fixing_ticks);
        same->is_complete |= row->is_complete;
    }
    for (size_t i = 0; i < scans->roots.count; i++)
        scans->roots.at[i].frame = moved_to.at[scans->roots.at[i].frame];
    return true;
}

static bool merge_roots(struct scans *scans, struct error *error)
{
    SCOPED_ARRAY u32_array order = {0};
    SCOPED_ARRAY u32_array moved_to = {0};
    SCOPED_ARRAY ARRAY(struct scanned_root) old = {0};
    array_move(&old, &scans->roots);
    if (!rank_rows(&old.raw, compare_roots, &order, &moved_to, error))
        return false;
    for (size_t i = 0; i < order.count; i++) {
        const struct scanned_root *row = &old.at[order.at[i]];
        if (moved_to.at[order.at[i]] == scans->roots.count &&
            !array_push(&scans->roots, error, *row))
            return false;
        struct scanned_root *same = &scans->roots.at[scans->roots.count - 1];
        same->new_value = MAX(same->new_value, row->new_value);
        same->base = MAX(same->base, row->base);
        same->invalid = MAX(same->invalid, row->invalid);
    }
    return true;
}

/* A root was missed if another root of its object shows that the object moved. */
static bool find_missed(struct scans *scans, struct error *error)
{
    for (size_t first = 0, end = 0; first < scans->roots.count; first = end) {
        SCOPED(map_free) struct map mover_by_object = {0};
        struct scanned_root *roots = scans->roots.at;
        for (; end < scans->roots.count &&
               collection_of(scans, &roots[end]) == collection_of(scans, &roots[first]);
             end++)
            if (has_moved(&roots[end]) && !roots[end].invalid &&
                !map_put(&mover_by_object, object_before(&roots[end]), (uint32_t)end, error))
                return false;
        for (struct scanned_root *root = roots + first; root < roots + end; root++) {
            uint32_t mover = map_get(&mover_by_object, object_before(root));
            if (mover != NONE && !has_moved(root) && !root->invalid &&
                scans->frames.at[root->frame].is_complete)
                root->missed = object_after(&roots[mover]);
        }
    }
    return true;
}

bool scans_read(struct scans *scans, struct error *error)
{
    static const char *const NAMES[HFR_SCAN_RECORDS] = HFR_SCAN_EVENTS;
    struct reader reader = {scans, .error = error};
    for (size_t i = 0; i < HFR_SCAN_RECORDS; i++)
        reader.kinds[i] = recorded_kind(scans->recorded, NAMES[i]);
    return read_blocks(&reader) && merge_collections(scans, error) && merge_frames(scans, error) &&
           merge_roots(scans, error) && find_missed(scans, error);
}

void scans_free(struct scans *scans)
{
    array_free(&scans->collections);
    array_free(&scans->frames);
    array_free(&scans->roots);
}
