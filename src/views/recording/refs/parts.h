/* What the files of `holdfast refs` share. */
#pragma once

#include "views/recording/ledger_lines.h"

struct refs_options {
    uint64_t object; /* 0 if not given */
    bool all;
    bool counts;
    bool unfolded;
    const char *symbols; /* or NULL */
};
DEFINE_OPTIONS(refs_options)

/* sites.c: the outstanding references, by the line of native code that took them. Adds `sites` and
 * the totals to the result. */
bool add_reference_sites(struct answer *answer, struct opened_recording *opened,
                         const struct ledger *ledger);

/* blame.c: the balance of a ledger of reference counts, as opposed to handles. Reads the ledger,
 * and sets `sites`, `errors` and the totals. */
bool add_blame(struct answer *answer, struct opened_recording *opened, struct ledger *ledger);

/* How it was recorded, and how the charges compare with the graph. */
void print_reconciliation(struct page *page, const json_t *result);

/* history.c: --object and --all. Balances the ledger, and meanwhile adds `objects` to the result.
 */
bool add_histories(struct answer *answer, struct opened_recording *opened, struct ledger *ledger);
void print_histories(struct page *page, const struct answer *answer);

/* counts.c: each object's count of references over time, in few enough points to draw. */
bool add_counts(struct answer *answer, struct opened_recording *opened, struct ledger *ledger);
void print_counts(struct page *page, const struct answer *answer);
