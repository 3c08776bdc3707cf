/* Writing big-endian bytes to memory that grows. After a failure, nothing more is added. */
#pragma once

#include "jvm/bytecode/class_file.h"

struct bytes {
    uint8_t *at;
    size_t size;
    size_t capacity;
    bool failed;
};

void bytes_add(struct bytes *bytes, const void *more, size_t size);
void bytes_add_span(struct bytes *bytes, struct span span);
void bytes_add_number(struct bytes *bytes, uint64_t number, size_t size);

/* Changes a number that has been added. */
void bytes_set_number(struct bytes *bytes, size_t offset, uint64_t number, size_t size);

struct span bytes_span(const struct bytes *bytes);
void bytes_free(struct bytes *bytes);

#define SCOPED_BYTES(name) __attribute__((cleanup(bytes_free))) struct bytes name = {0}
