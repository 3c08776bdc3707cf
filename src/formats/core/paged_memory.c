#include "formats/core/paged_memory.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "base/resident.h"

#include <sys/mman.h>

#define PAGE ((uint64_t)4096)
#define PAGES_A_READ 16

/* Reading a sound heap takes a few looks at each object, twice over. */
#define VIEWS_A_BYTE 2
#define LEAST_VIEWS 50000000

enum { PAGE_UNREAD, PAGE_READ, PAGE_ABSENT };

void paged_memory_free(struct paged_memory *paged)
{
    resident_forget(paged->bytes);
    if (paged->bytes)
        munmap(paged->bytes, paged->size);
    close_descriptor(&paged->scratch_fd);
    array_free(&paged->pieces);
    array_free(&paged->stretches);
    array_free(&paged->states);
    array_free(&paged->buffer);
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct memory_piece *)left)->address,
                   ((const struct memory_piece *)right)->address);
}

/* The last row whose address, its first member, is not past `address`. There is at least one row.
 */
static const void *row_at(const struct array *rows, size_t row_size, uint64_t address)
{
    const char *low = rows->at;
    for (size_t count = rows->count; count > 1; count -= count / 2)
        if (*(const uint64_t *)(const void *)(low + count / 2 * row_size) <= address)
            low += count / 2 * row_size;
    return low;
}

/* Writing to the file, and not through its mapping, makes a full disk an error and not SIGBUS. */
static bool read_pages(struct paged_memory *paged, const struct memory_piece *piece,
                       uint64_t address, uint64_t place, uint64_t size)
{
    uint64_t offset = piece->offset + (address - piece->address);
    uint8_t *to = paged->scratch_fd < 0 ? paged->bytes + place : paged->buffer.at;
    if (offset >= piece->source->size)
        return false;
    /* A mapping's last page may reach past the end of its file, and is zeros there. */
    uint64_t present = MIN(size, piece->source->size - offset);
    if (size - present >= PAGE ||
        !source_read(piece->source, offset, to, present, &(struct error){0}))
        return false;
    memset(to + present, 0, size - present);
    return paged->scratch_fd < 0 || write_fully(paged->scratch_fd, to, size, place) ||
           fail(&paged->trouble,
                "cannot keep a temporary copy in %s: %s; set TMPDIR to another folder",
                scratch_folder(), strerror(errno));
}

/* Reads the pages after it too, as far as they are unread and in the same piece. */
static bool load_page(struct paged_memory *paged, const struct memory_stretch *stretch,
                      uint64_t page)
{
    uint8_t *states = paged->states.at;
    uint64_t address = stretch->address + (page * PAGE - stretch->place);
    const struct memory_piece *piece = row_at(&paged->pieces.raw, sizeof *piece, address);
    uint64_t count = 1;
    while (count < PAGES_A_READ && address + count * PAGE < piece->address + piece->size &&
           states[page + count] == PAGE_UNREAD)
        count++;
    if (states[page] == PAGE_UNREAD && !paged->is_sealed) {
        if (read_pages(paged, piece, address, page * PAGE, count * PAGE))
            memset(states + page, PAGE_READ, count);
        else
            states[page] =
                read_pages(paged, piece, address, page * PAGE, PAGE) ? PAGE_READ : PAGE_ABSENT;
    }
    return states[page] == PAGE_READ;
}

static const uint8_t *view(void *context, uint64_t address, uint64_t size)
{
    struct paged_memory *paged = context;
    const struct memory_stretch *stretch = paged->last;
    if (UNLIKELY(!paged->views_left))
        return NULL;
    paged->views_left--;
    if (address - stretch->address >= stretch->size)
        stretch = row_at(&paged->stretches.raw, sizeof *stretch, address);
    uint64_t within = address - stretch->address;
    if (UNLIKELY(within >= stretch->size || size > stretch->size - within))
        return NULL;
    paged->last = stretch;
    uint64_t place = stretch->place + within;
    for (uint64_t page = place / PAGE; page * PAGE < place + size; page++)
        if (UNLIKELY(paged->states.at[page] != PAGE_READ) && !load_page(paged, stretch, page))
            return NULL;
    return paged->bytes + place;
}

/* Drops what is not whole pages, or overlaps the piece before. */
static bool join_pieces(struct paged_memory *paged, struct error *error)
{
    size_t kept = 0;
    uint64_t end = 0;
    array_sort(&paged->pieces, by_address);
    for (size_t i = 0; i < paged->pieces.count; i++) {
        struct memory_piece piece = paged->pieces.at[i];
        piece.size -= piece.size % PAGE;
        if (piece.address < end || piece.address % PAGE ||
            piece.address + piece.size <= piece.address)
            continue;
        if ((!kept || piece.address > end) &&
            !array_push(&paged->stretches, error,
                        (struct memory_stretch){piece.address, 0, paged->size}))
            return false;
        paged->stretches.at[paged->stretches.count - 1].size += piece.size;
        paged->size += piece.size;
        paged->pieces.at[kept++] = piece;
        end = piece.address + piece.size;
    }
    paged->pieces.count = kept;
    return kept || fail(error, "it holds no memory");
}

bool paged_memory_open(struct paged_memory *paged, struct memory *memory, struct error *error)
{
    if (!join_pieces(paged, error) || !array_resize(&paged->states, paged->size / PAGE, error))
        return false;
    uint64_t room = os_free_memory("");
    if (paged->size > MIN(room, resident_limit_in_force()) / 2 &&
        !(private_file_unnamed(scratch_folder(), &paged->scratch_fd, error) &&
          array_resize(&paged->buffer, PAGES_A_READ * PAGE, error) &&
          (ftruncate(paged->scratch_fd, (off_t)paged->size) == 0 ||
           fail(error, "%s: %s", scratch_folder(), strerror(errno)))))
        return false;
    if (!(paged->bytes = os_map(paged->scratch_fd, paged->size)))
        return fail_memory(error);
    if (paged->scratch_fd >= 0)
        resident_track(paged->bytes, paged->size, false);
    paged->last = paged->stretches.at;
    paged->views_left = LEAST_VIEWS + VIEWS_A_BYTE * paged->size;
    *memory = (struct memory){view, paged, .size = paged->size};
    return true;
}
