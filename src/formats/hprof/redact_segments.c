/* Copies a dump's sub-records on all cores, with zeros for the primitive values. */
#include "formats/hprof/redaction.h"

#define COPY_STEP (256 * KIB)

/* How to copy the fields that one class declares. One for each type. */
struct field_mask {
    size_t first; /* in `mask_bytes`, where WRITER_SLACK bytes that change nothing follow it */
    uint32_t size;
    uint32_t next; /* the nearest superclass that has fields, or NONE */
    uint32_t removed;
    uint32_t kept;
};

/* Whole sub-records, but for the last of a segment that is cut. */
struct stretch {
    uint64_t offset;
    uint64_t end;
    uint32_t first_node;
    bool cut;
};

struct copier {
    _Alignas(64) struct cursor cursor;
    struct writer writer;
    const struct copying *copying;
    uint64_t tallies[TALLY_COUNT];
    struct map names;

    uint32_t node;
    size_t part; /* the first that is not of an earlier node */

    /* Of the class record being copied. */
    u8_array class_bytes;
    uint64_t class_offset;
    uint32_t next_static; /* a member */
    uint32_t statics_end;
};

struct copying {
    const struct heap *heap;
    const struct hprof_state *state;
    const struct kept *kept;
    struct progress *progress;
    u8_array member_stays;
    ARRAY(struct field_mask) masks;
    u8_array mask_bytes;
    ARRAY(struct stretch) stretches;
    struct copier copiers[MAX_THREADS];
};

static void copying_free(struct copying *copying)
{
    array_free(&copying->member_stays);
    array_free(&copying->masks);
    array_free(&copying->mask_bytes);
    array_free(&copying->stretches);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        cursor_free(&copying->copiers[i].cursor);
        writer_free(&copying->copiers[i].writer);
        map_free(&copying->copiers[i].names);
        array_free(&copying->copiers[i].class_bytes);
    }
}

static bool add_mask_bytes(struct copying *copying, bool stay, size_t size, struct error *error)
{
    uint64_t bits = stay ? UINT64_MAX : 0;
    return array_append(&copying->mask_bytes, &bits, size, error);
}

static bool make_mask(struct copying *copying, const struct redaction_rules *rules, uint32_t type,
                      struct error *error)
{
    const struct heap *heap = copying->heap;
    const struct java_class *class = &copying->state->classes.at[type];
    struct field_mask *mask = &copying->masks.at[type];
    mask->first = copying->mask_bytes.count;
    mask->next = heap->types.at[type].super;
    while (mask->next != NONE && !copying->state->classes.at[mask->next].field_count)
        mask->next = heap->types.at[mask->next].super;
    for (uint32_t i = 0; i < class->static_count + class->field_count; i++) {
        struct member member = copying->state->members.at[class->first_member + i];
        bool primitive = member.type != BASIC_OBJECT;
        bool stays = !primitive ||
                     rules->keeps_field(heap_type_name(heap, type), heap_name(heap, member.name));
        copying->member_stays.at[class->first_member + i] = stays;
        if (i < class->static_count)
            continue;
        mask->removed += !stays;
        mask->kept += stays && primitive;
        if (!add_mask_bytes(copying, stays, value_size(member.type, copying->state->id_size),
                            error))
            return false;
    }
    mask->size = (uint32_t)(copying->mask_bytes.count - mask->first);
    return add_mask_bytes(copying, true, WRITER_SLACK, error);
}

static bool make_masks(struct copying *copying, const struct redaction_rules *rules,
                       struct error *error)
{
    const struct hprof_state *state = copying->state;
    if (!array_resize(&copying->member_stays, state->members.count, error) ||
        !array_resize(&copying->masks, state->classes.count, error))
        return false;
    for (uint32_t type = 0; type < state->classes.count; type++)
        if (!make_mask(copying, rules, type, error))
            return false;
    return true;
}

/* A stretch begins with each segment and each span. What lies outside spans has no objects. */
static bool find_stretches(struct copying *copying, const struct catalog *catalog,
                           struct error *error)
{
    const struct span *spans = copying->state->spans.at;
    size_t next = 0;
    for (size_t i = 0; i < catalog->segments.count; i++) {
        const struct segment *segment = &catalog->segments.at[i];
        struct stretch stretch = {.offset = segment->offset};
        for (; next < copying->state->spans.count && spans[next].offset < segment->end; next++) {
            stretch.end = spans[next].offset;
            if (stretch.end > stretch.offset && !array_push(&copying->stretches, error, stretch))
                return false;
            stretch = (struct stretch){.offset = stretch.end, .first_node = spans[next].first_node};
        }
        stretch.end = segment->end;
        stretch.cut = segment->cut;
        if (!array_push(&copying->stretches, error, stretch))
            return false;
    }
    return true;
}

