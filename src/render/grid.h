/* Rows whose columns are known only at run time, as an aligned table or as CSV. Values are shown
 * in full, and not as readable sizes. */
#pragma once

#include "render/page.h"

#include <jansson.h>

/* `columns` lists the keys of the objects in `rows`, whose values are null, numbers or strings. The
 * list is read once, so the rows that it holds set the widths, and later ones can only add to them.
 * Returns the number of rows. */
uint64_t grid_print(struct page *page, const json_t *columns, const json_t *rows);
bool grid_write_csv(FILE *out, const json_t *columns, const json_t *rows);
