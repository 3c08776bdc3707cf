#include "walk/frontier.h"

#include <stdlib.h>

#define SHORTEST_STACK 1024

bool frontier_init(struct frontier *frontier, const hf_heap *heap)
{
    if (!heap_is_numbered(heap))
        return true;
    frontier->word_count = heap->binding.object_count / 64 + 1;
    frontier->marks = calloc(frontier->word_count, sizeof *frontier->marks);
    return frontier->marks;
}

bool frontier_push_behind(struct frontier *frontier, uint64_t number)
{
    if (frontier->behind_count == frontier->behind_capacity) {
        size_t capacity = MAX(frontier->behind_capacity * 2, SHORTEST_STACK);
        uint64_t *grown = realloc(frontier->behind, capacity * sizeof *grown);
        if (!grown)
            return false;
        frontier->behind = grown;
        frontier->behind_capacity = capacity;
    }
    frontier->behind[frontier->behind_count++] = number;
    return true;
}

static bool sweep(struct frontier *frontier, uint64_t *number)
{
    uint64_t ahead = UINT64_MAX << frontier->finger % 64;
    for (uint64_t word = frontier->finger / 64; word < frontier->word_count; word++) {
        uint64_t marked = frontier->marks[word] & ahead;
        if (marked) {
            *number = word * 64 + (uint64_t)__builtin_ctzll(marked);
            frontier->finger = *number + 1;
            return true;
        }
        ahead = UINT64_MAX;
    }
    return false;
}

bool frontier_take(struct frontier *frontier, uint64_t *key)
{
    if (frontier->behind_count)
        *key = frontier->behind[--frontier->behind_count];
    else if (frontier->ids_taken < frontier->ids.count)
        *key = frontier->ids.entries[frontier->ids_taken++].object;
    else
        return sweep(frontier, key);
    return true;
}

void frontier_free(struct frontier *frontier)
{
    id_table_free(&frontier->ids);
    free(frontier->marks);
    free(frontier->behind);
}
