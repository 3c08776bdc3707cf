#include "hotspot/compiled_code.h"

#define MOST_CODE_HEAPS 8
#define FREE_SEGMENT 0xff
#define MOST_ENTRIES 1000000 /* in any table of one blob */
#define DEEPEST_INLINING 1000
#define STACK_SLOT_SIZE 4

/* For each segment of a code heap, its map has how far back to go toward the block's start. */
static uint64_t block_in_heap(const struct hotspot *vm, uint64_t heap, uint64_t pc)
{
    const struct tables *at = &vm->at;
    uint64_t low = word_at(vm, heap + at->code_heap_memory + at->space_low);
    if (pc < low || pc >= word_at(vm, heap + at->code_heap_memory + at->space_high))
        return 0;
    unsigned shift = peek_u32(&vm->memory, heap + at->code_heap_shift) & 31;
    uint64_t map = word_at(vm, heap + at->code_heap_map + at->space_low);
    uint64_t segment = (pc - low) >> shift;
    for (unsigned back; (back = peek_u8(&vm->memory, map + segment)); segment -= back)
        if (back == FREE_SEGMENT || back > segment)
            return 0;
    return low + (segment << shift);
}

bool blob_find(const struct hotspot *vm, uint64_t pc, struct blob *blob)
{
    static const char *const NAMES[] = {[BLOB_METHOD] = "nmethod",
                                        [BLOB_NATIVE_METHOD] = "native nmethod",
                                        [BLOB_UPCALL] = "upcall_stub"};
    const struct tables *at = &vm->at;
    uint64_t heaps = word_at(vm, at->code_heaps);
    uint64_t block = 0;
    for (uint32_t i = 0; !block && i < MIN(peek_u32(&vm->memory, heaps), MOST_CODE_HEAPS); i++)
        block =
            block_in_heap(vm, word_at(vm, word_at(vm, heaps + at->growable_data) + WORD * i), pc);
    if (!block)
        return false;
    uint64_t address = block + at->code_block_size;
    int64_t words = (int64_t)peek_int(&vm->memory, address + at->blob_frame_words);
    *blob = (struct blob){address,
                          at->blob_code
                              ? word_at(vm, address + at->blob_code)
                              : address + peek_int(&vm->memory, address + at->blob_code_offset),
                          WORD * (uint64_t)MAX(words, 0), BLOB_STUB};
    char name[16];
    peek_string(&vm->memory, word_at(vm, address + at->blob_name), name, sizeof name);
    for (enum blob_kind kind = BLOB_METHOD; kind < COUNT_OF(NAMES); kind++)
        if (strncmp(name, NAMES[kind], strlen(NAMES[kind])) == 0)
            blob->kind = kind;
    return true;
}

/* A set of oop maps is a count and a size, a pair of offsets for each map, and the maps. An entry
 * is a place and a kind; for the kinds from SAVED up, a register follows. */
void find_saved_registers(const struct hotspot *vm, const struct blob *stub, uint64_t pc,
                          struct frame_values *values)
{
    enum { SAVED = 2, KIND_BITS = 2 };
    uint64_t set = word_at(vm, stub->address + vm->at.blob_oop_maps);
    uint64_t count = MIN(peek_u32(&vm->memory, set), MOST_ENTRIES);
    uint64_t pair = set + WORD;
    uint64_t maps = pair + WORD * count;
    while (pair < maps && peek_int(&vm->memory, pair) != pc - stub->code)
        pair += WORD;
    uint64_t map = pair < maps ? maps + peek_int(&vm->memory, pair + 4) : 0;
    uint64_t at = map + vm->at.oop_map_size;
    /* The slots of the stack are numbered after the registers, from a multiple of 8. */
    uint64_t first_stack_slot = round_up(vm->at.register_count, 8);
    for (uint32_t left = MIN(peek_u32(&vm->memory, map), REGISTER_COUNT); left--;) {
        uint32_t entry = take_unsigned(vm, &at);
        uint32_t kind = entry % (1 << KIND_BITS);
        uint32_t saved = kind >= SAVED ? take_unsigned(vm, &at) : REGISTER_COUNT;
        if (kind == SAVED && saved < REGISTER_COUNT)
            values->registers[saved] =
                values->sp + STACK_SLOT_SIZE * ((entry >> KIND_BITS) - first_stack_slot);
    }
}

/* The parts of an nmethod. */
struct debug_info {
    uint64_t scopes, pcs, pcs_end, oops, metadata;
};

