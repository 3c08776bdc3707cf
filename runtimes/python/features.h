/* Starts and stops what a Python process's recording was asked for: the ledger, the trace and the
 * thread that serves snapshots. They all use recorder.h, and only this knows them all. */
#pragma once

#include <stdbool.h>

/* Does nothing outside `holdfast record`. What cannot start says so, and the program goes on. */
void features_start(void);
void features_finish(void);

void features_before_fork(void);
void features_after_fork(bool is_child);
