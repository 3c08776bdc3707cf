/* What may be around a dump in a file: compression or an archive, lines of text before it, and text
 * or zeros after it.
 *
 * The text is what a tool printed to the stream that carried the dump, as kubectl does with
 * `Defaulted container "app"` and `pod "dbg" deleted`. The zeros are a block's padding, or the part
 * of a file that was allocated and never written. */
#pragma once

#include "base/common.h"

enum packing {
    PACKING_NONE,
    PACKING_GZIP,
    PACKING_ZSTD,
    /* libarchive reads the rest. */
    PACKING_XZ,
    PACKING_BZIP2,
    PACKING_LZ4,
    /* These hold files. */
    PACKING_ZIP,
    PACKING_7Z,
    PACKING_TAR,
    PACKING_COUNT
};

/* The most text that is looked past, before or after a dump. */
#define LONGEST_STRAY_TEXT 4096

/* An ending of fewer zeros, or less text, may well be data. */
#define SHORTEST_DOUBTFUL_END 12

/* From a file's first bytes. `*start` is where the packed data begins, after any lines of text. */
enum packing packing_of(const uint8_t *head, size_t size, size_t *start);

const char *packing_name(enum packing packing);

/* The usual ending of a file's name, with its dot; "" for PACKING_NONE. */
const char *packing_suffix(enum packing packing);

/* The length of a file's name without such endings. */
size_t length_without_packing(const char *name);

/* Moves `*at` past a byte order mark, or a line of text, at the start of a file. False if none is
 * there. */
bool skip_stray_line(const uint8_t *head, size_t size, size_t *at);

/* How many of the last bytes are zeros; or printable text, up to LONGEST_STRAY_TEXT. */
size_t trailing_zeros(const uint8_t *bytes, size_t size);
size_t trailing_text(const uint8_t *bytes, size_t size);
