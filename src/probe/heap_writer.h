/* Turns what a binding reports into the records of a snapshot, and those into chunks. */
#pragma once

#include "probe/intern_table.h"
#include "probe/output.h"
#include "walk/sink.h"

struct heap_writer {
    struct output *output;
    struct hfr_heap_header header; /* of the next chunk */
    int failure;                   /* output.h's; after one, all is dropped */
    uint8_t *records;
    uint8_t *at;
    struct intern_table names;
    uint32_t name_count;
    hf_id owner; /* of the reports that follow; 0 for the roots */
};

/* False if there is no memory. It must be freed either way. */
bool heap_writer_init(struct heap_writer *writer, struct output *output, uint32_t snapshot);
void heap_writer_free(struct heap_writer *writer);

/* Each returns false once the output has failed. */
bool heap_write_beginning(struct heap_writer *writer, uint64_t ticks);
bool heap_write_object(struct heap_writer *writer, const struct hf_object *object);
bool heap_write_edge(struct heap_writer *writer, const struct hf_edge *edge);
bool heap_write_thread(struct heap_writer *writer, const struct hf_thread *thread);
bool heap_write_frame(struct heap_writer *writer, const struct hf_frame *frame);
bool heap_write_sample_frame(struct heap_writer *writer, const struct hf_frame *frame);
bool heap_write_sample(struct heap_writer *writer, hf_id object, uint64_t bytes);
bool heap_write_field(struct heap_writer *writer, const struct hf_field *field);
bool heap_write_array(struct heap_writer *writer, hf_type type, const void *elements, size_t count);
bool heap_write_string(struct heap_writer *writer, const char *text, size_t bytes, bool whole);
bool heap_write_end(struct heap_writer *writer, uint64_t ticks);
