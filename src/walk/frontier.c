#include "walk/frontier.h"

#include <stdlib.h>

#define SHORTEST_STACK 1024
#define WORDS_JUST_BEHIND 16
#define MOST_WORDS_SWEPT_FOR_ONE 16

bool frontier_init(struct frontier *frontier, const hf_heap *heap)
{
    if (!heap_is_numbered(heap))
        return true;
    frontier->word_count = heap->binding.object_count / 64 + 1;
    frontier->words = calloc(frontier->word_count, sizeof *frontier->words);
    return frontier->words;
}

static bool push(struct number_stack *stack, uint64_t number)
{
    if (stack->count == stack->capacity) {
        size_t capacity = MAX(stack->capacity * 2, SHORTEST_STACK);
        uint64_t *grown = realloc(stack->at, capacity * sizeof *grown);
        if (!grown)
            return false;
        *stack = (struct number_stack){grown, stack->count, capacity};
    }
    stack->at[stack->count++] = number;
    return true;
}

static bool pop(struct number_stack *stack, uint64_t *number)
{
    if (!stack->count)
        return false;
    *number = stack->at[--stack->count];
    return true;
}

bool frontier_add_behind(struct frontier *frontier, uint64_t number)
{
    bool is_near = frontier->finger - number / 64 <= WORDS_JUST_BEHIND;
    if (!push(is_near ? &frontier->just_behind : &frontier->far_behind, number))
        return false;
    frontier->sweeps_again |=
        frontier->far_behind.count > frontier->word_count / MOST_WORDS_SWEPT_FOR_ONE;
    for (uint64_t waiting = 0; frontier->sweeps_again && pop(&frontier->far_behind, &waiting);)
        frontier->words[waiting / 64].to_sweep |= (uint64_t)1 << waiting % 64;
    return true;
}

static bool sweep(struct frontier *frontier, uint64_t *number)
{
    for (; frontier->finger < frontier->word_count; frontier->finger++) {
        uint64_t *bits = &frontier->words[frontier->finger].to_sweep;
        if (*bits) {
            *number = frontier->finger * 64 + (uint64_t)__builtin_ctzll(*bits);
            *bits &= *bits - 1;
            return true;
        }
    }
    return false;
}

static bool sweep_again(struct frontier *frontier, uint64_t *number)
{
    if (!frontier->sweeps_again)
        return false;
    frontier->sweeps_again = false;
    frontier->finger = 0;
    return sweep(frontier, number);
}

bool frontier_take(struct frontier *frontier, uint64_t *key)
{
    if (frontier->words)
        return pop(&frontier->just_behind, key) || sweep(frontier, key) ||
               sweep_again(frontier, key) || pop(&frontier->far_behind, key);
    if (frontier->ids_taken == frontier->ids.count)
        return false;
    *key = frontier->ids.entries[frontier->ids_taken++].object;
    return true;
}

void frontier_free(struct frontier *frontier)
{
    id_table_free(&frontier->ids);
    free(frontier->words);
    free(frontier->just_behind.at);
    free(frontier->far_behind.at);
}
