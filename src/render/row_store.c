/* A value is its type in a byte, and then a number, a length and that many bytes, or a count and
 * that many members. Only this process writes and reads them. */
#include "render/row_store.h"

#include <string.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 1

static bool add_head(u8_array *plain, json_type type, uint64_t number, struct error *error)
{
    return array_push(plain, error, (uint8_t)type) &&
           array_append(plain, &number, sizeof number, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): views limit the depth of their trees */
static bool encode(u8_array *plain, json_t *value, struct error *error)
{
    double real = json_real_value(value);
    uint64_t number = json_is_object(value)   ? json_object_size(value)
                      : json_is_array(value)  ? json_array_size(value)
                      : json_is_string(value) ? json_string_length(value)
                                              : (uint64_t)json_integer_value(value);
    if (json_is_real(value))
        memcpy(&number, &real, sizeof number);
    if (!add_head(plain, json_typeof(value), number, error))
        return false;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *key = json_object_iter_key(at);
        if (!array_append(plain, key, strlen(key) + 1, error) ||
            !encode(plain, json_object_iter_value(at), error))
            return false;
    }
    for (size_t i = 0; json_is_array(value) && i < number; i++)
        if (!encode(plain, json_array_get(value, i), error))
            return false;
    return !json_is_string(value) || array_append(plain, json_string_value(value), number, error);
}

/* NULL if memory ran out. NOLINTNEXTLINE(misc-no-recursion): as deep as `encode` went */
static json_t *decode(const char **at)
{
    json_type type = (json_type)(*at)[0];
    uint64_t number = 0;
    double real = 0;
    memcpy(&number, *at + 1, sizeof number);
    memcpy(&real, &number, sizeof real);
    *at += 1 + sizeof number;
    switch (type) {
    case JSON_STRING:
        *at += number;
        return json_stringn_nocheck(*at - number, number);
    case JSON_INTEGER:
        return json_integer((json_int_t)number);
    case JSON_REAL:
        return json_real(real);
    case JSON_TRUE:
    case JSON_FALSE:
        return json_boolean(type == JSON_TRUE);
    case JSON_NULL:
        return json_null();
    case JSON_OBJECT:
    case JSON_ARRAY:
        break;
    }
    json_auto_t *holder = type == JSON_OBJECT ? json_object() : json_array();
    for (; holder && number; number--) {
        const char *key = *at;
        *at += type == JSON_OBJECT ? strlen(key) + 1 : 0;
        if (type == JSON_OBJECT ? json_object_set_new_nocheck(holder, key, decode(at))
                                : json_array_append_new(holder, decode(at)))
            return NULL;
    }
    return json_incref(holder);
}

static bool fetch(struct row_source *source, uint64_t *mark, json_t *batch)
{
    struct row_store *store = (struct row_store *)source;
    struct error ignored;
    const uint8_t *frame = store->frames.at + *mark;
    size_t size = ZSTD_findFrameCompressedSize(frame, store->frames.count - *mark);
    *mark = NO_MORE_ROWS;
    /* It has room for the largest frame, since each was made in it. */
    if (ZSTD_isError(ZSTD_decompress(store->plain.at, store->plain.capacity, frame, size)))
        return fail_memory(&ignored);
    json_auto_t *rows = decode(&(const char *){(const char *)store->plain.at});
    return rows && json_array_extend(batch, rows) == 0;
}

bool row_store_take(struct row_store *store, json_t *list, size_t first, struct error *error)
{
    u8_array *plain = &store->plain;
    size_t mark = store->frames.count;
    store->source.fetch = fetch;
    plain->count = 0;
    if (!add_head(plain, JSON_ARRAY, json_array_size(list) - first, error))
        return false;
    for (size_t i = first; i < json_array_size(list); i++)
        if (!encode(plain, json_array_get(list, i), error))
            return false;
    size_t room = ZSTD_compressBound(plain->count);
    if (!array_reserve(&store->frames, mark + room, error))
        return false;
    size_t size =
        ZSTD_compress(store->frames.at + mark, room, plain->at, plain->count, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return fail_memory(error);
    store->frames.count += size;
    while (json_array_size(list) > first)
        json_array_remove(list, json_array_size(list) - 1);
    return json_array_append_new(list, stand_in_for(&store->source, mark)) == 0 ||
           fail_memory(error);
}

void row_store_free(struct row_store *store)
{
    array_free(&store->frames);
    array_free(&store->plain);
}
