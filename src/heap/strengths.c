#include "heap/strengths.h"

bool strengths_build(struct strengths *strengths, const u8_array *by_node, struct error *error)
{
    static const uint64_t ALL_STRONG = UINT64_MAX / UINT8_MAX * STRONG;
    size_t count = strengths->count = by_node->count;
    if (!bitset_init(&strengths->is_lesser, count, error))
        return false;
    for (size_t node = 0; node < count; node++) {
        while (count - node > sizeof ALL_STRONG &&
               !memcmp(by_node->at + node, &ALL_STRONG, sizeof ALL_STRONG))
            node += sizeof ALL_STRONG;
        if (by_node->at[node] == STRONG)
            continue;
        bitset_add(&strengths->is_lesser, (uint32_t)node);
        if (!array_push(&strengths->lesser, error, by_node->at[node]))
            return false;
    }
    bitset_count(&strengths->is_lesser);
    array_trim(&strengths->lesser);
    return true;
}
