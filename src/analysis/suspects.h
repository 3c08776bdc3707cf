/* Leak suspects: accumulations, each with the holder that the user would call it by. */
#pragma once

#include "analysis/accumulations.h"

struct suspect {
    struct accumulation accumulation;
    struct path path;    /* to the object that stands for the suspect */
    struct text holder;  /* one line */
    struct text pattern; /* the holder, less what tells like holders apart */
    uint64_t count;      /* of objects like the path's last; 0 if several, but unknown */
    const char *cause;   /* why it is a suspect, if not for its size; or NULL */
    bool one_holder;     /* all that were looked at have exactly that holder */
    bool scattered;      /* most have some other holder */
    bool unrelated;      /* no two that were looked at share a holder */
};

struct suspects {
    ARRAY(struct suspect) list; /* largest first */
    bitset is_member;           /* by position, for all accumulations */
};

/* Those whose holder and contents are all the runtime's own must also reach `runtime_threshold`:
 * every small heap is mostly the runtime's tables. */
bool find_suspects(struct interpreter *interpreter, const struct tree *tree, uint64_t threshold,
                   uint64_t runtime_threshold, struct suspects *suspects, struct error *error);
void suspects_free(struct suspects *suspects);

static inline const struct step *suspect_step(const struct suspect *suspect)
{
    return &suspect->path.steps[suspect->path.length - 1];
}
