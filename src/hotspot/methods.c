/* A ConstMethod is followed by the code and then the line numbers. Its other tables are packed
 * backwards from its end, each with its length after it. */
#include "hotspot/methods.h"

#define ACCESS_STATIC 0x0008
#define ACCESS_NATIVE 0x0100
#define MOST_METHODS 66000
#define MOST_LINE_ENTRIES 66000
#define LONG_LINE_ENTRY 0xff

enum table_flag {
    HAS_LINES = 0x01,
    HAS_CHECKED_EXCEPTIONS = 0x02,
    HAS_VARIABLES = 0x04,
    HAS_HANDLERS = 0x08,
    HAS_GENERIC_SIGNATURE = 0x10,
    HAS_PARAMETERS = 0x20,
    HAS_ANNOTATIONS = 0x780, /* four kinds, each a pointer */
};

struct variable {
    uint16_t start, length, name, descriptor, signature, slot;
};

bool method_read(const struct vm_classes *classes, uint64_t address, struct vm_method *method)
{
    const struct hotspot *vm = classes->vm;
    const struct memory *memory = &vm->memory;
    uint64_t constant = word_at(vm, address + vm->at.method_constant);
    uint64_t pool = word_at(vm, constant + vm->at.constant_pool);
    unsigned access = peek_u16(memory, address + vm->at.method_access);
    *method = (struct vm_method){
        .class = class_with_klass(classes, word_at(vm, pool + vm->at.pool_holder)),
        .constant = constant,
        .pool = pool,
        .name = pool_symbol(vm, pool, peek_u16(memory, constant + vm->at.constant_name)),
        .signature = pool_symbol(vm, pool, peek_u16(memory, constant + vm->at.constant_signature)),
        .code = constant + vm->at.constant_size,
        .code_size = peek_u16(memory, constant + vm->at.constant_code_size),
        .local_count = peek_u16(memory, constant + vm->at.constant_locals),
        .parameter_count = peek_u16(memory, constant + vm->at.constant_parameters),
        .is_static = access & ACCESS_STATIC,
        .is_native = access & ACCESS_NATIVE};
    return method->class && method->name && method->signature;
}

uint64_t method_named(const struct vm_classes *classes, const struct vm_class *class,
                      const char *name)
{
    const struct hotspot *vm = classes->vm;
    uint64_t array = class ? word_at(vm, class->klass + vm->at.klass_methods) : 0;
    for (uint64_t i = 1; i <= MIN(peek_u32(&vm->memory, array), MOST_METHODS); i++) {
        struct vm_method method;
        uint64_t address = word_at(vm, array + WORD * i);
        if (method_read(classes, address, &method) && symbol_is(vm, method.name, name))
            return address;
    }
    return 0;
}

static unsigned tables_of(const struct hotspot *vm, const struct vm_method *method)
{
    return peek_u16(&vm->memory, method->constant + vm->at.constant_flags);
}

/* An entry is the change from the one before: five bits of location and three of line, or a mark
 * and both in full. They need not be in order, and the first at a location wins. */
int32_t method_line(const struct hotspot *vm, const struct vm_method *method, uint32_t wanted)
{
    uint64_t at = method->code + method->code_size;
    uint32_t location = 0, line = 0, best_location = 0;
    int32_t best = -1;
    for (int i = 0; tables_of(vm, method) & HAS_LINES && i < MOST_LINE_ENTRIES; i++) {
        unsigned byte = peek_u8(&vm->memory, at++);
        if (!byte)
            break;
        location += byte == LONG_LINE_ENTRY ? (uint32_t)take_signed(vm, &at) : byte >> 3;
        line += byte == LONG_LINE_ENTRY ? (uint32_t)take_signed(vm, &at) : byte & 7;
        if (location == wanted)
            return (int32_t)line;
        if (location < wanted && location >= best_location) {
            best_location = location;
            best = (int32_t)line;
        }
    }
    return best;
}

uint64_t method_source_file(const struct hotspot *vm, const struct vm_method *method)
{
    uint64_t klass = method->class->klass;
    uint64_t pool = word_at(vm, klass + vm->at.klass_constants);
    return pool_symbol(vm, pool,
                       peek_u16(&vm->memory, vm->at.pool_source_file
                                                 ? pool + vm->at.pool_source_file
                                                 : klass + vm->at.klass_source_file));
}

static uint32_t find_table(const struct hotspot *vm, const struct vm_method *method,
                           enum table_flag wanted, uint64_t *first)
{
    static const struct {
        enum table_flag flag;
        unsigned entry_size;
    } FROM_THE_END[] = {{HAS_PARAMETERS, 4},
                        {HAS_CHECKED_EXCEPTIONS, 2},
                        {HAS_HANDLERS, sizeof(struct handler)},
                        {HAS_VARIABLES, sizeof(struct variable)}};
    unsigned tables = tables_of(vm, method);
    *first = method->constant +
             WORD * peek_u32(&vm->memory, method->constant + vm->at.constant_words) -
             WORD * (unsigned)__builtin_popcount(tables & HAS_ANNOTATIONS) -
             (tables & HAS_GENERIC_SIGNATURE ? 2 : 0);
    for (size_t i = 0; i < COUNT_OF(FROM_THE_END); i++) {
        if (!(tables & FROM_THE_END[i].flag))
            continue;
        uint32_t count = peek_u16(&vm->memory, *first - 2);
        *first -= 2 + count * FROM_THE_END[i].entry_size;
        if (FROM_THE_END[i].flag == wanted)
            return count;
    }
    return 0;
}

uint32_t method_handlers(const struct hotspot *vm, const struct vm_method *method, uint64_t *first)
{
    return find_table(vm, method, HAS_HANDLERS, first);
}

uint64_t method_variable(const struct hotspot *vm, const struct vm_method *method,
                         uint32_t location, uint32_t slot)
{
    uint64_t first = 0;
    uint32_t count = find_table(vm, method, HAS_VARIABLES, &first);
    const uint8_t *table = memory_at(&vm->memory, first, count * sizeof(struct variable));
    for (uint32_t i = 0; table && i < count; i++) {
        struct variable variable;
        memcpy(&variable, table + i * sizeof variable, sizeof variable);
        if (variable.slot == slot && location - variable.start < variable.length)
            return pool_symbol(vm, method->pool, variable.name);
    }
    return 0;
}
