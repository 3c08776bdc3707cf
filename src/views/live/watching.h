/* `diff PID`: a series of snapshots, with a round of the program's work between each and the next.
 *
 * Each heap has at most three snapshots on the disk: its first, its latest, and the one that is
 * being taken. Of the rest there is only its `struct series`. */
#pragma once

#include "views/live/live_input.h"

/* The input's folder is open. If the series is cut short after two snapshots or more, this succeeds
 * with a warning. */
bool watch_process(struct answer *answer, struct taken_input *input, pid_t pid);
