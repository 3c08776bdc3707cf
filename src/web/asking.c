#include "web/asking.h"

#include "command/answering.h"
#include "command/parsing.h"

json_t *ask_view(const struct answer *on_behalf, char **words)
{
    struct command command = default_command();
    command.output = OUTPUT_JSON;
    command.request.file = on_behalf->snapshot->source.name;
    command.request.read = on_behalf->request->read;
    command.request.no_cache = on_behalf->request->no_cache;
    json_auto_t *result = json_object();
    struct answer answer = {&command.request,          on_behalf->snapshot,
                            on_behalf->work,           result,
                            .error = on_behalf->error, .cancelled = on_behalf->cancelled};
    return (result || fail_memory(answer.error)) && parse_command(words, &command, answer.error) &&
                   build_answer(&command, &answer)
               ? json_incref(result)
               : NULL;
}

json_t *json_of_error(const struct error *error)
{
    return json_pack("{so}", "error", json_of_bytes(error->message, ""));
}
