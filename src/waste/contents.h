/* Digests of what strings and arrays contain. */
#pragma once

#include "base/digest.h"
#include "waste/audit.h"

typedef ARRAY(struct digest) digests;

/* In place of a digest, for what is equal to nothing else or cannot be compared. */
static inline bool is_comparable(struct digest digest)
{
    return digest.low || digest.high;
}

static inline uint32_t candidate_contents(uint64_t candidate)
{
    return (uint32_t)(candidate >> 32);
}

/* One for each candidate, which must be sorted by contents. Also sets `blank` and `uncompared`. */
bool digest_candidates(struct audit *audit, digests *result, struct error *error);
