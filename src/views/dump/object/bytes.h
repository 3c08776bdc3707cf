/* An array of bytes as text or as a hex dump, and any string or array as a file. */
#pragma once

#include "views/view.h"

/* For an array of bytes, sets `data` to those from `from` on: at most `most` as text if they are
 * text, or else `most_in_hex` as hexadecimal digits. */
bool describe_bytes(struct answer *answer, uint32_t node, uint64_t from, uint64_t most,
                    uint64_t most_in_hex);
void print_bytes(struct page *page, const json_t *result);

/* Writes a string as UTF-8, or an array's elements as they are in the dump, to the request's
 * output.
 */
bool write_raw(struct answer *answer, uint32_t node);
