/* What a method does with the object that it reads from a field. Adding to a collection writes no
 * field of the program's, so this is how a watch tells who adds from who only looks. */
#pragma once

#include "jvm/bytecode/code.h"

enum use {
    USE_LOOKS,
    USE_ADDS,    /* it calls a method such as `put` on it */
    USE_MAY_ADD, /* it is a collection, and is passed on, or has some other method called */
};

/* The instruction is a getfield or a getstatic. */
enum use use_of_field(const struct code *code, uint32_t index);
