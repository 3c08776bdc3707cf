/* Checked reading of class files, as chapter 4 of the JVM specification lays them out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes that are read from the front. After a read past the end, all that follows is 0 or empty. */
struct span {
    const uint8_t *at;
    size_t size;
    bool overrun;
};

uint32_t span_number(struct span *span, size_t size); /* big-endian */
struct span span_take(struct span *span, size_t size);
bool span_equals(struct span span, const char *text);

struct class_file {
    struct span whole;
    uint32_t *constants; /* each one's offset; 0 for an index that has none */
    uint32_t constant_count;
    struct span methods; /* from their count on */
};

/* The bytes must outlast it. It must be freed even after a failure. */
bool class_file_open(struct class_file *file, const uint8_t *bytes, size_t size);
void class_file_free(struct class_file *file);

/* Empty unless the constant is text. */
struct span class_file_text(const struct class_file *file, uint32_t index);

/* The body of the method's Code attribute; empty if there is none. */
struct span class_file_code(const struct class_file *file, const char *name,
                            const char *descriptor);

size_t code_length(struct span code);

/* The name of the reference that is in that slot there. Empty if there is none, or it is unsure. */
struct span code_variable(const struct class_file *file, struct span code, uint32_t location,
                          uint32_t slot);
