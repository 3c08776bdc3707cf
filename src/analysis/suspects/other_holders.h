/* The holders that would still keep a suspect if the named one let go. */
#pragma once

#include "analysis/suspects/naming.h"

bool find_other_holders(struct namer *namer, struct suspect *suspects, size_t count);
