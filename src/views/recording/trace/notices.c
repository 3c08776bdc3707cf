#include "views/recording/trace/notices.h"
#include "formats/jvm/primitives.h"
#include "formats/recording/records.h"

#include "base/quantity.h"
#include "views/dump/values.h"

#include <inttypes.h>
#include <string.h>

/* As an id: there was an object, and the runtime did not say which. */
#define UNIDENTIFIED 1

/* `record` prints notices as they come, with no file open. */
static bool hides_data(const struct answer *answer)
{
    return answer->recording && answer->recording->evidence;
}

bool check_has_trace(struct answer *answer, const struct opened_recording *opened)
{
    return recording_has_trace(&opened->recorded) ||
           fail(answer->error, "%s: %s", answer->file->source.name,
                opened->recorded.recording.cut
                    ? "the recording is cut short, and what is left has no trace"
                    : "the recording has no trace; make one with holdfast record --trace or "
                      "--watch");
}

bool open_trace(struct answer *answer, struct opened_recording *opened)
{
    return open_recording(answer, opened) && check_has_trace(answer, opened);
}

bool set_symbol(struct answer *answer, const struct trace *trace, json_t *row, const char *key,
                uint64_t symbol)
{
    SCOPED_TEXT struct text name = {0};
    add_symbol_name(&name, &trace->recorded->definitions, symbol);
    return answer_set_text(answer, row, key, &name);
}

bool set_thread(struct answer *answer, const struct trace *trace, json_t *row, uint32_t strand)
{
    SCOPED_TEXT struct text name = {0};
    add_strand_name(&name, trace, strand);
    return answer_set_text(answer, row, "thread", &name) &&
           answer_set(answer, row, "thread_id", json_integer(trace->strands.at[strand].id));
}

static json_t *number_if(bool is_known, uint64_t number)
{
    return is_known ? json_integer((json_int_t)MIN(number, INT64_MAX)) : NULL;
}

bool describe_code_place(struct answer *answer, const struct trace *trace, json_t *row,
                         struct code_place place)
{
    const struct definitions *definitions = &trace->recorded->definitions;
    const struct recorded_method *method = defined_method(definitions, place.method);
    const char *file = method ? defined_name(definitions, method->file) : "";
    return set_symbol(answer, trace, row, "function", place.method) &&
           answer_merge(answer, row,
                        json_pack("{ss* so* so*}", "file", *file ? file : NULL, "line",
                                  number_if(place.line, place.line), "location",
                                  number_if(place.location_plus_one, place.location_plus_one - 1)));
}

static json_t *pack_id(uint64_t id)
{
    return id > UNIDENTIFIED ? json_sprintf("0x%" PRIx64, id) : NULL;
}

static bool describe_object_value(struct answer *answer, const struct trace *trace, json_t *value,
                                  const uint64_t *columns)
{
    uint64_t id = columns[HFR_NOTICE_VALUE];
    const char *text = defined_name(&trace->recorded->definitions,
                                    hides_data(answer) ? 0 : columns[HFR_NOTICE_TEXT]);
    json_t *contents = *text ? json_string(text) : id ? NULL : json_null();
    return answer_merge(
               answer, value,
               json_pack("{ss so* so*}", "type", "object", "id", pack_id(id), "value", contents)) &&
           (!columns[HFR_NOTICE_CLASS] ||
            set_symbol(answer, trace, value, "class", columns[HFR_NOTICE_CLASS]));
}

/* False for a type that is newer than this reader. */
static bool as_field(uint64_t letter, uint64_t stored, struct field *field)
{
    const struct value_type *type = jvm_primitive(letter);
    if (!type)
        return false;
    stored = type->kind == VALUE_REAL ? __builtin_bswap64(stored) : stored;
    *field = (struct field){.type = type, .value = decode_value(type, stored)};
    return true;
}

bool describe_notice_values(struct answer *answer, const struct trace *trace, json_t *row,
                            const struct trace_notice *notice)
{
    const uint64_t *columns = notice->columns;
    struct field field;
    bool is_object = columns[HFR_NOTICE_TYPE] == HF_OBJECT;
    if (!answer_merge(answer, row,
                      json_pack("{so* so*}", "instance", pack_id(columns[HFR_NOTICE_OBJECT]),
                                "receiver", pack_id(columns[HFR_NOTICE_RECEIVER]))))
        return false;
    if (!is_object && (hides_data(answer) ||
                       !as_field(columns[HFR_NOTICE_TYPE], columns[HFR_NOTICE_VALUE], &field)))
        return true;
    json_t *value = json_object();
    return answer_set(answer, row, "value", value) &&
           (is_object ? describe_object_value(answer, trace, value, columns)
                      : describe_value(answer, value, &field, 0));
}

void compose_notice_value(const json_t *row, struct text *text)
{
    const json_t *value = json_object_get(row, "value");
    const char *id = string_at(value, "id");
    if (json_object_get(value, "value")) {
        json_auto_t *literal = json_pack("{sO sO}", "type", json_object_get(value, "type"), "value",
                                         json_object_get(value, "value"));
        compose_value(literal, text);
    } else if (value) {
        text_printf(text, "%s%s%s",
                    *string_at(value, "class") ? string_at(value, "class") : "an object",
                    *id ? "@" : "", *id ? id + strlen("0x") : "");
    }
}

bool warn_of_unmatched(struct answer *answer, const struct trace_notes *notes)
{
    /* A match may have come after the end of a recording that stopped early. */
    uint32_t state = notes->recorded->recording.status.state;
    for (size_t i = 0; state != HFR_FAILED && state != HFR_AT_LIMIT && i < notes->wishes.count;
         i++) {
        const struct wish *wish = &notes->wishes.at[i];
        SCOPED_TEXT struct text near = {0};
        if (wish->has_matched)
            continue;
        add_near_wishes(&near, notes, wish);
        if (!answer_warn(answer,
                         wish->is_field ? "no class that was loaded declares the field %s%s"
                                        : "no method that was loaded matches %s%s",
                         defined_name(&notes->recorded->definitions, wish->text),
                         text_string(&near)))
            return false;
    }
    return true;
}

bool warn_of_caveats(struct answer *answer, const struct trace_notes *notes)
{
    const struct definitions *definitions = &notes->recorded->definitions;
    const struct caveat *first = NULL;
    uint64_t count = 0;
    for (size_t i = notes->caveats.count; i--;) {
        count += notes->caveats.at[i].is_left_alone;
        first = notes->caveats.at[i].is_left_alone ? &notes->caveats.at[i] : first;
    }
    if (!first)
        return true;
    SCOPED_TEXT struct text name = {0};
    add_symbol_name(&name, definitions, first->method);
    const char *reason = defined_name(definitions, first->reason);
    return count == 1 ? answer_warn(answer, "%s was left alone: %s", text_string(&name), reason)
                      : answer_warn(answer, "%s methods were left alone, such as %s: %s",
                                    readable_count(count).text, text_string(&name), reason);
}
