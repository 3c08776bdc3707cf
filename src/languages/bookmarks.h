/* Where walks through linked collections had got to, so that a later stretch of entries need not be
 * sought from the start. Threads may share them. */
#pragma once

#include "languages/entries.h"

#include <pthread.h>

struct bookmark {
    uint32_t owner; /* the node that is walked */
    uint64_t index; /* of the next entry */
    uint64_t place; /* in the walker's own terms */
};

struct bookmarks {
    pthread_mutex_t lock;
    ARRAY(struct bookmark) list;
};

/* Moves on to the last bookmark before the stretch, and returns its place; or else `start`. */
uint64_t entries_resume(struct entries *entries, uint32_t owner, uint64_t start);

/* To be called before each step from which a walk could go on. */
void entries_mark(struct entries *entries, uint32_t owner, uint64_t place);
