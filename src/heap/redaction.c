#include "heap/redaction.h"

const char HIDDEN_NAME[] = "*";

void kept_free(struct kept *kept)
{
    array_free(&kept->parts);
    map_free(&kept->keys);
    array_free(&kept->numbered_by_data);
}

static int by_place(const void *left, const void *right)
{
    const struct kept_part *a = left;
    const struct kept_part *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->first, b->first);
}

bool kept_choose(struct kept *kept, const struct redaction_rules *rules, const struct heap *heap,
                 struct error *error)
{
    if (!rules->choose(heap, kept, error))
        return false;
    array_sort(&kept->parts, by_place);
    return true;
}

void redaction_free(struct redaction *redaction)
{
    kept_free(&redaction->kept);
    writer_free(&redaction->writer);
}
