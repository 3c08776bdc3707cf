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
struct span span_of(const char *text);

/* Takes a type from a descriptor: `I`, `[J`, `Ljava/lang/String;`. */
struct span span_take_type(struct span *descriptor);

enum constant_tag {
    CONSTANT_TEXT = 1,
    CONSTANT_INTEGER = 3,
    CONSTANT_FLOAT = 4,
    CONSTANT_LONG = 5,
    CONSTANT_DOUBLE = 6,
    CONSTANT_CLASS = 7,
    CONSTANT_STRING = 8,
    CONSTANT_FIELD = 9,
    CONSTANT_METHOD = 10,
    CONSTANT_NAME_AND_TYPE = 12,
    CONSTANT_METHOD_HANDLE = 15,
    CONSTANT_METHOD_TYPE = 16,
    CONSTANT_DYNAMIC = 17,
};

enum access {
    ACCESS_PUBLIC = 0x1,
    ACCESS_PRIVATE = 0x2,
    ACCESS_PROTECTED = 0x4,
    ACCESS_STATIC = 0x8,
    ACCESS_FINAL = 0x10,
    ACCESS_NATIVE = 0x100,
    ACCESS_ABSTRACT = 0x400,
    ACCESS_SYNTHETIC = 0x1000,
};

#define CLASS_FILE_MAGIC 0xcafebabe
#define CLASS_FILE_HEAD_SIZE 8 /* before the count of constants */

struct class_file {
    struct span whole;
    uint32_t version;
    uint32_t *constants; /* the offset after each one's tag; 0 for an index that has none */
    uint32_t constant_count;
    size_t constants_end;
    struct span name;    /* with slashes */
    struct span source;  /* its file's name */
    struct span fields;  /* from their count on */
    struct span methods; /* likewise */
};

/* A field or method that the class declares. */
struct declaration {
    uint32_t access;
    struct span name;
    struct span descriptor;
    struct span attributes; /* with their count */
    struct span whole;
};

/* One that its code refers to. */
struct reference {
    struct span owner; /* empty for a dynamic one */
    struct span name;
    struct span descriptor;
};

/* The bytes must outlast it. It must be freed even after a failure. */
bool class_file_open(struct class_file *file, const uint8_t *bytes, size_t size);
void class_file_free(struct class_file *file);

/* Makes a class file that has only the constants, from a pool without its count. */
bool class_file_open_constants(struct class_file *file, const uint8_t *bytes, size_t size,
                               uint32_t count);

/* 0 if there is no such constant. */
enum constant_tag class_file_tag(const struct class_file *file, uint32_t index);

/* Each is empty unless the constant is of that kind. */
struct span class_file_text(const struct class_file *file, uint32_t index);
struct span class_file_class(const struct class_file *file, uint32_t index);
struct reference class_file_reference(const struct class_file *file, uint32_t index);

struct declaration take_declaration(const struct class_file *file, struct span *list);

/* Reads a whole list of attributes, and returns the body of the last with that name. */
struct span take_attribute(const struct class_file *file, struct span *list, const char *name);

bool class_file_declares_field(const struct class_file *file, const char *name);

/* By its descriptor. Only annotations without elements are looked through. */
bool has_annotation(const struct class_file *file, const struct declaration *declaration,
                    const char *type);

/* The body of the method's Code attribute; empty if there is none. */
struct span class_file_code(const struct class_file *file, const char *name,
                            const char *descriptor);

size_t code_length(struct span code);

/* The name of the reference that is in that slot there. Empty if there is none, or it is unsure. */
struct span code_variable(const struct class_file *file, struct span code, uint32_t location,
                          uint32_t slot);