static struct debug_info debug_info_of(const struct hotspot *vm, uint64_t nmethod)
{
    const struct tables *at = &vm->at;
    const struct memory *memory = &vm->memory;
    if (!at->nmethod_immutable_data)
        return (struct debug_info){word_at(vm, nmethod + at->nmethod_scopes),
                                   nmethod + peek_int(memory, nmethod + at->nmethod_pcs),
                                   nmethod + peek_int(memory, nmethod + at->nmethod_pcs_end),
                                   nmethod + peek_int(memory, nmethod + at->nmethod_oops),
                                   nmethod + peek_int(memory, nmethod + at->nmethod_metadata)};
    uint64_t data = word_at(vm, nmethod + at->nmethod_immutable_data);
    uint64_t scopes = data + peek_int(memory, nmethod + at->nmethod_scopes);
    return (struct debug_info){scopes, data + peek_int(memory, nmethod + at->nmethod_pcs), scopes,
                               nmethod + peek_int(memory, nmethod + at->blob_data_offset),
                               word_at(vm, nmethod + at->blob_mutable_data) +
                                   peek_int(memory, nmethod + at->blob_relocation_size)};
}

/* HotSpot's PcDesc. The table is in the order of the code, between two sentinels with no scope. */
struct pc_entry {
    int32_t offset, scope, objects, flags;
};

static struct pc_entry entry_at(const struct hotspot *vm, const struct debug_info *info,
                                uint64_t index)
{
    struct pc_entry entry = {0};
    const uint8_t *bytes = memory_at(&vm->memory, info->pcs + index * sizeof entry, sizeof entry);
    return bytes ? *(struct pc_entry *)memcpy(&entry, bytes, sizeof entry) : entry;
}

/* One with no scope if there is none. Unless `is_exact`, the next will do, or else the last. */
static struct pc_entry find_entry(const struct hotspot *vm, const struct debug_info *info,
                                  uint64_t offset, bool is_exact)
{
    uint64_t count = MIN((info->pcs_end - info->pcs) / sizeof(struct pc_entry), MOST_ENTRIES);
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (entry_at(vm, info, middle).offset < (int64_t)offset)
            low = middle + 1;
        else
            high = middle;
    }
    struct pc_entry entry = low < count ? entry_at(vm, info, low) : (struct pc_entry){0};
    while (!is_exact && !entry.scope && low)
        entry = entry_at(vm, info, --low);
    return !is_exact || entry.offset == (int64_t)offset ? entry : (struct pc_entry){0};
}

enum value_code {
    CODE_LOCATION,
    CODE_INT,
    CODE_OOP,
    CODE_LONG,
    CODE_DOUBLE,
    CODE_OBJECT, /* one that was optimised away, with the values of its fields */
    CODE_OBJECT_ID,
    CODE_BOX,
    CODE_MARKER,
    CODE_MERGE, /* one of several such objects, or a real one */
};

#define LOCATION_OOP 2
#define LOCATION_TYPE 0x0f
#define LOCATION_IN_REGISTER 0x10
#define LOCATION_SHIFT 5
#define MOST_OBJECTS 256

struct scope_reader {
    const struct hotspot *vm;
    struct debug_info info;
    const struct frame_values *values;
    const struct scope_visitor *visitor;
    unsigned depth;
    /* All the objects are described first, and the scopes then refer to them by id. */
    struct {
        uint32_t id;
        uint64_t description; /* 0 once it has been reported */
    } objects[MOST_OBJECTS];
    size_t object_count;
};

static uint64_t located_reference(const struct scope_reader *reader, uint32_t location)
{
    const struct hotspot *vm = reader->vm;
    const struct frame_values *values = reader->values;
    uint32_t type = location & LOCATION_TYPE;
    uint32_t place = location >> LOCATION_SHIFT;
    uint64_t address = !(location & LOCATION_IN_REGISTER)
                           ? values->sp + STACK_SLOT_SIZE * (uint64_t)place
                       : place < REGISTER_COUNT ? values->registers[place]
                                                : 0;
    if (type == vm->at.location_narrow_oop || (type == LOCATION_OOP && values->are_narrow))
        return widen_oop(vm, peek_u32(&vm->memory, address));
    /* Compiled code may widen a null without a check. */
    uint64_t object = type == LOCATION_OOP ? word_at(vm, address) : 0;
    return object == vm->oop_base ? 0 : object;
}

static bool read_value(struct scope_reader *reader, uint64_t *at, uint32_t slot);

