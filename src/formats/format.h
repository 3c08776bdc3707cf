/* File formats: bytes in, a heap out. A new format is one folder and one row in format.c. */
#pragma once

#include "base/parallel.h"
#include "heap/inspector.h"
#include "heap/redaction.h"

/* The key of the fact that a snapshot was taken in a frozen copy of its process. The ids that V8
 * gave to objects there are in no other snapshot. */
#define FROZEN_COPY_FACT "frozen_copy"

/* Android's heaps. The others' objects stay on paths, but have no size and are not counted. */
enum space { SPACE_APP, SPACE_ZYGOTE, SPACE_IMAGE, SPACE_ALL };

/* Everything that changes what is read, and so belongs in an index's key. */
struct read_options {
    uint32_t dump;           /* which of a file's dumps, from 1; 0 for the last */
    uint32_t all_references; /* treat weak references like strong ones */
    enum space space;
    const char *mapping; /* an R8 or ProGuard mapping, source maps, or NULL */
    const char *symbols; /* a folder with a core's JDK, or NULL; it changes nothing that is read */
};

enum read_option { READ_DUMP = 1, READ_REFERENCES = 2, READ_SPACE = 4, READ_MAPPING = 8 };

/* What a file holds. A dump is a heap. A recording has events, and may have a heap too. A
 * timeline is a dump that has the stacks at which its objects were made. */
enum file_contents { HOLDS_HEAP = 1, HOLDS_EVENTS = 2, HOLDS_STACKS = 8 };

struct format {
    const char *name;
    const char *title; /* in a list of formats, for people */
    const char *language;
    bool (*recognises)(const uint8_t *head, size_t size);
    /* Optional: text that is always in the head. It is asked for where `recognises` would take too
     * much: among an archive's files, and after lines of text. */
    const char *mark;

    /* Optional. Finds where the dump ends, or where the zeros begin that took the place of its end,
     * in a file that may go on with zeros or text. Without it, zeros at the end are dropped. */
    bool (*find_end)(const struct source *source, uint64_t *end, struct error *error);

    bool grows;               /* a file can be read while it is being written */
    bool traces_every_object; /* its samples, if it has any, are no estimates */
    unsigned takes;           /* the read_option bits that it heeds */

    /* Optional. Changes whenever the other files that `read` would use beside this one do. */
    uint64_t (*companion_fingerprint)(const struct source *source);
    /* Optional, where only the dump's contents tell which other files it uses, `--mapping` among
     * them: whether those are as they were when this state was read. */
    bool (*is_current)(const void *state);
    /* Optional. Whether a file of that name may be one of those. */
    bool (*may_be_companion)(const char *file_name);

    /* For a format of recordings: whether the file that was read has a heap too. */
    bool (*has_heap)(const void *state);
    /* For a format that not only dumps have: whether this unpacked file is one, or goes with one.
     */
    bool (*is_dump)(const struct source *source, bool *is_dump, struct error *error);

    /* `heap->reader_state` is this many zeroed bytes. All that it owns is in its columns. */
    size_t state_size;
    void (*list_columns)(void *state, struct columns *columns);
    const struct heap_reader *reader;

    bool (*read)(struct heap *heap, const struct read_options *options, struct work *work,
                 struct error *error);

    /* Writes a copy of the file that `heap` was read from. See heap/redaction.h. */
    bool (*redact)(const struct heap *heap, const struct read_options *options,
                   struct redaction *redaction, struct work *work, struct error *error);
};

/* Goes by content, and drops any lines of text before the dump. The error for a file of no known
 * format says what the file seems to be. An archive must have been unpacked. */
bool format_recognise(struct source *source, const struct format **format, struct error *error);

/* Whether a file that was just opened is a heap dump of any kind, or a dump's companion. Fails if
 * that cannot be told at little cost. */
bool format_is_dump(struct source *source, struct work *work, bool *is_dump, struct error *error);

/* For `source_unpack`. */
enum file_role format_role_of(const char *file_name, const uint8_t *head, size_t size);

/* Shortens an unpacked source to the dump in it. */
bool format_trim(const struct format *format, struct source *source, struct error *error);

/* Reads the heap, and warns of options that mean nothing to the format. */
bool format_read(const struct format *format, struct heap *heap, const struct read_options *options,
                 struct work *work, struct error *error);