static bool copy_bytes(struct copier *copier, uint64_t size, struct error *error)
{
    for (size_t step = 0; size; size -= step) {
        step = MIN(size, COPY_STEP);
        const uint8_t *bytes = cursor_take(&copier->cursor, step, error);
        if (!bytes || !writer_add(&copier->writer, bytes, step, error))
            return false;
    }
    return true;
}

static bool blank_bytes(struct copier *copier, uint64_t size, struct error *error)
{
    return cursor_skip(&copier->cursor, size, error) &&
           writer_add_zeros(&copier->writer, size, error);
}

/* Takes the next part of the present object that stays; NULL if there are no more. */
HOT_INLINE const struct kept_part *take_part(struct copier *copier)
{
    const struct kept *kept = copier->copying->kept;
    while (copier->part < kept->parts.count && kept->parts.at[copier->part].node <= copier->node)
        if (kept->parts.at[copier->part++].node == copier->node)
            return &kept->parts.at[copier->part - 1];
    return NULL;
}

HOT_INLINE void apply_mask(uint8_t *bytes, const uint8_t *mask, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t value;
        uint64_t bits;
        memcpy(&value, bytes + at, sizeof value);
        memcpy(&bits, mask + at, sizeof bits);
        value &= bits;
        memcpy(bytes + at, &value, sizeof value);
    }
}

/* Bytes that no class accounts for go, as when a cut file has lost the class. */
static bool copy_instance(struct copier *copier, const struct record *record, struct error *error)
{
    const struct copying *copying = copier->copying;
    bool whole = take_part(copier);
    uint64_t left = record->body_size;
    for (uint32_t type = map_get(&copying->state->type_of_class_id, record->class_id);
         type != NONE && left; type = copying->masks.at[type].next) {
        const struct field_mask *mask = &copying->masks.at[type];
        size_t size = MIN(mask->size, left);
        const uint8_t *bytes = cursor_take(&copier->cursor, size, error);
        uint8_t *copy = bytes ? writer_add(&copier->writer, bytes, size, error) : NULL;
        if (!copy)
            return false;
        if (!whole)
            apply_mask(copy, copying->mask_bytes.at + mask->first, size);
        copier->tallies[whole ? KEPT_VALUES : REMOVED_VALUES] += mask->removed;
        copier->tallies[KEPT_VALUES] += mask->kept;
        left -= size;
    }
    return !left || blank_bytes(copier, left, error);
}

static bool copy_primitives(struct copier *copier, uint64_t size, struct error *error)
{
    uint64_t done = 0;
    uint64_t copied = 0;
    for (const struct kept_part *part = NULL; (part = take_part(copier));) {
        uint64_t first = MAX(MIN(part->first, size), done);
        uint64_t end = MAX(MIN(part->end, size), first);
        if (!blank_bytes(copier, first - done, error) || !copy_bytes(copier, end - first, error))
            return false;
        copied += end - first;
        done = end;
    }
    copier->tallies[KEPT_TEXTS] += copied > 0;
    copier->tallies[REMOVED_ARRAYS] += copied < size;
    copier->tallies[REMOVED_ARRAY_BYTES] += size - copied;
    return blank_bytes(copier, size - done, error);
}

/* The cursor is just past the entry's value. */
static bool blank_class_entry(void *context, const struct class_entry *entry, struct error *error)
{
    struct copier *copier = context;
    bool is_static = entry->kind == ENTRY_STATIC;
    bool stays = is_static && copier->next_static < copier->statics_end &&
                 copier->copying->member_stays.at[copier->next_static++];
    unsigned size = primitive_size(entry->type);
    if (size && (is_static || entry->kind == ENTRY_CONSTANT)) {
        uint64_t end = cursor_offset(&copier->cursor) - copier->class_offset;
        if (!stays)
            memset(copier->class_bytes.at + end - size, 0, size);
        copier->tallies[stays ? KEPT_VALUES : REMOVED_VALUES]++;
    }
    return (!is_static && entry->kind != ENTRY_INSTANCE_FIELD) ||
           map_put(&copier->names, entry->name_id, 0, error);
}

static bool copy_class(struct copier *copier, uint64_t size, struct error *error)
{
    const struct copying *copying = copier->copying;
    struct cursor *cursor = &copier->cursor;
    size_t id_size = copying->state->id_size;
    uint32_t type = heap_type_of_class_object(copying->heap, copier->node);
    struct java_class class =
        type == NONE ? (struct java_class){0} : copying->state->classes.at[type];
    copier->next_static = class.first_member;
    copier->statics_end = class.first_member + class.static_count;
    copier->class_offset = cursor_offset(cursor);
    copier->class_bytes.count = 0;
    const uint8_t *bytes = cursor_take(cursor, size, error);
    if (!bytes || !array_append(&copier->class_bytes, bytes, size, error))
        return false;
    memset(copier->class_bytes.at + 4 * id_size, 0, 2 * id_size); /* reserved */
    cursor_seek(cursor, copier->class_offset, cursor->limit);
    return read_class_body(cursor, copying->state->id_size, blank_class_entry, copier, error) &&
           writer_add(&copier->writer, copier->class_bytes.at, size, error);
}

