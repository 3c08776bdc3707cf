#include "analysis/stacks.h"

#include <isa-l/crc64.h>
#include <string.h>

static bool locate(const struct heap *heap, const struct tree *tree, unsigned threads,
                   struct locator *locator, struct error *error)
{
    if (!locator_init(locator, heap, error))
        return false;
    for (size_t i = 0; i < heap->threads.count; i++)
        locator_want(locator, heap->threads.at[i].node);
    for (size_t i = 0; i < heap->roots.count; i++) {
        if (!heap_frame(heap, heap->roots.at[i].holder))
            continue;
        locator_want(locator, heap->roots.at[i].holder);
        locator_want(locator, heap->roots.at[i].node);
    }
    return locator_run(locator, tree, threads, error);
}

static uint64_t retained_by(const struct stacks *stacks, const struct tree *tree, uint32_t node)
{
    uint32_t position = locator_position(&stacks->locator, node);
    return position == NONE ? 0 : tree_retained(tree, position);
}

static bool same_stack(const struct heap *heap, const struct thread *a, const struct thread *b)
{
    return a->depth == b->depth &&
           (!a->depth || memcmp(heap->stacks.at + a->first_site, heap->stacks.at + b->first_site,
                                a->depth * sizeof *heap->stacks.at) == 0);
}

/* Stacks whose hashes collide take the following keys. */
static bool find_group(const struct heap *heap, struct stacks *stacks, struct map *by_stack,
                       struct stack_group fresh, uint32_t *group, struct error *error)
{
    const struct thread *thread = &heap->threads.at[fresh.thread];
    bool joins = fresh.facts.is_virtual && !fresh.facts.out_of_memory;
    uint64_t key = thread->depth
                       ? crc64_ecma_refl(0, (const uint8_t *)(heap->stacks.at + thread->first_site),
                                         thread->depth * sizeof *heap->stacks.at)
                       : 0;
    for (; joins && (*group = map_get(by_stack, key)) != NONE; key++)
        if (same_stack(heap, thread, &heap->threads.at[stacks->groups.at[*group].thread]))
            return true;
    *group = (uint32_t)stacks->groups.count;
    fresh.first_frame = stacks->frame_bytes.count;
    return (!joins || map_put(by_stack, key, *group, error)) &&
           array_push(&stacks->groups, error, fresh) &&
           array_resize(&stacks->frame_bytes, fresh.first_frame + thread->depth + 1, error);
}

static void add_member(const struct heap *heap, const struct tree *tree, struct stacks *stacks,
                       struct stack_group *group, uint32_t index)
{
    const struct thread *thread = &heap->threads.at[index];
    uint64_t in_frames = 0;
    for (size_t i = heap_first_frame(heap, index);
         i < heap->frames.count && heap->frames.at[i].thread == index; i++) {
        uint64_t bytes = retained_by(stacks, tree, heap->totals.object_count + (uint32_t)i);
        stacks->frame_bytes.at[group->first_frame + MIN(heap->frames.at[i].depth, thread->depth)] +=
            bytes;
        in_frames += bytes;
    }
    uint64_t retained = thread->node == NONE ? in_frames : retained_by(stacks, tree, thread->node);
    group->count++;
    group->retained += retained;
    if (retained > group->most_retained) {
        group->most_retained = retained;
        group->thread = index;
    }
}

static int most_telling_first(const void *left, const void *right)
{
    const struct stack_group *a = left;
    const struct stack_group *b = right;
    if (a->facts.out_of_memory != b->facts.out_of_memory)
        return COMPARE(b->facts.out_of_memory, a->facts.out_of_memory);
    return a->retained != b->retained ? COMPARE(b->retained, a->retained)
                                      : COMPARE(a->thread, b->thread);
}

bool find_stacks(const struct interpreter *interpreter, const struct tree *tree, unsigned threads,
                 struct stacks *stacks, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(map_free) struct map by_stack = {0};
    if (!locate(heap, tree, threads, &stacks->locator, error))
        return false;
    for (uint32_t i = 0; i < heap->threads.count; i++) {
        struct stack_group fresh = {.thread = i,
                                    .facts = interpreter->language->describe_thread(heap, i)};
        uint32_t group = 0;
        if (!find_group(heap, stacks, &by_stack, fresh, &group, error))
            return false;
        add_member(heap, tree, stacks, &stacks->groups.at[group], i);
    }
    array_sort(&stacks->groups, most_telling_first);
    return true;
}

void stacks_free(struct stacks *stacks)
{
    array_free(&stacks->groups);
    array_free(&stacks->frame_bytes);
    locator_free(&stacks->locator);
}
