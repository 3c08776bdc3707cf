/* The table `roots`. A row is an index into the heap's roots. */
#include "sql/listing.h"

enum roots_column { ROOTS_ID, ROOTS_KIND, ROOTS_FRAME, ROOTS_THREAD };

static bool list_roots(const struct database *database, u64_array *rows, struct error *error)
{
    const struct heap *heap = database->heap;
    for (size_t i = 0; i < heap->roots.count; i++)
        if (!array_push(rows, error, i))
            return false;
    return true;
}

static bool start(struct scan *scan, int plan, const char *detail, sqlite3_value **keys)
{
    (void)detail;
    return listing_start(scan, &scan->database->roots, list_roots, plan, keys);
}

static struct datum read_column(struct scan *scan, int column)
{
    struct database *database = scan->database;
    const struct heap *heap = database->heap;
    const struct root *root = &heap->roots.at[scan->row];
    const struct frame *frame = heap_frame(heap, root->holder);
    switch ((enum roots_column)column) {
    case ROOTS_ID:
        return id_datum(database, root->node);
    case ROOTS_KIND:
        return name_datum(root_kind_name(heap, root));
    case ROOTS_FRAME:
        return id_datum(database, frame ? root->holder : NONE);
    case ROOTS_THREAD:
        return id_datum(database, frame ? heap->threads.at[frame->thread].node : NONE);
    }
    return NULL_DATUM;
}

static const struct sql_column COLUMNS[] = {
    [ROOTS_ID] = {"id", COLUMN_ID},
    [ROOTS_KIND] = {"kind", COLUMN_TEXT},
    [ROOTS_FRAME] = {"frame", COLUMN_ID},
    [ROOTS_THREAD] = {"thread", COLUMN_ID},
};

const struct virtual_table ROOTS_TABLE = LISTING_TABLE("roots", COLUMNS, start, read_column);
