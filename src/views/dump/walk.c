#include "snapshot/walkable.h"
#include "views/dump/subjects.h"
#include "views/dump/walk_rows.h"

struct walk_options {
    const char *start;         /* or NULL */
    const char *class_pattern; /* or NULL */
};
DEFINE_OPTIONS(walk_options)

struct stream {
    struct answer *answer;
    FILE *out;
    bool as_json;

    hf_id start;
    struct map wanted_names; /* by address, which a dump's text keeps; empty for all classes */

    struct walkable walkable;
    hf_heap *heap;
    struct hf_object referrer;
    struct text row;
    uint64_t row_count;
    bool cut_short;
};

static void stream_free(struct stream *stream)
{
    hf_close(stream->heap);
    walkable_free(&stream->walkable);
    map_free(&stream->wanted_names);
    text_free(&stream->row);
}

static bool choose_classes(struct stream *stream, const char *pattern)
{
    struct answer *answer = stream->answer;
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_ARRAY bitset types = {0};
    if (!match_types(answer, pattern, &types))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (bitset_has(&types, type) &&
            !map_put(&stream->wanted_names, (uintptr_t)heap_type_name(heap, type), type,
                     answer->error))
            return false;
    return stream->wanted_names.count || fail_unknown_class(answer, pattern);
}

static bool read_request(struct stream *stream)
{
    const struct walk_options *options = walk_options(stream->answer->request);
    return (!options->start || find_object_id(stream->answer, options->start, &stream->start)) &&
           (!options->class_pattern || choose_classes(stream, options->class_pattern));
}

static bool build(struct answer *answer)
{
    SCOPED(stream_free) struct stream stream = {.answer = answer};
    return read_request(&stream);
}

static hf_action write_row(void *context, const struct hf_visit *visit)
{
    struct stream *stream = context;
    struct text *row = &stream->row;
    if (stream->wanted_names.count &&
        map_get(&stream->wanted_names, (uintptr_t)visit->object->class_name) == NONE)
        return HF_FOLLOW;
    stream->cut_short = stream->row_count == stream->answer->request->limit;
    if (stream->cut_short ||
        (visit->referrer && visit->referrer != stream->referrer.id &&
         hf_describe(stream->heap, visit->referrer, &stream->referrer) != HF_OK))
        return HF_ABORT;

    text_clear(row);
    text_add(row, !stream->as_json ? "" : stream->row_count ? ",\n    " : "\n    ");
    (stream->as_json ? add_walk_json : add_walk_line)(
        row, &stream->walkable, visit->referrer ? &stream->referrer : NULL, visit);
    text_add(row, stream->as_json ? "" : "\n");
    stream->row_count++;
    return !row->failed && fputs(text_string(row), stream->out) != EOF ? HF_FOLLOW : HF_ABORT;
}

static bool write_rows(struct stream *stream)
{
    struct error *error = stream->answer->error;
    struct hf_binding binding = walkable_binding(&stream->walkable);
    struct hf_walk walk = {.size = sizeof walk, .context = stream, .on_reference = write_row};
    hf_status status = hf_heap_create(&binding, &stream->walkable, &stream->heap);
    if (status == HF_OK)
        status = hf_follow(stream->heap, stream->start, &walk);
    return walkable_check(&stream->walkable, error) && text_check(&stream->row, error) &&
           (status == HF_OK || fail(error, "%s", hf_status_text(status)));
}

static bool stream_walk(struct answer *answer, FILE *out, bool as_json)
{
    SCOPED(stream_free) struct stream stream = {answer, out, as_json, .referrer = HF_OBJECT_INIT};
    if (!read_request(&stream) ||
        !walkable_init(&stream.walkable, answer->snapshot, answer->work->threads, answer->error))
        return false;
    if (!as_json)
        return write_rows(&stream) && answer_check(answer);

    fputs("{\n  \"warnings\": ", out);
    if (json_dumpf(json_object_get(answer->result, "warnings"), out, JSON_ENSURE_ASCII) != 0)
        return ferror(out) || fail_memory(answer->error);
    fputs(",\n  \"references\": [", out);
    if (!write_rows(&stream) || !answer_check(answer))
        return false;
    fprintf(out, "\n  ],\n  \"complete\": %s\n}\n", stream.cut_short ? "false" : "true");
    return true;
}

static const struct option_spec OPTIONS[] = {
    {"from", "OBJECT", "start at this object instead of the roots",
     AS_TEXT(struct walk_options, start)},
    {"class", "CLASS", "report only references to objects of this class",
     AS_TEXT(struct walk_options, class_pattern)},
    {"limit", "N", "stop after this many references", AS_LIMIT},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof --class 'shop.*'",
    "every reference to an object of the shop's classes",
    "app.hprof --from shop.Stock.ITEMS --limit 50",
    "the first references that can be reached from a static field",
    "app.hprof --json",
    "the whole graph, for a script",
    NULL,
};

const struct view WALK_VIEW = {
    .name = "walk",
    .summary = "every reference from the roots or from one object, a line each",
    .description =
        "Follows references as JVMTI does, weak ones too, and prints each once as it is found. The "
        "line that leads to an object comes before the lines of its own references. --class takes "
        "a name or a glob, and limits what is printed, not what is followed. What the dump does "
        "not record is a question mark.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct walk_options, 0),
    .build = build,
    .stream = stream_walk,
};
