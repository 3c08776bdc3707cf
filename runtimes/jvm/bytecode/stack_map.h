/* The StackMapTable of woven code. */
#pragma once

#include "jvm/bytecode/weave.h"

/* Adds the attribute's body. False if the method's own map makes no sense. */
bool stack_map_write(struct bytes *out, const struct weave *weave);
