#include "base/wrapping.h"

#include "base/unicode.h"

#include <string.h>

static const struct {
    const char *name;
    const char *suffix;
} PACKINGS[PACKING_COUNT] = {
    [PACKING_NONE] = {"", ""},           [PACKING_GZIP] = {"gzip", ".gz"},
    [PACKING_ZSTD] = {"zstd", ".zst"},   [PACKING_XZ] = {"xz", ".xz"},
    [PACKING_BZIP2] = {"bzip2", ".bz2"}, [PACKING_LZ4] = {"lz4", ".lz4"},
    [PACKING_ZIP] = {"zip", ".zip"},     [PACKING_7Z] = {"7-Zip", ".7z"},
    [PACKING_TAR] = {"tar", ".tar"},
};

#define MAGIC(packing, offset, bytes)             \
    {                                             \
        packing, offset, bytes, sizeof(bytes) - 1 \
    }

/* A question mark stands for any byte. */
static const struct magic {
    enum packing packing;
    size_t offset;
    const char *bytes;
    size_t size;
} MAGICS[] = {
    MAGIC(PACKING_GZIP, 0, "\x1f\x8b"),
    MAGIC(PACKING_ZSTD, 0, "\x28\xb5\x2f\xfd"),
    MAGIC(PACKING_ZSTD, 0, "?\x2a\x4d\x18"), /* a skippable frame, with which pzstd begins */
    MAGIC(PACKING_XZ, 0, "\3757zXZ\0"),
    MAGIC(PACKING_BZIP2, 0, "BZh?1AY&SY"),
    MAGIC(PACKING_LZ4, 0, "\x04\x22\x4d\x18"),
    MAGIC(PACKING_ZIP, 0, "PK\3\4"),
    MAGIC(PACKING_ZIP, 0, "PK\5\6"), /* an empty one */
    MAGIC(PACKING_7Z, 0, "7z\xbc\xaf\x27\x1c"),
    MAGIC(PACKING_TAR, 257, "ustar\0"),
    MAGIC(PACKING_TAR, 257, "ustar  \0"),
};

static bool has_magic(const struct magic *magic, const uint8_t *head, size_t size)
{
    if (magic->offset + magic->size > size)
        return false;
    for (size_t i = 0; i < magic->size; i++)
        if (magic->bytes[i] != '?' && (uint8_t)magic->bytes[i] != head[magic->offset + i])
            return false;
    return true;
}

enum packing packing_of(const uint8_t *head, size_t size, size_t *start)
{
    *start = 0;
    do {
        for (size_t i = 0; i < COUNT_OF(MAGICS); i++)
            if (has_magic(&MAGICS[i], head + *start, size - *start))
                return MAGICS[i].packing;
    } while (skip_stray_line(head, size, start));
    *start = 0;
    return PACKING_NONE;
}

const char *packing_name(enum packing packing)
{
    return PACKINGS[packing].name;
}

const char *packing_suffix(enum packing packing)
{
    return PACKINGS[packing].suffix;
}

size_t length_without_packing(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = PACKING_GZIP; i < PACKING_COUNT; i++) {
        size_t suffix = strlen(PACKINGS[i].suffix);
        if (length > suffix && memcmp(name + length - suffix, PACKINGS[i].suffix, suffix) == 0) {
            length -= suffix;
            i = PACKING_NONE;
        }
    }
    return length;
}

static bool is_text(uint8_t byte)
{
    return (byte >= ' ' && byte <= '~') || (byte && strchr("\t\r\n\033", byte));
}

bool skip_stray_line(const uint8_t *head, size_t size, size_t *at)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (!*at && size > mark && memcmp(head, BYTE_ORDER_MARK, mark) == 0) {
        *at = mark;
        return true;
    }
    for (size_t i = *at; i < MIN(size, LONGEST_STRAY_TEXT) && (is_text(head[i]) || head[i] > 127);
         i++)
        if (head[i] == '\n') {
            *at = i + 1;
            return *at < size;
        }
    return false;
}

size_t trailing_zeros(const uint8_t *bytes, size_t size)
{
    if (size && !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0)
        return size;
    size_t count = 0;
    while (count < size && !bytes[size - 1 - count])
        count++;
    return count;
}

size_t trailing_text(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    while (count < MIN(size, LONGEST_STRAY_TEXT) && is_text(bytes[size - 1 - count]))
        count++;
    return count;
}
