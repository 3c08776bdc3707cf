#include "render/rows.h"

#include <string.h>

/* A stand-in is a string that begins with this byte. No UTF-8 has it, so no heap's text can pass
 * for one. */
#define SIGN '\xff'
#define STAND_IN_SIZE (1 + sizeof(struct stand_in))

json_t *stand_in_for(struct row_source *source, uint64_t mark)
{
    char bytes[STAND_IN_SIZE] = {SIGN};
    memcpy(bytes + 1, &(struct stand_in){source, mark}, sizeof(struct stand_in));
    return json_stringn_nocheck(bytes, sizeof bytes);
}

static bool is_stand_in(const json_t *value)
{
    return json_string_length(value) == STAND_IN_SIZE && *json_string_value(value) == SIGN;
}

static bool fetch_batch(struct rows *rows)
{
    json_decref(rows->batch);
    rows->next_in_batch = 0;
    return (rows->batch = json_array()) &&
           rows->open.source->fetch(rows->open.source, &rows->open.mark, rows->batch);
}

json_t *rows_next(struct rows *rows)
{
    while (!rows->failed) {
        if (rows->next_in_batch < json_array_size(rows->batch))
            return json_array_get(rows->batch, rows->next_in_batch++);
        if (rows->open.source && rows->open.mark != NO_MORE_ROWS) {
            rows->failed = !fetch_batch(rows);
            continue;
        }
        json_t *row = json_array_get(rows->list, rows->next++);
        if (!is_stand_in(row))
            return row;
        memcpy(&rows->open, json_string_value(row) + 1, sizeof rows->open);
    }
    return NULL;
}

void rows_free(struct rows *rows)
{
    json_decref(rows->batch);
}
