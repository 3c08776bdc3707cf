/* Turning named accumulations into suspects, so that one leak is one suspect.
 *
 * Each accumulation is anchored at the last reference on its path that the application owns, or
 * with none, at the library's own field. Those with one anchor are the parts of one suspect. If the
 * anchor is the only way to them, the suspect is all that it retains. If not, its other owners are
 * looked for (joint_owners.h). */
#pragma once

#include "analysis/suspects/suspects.h"

/* Replaces the accumulations in the list by suspects, which have their `charged` positions. With
 * `only_growths`, an accumulation that stands for no growth is kept only as part of one that does.
 */
bool settle_claims(struct namer *namer, struct suspects *suspects, bool only_growths);
