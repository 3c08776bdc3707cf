#include "web/sections.h"

#include "common/event_names.h"
#include "probe/layout.h"
#include "web/asking.h"

#include <string.h>

/* With a report's diff and the page's own code, the sizes add up to under 3 MB. */
const struct section SECTIONS[SECTION_COUNT] = {
    {"summary", {"summary"}, "summing up", NULL, 32 * KIB},
    {"leaks", {"leaks", "--limit=20"}, "finding suspects", NULL, 200 * KIB},
    {"holders", {"holders", "--limit=2500"}, "merging holders", NULL, 600 * KIB},
    {"classes",
     {"classes", "--limit=3000", "--sort=retained"},
     "adding up classes",
     NULL,
     400 * KIB},
    {"threads", {"threads", "--limit=200"}, "reading stacks", NULL, 400 * KIB},
    {"waste", {"waste", "--limit=100"}, "looking for waste", NULL, 64 * KIB},
    {"refs", {"refs", "--limit=50"}, "balancing the ledger", HFR_LEDGER_SWITCH_EVENT, 128 * KIB},
    {"counts",
     {"refs", "--counts", "--limit=24"},
     "plotting counts",
     HFR_LEDGER_SWITCH_EVENT,
     96 * KIB},
    {"allocs", {"allocs", "--limit=30"}, "reading samples", ALLOCATION_EVENT, 200 * KIB},
    {"trace", {"trace", "--limit=1500"}, "reading the trace", HFR_STRAND_EVENT, 250 * KIB},
    {"roots", {"roots", "--limit=40"}, "reading roots", "holdfast.scan", 200 * KIB},
};

bool section_applies(const struct section *section, const struct snapshot *snapshot,
                     const json_t *summary)
{
    if (!section->event)
        return section == SECTIONS ||
               (!snapshot->heap.totals.absent &&
                (strcmp(section->name, "threads") != 0 || number_at(summary, "threads")));
    const json_t *kinds = json_object_get(json_object_get(summary, "recording"), "event_kinds");
    for (size_t i = 0; i < json_array_size(kinds); i++)
        if (strcmp(string_at(json_array_get(kinds, i), "name"), section->event) == 0)
            return true;
    return false;
}

json_t *ask_section(const struct answer *on_behalf, const struct section *section)
{
    char *words[COUNT_OF(section->words)];
    memcpy(words, section->words, sizeof words);
    progress_begin(&on_behalf->work->progress, section->phase, 0);
    json_t *result = ask_view(on_behalf, words);
    if (result || error_is_memory(on_behalf->error) ||
        !snapshot_check(on_behalf->snapshot, on_behalf->error))
        return result;
    if (!(result = json_of_error(on_behalf->error)))
        error_set(on_behalf->error, false, OUT_OF_MEMORY);
    return result;
}
