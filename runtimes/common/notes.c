#include "common/notes.h"

#include "common/event_names.h"

void note(hf_recording *recording, const char *kind, const struct hf_column *columns,
          const uint64_t *values, size_t count)
{
    hf_event event = 0;
    hf_intern_event(recording, kind, columns, count, &event);
    hf_record(recording, event, values, count);
}

hf_name noted_name(hf_recording *recording, const char *text)
{
    hf_name name = 0;
    hf_intern_name(recording, text, &name);
    return name;
}

static hf_method noted_method(hf_recording *recording, const char *class_name, const char *name)
{
    hf_method method = 0;
    hf_intern_method(recording, class_name, name, NULL, &method);
    return method;
}

void note_pattern(hf_recording *recording, const char *text, bool is_field, bool has_matched)
{
    static const struct hf_column COLUMNS[] = {
        {"text", HF_AS_NAME}, {"is_field", HF_AS_UNSIGNED}, {"has_matched", HF_AS_UNSIGNED}};
    NOTE(recording, PATTERN_EVENT, COLUMNS, noted_name(recording, text), is_field, has_matched);
}

void note_candidate(hf_recording *recording, const char *class_name, const char *member,
                    bool is_field)
{
    static const struct hf_column COLUMNS[] = {{"member", HF_AS_METHOD},
                                               {"is_field", HF_AS_UNSIGNED}};
    NOTE(recording, CANDIDATE_EVENT, COLUMNS, noted_method(recording, class_name, member),
         is_field);
}

void note_rewritten(hf_recording *recording, const char *class_name, uint32_t method_count)
{
    static const struct hf_column COLUMNS[] = {{"class", HF_AS_NAME}, {"methods", HF_AS_UNSIGNED}};
    NOTE(recording, REWRITTEN_EVENT, COLUMNS, noted_name(recording, class_name), method_count);
}

void note_caveat(hf_recording *recording, const struct hf_symbol *method, const char *reason,
                 bool is_left_alone)
{
    static const struct hf_column COLUMNS[] = {
        {"method", HF_AS_METHOD}, {"reason", HF_AS_NAME}, {"is_left_alone", HF_AS_UNSIGNED}};
    hf_method number = method ? noted_method(recording, method->class_name, method->name) : 0;
    NOTE(recording, CAVEAT_EVENT, COLUMNS, number, noted_name(recording, reason), is_left_alone);
}

struct allocation_events define_allocation_events(hf_recording *recording)
{
    static const struct hf_column COLUMNS[] = {{"stack", HF_AS_STACK},
                                               {"class", HF_AS_NAME},
                                               {"size", HF_AS_UNSIGNED},
                                               {"bytes", HF_AS_UNSIGNED},
                                               {"followed_bytes", HF_AS_UNSIGNED},
                                               {"sample", HF_AS_UNSIGNED}};
    struct allocation_events events = {0};
    hf_intern_event(recording, ALLOCATION_EVENT, COLUMNS, COUNT_OF(COLUMNS), &events.allocation);
    hf_intern_event(recording, DEATH_EVENT, &(struct hf_column){"sample", HF_AS_UNSIGNED}, 1,
                    &events.death);
    hf_intern_event(recording, COLLECTION_EVENT, &(struct hf_column){"last_sample", HF_AS_UNSIGNED},
                    1, &events.collection);
    return events;
}
