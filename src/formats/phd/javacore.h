/* The threads and class loaders in a javacore, OpenJ9's text report on a running JVM. Nothing
 * here has been checked against the dump. */
#pragma once

#include "base/source.h"
#include "heap/redaction.h"

struct javacore_object {
    uint64_t address;    /* 0 if the javacore does not give it */
    uint32_t class_name; /* or 0 */
};

struct javacore_thread {
    uint64_t address; /* of its object; Java 6 and older do not give it */
    uint32_t name;
    uint32_t first_site;
    uint32_t depth;
    uint32_t state; /* a name, or 0 */
    bool is_daemon;
    bool is_virtual;
};

/* An object whose monitor a frame has entered. */
struct javacore_lock {
    struct javacore_object object;
    uint32_t thread;
    uint32_t depth;
};

struct javacore_loader {
    struct javacore_object object;
    bool boot;
};

/* Classes are known by name only: their addresses in a javacore are not those of heap objects. */
struct javacore_class {
    uint32_t name;
    uint32_t loader; /* in `loaders` */
};

struct javacore {
    ARRAY(struct javacore_thread) threads;
    ARRAY(struct site) sites;
    u32_array stacks;
    ARRAY(struct javacore_lock) locks;
    ARRAY(struct javacore_loader) loaders;
    ARRAY(struct javacore_class) classes;
    struct text version;
    struct text command_line;
};

/* Lines that are not understood are skipped. */
bool javacore_read(struct javacore *javacore, const struct neighbour *file, struct names *names,
                   struct error *error);

/* A redacted dump's javacore has the dump's name and this. */
#define JAVACORE_SUFFIX ".javacore.txt"

/* Writes the companion of a redacted dump: only the lines that `javacore_read` understands, but
 * not the command line. */
bool javacore_redact(const struct neighbour *file, struct redaction *redaction,
                     struct error *error);

void javacore_free(struct javacore *javacore);
