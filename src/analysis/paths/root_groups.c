#include "analysis/paths/root_groups.h"

bool find_root_groups(const struct interpreter *interpreter, struct root_groups *groups,
                      struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    groups->list = NONE;
    for (size_t i = 0; interpreter->language->root_group_of && i < heap->roots.count; i++) {
        if (heap->roots.at[i].category != ROOT_VM_INTERNAL)
            continue;
        struct edge_range edges = graph_edges(&heap->graph, heap->roots.at[i].node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            enum root_group kind = interpreter->language->root_group_of(heap, *edge);
            if (!array_push(&groups->kinds, error, (uint8_t)kind))
                return false;
            if (kind != GROUP_LASTING)
                groups->list = heap->roots.at[i].node;
        }
        if (groups->list != NONE)
            break;
        groups->kinds.count = 0;
    }
    return true;
}