static bool report(const struct scope_reader *reader, uint64_t object, uint32_t slot)
{
    return !object ||
           reader->visitor->reference(reader->visitor->context, object, slot, reader->depth);
}

/* `*at` is just past its id. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_OBJECTS
static bool read_object(struct scope_reader *reader, uint64_t *at, bool is_merge, uint32_t slot)
{
    *at += !is_merge && reader->vm->at.version >= 22; /* whether it is a root */
    bool read = ++reader->depth <= MOST_OBJECTS && read_value(reader, at, NONE) &&
                (!is_merge || read_value(reader, at, slot));
    for (uint32_t left = take_unsigned(reader->vm, at); read && left--;)
        read = left < MOST_ENTRIES && read_value(reader, at, slot);
    reader->depth--;
    return read;
}

/* With a `slot` of NONE it only steps over the value, and notes the objects that it describes. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool read_value(struct scope_reader *reader, uint64_t *at, uint32_t slot)
{
    const struct hotspot *vm = reader->vm;
    uint64_t start = *at;
    enum value_code code = take_unsigned(vm, at);
    uint32_t number = code == CODE_MARKER ? 0 : take_unsigned(vm, at);
    if (code == CODE_LONG || code == CODE_DOUBLE)
        take_unsigned(vm, at);
    if (code == CODE_OBJECT || code == CODE_BOX || code == CODE_MERGE) {
        if (slot == NONE && reader->object_count < MOST_OBJECTS) {
            reader->objects[reader->object_count].id = number;
            reader->objects[reader->object_count++].description = start;
        }
        return read_object(reader, at, code == CODE_MERGE, slot);
    }
    if (slot == NONE || code > CODE_MERGE)
        return code <= CODE_MERGE;
    if (code == CODE_LOCATION)
        return report(reader, located_reference(reader, number), slot);
    if (code == CODE_OOP && number)
        return report(reader, word_at(vm, reader->info.oops + WORD * (number - 1)), slot);
    for (size_t i = 0; code == CODE_OBJECT_ID && i < reader->object_count; i++) {
        uint64_t description = reader->objects[i].description;
        if (reader->objects[i].id == number && description) {
            reader->objects[i].description = 0;
            return read_value(reader, &description, slot);
        }
    }
    return true;
}

/* A list is its length and its values. They take the slots from `*slot`, unless that is NONE. */
static bool read_values(struct scope_reader *reader, uint32_t offset, uint32_t *slot)
{
    uint64_t at = reader->info.scopes + offset;
    for (uint32_t left = offset && reader->values ? take_unsigned(reader->vm, &at) : 0; left--;
         *slot += *slot != NONE)
        if (left > UINT16_MAX || !read_value(reader, &at, *slot))
            return false;
    return true;
}

bool visit_scopes(const struct hotspot *vm, const struct blob *nmethod, uint64_t pc,
                  const struct frame_values *values, const struct scope_visitor *visitor)
{
    struct scope_reader reader; /* too large to clear for every frame */
    reader.vm = vm;
    reader.info = debug_info_of(vm, nmethod->address);
    reader.values = values;
    reader.visitor = visitor;
    reader.depth = 0;
    reader.object_count = 0;
    struct pc_entry entry = find_entry(vm, &reader.info, pc - nmethod->code, values);
    /* A frame that awaits deoptimization returns to a handler, and keeps its own address aside. */
    if (!entry.scope && values) {
        pc = word_at(vm, values->sp +
                             peek_int(&vm->memory, nmethod->address + vm->at.nmethod_original_pc));
        entry = find_entry(vm, &reader.info, pc - nmethod->code, true);
    }
    if (!entry.scope || !read_values(&reader, (uint32_t)entry.objects, &(uint32_t){NONE}))
        return false;
    uint32_t scope = (uint32_t)entry.scope;
    for (int depth = 0; scope && depth < DEEPEST_INLINING; depth++) {
        uint64_t at = reader.info.scopes + scope;
        scope = take_unsigned(vm, &at);
        uint64_t method = word_at(vm, reader.info.metadata + WORD * take_unsigned(vm, &at) - WORD);
        uint32_t location_plus_one = take_unsigned(vm, &at); /* 0 at the method's entry */
        uint32_t locals = take_unsigned(vm, &at);
        uint32_t operands = take_unsigned(vm, &at);
        uint32_t slot = 0;
        if (!visitor->method(visitor->context, method, MAX(location_plus_one, 1) - 1) ||
            !read_values(&reader, locals, &slot) || !read_values(&reader, operands, &slot))
            return false;
    }
    return !scope;
}
