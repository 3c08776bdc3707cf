/* The balance of a ledger of reference counts, as opposed to handles. */
#pragma once

#include "views/recording/ledger_lines.h"

/* Reads the ledger, and sets `sites`, `errors` and the totals. */
bool add_blame(struct answer *answer, struct opened_recording *opened, struct ledger *ledger);

/* How it was recorded, and how the charges compare with the graph. */
void print_reconciliation(struct page *page, const json_t *result);
