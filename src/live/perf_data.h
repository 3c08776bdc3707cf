/* The counters that HotSpot publishes in its hsperfdata file, which jps and jstat read. */
#pragma once

#include "base/text.h"

struct perf_data {
    struct text command;
    char version[32];
    uint64_t heap_used;    /* from JDK 25, most collectors update it only when they collect */
    uint64_t committed[2]; /* of the young and the old generation */
    bool found;
    bool attach_disabled;
    bool started;
    bool collects_concurrently; /* even for a dump */
};

/* Leaves what it cannot read zero: the file is optional, and the JVM is writing to it. */
void perf_data_read(struct perf_data *data, const char *path);
