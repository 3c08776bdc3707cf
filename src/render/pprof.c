/* Protocol Buffers let the entries of repeated fields come in any order, so each string, function
 * and location is written when it is first needed, and the message is never held whole. */
#include "render/page.h"
#include "render/stack_profile.h"

#include "base/deflater.h"
#include <string.h>

/* Field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

#define ONLY_MAPPING 1
#define CHUNK (64 * KIB)

/* Messages are built in texts, which remember a failed allocation. */
struct encoder {
    const struct stack_profile *profile;
    FILE *out;
    struct error *error;

    struct text pending; /* fields of the profile that are not yet compressed */
    struct text message; /* one of those */
    struct text part;    /* a field of that */
    uint32_t string_count;
    struct map strings;   /* by name */
    struct map functions; /* by the names of the function and the file */
    struct map locations; /* by function and line */
    u32_array location_of_frame;

    struct deflater gzip;
};

static void encoder_free(struct encoder *encoder)
{
    text_free(&encoder->pending);
    text_free(&encoder->message);
    text_free(&encoder->part);
    map_free(&encoder->strings);
    map_free(&encoder->functions);
    map_free(&encoder->locations);
    array_free(&encoder->location_of_frame);
    deflater_free(&encoder->gzip);
}

static void put_varint(struct text *message, uint64_t value)
{
    uint8_t bytes[10];
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (uint8_t)(value | 0x80);
    bytes[length++] = (uint8_t)value;
    text_add_bytes(message, (const char *)bytes, length);
}

static void put_number(struct text *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3 | WIRE_VARINT);
    put_varint(message, value);
}

/* Empties `contents`. */
static void put_bytes(struct text *message, unsigned field, struct text *contents)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, contents->chars.count);
    text_add_bytes(message, text_string(contents), contents->chars.count);
    message->failed |= contents->failed;
    text_clear(contents);
}

/* Escaped, since pprof prints names to a terminal as they are. */
static uint32_t add_string(struct encoder *encoder, const char *string)
{
    SCOPED_TEXT struct text escaped = {0};
    text_add_escaped(&escaped, string);
    put_bytes(&encoder->pending, PROFILE_STRING, &escaped);
    return encoder->string_count++;
}

static void remember(struct encoder *encoder, struct map *map, uint64_t key, uint32_t value)
{
    encoder->pending.failed |= !map_put(map, key, value, encoder->error);
}

static uint32_t string_of(struct encoder *encoder, uint32_t name)
{
    uint32_t index = name ? map_get(&encoder->strings, name) : 0;
    if (index == NONE) {
        index = add_string(encoder, names_get(&encoder->profile->names, name));
        remember(encoder, &encoder->strings, name, index);
    }
    return index;
}

/* With no system name, pprof takes the name as final and does not cut it down as it would C++. */
static uint32_t function_of(struct encoder *encoder, const struct profile_frame *frame)
{
    uint64_t key = pair_key(frame->function, frame->file);
    uint32_t id = map_get(&encoder->functions, key);
    if (id != NONE)
        return id;
    id = (uint32_t)encoder->functions.count + 1;
    remember(encoder, &encoder->functions, key, id);
    put_number(&encoder->message, FUNCTION_ID, id);
    put_number(&encoder->message, FUNCTION_NAME, string_of(encoder, frame->function));
    put_number(&encoder->message, FUNCTION_FILE, string_of(encoder, frame->file));
    put_bytes(&encoder->pending, PROFILE_FUNCTION, &encoder->message);
    return id;
}

static uint32_t location_of(struct encoder *encoder, const struct profile_frame *frame)
{
    uint32_t function = function_of(encoder, frame);
    uint32_t id = map_get(&encoder->locations, pair_key(function, frame->line));
    if (id != NONE)
        return id;
    id = (uint32_t)encoder->locations.count + 1;
    remember(encoder, &encoder->locations, pair_key(function, frame->line), id);
    put_number(&encoder->part, LINE_FUNCTION, function);
    put_number(&encoder->part, LINE_NUMBER, frame->line);
    put_number(&encoder->message, LOCATION_ID, id);
    put_number(&encoder->message, LOCATION_MAPPING, ONLY_MAPPING);
    put_bytes(&encoder->message, LOCATION_LINE, &encoder->part);
    put_bytes(&encoder->pending, PROFILE_LOCATION, &encoder->message);
    return id;
}

