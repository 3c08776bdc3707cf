/* The ledger's outstanding references, by the line of native code that took them. */
#pragma once

#include "views/recording/ledger_lines.h"

/* Adds `sites` and the totals to the result. */
bool add_reference_sites(struct answer *answer, struct opened_recording *opened,
                         const struct ledger *ledger);
