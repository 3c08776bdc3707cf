#include "snapshot/links.h"

#include "base/parallel.h"

#include <stdlib.h>
#include <string.h>

#define CACHED_LABELS 512
#define BLOCKS_PER_TASK 128
#define FIRST_STORE_LENGTH 8192

/* After one block in this many has been wanted, beside a few that any walk wants, all are. */
#define SHARE_THAT_MEANS_ALL 32
#define BLOCKS_OF_A_SHORT_WALK 256

struct cached_label {
    struct field field;
    uint32_t label_plus_one;
};

struct link_decoder {
    struct links *links;
    struct inspector inspector;
    struct linked_object objects[LINK_BLOCK_LENGTH];
    link_list found;
    uint32_t class_node; /* of the object at hand, if its link to that is left out */
    bool out_of_memory;
    struct cached_label cache[CACHED_LABELS];
};

bool links_init(struct links *links, const struct heap *heap, unsigned threads, struct error *error)
{
    size_t count = heap->totals.object_count;
    *links = (struct links){heap, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!(links->decoders = calloc(threads, sizeof *links->decoders)))
        return fail_memory(error);
    for (; links->threads < threads; links->threads++) {
        links->decoders[links->threads].links = links;
        inspector_init(&links->decoders[links->threads].inspector, heap);
    }
    return array_resize(&links->objects, count, error) &&
           array_resize(&links->blocks, round_up(count, LINK_BLOCK_LENGTH) / LINK_BLOCK_LENGTH,
                        error);
}

void links_free(struct links *links)
{
    for (unsigned i = 0; i < links->threads; i++) {
        inspector_free(&links->decoders[i].inspector);
        array_free(&links->decoders[i].found);
    }
    for (size_t i = 0; i < links->stores.count; i++)
        array_free(&links->stores.at[i]);
    array_free(&links->stores);
    free(links->decoders);
    array_free(&links->objects);
    array_free(&links->blocks);
    array_free(&links->labels);
    map_free(&links->label_by_hash);
}

HOT_INLINE bool have_one_label(const struct field *a, const struct field *b)
{
    return a->name == b->name && a->declared_in == b->declared_in && a->kind == b->kind &&
           a->index == b->index && a->strength == b->strength &&
           a->reported_kind == b->reported_kind;
}

/* Labels whose hashes collide take the following keys. NONE if there is no memory. */
static uint32_t intern_label(struct links *links, const struct field *field, uint64_t key)
{
    struct error ignored;
    uint32_t label = NONE;
    for (; (label = map_get(&links->label_by_hash, key)) != NONE; key++)
        if (have_one_label(&links->labels.at[label], field))
            return label;
    label = (uint32_t)links->labels.count;
    bool added = label < LABEL_IS_INDEX - 1 && array_push(&links->labels, &ignored, *field) &&
                 map_put(&links->label_by_hash, key, label, &ignored);
    return added ? label : NONE;
}

/* NONE if there is no memory. */
HOT_INLINE uint32_t label_of(struct link_decoder *decoder, const struct field *field)
{
    if (field->kind == FIELD_ELEMENT && field->strength == STRONG && !field->name &&
        field->index < LABEL_IS_INDEX - 1 &&
        (!field->reported_kind || field->reported_kind == HF_REF_ARRAY_ELEMENT))
        return LABEL_IS_INDEX | (uint32_t)field->index;
    uint64_t key = hash_number((uintptr_t)field->name ^ field->index << 20 ^
                               (uint64_t)field->declared_in << 44);
    struct cached_label *cached = &decoder->cache[key % CACHED_LABELS];
    if (UNLIKELY(!cached->label_plus_one || !have_one_label(&cached->field, field))) {
        pthread_mutex_lock(&decoder->links->lock);
        *cached = (struct cached_label){*field, intern_label(decoder->links, field, key) + 1};
        pthread_mutex_unlock(&decoder->links->lock);
    }
    return cached->label_plus_one - 1;
}

static bool add_link(void *context, const struct field *field)
{
    struct link_decoder *decoder = context;
    if (!heap_is_object(decoder->inspector.heap, field->target) ||
        (field->kind == FIELD_RUNTIME && field->target == decoder->class_node &&
         strcmp(field->name, CLASS_LINK) == 0))
        return true;
    struct link link = {field->target, label_of(decoder, field)};
    decoder->out_of_memory = link.label == NONE || decoder->found.count == UINT32_MAX ||
                             !array_push(&decoder->found, &decoder->inspector.error, link);
    return !decoder->out_of_memory;
}

