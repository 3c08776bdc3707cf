/* A HotSpot JVM whose memory holds still: its settings, and how its references, objects, names and
 * compressed numbers are laid out. */
#pragma once

#include "hotspot/tables.h"

struct hotspot {
    struct memory memory;
    uint64_t library;
    struct tables at;

    uint64_t heap_start, heap_size;
    uint64_t oop_base, klass_base;
    unsigned oop_shift, klass_shift;
    unsigned oop_size;     /* 4 or 8 */
    unsigned klass_offset; /* in a header; 0 if it is in the mark word */
    unsigned klass_size;
    unsigned length_offset; /* of an array */
    unsigned alignment;
    bool has_private_heap; /* so that a fork freezes it */

    char failure[256]; /* a clause: "it uses ZGC" */
    bool lacks_memory;
};

/* `library` is where libjvm's ELF header is mapped. */
bool hotspot_open(struct hotspot *vm, struct memory memory, uint64_t library);

/* Each is false. The first failure is the one that is kept. */
bool hotspot_fail(struct hotspot *vm, const char *format, ...) PRINTF_LIKE(2, 3);
bool hotspot_fail_memory(struct hotspot *vm);

/* Whether it was ending itself as -XX:+CrashOnOutOfMemoryError says. */
bool hotspot_crashed_for_memory(const struct hotspot *vm);

/* The address of a byte that is set while a collection has the world stopped. */
uint64_t hotspot_collection_flag(const struct hotspot *vm);

HOT_INLINE uint64_t word_at(const struct hotspot *vm, uint64_t address)
{
    return peek_word(&vm->memory, address);
}

HOT_INLINE bool is_in_heap(const struct hotspot *vm, uint64_t address)
{
    return address - vm->heap_start < vm->heap_size && address % WORD == 0;
}

HOT_INLINE uint64_t widen_oop(const struct hotspot *vm, uint64_t narrow)
{
    return narrow ? vm->oop_base + (narrow << vm->oop_shift) : 0;
}

/* From a field or an element. */
HOT_INLINE uint64_t decode_oop(const struct hotspot *vm, const uint8_t *bytes)
{
    return vm->oop_size == 4 ? widen_oop(vm, native_number(bytes, 4)) : native_number(bytes, 8);
}

static inline uint64_t oop_at(const struct hotspot *vm, uint64_t address)
{
    const uint8_t *bytes = memory_at(&vm->memory, address, vm->oop_size);
    return bytes ? decode_oop(vm, bytes) : 0;
}

/* Through an OopHandle, which points to a full reference outside the heap. */
static inline uint64_t handle_at(const struct hotspot *vm, uint64_t address)
{
    return word_at(vm, word_at(vm, address));
}

HOT_INLINE uint64_t klass_of(const struct hotspot *vm, uint64_t object)
{
    if (vm->klass_size == WORD)
        return word_at(vm, object + vm->klass_offset);
    uint64_t narrow = vm->klass_offset ? peek_u32(&vm->memory, object + vm->klass_offset)
                                       : word_at(vm, object) >> vm->at.mark_klass_shift;
    return vm->klass_base + (narrow << vm->klass_shift);
}

/* Modified UTF-8, with no zero after it. `at` is NULL if the symbol cannot be read. */
struct symbol {
    const char *at;
    size_t length;
};

struct symbol symbol_at(const struct hotspot *vm, uint64_t address);
bool symbol_is(const struct hotspot *vm, uint64_t address, const char *text);

/* The address of a constant pool's symbol; 0 if it has no such entry. */
uint64_t pool_symbol(const struct hotspot *vm, uint64_t pool, uint32_t index);

/* Reads one of HotSpot's UNSIGNED5 numbers, and moves past it. */
uint32_t take_unsigned(const struct hotspot *vm, uint64_t *address);
int32_t take_signed(const struct hotspot *vm, uint64_t *address);
