#include "analysis/stacks.h"

#define FEW_THREADS 3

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

/* Stacks are alike if they have the same lines, wherever in a line each frame is. */
static uint64_t hash_stack(const struct heap *heap, uint32_t thread, struct thread_facts facts)
{
    uint64_t hash = facts.is_virtual;
    if (facts.is_no_thread)
        hash = 2 + heap_type_of(heap, heap->threads.at[thread].node);
    for (struct frame frame = {thread, 0}; frame.depth < heap->threads.at[thread].depth;
         frame.depth++) {
        const struct site *site = heap_frame_site(heap, &frame);
        hash = hash_number(hash + (site ? pair_key(site->class_name, site->method) : 1));
        hash = hash_number(hash + (site ? (uint32_t)site->line : 0));
    }
    return hash;
}

static bool add_group(const struct heap *heap, struct stacks *stacks, struct stack_group fresh,
                      struct error *error)
{
    fresh.first_frame = stacks->frame_bytes.count;
    return array_push(&stacks->groups, error, fresh) &&
           array_resize(&stacks->frame_bytes,
                        fresh.first_frame + heap->threads.at[fresh.thread].depth + 1, error);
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
                 const u32_array *chosen, bool groups_all, struct stacks *stacks,
                 struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(map_free) struct map counts = {0}; /* this and the next are by the stack's hash */
    SCOPED(map_free) struct map groups = {0};
    SCOPED_ARRAY u64_array hashes = {0};
    if (!locate(heap, tree, threads, &stacks->locator, error))
        return false;
    for (size_t i = 0; i < chosen->count; i++) {
        uint32_t thread = chosen->at[i];
        uint64_t hash =
            hash_stack(heap, thread, interpreter->language->describe_thread(heap, thread));
        uint32_t before = map_get(&counts, hash);
        if (!array_push(&hashes, error, hash) ||
            !map_put(&counts, hash, before == NONE ? 1 : before + 1, error))
            return false;
    }
    for (size_t i = 0; i < chosen->count; i++) {
        uint32_t thread = chosen->at[i];
        struct thread_facts facts = interpreter->language->describe_thread(heap, thread);
        uint32_t depth = heap->threads.at[thread].depth;
        bool joins = !facts.out_of_memory &&
                     (facts.is_virtual || facts.is_no_thread ||
                      (groups_all && depth && map_get(&counts, hashes.at[i]) > FEW_THREADS));
        uint32_t group = joins ? map_get(&groups, hashes.at[i]) : NONE;
        /* A group's frames are counted by depth, so that must agree even if hashes collide. */
        if (group == NONE || heap->threads.at[stacks->groups.at[group].thread].depth != depth) {
            group = (uint32_t)stacks->groups.count;
            if ((joins && !map_put(&groups, hashes.at[i], group, error)) ||
                !add_group(heap, stacks, (struct stack_group){.thread = thread, .facts = facts},
                           error))
                return false;
        }
        add_member(heap, tree, stacks, &stacks->groups.at[group], thread);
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
