/* The value of a field, an element or a local variable, in JSON and in words. */
#pragma once

#include "views/view.h"

#define PREVIEW_LENGTH 200

/* Sets `type`. For a primitive or null, sets `value`; for an object, what `describe_instance` does.
 */
bool describe_value(struct answer *answer, json_t *row, const struct field *field, size_t longest);

/* Sets what `describe_object` does; `value` for a string, a box or a constant, with `partial` if
 * that was cut at `longest` characters; and an array's `length` or a collection's `entry_count`;
 * `as_text` for bytes that are text; and the `shape` of an array of several dimensions. */
bool describe_instance(struct answer *answer, json_t *row, uint32_t node, size_t longest);

bool is_byte_array(const struct array_info *array); /* whose contents the dump has */

/* If the bytes from `from` on begin with text, and only zeros follow it, appends at most `most` of
 * them and says how many. Otherwise 0. */
uint64_t add_bytes_if_text(struct inspector *inspector, const struct array_info *array,
                           uint64_t from, uint64_t most, struct text *text);

/* A string of JSON's, with escapes as in source code. */
void add_quoted(struct text *text, const json_t *string, char quote);

/* `of shape 3 x 4` after the lead, if the row has one. */
void add_shape(struct text *text, const char *lead, const json_t *row);

/* Such a row as a programmer would write it: 42, "text", null, ArrayList of 3. */
void compose_value(const json_t *row, struct text *text);

/* Whether the language can list the entries of the node. */
bool has_entries(struct interpreter *interpreter, uint32_t node);
