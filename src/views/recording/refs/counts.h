/* `refs --counts`: each object's count of references over time, in few enough points to draw. */
#pragma once

#include "events/ledger.h"
#include "views/recording/recordings.h"

bool add_counts(struct answer *answer, struct opened_recording *opened, struct ledger *ledger);
void print_counts(struct page *page, const struct answer *answer);
