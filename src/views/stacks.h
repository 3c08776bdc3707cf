/* Stacks in results, as the lists of frames that events/stack_names.h describes. */
#pragma once

#include "views/view.h"

/* Sets `stack` to one that a companion file gave. */
bool describe_origin(struct answer *answer, json_t *row, uint32_t origin);

/* Copies a frame's `function`, `file` and `line` to the row. The frame may be NULL. */
bool describe_place(struct answer *answer, json_t *row, const json_t *frame);

/* The innermost frame that is not the runtime's own Java code, or else the innermost; or NULL. */
const json_t *users_frame(const struct language *language, const json_t *stack);

/* `leak (shop.c:12)`, of a frame or of a row that has its keys. */
void compose_place(const json_t *frame, struct text *text);

/* A line for each frame. It begins a new line, and leaves the last open. */
void print_stack(struct page *page, size_t indent, const json_t *stack, size_t most);

/* The index of the innermost that is not marked `runtime`. */
size_t first_telling_frame(const json_t *stack);
