/* Starts and stops what a Python process's recording was asked for: the ledger, the trace and the
 * thread that serves snapshots. They all use recorder.h, and only this knows them all. */
#pragma once

#include <stdbool.h>

/* Does nothing outside `holdfast record`. What cannot start says so, and the program goes on. */
/* What must be done before anything else, even a snapshot. False with an exception. */
bool features_prepare(void);

void features_start(void);
void features_finish(void);

void features_before_fork(void);
void features_after_fork(bool is_child);

/* In a frozen copy, which no fork handler has seen. False if it was made at a bad moment. */
bool features_freeze(void);
