#include "command/answering.h"

bool build_answer(const struct command *command, struct answer *answer)
{
    bool built = command->view->build(answer) && answer_add_warnings(answer, command->view);
    return (command->view->input != INPUT_FILE ||
            snapshot_check(answer->snapshot, answer->error)) &&
           built;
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
    if (command->view->stream &&
        (!command->view->streams || command->view->streams(&command->request)))
        return command->view->stream(answer, out, command->output == OUTPUT_JSON);
    return write_result(command, answer, out) || ferror(out) || fail_memory(answer->error);
}
