/* Where a long list's finished rows wait to be written. As JSON values they take about a kilobyte
 * each. Here they take a dozen bytes or so, in an array, which spills as any other does. */
#pragma once

#include "base/array.h"
#include "render/rows.h"

struct row_store {
    struct row_source source;
    u8_array frames; /* of zstd, one for each stand-in */
    u8_array plain;  /* the frame at hand */
};

/* Puts one stand-in in place of the list's rows from `first` on. The store must not be moved. */
bool row_store_take(struct row_store *store, json_t *list, size_t first, struct error *error);
void row_store_free(struct row_store *store);
