#include "hotspot/exports.h"

#include "hotspot/elf.h"

#define MOST_DYNAMIC_ENTRIES 256
#define MOST_SYMBOLS 100000
#define SYMBOL_SIZE 24
#define SYMBOL_VALUE 8

enum { DYNAMIC_HASH = 4, DYNAMIC_STRINGS = 5, DYNAMIC_SYMBOLS = 6, DYNAMIC_GNU_HASH = 0x6ffffef5 };

/* The last of that type, at its address in memory. It is empty if there is none. */
static struct elf_segment last_segment(const struct memory *memory, uint64_t library, uint32_t type)
{
    struct elf_segment found = {0};
    uint64_t at =
        library + peek_word(memory, library + offsetof(struct elf_header, segments_offset));
    for (unsigned left = peek_u16(memory, library + offsetof(struct elf_header, segment_count));
         left--; at += sizeof found) {
        const uint8_t *bytes = memory_at(memory, at, sizeof found);
        if (bytes && native_number(bytes, sizeof type) == type) {
            memcpy(&found, bytes, sizeof found);
            found.address += library;
        }
    }
    return found;
}

/* glibc relocates these addresses in place, and musl does not. */
static uint64_t dynamic_address(const struct memory *memory, uint64_t library, uint64_t tag)
{
    uint64_t entry = last_segment(memory, library, ELF_DYNAMIC).address;
    for (int i = 0; i < MOST_DYNAMIC_ENTRIES && peek_word(memory, entry); i++, entry += 2 * WORD) {
        uint64_t address = peek_word(memory, entry + WORD);
        if (peek_word(memory, entry) == tag)
            return address < library ? library + address : address;
    }
    return 0;
}

/* Only a hash table tells how many symbols there are. In GNU's, the chain that begins last ends at
 * the last symbol, whose low bit is set. */
static uint32_t count_symbols(const struct memory *memory, uint64_t library)
{
    uint64_t table = dynamic_address(memory, library, DYNAMIC_GNU_HASH);
    if (!table)
        return peek_u32(memory, dynamic_address(memory, library, DYNAMIC_HASH) + 4);
    uint64_t bucket_count = MIN(peek_u32(memory, table), MOST_SYMBOLS);
    uint32_t first = peek_u32(memory, table + 4);
    uint64_t buckets = table + 16 + WORD * peek_u32(memory, table + 8);
    uint32_t last = first;
    for (uint64_t i = 0; i < bucket_count; i++)
        last = MAX(last, peek_u32(memory, buckets + 4 * i));
    while (last < MOST_SYMBOLS &&
           !(peek_u32(memory, buckets + 4 * (bucket_count + last - first)) & 1))
        last++;
    return last + 1;
}

uint64_t exported_address(const struct memory *memory, uint64_t library, const char *name)
{
    uint64_t symbol = dynamic_address(memory, library, DYNAMIC_SYMBOLS);
    uint64_t strings = dynamic_address(memory, library, DYNAMIC_STRINGS);
    uint32_t count = symbol && strings ? count_symbols(memory, library) : 0;
    for (uint32_t i = 0; i < MIN(count, MOST_SYMBOLS); i++, symbol += SYMBOL_SIZE) {
        uint64_t text = strings + peek_u32(memory, symbol);
        size_t same = 0;
        while (name[same] && (char)peek_u8(memory, text + same) == name[same])
            same++;
        if (!name[same] && !peek_u8(memory, text + same))
            return library + peek_word(memory, symbol + SYMBOL_VALUE);
    }
    return 0;
}

bool statics_have_text(const struct memory *memory, uint64_t library, const char *text)
{
    struct elf_segment data = last_segment(memory, library, ELF_LOAD);
    uint64_t size = data.memory_size - MIN(data.file_size, data.memory_size);
    const uint8_t *bytes = memory_at(memory, data.address + data.file_size, size);
    return bytes && memmem(bytes, size, text, strlen(text));
}
