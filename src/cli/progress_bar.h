/* One line of progress on standard error, if that is a terminal and the work takes a while. */
#pragma once

#include "base/progress.h"

#include <pthread.h>

struct progress_bar {
    const struct progress *progress;
    bool running;
    bool stopping;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop;
};

/* Also makes Ctrl-C wipe the line before it ends the program. Nothing else needs undoing, since
 * unfinished files have no name. */
void progress_bar_start(struct progress_bar *bar, const struct progress *progress);
void progress_bar_stop(struct progress_bar *bar);
