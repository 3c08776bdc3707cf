#include "heap/names.h"

#include <isa-l/crc64.h>
#include <string.h>

bool names_intern(struct names *names, const char *string, uint32_t *name, struct error *error)
{
    size_t length = strlen(string);
    *name = 0;
    if (!length)
        return true;

    /* Strings that collide take the following keys. */
    uint64_t key = crc64_ecma_refl(0, (const uint8_t *)string, length);
    for (; (*name = map_get(&names->by_hash, key)) != NONE; key++)
        if (strcmp(names_get(names, *name), string) == 0)
            return true;

    if (!names->chars.count && !array_push(&names->chars, error, '\0'))
        return false;
    if (names->chars.count + length >= NONE)
        return fail(error, "the heap has more than 4 GiB of names, which is the limit");
    *name = (uint32_t)names->chars.count;
    return array_append(&names->chars, string, length + 1, error) &&
           map_put(&names->by_hash, key, *name, error);
}

void names_free(struct names *names)
{
    array_free(&names->chars);
    map_free(&names->by_hash);
}
