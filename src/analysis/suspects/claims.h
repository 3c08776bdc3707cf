/* Turning named accumulations into suspects, so that one leak is one suspect.
 *
 * Each accumulation is anchored at the last reference on its path that the application owns, or
 * with none, at the library's own field. Those with one anchor are the parts of one suspect. If the
 * anchor is the only way to them, the suspect is all that it retains. If not, the anchor is cut,
 * and a search says what else leads there: another of the application's references is a joint
 * owner, and is cut too, until what the search no longer reaches is exactly what letting go of them
 * all would free. */
#pragma once

#include "analysis/suspects/suspects.h"

/* Replaces the accumulations in the list by suspects, which have their `charged` positions. With
 * `only_growths`, an accumulation that stands for no growth is kept only as part of one that does.
 */
bool settle_claims(struct namer *namer, struct suspects *suspects, bool only_growths);
