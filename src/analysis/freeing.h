/* What would be freed if some references and objects were let go together.
 *
 * Dominators answer that for one object. For several, everything that can be freed lies under their
 * common dominator, so that subtree is marked again without them. As in a retained size, a weak
 * reference keeps nothing that was strongly held, and what is only weakly held is freed with the
 * last reference of any kind. */
#pragma once

#include "analysis/dominators/tree.h"

/* One reference. An object that has two to the same target needs two cuts. */
struct cut {
    uint32_t from;
    uint32_t to;
    uint32_t ordinal; /* tells it from the other references of `from` */
    bool is_weak;
};

typedef ARRAY(struct cut) cut_list;

struct letting_go {
    cut_list cuts;     /* in any order, and may repeat */
    u32_array objects; /* nodes, to which all references go */
};

void letting_go_free(struct letting_go *letting_go);

struct freed {
    bitset nodes;
    u32_array positions; /* the outermost, in order */
    u32_array sources; /* the positions of the objects, and of what the cuts come from; in order */
    struct amount amount;
    uint64_t weakly_held; /* bytes of that which no strong path reaches now */
    uint64_t softly_kept; /* bytes of it that a soft reference keeps until memory runs short */
};

/* `freed` starts zeroed. The cuts are left in order, each once. */
bool find_freed(const struct heap *heap, const struct tree *tree, struct letting_go *letting_go,
                struct freed *freed, struct error *error);
void freed_free(struct freed *freed);
