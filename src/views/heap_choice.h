/* The answer about a process that has several heaps. Each heap is asked, and gets a row in `heaps`.
 * The rest of the result is about the one with the gravest suspect. */
#pragma once

#include "views/live/live_input.h"

/* Points the request, and its answer, at one of the input's heaps. */
void turn_to_heap(struct taken_input *input, size_t heap, struct request *request,
                  struct answer *answer);

/* Builds the answer about one heap, as `answer` would be built. */
typedef bool heap_asker(struct answer *answer);

bool choose_heap(struct answer *answer, struct taken_input *input, heap_asker *ask_heap,
                 size_t *chosen);

/* If --fail-over has passed what was seen, but something was not, says so and sets the status. */
bool check_gate_saw_all(struct answer *answer, const struct taken_input *input);

/* Prints nothing if there was only one. */
void print_heaps(struct page *page, const json_t *result);
