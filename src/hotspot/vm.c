#include "hotspot/vm.h"

#include "hotspot/exports.h"

#include <stdarg.h>
#include <stdio.h>

#define MOST_FLAGS 10000
#define LARGEST_HEAP (16384 * GIB)

bool hotspot_fail(struct hotspot *vm, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*vm->failure)
        vsnprintf(vm->failure, sizeof vm->failure, format, arguments);
    va_end(arguments);
    return false;
}

bool hotspot_fail_memory(struct hotspot *vm)
{
    vm->lacks_memory = true;
    return hotspot_fail(vm, "there was no memory to read it with");
}

/* The first `size` bytes of its value. One that this build lacks is 0. */
static uint64_t flag(const struct hotspot *vm, const char *name, size_t size)
{
    uint64_t entry = word_at(vm, vm->at.flags);
    for (uint64_t left = MIN(word_at(vm, vm->at.flag_count), MOST_FLAGS); left--;
         entry += vm->at.flag_size) {
        char own[64];
        if (strcmp(peek_string(&vm->memory, word_at(vm, entry + vm->at.flag_name), own, sizeof own),
                   name) == 0)
            return peek(&vm->memory, word_at(vm, entry + vm->at.flag_address), size);
    }
    return 0;
}

static bool is_set(const struct hotspot *vm, const char *name)
{
    return flag(vm, name, 1);
}

static bool read_tables(struct hotspot *vm, uint64_t library)
{
    const char *lacking = "";
    switch (tables_read(&vm->at, &vm->memory, library, &lacking)) {
    case TABLES_ABSENT:
        return hotspot_fail(vm, "HotSpot's tables for debuggers cannot be found in it");
    case TABLES_OTHER_RELEASE:
        return hotspot_fail(
            vm, "Holdfast knows the memory of JDK 11, 17, 21 and 25, and it is %s%.0u",
            vm->at.version > 8 ? "JDK " : "an older one", vm->at.version > 8 ? vm->at.version : 0);
    case TABLES_INCOMPLETE:
        return hotspot_fail(vm, "its tables for debuggers lack %s", lacking);
    default:
        return true;
    }
}

/* The others move objects while the program runs, so a reference may not be an address. */
static bool check_collector(struct hotspot *vm)
{
    if (is_set(vm, "UseG1GC") || is_set(vm, "UseParallelGC") || is_set(vm, "UseSerialGC"))
        return true;
    return hotspot_fail(vm, "Holdfast knows the heaps of G1, Parallel and Serial, and it uses %s",
                        is_set(vm, "UseZGC")            ? "ZGC"
                        : is_set(vm, "UseShenandoahGC") ? "Shenandoah"
                                                        : "another collector");
}

bool hotspot_open(struct hotspot *vm, struct memory memory, uint64_t library)
{
    const struct tables *at = &vm->at;
    *vm = (struct hotspot){.memory = memory, .library = library};
    if (!read_tables(vm, library))
        return false;
    uint64_t heap = word_at(vm, at->heap);
    if (!heap)
        return hotspot_fail(vm, "it had not made its heap yet");
    if (!check_collector(vm))
        return false;
    vm->heap_start = word_at(vm, heap + at->heap_region);
    vm->heap_size = WORD * word_at(vm, heap + at->heap_region + WORD);
    vm->oop_base = word_at(vm, at->oop_base);
    vm->klass_base = word_at(vm, at->klass_base);
    vm->oop_size = is_set(vm, "UseCompressedOops") ? 4 : 8;
    vm->klass_size = is_set(vm, "UseCompressedClassPointers") ? 4 : 8;
    vm->oop_shift = vm->oop_size == WORD ? 0 : peek_u32(&memory, at->oop_shift);
    vm->klass_shift = vm->klass_size == WORD ? 0 : peek_u32(&memory, at->klass_shift);
    vm->klass_offset = is_set(vm, "UseCompactObjectHeaders") ? 0 : WORD;
    vm->length_offset = vm->klass_offset ? vm->klass_offset + vm->klass_size : WORD;
    vm->alignment = (unsigned)flag(vm, "ObjectAlignmentInBytes", 4);
    /* A fork has no huge pages set aside for it, and a file's pages are shared with it. */
    vm->has_private_heap = !flag(vm, "AllocateHeapAt", WORD) &&
                           (!is_set(vm, "UseLargePages") || is_set(vm, "UseTransparentHugePages"));
    return (vm->heap_size && vm->heap_size <= LARGEST_HEAP && vm->heap_start % WORD == 0 &&
            vm->heap_start && vm->heap_start < UINT64_MAX / 2 && vm->oop_shift < 32 &&
            vm->klass_shift < 32 && at->mark_klass_shift < 64 && vm->alignment >= WORD) ||
           hotspot_fail(vm, "the description of its heap makes no sense");
}

/* The report of a fatal error keeps its message in a static buffer. */
bool hotspot_crashed_for_memory(const struct hotspot *vm)
{
    return statics_have_text(&vm->memory, vm->library, "OutOfMemory encountered: ");
}

uint64_t hotspot_collection_flag(const struct hotspot *vm)
{
    return word_at(vm, vm->at.heap) + vm->at.heap_is_collecting;
}

struct symbol symbol_at(const struct hotspot *vm, uint64_t address)
{
    size_t length = peek_u16(&vm->memory, address + vm->at.symbol_length);
    const char *text = (const char *)memory_at(&vm->memory, address + vm->at.symbol_body, length);
    return (struct symbol){text, text ? length : 0};
}

bool symbol_is(const struct hotspot *vm, uint64_t address, const char *text)
{
    struct symbol symbol = symbol_at(vm, address);
    return symbol.at && symbol.length == strlen(text) &&
           memcmp(symbol.at, text, symbol.length) == 0;
}

uint64_t pool_symbol(const struct hotspot *vm, uint64_t pool, uint32_t index)
{
    return index && index < peek_u32(&vm->memory, pool + vm->at.pool_length)
               ? word_at(vm, pool + vm->at.pool_size + WORD * index)
               : 0;
}

/* Each byte but the last is one of 64 high values. From JDK 20 no byte is zero. */
uint32_t take_unsigned(const struct hotspot *vm, uint64_t *address)
{
    uint32_t excluded = vm->at.version >= 20;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift < 30; shift += 6) {
        uint32_t byte = peek_u8(&vm->memory, (*address)++);
        sum += (byte - MIN(byte, excluded)) << shift;
        if (byte < 192)
            break;
    }
    return sum;
}

int32_t take_signed(const struct hotspot *vm, uint64_t *address)
{
    uint32_t folded = take_unsigned(vm, address);
    return (int32_t)(folded >> 1 ^ -(folded & 1));
}
