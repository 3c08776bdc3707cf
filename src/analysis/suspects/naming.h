/* Giving an accumulation the holder that the user would call it by. The holder of many objects is
 * the commonest among a few of them. */
#pragma once

#include "analysis/paths/path_finder.h"
#include "analysis/suspects/suspect.h"

struct namer {
    struct interpreter *interpreter;
    const struct heap *heap;
    const struct tree *tree;
    unsigned threads;
    struct error *error;

    struct path_finder paths;
    ARRAY(struct suspect) samples;
};

bool namer_init(struct namer *namer, struct interpreter *interpreter, const struct tree *tree,
                unsigned threads, struct error *error);
void namer_free(struct namer *namer);

/* Like `read_holder`, but the language may search the heap for a better name. */
bool namer_read_holder(struct namer *namer, const struct path *path, struct holder *holder);

/* Takes over the members, which must be in order. */
bool name_accumulation(struct namer *namer, struct accumulation *accumulation,
                       struct suspect *suspect);

/* Names the members by the ways that a search from one of their dominators has to them. It leaves
 * the path empty if the search does not reach most of them. `named` needs no freeing. */
bool name_by_search(struct namer *namer, struct search *search, uint32_t dominator,
                    const u32_array *members, struct suspect *named);

/* The position of the nearest node that dominates both of two positions, the lower first. */
bool find_common_dominator(const struct tree *tree, uint32_t first, uint32_t last,
                           uint32_t *position, struct error *error);

/* How many steps two paths begin with alike. */
size_t count_common_steps(const struct path *a, const struct path *b);

/* The string that is the key of the map's entry through which a step goes; NONE if it has none. */
uint32_t find_key_of_step(struct interpreter *interpreter, const struct path *path, size_t step);

/* Puts in the holder the keys of the entries that the path goes through, where that costs little.
 */
void name_entries(struct interpreter *interpreter, const struct path *path, struct holder *holder);

/* Where one entry of a map is on the way to a suspect, puts its key in the holder. */
void name_keys(struct interpreter *interpreter, struct suspect *suspect);
