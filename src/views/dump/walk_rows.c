#include "views/dump/walk_rows.h"

#include "base/unicode.h"
#include "render/page.h"

#include <inttypes.h>
#include <string.h>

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

void add_walk_line(struct text *text, const struct walkable *walkable,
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

void add_walk_json(struct text *text, const struct walkable *walkable,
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
