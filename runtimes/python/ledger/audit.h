/* A count does not say whose reference it counts. An audit compares it with the references in the
 * graph, so that the reader can tell a function that leaks from one that returns or stores what it
 * took. Each walks the heap, so they are taken for code that is new, and within a share of the
 * time. */
#pragma once

#include "python/ledger/watches.h"

/* True if it calls for an audit. */
bool audit_note_change(struct watch *watch, Py_ssize_t change, const struct change_place *place);

bool audit_is_due(void);
bool audit_is_affordable(void);

/* The frames must be between instructions, or in a call. */
void audit_all(void);

/* When the count has reached zero. True if references remain. */
bool audit_death(struct watch *watch);
