/* V8 lists its roots in groups, all under one node. Some hold things only in passing, as a JVM's
 * frames do, and should be named as holders only when nothing else is. */
#pragma once

#include "languages/language.h"

struct root_groups {
    uint32_t list;  /* the node that refers to them; NONE if no group is of the passing kinds */
    u8_array kinds; /* an enum root_group for each of its edges */
};

bool find_root_groups(const struct interpreter *interpreter, struct root_groups *groups,
                      struct error *error);
