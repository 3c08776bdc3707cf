/* `holdfast walk`: each reference as a line of text or a JSON object. Millions may be written, so
 * each is composed as plain text rather than built as a document. */
#include "base/unicode.h"
#include "render/page.h"
#include "snapshot/walkable.h"
#include "views/dump/subjects.h"

#include <inttypes.h>
#include <string.h>

struct walk_options {
    const char *start;         /* or NULL */
    const char *class_pattern; /* or NULL */
};
DEFINE_OPTIONS(walk_options)

#define UNKNOWN_MARK "?"

static const char *const STRENGTHS[] = {[HF_STRONG] = "strong",
                                        [HF_SOFT] = "soft",
                                        [HF_WEAK] = "weak",
                                        [HF_FINALIZER] = "finalizer",
                                        [HF_PHANTOM] = "phantom"};

static bool is_local(const struct hf_edge *edge)
{
    return edge->kind == HF_ROOT_STACK_LOCAL || edge->kind == HF_ROOT_JNI_LOCAL;
}

static const struct hf_thread *thread_of(const struct hf_visit *visit)
{
    static const struct hf_thread UNKNOWN = HF_THREAD_INIT;
    return visit->thread ? visit->thread : &UNKNOWN;
}

static const struct hf_frame *frame_of(const struct hf_visit *visit)
{
    static const struct hf_frame UNKNOWN = HF_FRAME_INIT;
    return visit->frame ? visit->frame : &UNKNOWN;
}

static void add_word(struct text *text, const char *lead, const char *word)
{
    text_add(text, lead);
    text_add_escaped(text, word ? word : UNKNOWN_MARK);
}

static void add_number(struct text *text, const char *lead, int64_t number, const char *unknown)
{
    text_add(text, lead);
    if (number < 0)
        text_add(text, unknown);
    else
        text_printf(text, "%" PRId64, number);
}

static void add_object(struct text *text, const struct heap *heap, const struct hf_object *object)
{
    bool is_class = object->role == HF_ROLE_CLASS && object->name;
    text_add(text, heap_id_text(heap, object->id).text);
    add_word(text, is_class ? " class " : " ", is_class ? object->name : object->class_name);
}

static void add_local(struct text *text, const struct hf_visit *visit)
{
    const struct hf_frame *frame = frame_of(visit);
    add_word(text, " thread=", thread_of(visit)->name);
    add_number(text, " depth=", frame->depth, UNKNOWN_MARK);
    text_add(text, " method=");
    if (frame->class_name)
        text_add_escaped(text, frame->class_name);
    add_word(text, frame->class_name ? "." : "", frame->method);
    if (visit->edge->kind == HF_ROOT_STACK_LOCAL)
        add_number(text, " slot=", visit->edge->index, UNKNOWN_MARK);
    if (visit->edge->name)
        add_word(text, " name=", visit->edge->name);
}

static void add_place(struct text *text, const struct hf_edge *edge)
{
    if (edge->name || edge->kind == HF_REF_FIELD || edge->kind == HF_REF_STATIC_FIELD)
        add_word(text, " ", edge->name);
    else if (edge->index != HF_UNKNOWN || edge->kind == HF_REF_ARRAY_ELEMENT)
        add_number(text, " ", edge->index, UNKNOWN_MARK);
}

/* `referrer` is NULL for a root. */
static void add_walk_line(struct text *text, const struct walkable *walkable,
                          const struct hf_object *referrer, const struct hf_visit *visit)
{
    const struct heap *heap = walkable->heap;
    const struct hf_edge *edge = visit->edge;
    referrer ? add_object(text, heap, referrer) : text_add(text, "root");
    text_add(text, " --(");
    text_add(text, walkable_kind_name(walkable, edge->kind));
    is_local(edge) ? add_local(text, visit) : add_place(text, edge);
    if (edge->strength != HF_STRONG)
        add_word(text, " strength=", STRENGTHS[edge->strength]);
    text_add(text, ")--> ");
    add_object(text, heap, visit->object);
}

static void add_json_text(struct text *text, const char *lead, const char *string)
{
    text_add(text, lead);
    string ? text_add_json_string(text, string) : text_add(text, "null");
}

static void add_json_id(struct text *text, const char *lead, const struct heap *heap, hf_id id)
{
    struct node_id written = heap_id_text(heap, id);
    add_json_text(text, lead, id ? written.text : NULL);
}

static void add_json_local(struct text *text, const struct hf_visit *visit)
{
    const struct hf_frame *frame = frame_of(visit);
    add_json_text(text, ", \"thread\": ", thread_of(visit)->name);
    add_number(text, ", \"thread_id\": ", thread_of(visit)->id, "null");
    add_number(text, ", \"depth\": ", frame->depth, "null");
    add_json_text(text, ", \"method_class\": ", frame->class_name);
    add_json_text(text, ", \"method\": ", frame->method);
    add_number(text, ", \"line\": ", frame->line, "null");
    add_number(text, ", \"location\": ", frame->location, "null");
    add_number(text, ", \"slot\": ", visit->edge->index, "null");
}

static void add_walk_json(struct text *text, const struct walkable *walkable,
                          const struct hf_object *referrer, const struct hf_visit *visit)
{
    const struct heap *heap = walkable->heap;
    const struct hf_edge *edge = visit->edge;
    const struct hf_object *object = visit->object;
    add_json_id(text, "{\"from\": ", heap, visit->referrer);
    add_json_text(text, ", \"from_class\": ", referrer ? referrer->class_name : NULL);
    add_json_text(text, ", \"kind\": ", walkable_kind_name(walkable, edge->kind));
    add_json_text(text, ", \"name\": ", edge->name);
    if (is_local(edge))
        add_json_local(text, visit);
    else
        add_number(text, ", \"index\": ", edge->index, "null");
    if (edge->declared_in)
        add_json_id(text, ", \"declared_in\": ", heap, edge->declared_in);
    add_json_text(text, ", \"strength\": ", STRENGTHS[edge->strength]);
    add_json_id(text, ", \"id\": ", heap, object->id);
    add_json_text(text, ", \"class\": ", object->class_name);
    add_number(text, ", \"shallow\": ", object->bytes, "null");
    if (object->length != HF_UNKNOWN)
        add_number(text, ", \"length\": ", object->length, "null");
    if (object->name)
        add_json_text(text, ", \"label\": ", object->name);
    text_add(text, "}");
}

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
        "Follows every reference as JVMTI does, weak ones too, and prints each as it is found. "
        "--class limits what is printed, not what is followed. A question mark is something that "
        "the dump does not record.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct walk_options, 0),
    .build = build,
    .stream = stream_walk,
};
