#include "heap/index_file.h"

#include "base/private_file.h"
#include "base/resident.h"

#include <errno.h>
#include <isa-l/crc64.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define PAGE (4 * KIB)

/* Columns are checksummed in blocks so that all cores can share the work. */
#define BLOCK (4 * MIB)

struct block {
    size_t column;
    const uint8_t *bytes;
    uint64_t offset;
    size_t size;
};

struct transfer {
    ARRAY(struct block) blocks;
    atomic_uint_fast64_t checksums[MAX_COLUMNS];
    int fd; /* to write to, or -1 */
    struct work *work;
};

static uint64_t column_size(const struct column *column)
{
    return (column->array ? column->array->count : 1) * column->item_size;
}

uint64_t index_header_checksum(const struct index_header *header)
{
    return crc64_ecma_refl(0, (const uint8_t *)header + sizeof header->checksum,
                           sizeof *header - sizeof header->checksum);
}

static size_t ready_count(const struct columns *columns)
{
    return columns->late ? columns->late->first : columns->count;
}

static void lay_out(const struct columns *columns, size_t count, struct index_header *header)
{
    header->file_size = sizeof *header;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = column_size(&columns->at[i]);
        uint64_t offset = size ? round_up(header->file_size, PAGE) : 0;
        header->entries[i] = (struct index_entry){.offset = offset, .size = size};
        header->file_size = MAX(header->file_size, offset + size);
    }
}

uint64_t index_file_size(const struct columns *columns)
{
    struct index_header header;
    lay_out(columns, ready_count(columns), &header);
    return header.file_size + (columns->late ? columns->late->likely_size : 0);
}

static bool add_blocks(struct transfer *transfer, size_t column, const uint8_t *bytes,
                       const struct index_entry *entry, struct error *error)
{
    transfer->checksums[column] = hash_number(column + 1);
    for (uint64_t done = 0; done < entry->size; done += BLOCK) {
        struct block block = {column, bytes + done, entry->offset + done,
                              MIN(BLOCK, entry->size - done)};
        if (!array_push(&transfer->blocks, error, block))
            return false;
    }
    return true;
}

static bool transfer_block(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker;
    struct transfer *transfer = context;
    const struct block *block = &transfer->blocks.at[index];
    transfer->checksums[block->column] += crc64_ecma_refl(block->offset, block->bytes, block->size);
    progress_advance(&transfer->work->progress, block->size);
    return transfer->fd < 0 ||
           write_fully(transfer->fd, block->bytes, block->size, block->offset) ||
           fail(error, "%s", strerror(errno));
}

static void transfer_free(struct transfer *transfer)
{
    array_free(&transfer->blocks);
}

static bool write_columns(struct transfer *transfer, const struct columns *columns, size_t first,
                          size_t end, struct index_header *header, struct error *error)
{
    lay_out(columns, end, header);
    transfer->blocks.count = 0;
    for (size_t i = first; i < end; i++) {
        const struct column *column = &columns->at[i];
        const uint8_t *bytes = column->array ? column->array->at : column->scalars;
        if (!add_blocks(transfer, i, bytes, &header->entries[i], error))
            return false;
    }
    return parallel_for(transfer->work->threads, transfer->blocks.count, transfer_block, transfer,
                        error);
}

static bool await_late(struct late_columns *late, struct error *error)
{
    turn_await(&late->turns, 1);
    return late->are_made || fail(error, "it was not finished");
}

bool index_file_write(int fd, uint64_t key, const struct columns *columns, struct work *work,
                      struct error *error)
{
    struct index_header header = {.magic = INDEX_MAGIC, .key = key};
    progress_begin(&work->progress, "saving the index", index_file_size(columns));
    SCOPED(transfer_free) struct transfer transfer = {.fd = fd, .work = work};
    size_t ready = ready_count(columns);
    if (!write_columns(&transfer, columns, 0, ready, &header, error) ||
        (columns->late && !await_late(columns->late, error)) ||
        !write_columns(&transfer, columns, ready, columns->count, &header, error))
        return false;
    for (size_t i = 0; i < columns->count; i++)
        header.entries[i].checksum = transfer.checksums[i];
    header.checksum = index_header_checksum(&header);
    return write_fully(fd, &header, sizeof header, 0) || fail(error, "%s", strerror(errno));
}

static bool verify(const struct index_mapping *mapping, uint64_t key, const struct columns *columns,
                   bool trusted, struct work *work)
{
    const struct index_header *header = mapping->bytes;
    if (header->checksum != index_header_checksum(header) ||
        memcmp(header->magic, INDEX_MAGIC, sizeof INDEX_MAGIC) != 0 || header->key != key ||
        header->file_size != mapping->size)
        return false;

    struct error ignored;
    uint64_t end = sizeof *header;
    SCOPED(transfer_free) struct transfer transfer = {.fd = -1, .work = work};
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        const struct index_entry *entry = &header->entries[i];
        if (entry->offset != (entry->size ? round_up(end, PAGE) : 0) ||
            entry->offset > mapping->size || entry->size > mapping->size - entry->offset ||
            (column->array ? entry->size % column->item_size : entry->size != column->item_size))
            return false;
        end = MAX(end, entry->offset + entry->size);
        const uint8_t *bytes = (const uint8_t *)mapping->bytes + entry->offset;
        if (!trusted && !add_blocks(&transfer, i, bytes, entry, &ignored))
            return false;
    }
    parallel_for(work->threads, transfer.blocks.count, transfer_block, &transfer, &ignored);
    for (size_t i = 0; i < columns->count; i++)
        if (!trusted && transfer.checksums[i] != header->entries[i].checksum)
            return false;
    return end == mapping->size;
}

bool index_file_load(int fd, uint64_t key, const struct columns *columns, bool trusted,
                     struct work *work, struct index_mapping *mapping)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (size_t)status.st_size < sizeof(struct index_header))
        return false;
    progress_begin(&work->progress, "loading the index", 0);
    /* An index is never written to once it has a name, so it cannot shrink under the mapping. */
    uint8_t *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    *mapping = (struct index_mapping){bytes, (size_t)status.st_size};
    resident_track(bytes, mapping->size, false);
    array_make_way(2 * mapping->size); /* with a question's own arrays */
    if (!verify(mapping, key, columns, trusted, work)) {
        index_mapping_free(mapping);
        return false;
    }

    const struct index_header *header = mapping->bytes;
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        const struct index_entry *entry = &header->entries[i];
        if (!column->array)
            memcpy(column->scalars, bytes + entry->offset, entry->size);
        else
            array_borrow(column->array, bytes + entry->offset, entry->size / column->item_size);
    }
    return true;
}

void index_mapping_free(struct index_mapping *mapping)
{
    resident_forget(mapping->bytes);
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->size);
    *mapping = (struct index_mapping){0};
}
