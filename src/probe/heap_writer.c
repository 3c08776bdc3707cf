#include "probe/heap_writer.h"

#include "probe/encoding.h"
#include "probe/guest.h"

#define PART_SIZE (256 * KIB)
#define LONGEST_VALUE (64 * KIB)
#define NAMES_SIZE (8 * MIB)
#define MOST_NUMBERS 10

bool heap_writer_init(struct heap_writer *writer, struct output *output, uint32_t snapshot)
{
    *writer = (struct heap_writer){output, {snapshot, 0}, .records = guest_map(PART_SIZE)};
    writer->at = writer->records;
    return writer->records && intern_table_init(&writer->names, NAMES_SIZE);
}

void heap_writer_free(struct heap_writer *writer)
{
    guest_unmap(writer->records, PART_SIZE);
    intern_table_free(&writer->names);
}

/* Only this is a visit: between chunks, the binding is free to record events. */
static bool add_chunk(struct heap_writer *writer, enum hfr_chunk_kind kind)
{
    GUEST_VISIT(visit);
    if (!writer->failure)
        writer->failure = output_add_sealed(writer->output, kind,
                                            (struct iovec){&writer->header, sizeof writer->header},
                                            part_between(writer->records, writer->at));
    writer->header.sequence++;
    writer->at = writer->records;
    return !writer->failure;
}

bool heap_write_beginning(struct heap_writer *writer, uint64_t ticks)
{
    writer->at = put_number(writer->at, ticks);
    return add_chunk(writer, HFR_HEAP_BEGIN);
}

bool heap_write_end(struct heap_writer *writer, uint64_t ticks)
{
    add_chunk(writer, HFR_HEAP_PART);
    writer->at = put_number(writer->at, ticks);
    return add_chunk(writer, HFR_HEAP_END);
}

/* Writes a record of the numbers and then `extra` bytes, and returns where those go. */
static uint8_t *add_record(struct heap_writer *writer, enum hfr_heap_record kind,
                           const uint64_t *numbers, size_t count, size_t extra)
{
    while (!extra && count && !numbers[count - 1])
        count--;
    uint8_t head[MOST_NUMBERS * HFR_LONGEST_NUMBER];
    struct iovec part = part_between(head, put_numbers(head, numbers, count));
    size_t size = part.iov_len + extra;
    if ((size_t)(writer->records + PART_SIZE - writer->at) < 2 * HFR_LONGEST_NUMBER + size)
        add_chunk(writer, HFR_HEAP_PART);
    uint8_t *rest = put_parts(put_number(put_number(writer->at, kind), size), &part, 1);
    writer->at = rest + extra;
    return rest;
}

static bool add_numbers(struct heap_writer *writer, enum hfr_heap_record kind,
                        const uint64_t *numbers, size_t count)
{
    add_record(writer, kind, numbers, count, 0);
    return !writer->failure;
}

/* A map's keys are names too, and have no bound. A full table forgets them all, and those that come
 * again get new numbers. */
static uint64_t name_of(struct heap_writer *writer, const char *text)
{
    struct iovec bytes = part_of_name(text);
    if (!bytes.iov_len)
        return 0;
    struct intern_key key = intern_key_of(HFR_HEAP_NAME, &bytes, 1);
    uint32_t name = intern_table_find(&writer->names, &key);
    if (name || writer->name_count == UINT32_MAX)
        return name;
    if (!intern_table_has_room(&writer->names, &key))
        intern_table_clear(&writer->names);
    intern_table_add(&writer->names, &key, ++writer->name_count);
    put_parts(add_record(writer, HFR_HEAP_NAME, NULL, 0, bytes.iov_len), &bytes, 1);
    return writer->name_count;
}

/* HF_UNKNOWN becomes 0. */
static uint64_t plus_one(int64_t number)
{
    return (uint64_t)number + 1;
}

static uint64_t line_of(int32_t line)
{
    return line == HF_UNKNOWN ? 0 : hfr_zigzag(line);
}