static bool read_length(struct inspector *inspector, uint32_t node, uint32_t *length)
{
    const struct heap *heap = inspector->heap;
    struct array_info array;
    int64_t found = HF_UNKNOWN;
    if (heap->reader->length_of && !heap->reader->length_of(inspector, node, &found))
        return false;
    if (found < 0 && heap->types.at[heap_type_of(heap, node)].kind != TYPE_INSTANCE &&
        inspect_array(inspector, node, &array))
        found = (int64_t)array.length;
    *length = (uint32_t)MIN((uint64_t)found, NONE);
    return !inspector->failed;
}

static bool decode_object(struct link_decoder *decoder, uint32_t node, struct linked_object *object)
{
    struct inspector *inspector = &decoder->inspector;
    const struct heap *heap = inspector->heap;
    if (!heap->reader->id_of_node(inspector, node, &object->id) ||
        !read_length(inspector, node, &object->length))
        return false;
    decoder->class_node =
        heap->reader->is_from_binding ? NONE : heap->types.at[heap_type_of(heap, node)].node;
    if (node == heap->graph.root)
        inspect_fields(inspector, node, add_link, decoder);
    else if (!heap->reader->visit_fields(inspector, node, add_link, decoder))
        return false;
    object->links_end = (uint32_t)decoder->found.count;
    return !decoder->out_of_memory || fail_memory(&inspector->error);
}

/* NULL if there is no memory. */
static struct link *take_room(struct links *links, size_t count, struct error *error)
{
    link_list *last = links->stores.count ? array_end(&links->stores) - 1 : NULL;
    if (!last || last->count + count > last->capacity) {
        SCOPED_ARRAY link_list next = {0};
        size_t usual = last ? last->capacity / 2 * 3 : FIRST_STORE_LENGTH;
        if (!array_reserve(&next, MAX(count, usual), error) ||
            !array_resize(&links->stores, links->stores.count + 1, error))
            return NULL;
        array_move(last = array_end(&links->stores) - 1, &next);
    }
    last->count += count;
    return last->at + last->count - count;
}

/* A block's objects get their ids only when all of it is whole. */
static bool decode_block(struct link_decoder *decoder, size_t number, struct error *error)
{
    struct links *links = decoder->links;
    link_list *block = &links->blocks.at[number];
    size_t first = number * LINK_BLOCK_LENGTH;
    size_t count = MIN(LINK_BLOCK_LENGTH, links->objects.count - first);
    if (block->at)
        return true;
    decoder->found.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!decode_object(decoder, (uint32_t)(first + i), &decoder->objects[i])) {
            *error = decoder->inspector.error;
            return false;
        }
    }
    pthread_mutex_lock(&links->lock);
    struct link *room = take_room(links, decoder->found.count, error);
    pthread_mutex_unlock(&links->lock);
    if (!room)
        return false;
    if (decoder->found.count)
        memcpy(room, decoder->found.at, decoder->found.count * sizeof *room);
    array_borrow(&block->raw, room, decoder->found.count);
    memcpy(&links->objects.at[first], decoder->objects, count * sizeof *decoder->objects);
    return true;
}

static bool run_task(void *context, unsigned worker, size_t task, struct error *error)
{
    struct links *links = context;
    size_t end = MIN((task + 1) * BLOCKS_PER_TASK, links->blocks.count);
    for (size_t block = task * BLOCKS_PER_TASK; block < end; block++)
        if (!decode_block(&links->decoders[worker], block, error))
            return false;
    return true;
}

bool links_decode(struct links *links, uint32_t block)
{
    if (links->failed || links->blocks.at[block].at)
        return !links->failed;
    size_t count = links->blocks.count;
    if (++links->blocks_wanted > BLOCKS_OF_A_SHORT_WALK + count / SHARE_THAT_MEANS_ALL)
        links->failed = !parallel_for(links->threads, count / BLOCKS_PER_TASK + 1, run_task, links,
                                      &links->error);
    else
        links->failed = !decode_block(&links->decoders[0], block, &links->error);
    return !links->failed;
}
