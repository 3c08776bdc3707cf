#include "views/recording/trace/watched.h"

#include "snapshot/opened_input.h"
#include "views/recording/trace/parts.h"

#define MOST_PLACES 10

extern const struct view TRACE_VIEW;

bool add_watched_from(struct answer *answer, const char *path)
{
    SCOPED(input_close) struct opened_input input = {0};
    struct trace_options options = {0};
    struct request request = {&TRACE_VIEW, &options, .file = path, .limit = MOST_PLACES};
    struct error trouble = {0};
    json_auto_t *result = json_object();
    struct answer traced = {&request,
                            &input,
                            answer->work,
                            &input.file,
                            .recording = &input.recording,
                            .result = result,
                            .error = &trouble};
    if (!result ||
        !input_open(&input, path, NEEDS_EVENTS, &(struct open_options){0}, answer->work,
                    &trouble) ||
        !TRACE_VIEW.build(&traced))
        return (result && !error_is_memory(&trouble)) || fail_memory(answer->error);
    return answer_set(answer, answer->result, "watched",
                      json_incref(json_object_get(result, "watched"))) &&
           answer_omit(answer, answer->result, "watched", omitted_from(result, "watched"));
}