bool heap_write_object(struct heap_writer *writer, const struct hf_object *object)
{
    uint64_t class_name = name_of(writer, object->class_name);
    uint64_t name = name_of(writer, object->name);
    const uint64_t numbers[] = {object->id,
                                class_name,
                                (uint32_t)object->role,
                                plus_one(object->bytes),
                                plus_one(object->length),
                                object->class_id,
                                name,
                                name_of(writer, object->file),
                                line_of(object->line)};
    writer->owner = object->id;
    return add_numbers(writer, HFR_HEAP_OBJECT, numbers, COUNT_OF(numbers));
}

bool heap_write_edge(struct heap_writer *writer, const struct hf_edge *edge)
{
    const uint64_t numbers[] = {hfr_zigzag((int64_t)(edge->target - writer->owner)),
                                (uint32_t)edge->kind,
                                name_of(writer, edge->name),
                                plus_one(edge->index),
                                edge->strength,
                                edge->declared_in,
                                edge->key};
    return add_numbers(writer, HFR_HEAP_EDGE, numbers, COUNT_OF(numbers));
}

bool heap_write_thread(struct heap_writer *writer, const struct hf_thread *thread)
{
    const uint64_t numbers[] = {plus_one(thread->id), thread->object,
                                name_of(writer, thread->name)};
    return add_numbers(writer, HFR_HEAP_THREAD, numbers, COUNT_OF(numbers));
}

static bool add_frame(struct heap_writer *writer, enum hfr_heap_record kind,
                      const struct hf_frame *frame)
{
    uint64_t class_name = name_of(writer, frame->class_name);
    uint64_t method = name_of(writer, frame->method);
    const uint64_t numbers[] = {class_name,
                                method,
                                name_of(writer, frame->file),
                                line_of(frame->line),
                                plus_one(frame->location),
                                plus_one(frame->depth)};
    return add_numbers(writer, kind, numbers, COUNT_OF(numbers));
}

bool heap_write_frame(struct heap_writer *writer, const struct hf_frame *frame)
{
    return add_frame(writer, HFR_HEAP_FRAME, frame);
}

bool heap_write_sample_frame(struct heap_writer *writer, const struct hf_frame *frame)
{
    return add_frame(writer, HFR_HEAP_SAMPLE_FRAME, frame);
}

bool heap_write_sample(struct heap_writer *writer, hf_id object, uint64_t bytes)
{
    return add_numbers(writer, HFR_HEAP_SAMPLE, (const uint64_t[]){object, bytes}, 2);
}

bool heap_write_field(struct heap_writer *writer, const struct hf_field *field)
{
    uint64_t value = hfr_zigzag(field->integer);
    if (field->type == HF_FLOAT || field->type == HF_DOUBLE)
        memcpy(&value, &field->real, sizeof value);
    const uint64_t numbers[] = {field->type,
                                value,
                                (uint32_t)field->kind,
                                name_of(writer, field->name),
                                plus_one(field->index),
                                field->declared_in};
    return add_numbers(writer, HFR_HEAP_FIELD, numbers, COUNT_OF(numbers));
}

bool heap_write_array(struct heap_writer *writer, hf_type type, const void *elements, size_t count)
{
    size_t width = element_size_of(type);
    size_t kept = count * width <= LONGEST_VALUE ? count * width : 0;
    const uint64_t numbers[] = {type, count, kept};
    uint8_t *to = add_record(writer, HFR_HEAP_ARRAY, numbers, COUNT_OF(numbers), kept);
    /* Widths are powers of two, so this reverses the bytes of each element. */
    for (size_t i = 0; i < kept; i++)
        to[i] = ((const uint8_t *)elements)[i ^ (width - 1)];
    return !writer->failure;
}

bool heap_write_string(struct heap_writer *writer, const char *text, size_t bytes, bool whole)
{
    size_t kept = MIN(bytes, LONGEST_VALUE);
    const uint64_t numbers[] = {whole && kept == bytes ? 0 : HFR_STRING_CUT, kept};
    memcpy(add_record(writer, HFR_HEAP_STRING, numbers, COUNT_OF(numbers), kept), text, kept);
    return !writer->failure;
}
