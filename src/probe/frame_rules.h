/* How to step from a function's frame to its caller's, from the unwind tables in .eh_frame. */
#pragma once

#include "base/common.h"

enum frame_base {
    FRAME_IN_NO_MODULE,
    FRAME_UNKNOWN, /* it is the outermost, or its rule is missing or no plain offset */
    FRAME_FROM_SP,
    FRAME_FROM_FP,
};

/* The caller's stack pointer is the base plus `size`, and the rest is saved so many words from
 * that. AArch64 saves them at a frame's far end. */
struct frame_rule {
    uint32_t base : 2;
    uint32_t size : 30;
    int16_t return_address_at;
    int16_t fp_at; /* 0 if the function leaves the frame pointer alone */
};

/* Takes the loader's lock. */
struct frame_rule frame_rule_at(uintptr_t pc);
