#include "hotspot/global_roots.h"

/* OopStorage is not in the tables: a name and an array of blocks, each of 64 references, a mask of
 * those in use and its owner. The name and the owners are checked. */
enum {
    STORAGE_BLOCKS = 8,
    BLOCKS_COUNT = 8,
    BLOCKS_FIRST = 24,
    BLOCK_MASK = 512,
    BLOCK_OWNER = 520
};

#define NEIGHBOURING_STATICS 256

static bool is_named(const struct hotspot *vm, uint64_t storage, const char *prefix)
{
    char name[2 * WORD];
    uint64_t text = is_readable(&vm->memory, storage) ? word_at(vm, storage) : 0;
    return is_readable(&vm->memory, text) &&
           strcmp(peek_string(&vm->memory, text, name, strlen(prefix) + 1), prefix) == 0;
}

static bool read_storage(global_roots *roots, struct hotspot *vm, uint64_t storage)
{
    uint64_t blocks = word_at(vm, storage + STORAGE_BLOCKS);
    for (uint64_t i = 0; i < word_at(vm, blocks + BLOCKS_COUNT); i++) {
        uint64_t block = word_at(vm, blocks + BLOCKS_FIRST + WORD * i);
        if (word_at(vm, block + BLOCK_OWNER) != storage)
            return false;
        for (uint64_t used = word_at(vm, block + BLOCK_MASK); used; used &= used - 1) {
            uint64_t handle = block + WORD * (unsigned)__builtin_ctzll(used);
            struct global_root root = {handle, word_at(vm, handle)};
            if (root.object && !list_push(roots, root))
                return hotspot_fail_memory(vm);
        }
    }
    return true;
}

/* The tables lack this static of Universe, so it is sought beside one that they have. JDK 11 has no
 * such storage. It holds only the JDK's own objects, so a dump can do without. */
static uint64_t find_own_storage(const struct hotspot *vm)
{
    for (uint64_t i = 0; i <= 2 * NEIGHBOURING_STATICS; i++) {
        uint64_t place = vm->at.heap + WORD * (i - NEIGHBOURING_STATICS);
        if (is_readable(&vm->memory, place) && is_named(vm, word_at(vm, place), "VM Global"))
            return word_at(vm, place);
    }
    return 0;
}

bool global_roots_read(global_roots *roots, struct hotspot *vm)
{
    uint64_t jni = word_at(vm, vm->at.global_handles);
    return (is_named(vm, jni, "JNI ") && read_storage(roots, vm, jni) &&
            read_storage(roots, vm, find_own_storage(vm))) ||
           hotspot_fail(vm, "its JNI references are not where they are known to be");
}
