/* What /proc tells of a running JVM. Finding out does not disturb it. */
#pragma once

#include "live/perf_data.h"
#include "live/process.h"

struct jvm_process {
    struct process os;
    bool reduces_signals;
    struct perf_data counters;
    char agent[PATH_MAX]; /* the path by which it has loaded our agent, if it has */
};

#define JVM_PROCESS_CLOSED   \
    {                        \
        .os = PROCESS_CLOSED \
    }

/* Whether it is a JVM of any make. */
bool process_is_jvm(const struct process *process);

/* Fails, with the cause and the cure, unless it is a HotSpot JVM that we may look at. */
bool jvm_process_open(struct jvm_process *process, pid_t pid, struct error *error);
void jvm_process_close(struct jvm_process *process);

/* By its counters, or by its pages while those still say nothing; 0 if unknown. */
uint64_t jvm_process_heap_used(const struct jvm_process *process);
