/* Giving an accumulation the holder that the user would call it by. */
#pragma once

#include "analysis/paths/paths.h"
#include "analysis/suspects/accumulations.h"
#include "languages/holder.h"

#define MOST_OTHER_HOLDERS 4

/* A known way to leak. */
struct cause {
    const char *name;
    const char *why;
    const char *fix;
};

struct other_holder {
    struct path path;
    struct holder holder;
};

struct suspect {
    struct accumulation accumulation;
    struct path path; /* to the object that stands for the suspect */
    struct holder holder;
    uint64_t count;    /* of objects like the path's last; 0 if several, but unknown */
    uint64_t off_heap; /* bytes that it keeps outside the heap */

    const struct cause *cause; /* or NULL */
    struct text evidence;      /* a sentence on the cause in this heap; may be empty */
    ARRAY(struct other_holder) others;
    bool more_holders;

    bool condemned;     /* it is a suspect whatever its size */
    bool holders_known; /* its cause has found any others that matter */
    bool one_holder;    /* all that were looked at have exactly that holder */
    bool scattered;     /* most have some other holder */
    bool unrelated;     /* no two that were looked at share a holder */
};

void suspect_free(struct suspect *suspect);

static inline const struct step *suspect_step(const struct suspect *suspect)
{
    return &suspect->path.steps[suspect->path.length - 1];
}

static inline uint64_t suspect_size(const struct suspect *suspect)
{
    return suspect->accumulation.bytes + suspect->off_heap;
}

struct namer {
    struct interpreter *interpreter;
    const struct heap *heap;
    const struct tree *tree;
    unsigned threads;
    struct error *error;

    struct search search;       /* starts afresh for each accumulation */
    struct search whole_search; /* goes on from where it stopped */
    u32_array trail;
    ARRAY(struct suspect) samples;
};

bool namer_init(struct namer *namer, struct interpreter *interpreter, const struct tree *tree,
                unsigned threads, struct error *error);
void namer_free(struct namer *namer);

/* Takes over the members, which must be in order. */
bool name_accumulation(struct namer *namer, struct accumulation *accumulation,
                       struct suspect *suspect);

/* Leaves in `namer->trail` the shortest way to a reachable node, fields before frames. */
bool namer_find_trail(struct namer *namer, uint32_t node);
bool namer_find_path(struct namer *namer, uint32_t node, struct path *path);

void add_suspect_holder(struct interpreter *interpreter, const struct suspect *suspect,
                        struct text *text);

/* Adds a holder to a suspect's others, unless it has one like it, or enough. */
bool add_other_holder(const struct namer *namer, struct suspect *suspect, const struct path *path,
                      const struct holder *holder);

bool same_holder(const struct namer *namer, const struct holder *a, const struct holder *b,
                 enum holder_style style);
