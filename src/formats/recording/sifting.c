#include "formats/recording/sifting.h"

#define RECENT_SORTS 4096

void sieve_free(struct sieve *sieve)
{
    array_free(&sieve->objects);
    array_free(&sieve->sorts);
    array_free(&sieve->strings);
    array_free(&sieve->kept);
    array_free(&sieve->runs);
    array_free(&sieve->recent_sorts);
    for (size_t i = 0; i < BATCH_PARTS; i++)
        array_free(&sieve->parts[i]);
}

HOT_INLINE bool keep(struct sieve *sieve, struct heap_record record, struct error *error)
{
    return array_push(&sieve->kept, error,
                      (struct kept_record){record, (uint32_t)sieve->objects.count, sieve->holder});
}

/* A sort that has lost its place among the recent ones is made again, which costs only time. An
 * object large enough to be impossible is a sort of its own. */
HOT_INLINE bool sift_object(struct sieve *sieve, struct heap_record record, struct body *body,
                            struct error *error)
{
    struct object_record object = decode_object(NULL, body);
    uint64_t name_and_role = pair_key(object.class_name, object.role);
    uint64_t hash = hash_number(name_and_role + object.class_id + (object.bytes << 8));
    uint32_t *recent = &sieve->recent_sorts.at[hash % RECENT_SORTS];
    const struct sort *sort = *recent < sieve->sorts.count ? &sieve->sorts.at[*recent] : NULL;
    bool is_new = !sort || sort->bytes != object.bytes || sort->class_id != object.class_id ||
                  sort->name_and_role != name_and_role || object.bytes >= NONE;
    if (UNLIKELY(is_new)) {
        *recent = (uint32_t)sieve->sorts.count;
        if (!array_push(&sieve->sorts, error,
                        (struct sort){object.class_id, object.bytes, name_and_role, 0, NONE}))
            return false;
    }
    sieve->sorts.at[*recent].count++;
    sieve->holder = object.id;
    sieve->may_be_roots = false;
    return array_push(&sieve->objects, error, (struct sifted_object){record.offset, *recent}) &&
           id_collector_add(&sieve->ids, object.id, error) &&
           (LIKELY(!is_new && !object.details.name && !object.details.file) ||
            keep(sieve, record, error));
}

/* Whether it surely holds only whole numbers, none of them too long. */
HOT_INLINE bool is_plainly_sound(const struct body *body)
{
    return body_size(body) - 1 < HFR_LONGEST_NUMBER && body->end[-1] < 0x80;
}

HOT_INLINE bool sift_record(struct sieve *sieve, struct heap_record record, struct body *body,
                            struct error *error)
{
    if (record.kind == HFR_HEAP_EDGE) {
        sieve->edge_records++;
        return LIKELY(!sieve->may_be_roots) || keep(sieve, record, error);
    }
    if (record.kind == HFR_HEAP_OBJECT)
        return sift_object(sieve, record, body, error);
    if (record.kind == HFR_HEAP_STRING)
        return array_push(
            &sieve->strings, error,
            (struct sifted_string){(uint32_t)sieve->objects.count, decode_string(body).whole});
    if (record.kind == HFR_HEAP_FIELD && !sieve->may_be_roots) {
        if (!is_plainly_sound(body)) {
            struct body copy = *body; /* so that the original can stay in registers */
            decode_number(NULL, &copy);
            body->damaged = copy.damaged;
        }
        return true;
    }
    sieve->may_be_roots |= record.kind == HFR_HEAP_THREAD || record.kind == HFR_HEAP_FRAME;
    return keep(sieve, record, error);
}

static bool sift_part(struct sieve *sieve, const struct recording *recording,
                      struct chunk_place chunk, u8_array *bytes, struct error *error)
{
    if (!recording_read_sealed(recording, chunk, bytes, error))
        return false;
    struct body rest = body_of(bytes->at, chunk.size);
    body_bytes(&rest, sizeof(struct hfr_heap_header));
    while (body_size(&rest)) {
        struct heap_record record;
        if (!take_record(&rest, chunk.offset + chunk.size, &record))
            return fail_record(recording->source, record.offset, error);
        struct body body = record.body;
        if (!sift_record(sieve, record, &body, error))
            return false;
        if (UNLIKELY(body.damaged))
            return fail_value(recording->source, record.offset, error);
    }
    return true;
}

bool sift_batch(struct sieve *sieve, const struct hfr_reading *reading, size_t batch,
                struct error *error)
{
    sieve->objects.count = sieve->sorts.count = sieve->strings.count = 0;
    sieve->kept.count = sieve->runs.count = sieve->edge_records = 0;
    sieve->ids = (struct id_collector){.runs = &sieve->runs};
    sieve->may_be_roots = true;
    if (!array_resize(&sieve->recent_sorts, RECENT_SORTS, error))
        return false;
    /* Nothing may depend on which batch this thread had before. */
    memset(sieve->recent_sorts.at, 0xff, RECENT_SORTS * sizeof *sieve->recent_sorts.at);
    for (size_t i = 0; i < parts_in_batch(reading->state, batch); i++)
        if (!sift_part(sieve, reading->recording, reading->chunks[batch * BATCH_PARTS + i],
                       &sieve->parts[i], error))
            return false;
    return id_collector_flush(&sieve->ids, error);
}
