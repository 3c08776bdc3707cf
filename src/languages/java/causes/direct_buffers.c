/* A direct buffer is a few dozen bytes in the heap, and its capacity outside it. */
#include "analysis/dominators/locator.h"
#include "analysis/paths/merged_paths.h"
#include "languages/java/causes/detectors.h"

#define BUFFER "java.nio.DirectByteBuffer"

static const struct cause DIRECT_BUFFERS = {
    "direct-buffers",
    "A direct buffer's memory lies outside the heap, and is freed only after the buffer has been "
    "collected.",
    "Drop or release each buffer after use, or reuse them from a bounded pool.",
};

struct direct_buffers {
    u32_array buffers;
    u64_array capacities;
    branch_list branches;
    u32_array branch_of;
    u64_array bytes_by_branch;
};

static void direct_buffers_free(struct direct_buffers *found)
{
    array_free(&found->buffers);
    array_free(&found->capacities);
    array_free(&found->branches);
    array_free(&found->branch_of);
    array_free(&found->bytes_by_branch);
}

/* A slice has no cleaner, a mapped file has a descriptor, and a cleaner that has run is linked to
 * itself. None of those owns memory. */
static uint64_t owned_bytes(struct inspector *inspector, uint32_t buffer)
{
    uint32_t cleaner = inspect_reference(inspector, buffer, "cleaner");
    int64_t capacity = 0;
    bool cleaned = inspect_reference(inspector, cleaner, "next") == cleaner;
    if (cleaner != NONE && !cleaned && inspect_reference(inspector, buffer, "fd") == NONE)
        inspect_integer(inspector, buffer, "capacity", &capacity);
    return (uint64_t)MAX(capacity, 0);
}

static bool add_branch(struct namer *namer, struct suspects *suspects,
                       const struct direct_buffers *found, uint32_t branch)
{
    SCOPED_ARRAY u32_array positions = {0};
    SCOPED(suspect_free) struct suspect suspect = {0};
    for (size_t i = 0; i < found->buffers.count; i++)
        if (found->capacities.at[i] && found->branch_of.at[found->buffers.at[i]] == branch &&
            !array_push(&positions, namer->error, found->buffers.at[i]))
            return false;
    if (!locate_all(namer->heap, namer->tree, namer->threads, positions.at, positions.count,
                    namer->error) ||
        !condemn(namer, suspects, &positions, &DIRECT_BUFFERS, &suspect))
        return false;
    suspect.off_heap = found->bytes_by_branch.at[branch];
    return read_holder_through_thread_local(namer, &suspect.path, &suspect.holder) &&
           suspects_add(namer, suspects, &suspect);
}

bool find_direct_buffers(struct namer *namer, struct suspects *suspects)
{
    SCOPED(direct_buffers_free) struct direct_buffers found = {0};
    SCOPED_ARRAY bitset types = {0};
    if (!find_instances(namer, BUFFER, &found.buffers) ||
        !array_resize(&found.capacities, found.buffers.count, namer->error))
        return false;
    uint64_t total = 0;
    for (size_t i = 0; i < found.buffers.count; i++)
        total += found.capacities.at[i] =
            owned_bytes(&namer->interpreter->inspector, found.buffers.at[i]);
    /* Any program that uses channels has a few. */
    uint64_t threshold = MAX(MAX(suspects->threshold, suspects->runtime_threshold), 1);
    if (total < threshold)
        return true;

    if (!find_subtypes(namer, BUFFER, &types) ||
        !merge_paths(namer->interpreter, namer->tree, &types, &found.branches, &found.branch_of,
                     namer->error) ||
        !array_resize(&found.bytes_by_branch, found.branches.count, namer->error))
        return false;
    for (size_t i = 0; i < found.buffers.count; i++)
        found.bytes_by_branch.at[found.branch_of.at[found.buffers.at[i]]] += found.capacities.at[i];
    /* A tiny heap may have gigabytes outside it, and each suspect costs a search. */
    threshold = MAX(threshold, total / 100);
    for (uint32_t branch = 0; branch < found.branches.count; branch++)
        if (found.bytes_by_branch.at[branch] >= threshold &&
            !add_branch(namer, suspects, &found, branch))
            return false;
    return true;
}
