/* What would outlive the references that are let go, and what would still hold it. */
#pragma once

#include "analysis/freeing.h"
#include "views/view.h"

/* Sets `still_held`, and `still_held_bytes`. */
bool describe_survivors(struct answer *answer, const struct letting_go *letting_go,
                        const struct freed *freed);