/* Writes nothing unless all of the record is there. */
static bool copy_record(struct copier *copier, struct error *error)
{
    struct cursor *cursor = &copier->cursor;
    unsigned id_size = copier->copying->state->id_size;
    uint64_t start = cursor_offset(cursor);
    struct record record = {0};
    if (!read_record(cursor, id_size, &record, error))
        return false;
    size_t head_size = cursor_offset(cursor) - start;
    const uint8_t *head = cursor->at - head_size;
    if (UNLIKELY(record.tag == TAG_CLASS || record.body_size > cursor->limit - start - head_size)) {
        if (!skip_body(cursor, id_size, &record, error))
            return false;
        record.body_size = cursor_offset(cursor) - start - head_size;
        cursor_seek(cursor, start, cursor->limit);
        head = cursor_take(cursor, head_size, error);
    }
    if (!head || !writer_add(&copier->writer, head, head_size, error))
        return false;
    if (!is_object_record(&record))
        return record.tag != TAG_HEAP_INFO ||
               map_put(&copier->names, load_id(head + head_size - id_size, id_size), 0, error);
    bool copied = record.tag == TAG_INSTANCE       ? copy_instance(copier, &record, error)
                  : record.tag == TAG_OBJECT_ARRAY ? copy_bytes(copier, record.body_size, error)
                  : record.tag == TAG_CLASS        ? copy_class(copier, record.body_size, error)
                                            : copy_primitives(copier, record.body_size, error);
    copier->node++;
    return copied;
}

/* Zeros are no record, so in place of the one that was cut goes the start of an endless array. */
static bool mark_cut(struct copier *copier, uint64_t end, struct error *error)
{
    size_t size = object_head_size(TAG_PRIMITIVE_ARRAY, copier->copying->state->id_size);
    uint8_t head[LONGEST_OBJECT_HEAD] = {TAG_PRIMITIVE_ARRAY};
    memset(head + 1, 0xff, size - 2);
    head[size - 1] = BASIC_LONG;
    copier->tallies[REMOVED_RECORDS]++;
    return writer_add(&copier->writer, head, MIN(size, end - writer_offset(&copier->writer)),
                      error) &&
           hprof_end_cut_record(&copier->writer, end, error);
}

static bool copy_stretch(void *context, unsigned worker, size_t index, struct error *error)
{
    struct copying *copying = context;
    struct copier *copier = &copying->copiers[worker];
    const struct stretch *stretch = &copying->stretches.at[index];
    cursor_seek(&copier->cursor, stretch->offset, stretch->end);
    copier->cursor.overran = false;
    copier->node = stretch->first_node;
    copier->part = FIRST_ROW(copying->kept->parts, struct kept_part, node, copier->node);
    bool whole = writer_seek(&copier->writer, stretch->offset, error);
    while (whole && !cursor_at_limit(&copier->cursor))
        whole = copy_record(copier, error);
    progress_advance(copying->progress, stretch->end - stretch->offset);
    return (whole ||
            (stretch->cut && copier->cursor.overran && mark_cut(copier, stretch->end, error))) &&
           writer_flush(&copier->writer, error);
}

static bool merge(const struct copier *copier, struct redaction *redaction, struct map *names,
                  struct error *error)
{
    for (size_t i = 0; i < TALLY_COUNT; i++)
        redaction->tallies[i] += copier->tallies[i];
    for (size_t i = 0; i < copier->names.slots.count; i++) {
        const struct map_slot *slot = &copier->names.slots.at[i];
        if (slot->value_plus_one && !map_put(names, slot->key, 0, error))
            return false;
    }
    return true;
}

bool hprof_redact_segments(const struct heap *heap, const struct catalog *catalog,
                           const struct kept *kept, struct redaction *redaction, struct map *names,
                           struct work *work, struct error *error)
{
    SCOPED(copying_free)
    struct copying copying = {
        .heap = heap, .state = heap->reader_state, .kept = kept, .progress = &work->progress};
    for (unsigned i = 0; i < work->threads; i++) {
        struct copier *copier = &copying.copiers[i];
        cursor_init(&copier->cursor, heap->source);
        copier->writer =
            (struct writer){.fd = redaction->writer.fd, .name = redaction->writer.name};
        copier->copying = &copying;
    }
    progress_begin(&work->progress, "writing the copy", heap->source->size);
    if (!make_masks(&copying, redaction->rules, error) ||
        !find_stretches(&copying, catalog, error) ||
        !parallel_for(work->threads, copying.stretches.count, copy_stretch, &copying, error))
        return false;
    for (unsigned i = 0; i < work->threads; i++)
        if (!merge(&copying.copiers[i], redaction, names, error))
            return false;
    return true;
}
