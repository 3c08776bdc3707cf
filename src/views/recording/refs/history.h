/* `refs --object` and `refs --all`. */
#pragma once

#include "views/recording/ledger_lines.h"

/* Balances the ledger, and meanwhile adds `objects` to the result. */
bool add_histories(struct answer *answer, struct opened_recording *opened, struct ledger *ledger);

void print_histories(struct page *page, const struct answer *answer);
