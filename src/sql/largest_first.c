#include "sql/largest_first.h"

void largest_first_start(struct largest_first *walk)
{
    walk->queue.count = 0;
    walk->last = NONE;
}

void largest_first_free(struct largest_first *walk)
{
    array_free(&walk->queue);
}

static bool enqueue(struct largest_first *walk, struct candidate added, struct error *error)
{
    size_t at = walk->queue.count;
    if (!array_push(&walk->queue, error, added))
        return false;
    struct candidate *queue = walk->queue.at;
    for (; at && queue[(at - 1) / 2].retained < added.retained; at = (at - 1) / 2)
        queue[at] = queue[(at - 1) / 2];
    queue[at] = added;
    return true;
}

static uint32_t dequeue(struct largest_first *walk)
{
    struct candidate *queue = walk->queue.at;
    uint32_t largest = queue[0].position;
    size_t count = --walk->queue.count;
    struct candidate moved = queue[count];
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && queue[child + 1].retained > queue[child].retained;
        if (queue[child].retained <= moved.retained)
            break;
        queue[at] = queue[child];
    }
    queue[at] = moved;
    return largest;
}

bool largest_first_next(struct largest_first *walk, const struct tree *tree, uint32_t *position,
                        struct error *error)
{
    if (walk->last == NONE) {
        *position = walk->last = 0;
        return true;
    }
    FOR_EACH_CHILD (child, tree, walk->last)
        if (!enqueue(walk, (struct candidate){tree_retained(tree, child), child}, error))
            return false;
    *position = walk->last = walk->queue.count ? dequeue(walk) : NONE;
    return true;
}
