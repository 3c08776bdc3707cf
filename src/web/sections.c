#include "web/sections.h"

#include "common/event_names.h"
#include "probe/layout.h"

#include <inttypes.h>
#include <string.h>

/* With the growth and the page's own code, the sizes add up to under 3 MB. */
const struct section SECTIONS[SECTION_COUNT] = {
    {"summary", &SUMMARY_VIEW, NULL, "summing up", .most_bytes = 32 * KIB},
    {"leaks", &LEAKS_VIEW, "20", "finding suspects", .most_bytes = 200 * KIB},
    {"holders", &HOLDERS_VIEW, "2500", "merging holders", .most_bytes = 600 * KIB},
    {"classes", &CLASSES_VIEW, "3000", "adding up classes", .most_bytes = 400 * KIB,
     .parameters = {{"sort", "retained"}}},
    {"threads", &THREADS_VIEW, "200", "reading stacks", .most_bytes = 400 * KIB},
    {"waste", &WASTE_VIEW, "100", "looking for waste", .most_bytes = 64 * KIB},
    {"refs", &REFS_VIEW, "50", "balancing the ledger", HFR_LEDGER_SWITCH_EVENT,
     .most_bytes = 128 * KIB},
    {"counts", &REFS_VIEW, "24", "plotting counts", HFR_LEDGER_SWITCH_EVENT, .most_bytes = 96 * KIB,
     .parameters = {{"counts", "true"}}},
    {"allocs", &ALLOCS_VIEW, "30", "reading samples", ALLOCATION_EVENT, .most_bytes = 200 * KIB},
    {"trace", &TRACE_VIEW, "1500", "reading the trace", HFR_STRAND_EVENT, .most_bytes = 250 * KIB},
    {"roots", &ROOTS_VIEW, "40", "reading roots", "holdfast.scan", .most_bytes = 200 * KIB},
};

const struct section GROWTH_SECTION = {"diff", &DIFF_VIEW, "24", "comparing dumps",
                                       .most_bytes = 200 * KIB};

bool section_applies(const struct section *section, const struct opened_input *input,
                     const json_t *summary)
{
    if (!section->event)
        return section == SECTIONS ||
               (input->holds & HOLDS_HEAP &&
                (strcmp(section->name, "threads") != 0 || number_at(summary, "threads")));
    const json_t *kinds = json_object_get(json_object_get(summary, "recording"), "event_kinds");
    for (size_t i = 0; i < json_array_size(kinds); i++)
        if (strcmp(string_at(json_array_get(kinds, i), "name"), section->event) == 0)
            return true;
    return false;
}

json_t *json_of_error(const struct error *error)
{
    static const char *const CODES[] = {
        [ERROR_FAILED] = "failed", [ERROR_USAGE] = "usage",   [ERROR_NOT_FOUND] = "not-found",
        [ERROR_IO] = "io",         [ERROR_MEMORY] = "memory", [ERROR_CANCELLED] = "cancelled",
    };
    return json_pack("{so ss}", "error", json_of_bytes(error->message, ""), "code",
                     CODES[error->code]);
}

static json_t *ask_with_files(const struct answer *asker, const struct section *section,
                              char *const *earlier_files, size_t count)
{
    SCOPED(question_free) struct question question = question_new(asker->request);
    struct request *request = &question.request;
    request->file = asker->input->file.source.name;
    request->earlier_files = earlier_files;
    request->earlier_count = count;
    char given[32];
    snprintf(given, sizeof given, "%" PRIu64, asker->request->limit);
    const struct parameter limit[] = {
        {section->rows ? "limit" : NULL, asker->request->limit_given ? given : section->rows}, {0}};
    progress_begin(&asker->work->progress, section->phase, 0);
    return request_begin(request, section->view, asker->error) &&
                   request_set_parameters(request, limit, asker->error) &&
                   request_set_parameters(request, section->parameters, asker->error) &&
                   ask(&question, asker->input, asker->work, asker->error)
               ? json_incref(question.answer.result)
               : NULL;
}

json_t *ask_section(const struct answer *asker, const struct section *section,
                    char *const *earlier_files, size_t count)
{
    json_t *result = ask_with_files(asker, section, earlier_files, count);
    if (result || count || asker->error->code == ERROR_MEMORY || asker->error->code == ERROR_IO)
        return result;
    if (!(result = json_of_error(asker->error)))
        error_set(asker->error, ERROR_MEMORY, OUT_OF_MEMORY);
    return result;
}
