/* Reading one of a result's lists from first row to last.
 *
 * A long list is not all in memory. In place of a stretch of rows it has a stand-in, which says
 * where to fetch them. Its first row is always there. */
#pragma once

#include "base/common.h"

#include <jansson.h>

#define NO_MORE_ROWS UINT64_MAX

struct row_source {
    /* Appends the few rows that are at the mark, and moves it to the next or to NO_MORE_ROWS. */
    bool (*fetch)(struct row_source *source, uint64_t *mark, json_t *batch);
};

/* The source must outlive it. NULL if memory ran out. */
json_t *stand_in_for(struct row_source *source, uint64_t mark);

struct stand_in {
    struct row_source *source; /* NULL if there is none */
    uint64_t mark;
};

struct rows {
    const json_t *list; /* may be NULL */
    size_t next;
    struct stand_in open;
    json_t *batch;
    size_t next_in_batch;
    bool failed; /* a source did, so the rows ended early */
};

/* NULL after the last. A row lasts until the next call, unless a reference to it is taken. */
json_t *rows_next(struct rows *rows);
void rows_free(struct rows *rows);

#define SCOPED_ROWS SCOPED(rows_free)
