/* A suspect is a claim that can be checked: if the program let go of these references, this many
 * bytes would be freed. It begins as one named accumulation. claims.h then joins those that are one
 * leak, and they become its parts. */
#pragma once

#include "analysis/suspects/accumulations.h"
#include "languages/holder.h"

#define MOST_OTHER_HOLDERS 4

/* A known way to leak. */
struct cause {
    const char *name;
    const char *why;
    const char *fix;
};

/* What would still keep a suspect if its own holder let go. */
struct other_holder {
    struct path path;
    struct holder holder;
    bool joint; /* it is an owner as much as the first, and not one that merely reaches it too */
};

/* The application's class that piles up inside containers that are not the application's. */
struct payload {
    uint32_t type;
    struct amount amount; /* of its outermost instances, with what they hold; 0 if there is none */
    uint32_t key;         /* the string under which maps keep them, or NONE */
};

struct suspect {
    /* What it is described by. */
    struct accumulation accumulation;
    struct path path; /* to the object that stands for the accumulation */
    struct holder holder;
    uint64_t count;              /* of objects like the path's last; 0 if several, but unknown */
    uint32_t example;            /* the member that the path was found for */
    size_t common_steps;         /* of the path, that lead to all the members alike */
    bool one_holder;             /* all that were looked at have exactly that holder */
    bool scattered;              /* most have some other holder */
    bool unrelated;              /* no two that were looked at share a holder */
    ARRAY(struct suspect) parts; /* largest first; empty if it is just its accumulation */
    struct payload payload;
    const char *noun; /* for many of them, where their class would say nothing; or NULL */
    struct text each; /* where a typical element has its memory; may be empty */

    /* The claim. */
    u32_array charged;                /* the positions whose subtrees it is made of */
    struct weight weight;             /* of those, less any other suspect inside them */
    struct off_heap_account off_heap; /* that weight's bytes outside the heap */
    uint32_t anchor_step; /* of the path: the reference to let go of, if it has `references` */
    ARRAY(struct term) references; /* empty unless letting go of them is known to free it */
    ARRAY(struct other_holder) others;
    bool more_holders;
    uint64_t freed_by_one; /* the most that one of its joint owners frees by letting go alone */

    const struct cause *cause; /* or NULL */
    struct text evidence;      /* a sentence on the cause in this heap; may be empty */
    bool certain;              /* a detector found it, so it is a suspect whatever its size */
    bool holders_known;        /* its detector has settled its holders */
    bool counts_weak;          /* what it holds weakly cannot be freed either */

    u32_array growths; /* for `diff`: the indexes of those that it stands for */
};

void suspect_free(struct suspect *suspect);

static inline const struct step *suspect_step(const struct suspect *suspect)
{
    return &suspect->path.steps[suspect->path.length - 1];
}

static inline uint64_t suspect_size(const struct suspect *suspect)
{
    return suspect->weight.strong + suspect->weight.off_heap;
}

/* The accumulation that has most of its bytes, with the whole path there. */
static inline const struct suspect *largest_part(const struct suspect *suspect)
{
    return suspect->parts.count ? suspect->parts.at : suspect;
}

static inline size_t joint_owners(const struct suspect *suspect)
{
    size_t count = 0;
    for (size_t i = 0; i < suspect->others.count; i++)
        count += suspect->others.at[i].joint;
    return count;
}

void add_suspect_holder(struct interpreter *interpreter, const struct suspect *suspect,
                        struct text *text);

/* Adds a holder to a suspect's others, unless it has one like it, or enough. */
bool add_other_holder(struct interpreter *interpreter, struct suspect *suspect,
                      const struct other_holder *other, struct error *error);

/* Makes a copy of a suspect's own accumulation its first part, unless it has parts. */
bool list_own_part(struct suspect *suspect, struct error *error);

/* For sorting suspects. */
int larger_accumulation_first(const void *left, const void *right);
