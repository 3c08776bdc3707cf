#include "command/answering.h"

#include "base/memory_failures.h"
#include "base/quantity.h"

/* CSV has no place to say so. */
static bool warn_of_omitted_rows(const struct command *command, struct answer *answer)
{
    uint64_t rows = command->output == OUTPUT_CSV ? omitted_from(answer->result, NULL) : 0;
    return !rows || command->request.limit_given ||
           answer_warn(answer, "the table lacks %s more row%s; --limit 0 gives them all",
                       readable_count(rows).text, plural(rows));
}

bool build_answer(const struct command *command, struct answer *answer)
{
    const struct view *view = command->view;
    answer->memory_failures = memory_failures();
    if (view->input != INPUT_FILE)
        return view->build(answer) && answer_add_warnings(answer, view);
    bool built =
        (view->heap_optional || snapshot_check_has_heap(answer->snapshot, answer->error)) &&
        view->build(answer) && answer_add_warnings(answer, view) &&
        warn_of_omitted_rows(command, answer);
    return answer_check(answer) && built;
}

static bool write_result(const struct command *command, const struct answer *answer, FILE *out)
{
    if (command->output == OUTPUT_CSV && command->view->write_csv)
        return command->view->write_csv(out, answer->result);
    if (command->output == OUTPUT_CSV)
        return table_write_csv(out, command->view->table, answer->result);
    if (command->output == OUTPUT_JSON) {
        /* As ASCII, so that heap text cannot control a terminal here either. */
        size_t flags = (command->request.stream ? 0 : JSON_INDENT(2)) | JSON_ENSURE_ASCII |
                       (command->view->has_exact_reals ? 0 : JSON_REAL_PRECISION(6));
        return json_dumpf(answer->result, out, flags) == 0 && fputc('\n', out) != EOF;
    }
    struct page page = page_open(out);
    command->view->print(&page, answer);
    return !page.failed;
}

bool write_answer(const struct command *command, struct answer *answer, FILE *out)
{
    const struct view *view = command->view;
    if (view->stream && (!view->streams || view->streams(&command->request)))
        return view->stream(answer, out, command->output == OUTPUT_JSON);
    return (write_result(command, answer, out) || ferror(out) || fail_memory(answer->error)) &&
           check_memory_held(answer->memory_failures, answer->error);
}
