/* Columns in a file: a header with each column's place and checksum, then the columns, each on a
 * page boundary and in the machine's own byte order, so that loading is one mapping. */
#pragma once

#include "base/parallel.h"
#include "heap/columns.h"

#define INDEX_MAGIC "holdfast index\n"

struct index_header {
    uint64_t checksum; /* of the rest of the header */
    char magic[sizeof INDEX_MAGIC];
    uint64_t key;
    uint64_t file_size;
    struct index_entry {
        uint64_t offset;
        uint64_t size;
        uint64_t checksum; /* of its number, plus each block's seeded with its offset */
    } entries[MAX_COLUMNS];
};

uint64_t index_header_checksum(const struct index_header *header);

/* Keeps loaded columns valid. */
struct index_mapping {
    void *bytes;
    size_t size;
};

uint64_t index_file_size(const struct columns *columns);

/* `key` names the input, the options and the program that the columns came from. */
bool index_file_write(int fd, uint64_t key, const struct columns *columns, struct work *work,
                      struct error *error);

/* Fills the columns. If the file is for another key, or damaged, returns false and changes nothing.
 * Of a `trusted` file, only the header is checked. */
bool index_file_load(int fd, uint64_t key, const struct columns *columns, bool trusted,
                     struct work *work, struct index_mapping *mapping);

void index_mapping_free(struct index_mapping *mapping);