static void add_sample(struct encoder *encoder, const struct profile_sample *sample,
                       uint32_t class_key)
{
    const struct stack_profile *profile = encoder->profile;
    for (uint32_t at = sample->frame; at != NONE; at = profile->frames.at[at].caller)
        put_varint(&encoder->part, encoder->location_of_frame.at[at]);
    put_bytes(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
    for (size_t i = 0; i < profile->type_count; i++)
        put_varint(&encoder->part, sample->values[i]);
    put_bytes(&encoder->message, SAMPLE_VALUES, &encoder->part);
    if (sample->class_name) {
        put_number(&encoder->part, LABEL_KEY, class_key);
        put_number(&encoder->part, LABEL_TEXT, string_of(encoder, sample->class_name));
        put_bytes(&encoder->message, SAMPLE_LABEL, &encoder->part);
    }
    put_bytes(&encoder->pending, PROFILE_SAMPLE, &encoder->message);
}

static void add_value_type(struct encoder *encoder, unsigned field, struct sample_type type)
{
    put_number(&encoder->message, VALUE_TYPE_NAME, add_string(encoder, type.name));
    put_number(&encoder->message, VALUE_TYPE_UNIT, add_string(encoder, type.unit));
    put_bytes(&encoder->pending, field, &encoder->message);
}

static void add_header(struct encoder *encoder)
{
    const struct stack_profile *profile = encoder->profile;
    struct sample_type main = profile->types[profile->main_type];
    add_string(encoder, "");
    for (size_t i = 0; i < profile->type_count; i++)
        add_value_type(encoder, PROFILE_SAMPLE_TYPE, profile->types[i]);
    /* As in Go's own heap profiles, by which fleet profilers know the kind. */
    add_value_type(encoder, PROFILE_PERIOD_TYPE,
                   strcmp(main.unit, "bytes") == 0 ? (struct sample_type){"space", "bytes"} : main);
    put_number(&encoder->pending, PROFILE_DEFAULT_SAMPLE_TYPE, add_string(encoder, main.name));
    put_number(&encoder->pending, PROFILE_TIME, profile->time);
    put_number(&encoder->pending, PROFILE_DURATION, profile->duration);
    /* This keeps pprof from looking for a program to take symbols from. */
    put_number(&encoder->message, MAPPING_ID, ONLY_MAPPING);
    put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
    put_bytes(&encoder->pending, PROFILE_MAPPING, &encoder->message);
}

static bool write_compressed(void *out, const uint8_t *bytes, size_t size, struct error *error)
{
    (void)error; /* the stream remembers a failure */
    fwrite(bytes, 1, size, out);
    return true;
}

static bool compress_pending(struct encoder *encoder, bool is_last)
{
    if (!text_check(&encoder->pending, encoder->error))
        return false;
    if (!is_last && encoder->pending.chars.count < CHUNK)
        return true;
    if (!deflater_add(&encoder->gzip, text_string(&encoder->pending), encoder->pending.chars.count,
                      is_last, write_compressed, encoder->out, encoder->error))
        return false;
    text_clear(&encoder->pending);
    return true;
}

bool write_pprof(const struct stack_profile *profile, FILE *out, struct error *error)
{
    SCOPED(encoder_free) struct encoder encoder = {profile, out, .error = error};
    add_header(&encoder);
    uint32_t class_key = add_string(&encoder, "class");
    for (size_t i = 0; i < profile->frames.count; i++) {
        uint32_t location = location_of(&encoder, &profile->frames.at[i]);
        if (!array_push(&encoder.location_of_frame, error, location) ||
            !compress_pending(&encoder, false))
            return false;
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        add_sample(&encoder, &profile->samples.at[i], class_key);
        if (!compress_pending(&encoder, false))
            return false;
    }
    return compress_pending(&encoder, true);
}

/* Ours begin with the empty string. */
bool is_pprof(const uint8_t *head, size_t size)
{
    return size > 2 && head[0] == (PROFILE_STRING << 3 | WIRE_BYTES) && !head[1];
}
