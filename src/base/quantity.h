/* Sizes and counts as people read and write them. */
#pragma once

#include "base/common.h"

/* Returned by value, so that `readable_size(n).text` can go straight into a printf. */
struct readable {
    char text[32];
};

struct readable readable_size(uint64_t bytes);  /* 637 MiB, 1.4 GiB, 24 B */
struct readable readable_count(uint64_t count); /* 661,764 */
struct readable readable_share(double share);   /* 85%, 0.4%, <0.1% */

struct readable readable_duration(uint64_t nanoseconds); /* 12 ms, 3.4 s, 2.5 h */

/* With its sign, unless it is 0: +637 MiB, -12. */
struct readable readable_change(int64_t change, struct readable (*magnitude)(uint64_t));

static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Reads 30, 30s, 500ms, 1.5m or 2h, up to a year. */
bool parse_duration(const char *text, uint64_t *nanoseconds);

/* Reads 4096, 64K, 1.5G or 256MiB. Units are powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
