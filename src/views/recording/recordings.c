#include "views/recording/recordings.h"

#include "base/quantity.h"

#include <string.h>

static bool warn_of_losses(struct answer *answer, const struct recording *recording)
{
    const struct hfr_status *status = &recording->status;
    uint64_t lost = recording_lost_events(recording);
    bool stopped = status->state == HFR_FAILED || status->state == HFR_AT_LIMIT;
    return (!stopped ||
            answer_warn(answer,
                        "the recording stopped early (%s), so this is how things stood then",
                        status->state == HFR_FAILED ? strerror((int)status->error_number)
                        : status->error_number      ? "its disk was filling up"
                                                    : "it reached its size limit")) &&
           (stopped || !lost ||
            answer_warn(answer, "%s event%s could not be recorded, so the counts may be off",
                        readable_count(lost).text, plural(lost))) &&
           (stopped || !status->lost_definitions ||
            answer_warn(answer,
                        "the recording ran out of room for stacks, and later ones are unknown"));
}

bool open_recording(struct answer *answer, struct opened_recording *opened)
{
    const struct recording_input *input = answer->recording;
    if (!answer_require(answer, NEEDS_EVENTS))
        return false;
    opened->namer = (struct stack_namer){&opened->recorded.definitions, .folder = opened->symbols};
    if (!recorded_open(&opened->recorded, input->source, answer->error))
        return false;
    if (input->evidence)
        definitions_hide_data(&opened->recorded.definitions, input->evidence);
    return warn_of_losses(answer, &opened->recorded.recording);
}

void close_recording(struct opened_recording *opened)
{
    stack_namer_free(&opened->namer);
    recorded_free(&opened->recorded);
}

bool set_stack(struct answer *answer, struct opened_recording *opened, json_t *row, const char *key,
               hf_stack stack)
{
    json_t *frames = name_stack(&opened->namer, stack, answer->error);
    return frames && answer_set(answer, row, key, json_incref(frames));
}

bool warn_of_missing_modules(struct answer *answer, const struct opened_recording *opened)
{
    const char *path = first_missing_module(&opened->namer);
    return !path || answer_warn(answer,
                                "%s is gone, or is another build, so its functions have no names; "
                                "give a folder that has it with --symbols",
                                path);
}

uint64_t place_key(const json_t *frame)
{
    return hash_number(hash_string(string_at(frame, "function")) + number_at(frame, "line")) ^
           hash_string(string_at(frame, "file"));
}

bool read_survival(struct answer *answer, const struct opened_recording *opened,
                   struct survival *survival)
{
    if (!survival_read(survival, &opened->recorded, answer->error))
        return false;
    if (!survival->present)
        return fail(answer->error,
                    "%s: the recording has no allocations; make one with holdfast record --allocs",
                    answer->file->source.name);
    return (survival->collections || !survival->samples ||
            answer_warn(answer, "no collection ran during the recording, so nothing is known to "
                                "survive; record for longer")) &&
           (!survival->not_followed ||
            answer_warn(answer,
                        "there was no room to follow %s samples, so more is alive than this "
                        "says; record with a larger --interval",
                        readable_count(survival->not_followed).text));
}
