#include "hotspot/local_types.h"

#include "base/bytes.h"
#include "hotspot/opcodes.h"

#define OP_BREAKPOINT OPCODE_COUNT

enum { UNREACHED, SETTLED, PENDING };

struct analysis {
    struct local_types *scratch;
    const uint8_t *code;
    uint32_t size;
    uint32_t first_slot;
    const uint8_t *handlers;
    uint32_t handler_count;
};

void local_types_free(struct local_types *scratch)
{
    list_free(&scratch->references);
    list_free(&scratch->states);
    list_free(&scratch->pending);
}

/* HotSpot rewrites instructions to quicker ones of its own as it runs them. One that stands for
 * several replaces only the first opcode. This gives a standard one of the same size and flow. */
static unsigned standard_opcode(unsigned opcode)
{
    static const uint8_t REWRITTEN[256] = {[203 ... 219] = OP_GETFIELD,
                                           [220 ... 223] = OP_ILOAD_0,
                                           [224 ... 226] = OP_ILOAD,
                                           [227] = OP_INVOKEVIRTUAL,
                                           [228 ... 229] = OP_LOOKUPSWITCH,
                                           [230] = OP_LDC,
                                           [231] = OP_LDC_W,
                                           [232] = OP_RETURN,
                                           [233] = OP_INVOKEVIRTUAL,
                                           [234 ... 235] = OP_GETFIELD,
                                           [236] = OP_ILOAD_0,
                                           [237] = OP_ILOAD};
    if (opcode < OP_BREAKPOINT)
        return opcode;
    /* What a debugger's breakpoint hides is unknown, so no path goes through it. */
    return REWRITTEN[opcode] ? REWRITTEN[opcode] : OP_ATHROW;
}

/* Past the end of the code it is 0. */
static uint32_t operand(const struct analysis *analysis, uint64_t at, unsigned size)
{
    return at + size <= analysis->size ? (uint32_t)load_be(analysis->code + at, size) : 0;
}

static void reach(const struct analysis *analysis, uint32_t location, uint64_t references)
{
    struct local_types *scratch = analysis->scratch;
    if (location >= analysis->size)
        return;
    uint8_t *state = &scratch->states.at[location];
    uint64_t *known = &scratch->references.at[location];
    if (*state != UNREACHED && (*known & references) == *known)
        return;
    *known = *state == UNREACHED ? references : *known & references;
    if (*state != PENDING)
        scratch->pending.at[scratch->pending.count++] = (uint16_t)location;
    *state = PENDING;
}

static uint64_t bit_of(const struct analysis *analysis, uint32_t slot)
{
    return slot - analysis->first_slot < 64 ? (uint64_t)1 << (slot - analysis->first_slot) : 0;
}

/* `kind` is the store's place in its family of five. */
static uint64_t store(const struct analysis *analysis, uint64_t references, unsigned kind,
                      uint32_t slot)
{
    if (kind == family_place('L'))
        return references | bit_of(analysis, slot);
    bool is_wide = kind == family_place('J') || kind == family_place('D');
    return references & ~(bit_of(analysis, slot) | bit_of(analysis, slot + is_wide));
}

static void follow_switch(const struct analysis *analysis, uint32_t location, bool has_keys,
                          uint64_t references)
{
    uint64_t at = (location + 4U) & ~3U;
    uint32_t count = has_keys ? operand(analysis, at + 4, 4)
                              : operand(analysis, at + 8, 4) - operand(analysis, at + 4, 4) + 1;
    reach(analysis, location + operand(analysis, at, 4), references);
    for (at += 12; count-- && at < analysis->size; at += has_keys ? 8 : 4)
        reach(analysis, location + operand(analysis, at, 4), references);
}

static void follow(const struct analysis *analysis, uint32_t location)
{
    uint64_t references = analysis->scratch->references.at[location];
    for (uint32_t i = 0; i < analysis->handler_count; i++) {
        struct handler handler;
        memcpy(&handler, analysis->handlers + i * sizeof handler, sizeof handler);
        if (location >= handler.start && location < handler.end)
            reach(analysis, handler.target, references);
    }
    bool is_wide = analysis->code[location] == OP_WIDE;
    unsigned opcode = standard_opcode(operand(analysis, location + is_wide, 1));
    uint32_t first_operand = location + is_wide + 1;
    unsigned size = operand_size(opcode) << is_wide;
    if (op_in(opcode, OP_ISTORE, OP_ASTORE))
        references =
            store(analysis, references, opcode - OP_ISTORE, operand(analysis, first_operand, size));
    else if (op_in(opcode, OP_ISTORE_0, OP_IASTORE - 1))
        references =
            store(analysis, references, (opcode - OP_ISTORE_0) / 4, (opcode - OP_ISTORE_0) % 4);
    else if (is_switch(opcode))
        follow_switch(analysis, location, opcode == OP_LOOKUPSWITCH, references);
    else if (is_jump(opcode))
        reach(analysis,
              (uint32_t)((int32_t)location + (int16_t)operand(analysis, first_operand, 2)),
              references);
    else if (op_in(opcode, OP_GOTO_W, OP_JSR_W))
        reach(analysis, location + operand(analysis, first_operand, 4), references);
    /* A subroutine is taken to return with the slots as they were. */
    if (falls_through(opcode) && opcode != OP_GOTO_W)
        reach(analysis, first_operand + size, references);
}

static uint64_t parameters_of(const struct analysis *analysis, struct symbol signature,
                              bool is_static)
{
    uint64_t references = is_static ? 0 : bit_of(analysis, 0);
    uint32_t slot = !is_static;
    for (size_t i = 1; i < signature.length && signature.at[i] != ')'; i++) {
        unsigned letter = (uint8_t)signature.at[i];
        references = store(analysis, references, family_place(letter), slot);
        slot += slots_of(letter);
        while (i + 1 < signature.length && signature.at[i] == '[')
            i++;
        for (bool is_class = signature.at[i] == 'L';
             is_class && i + 1 < signature.length && signature.at[i] != ';';)
            i++;
    }
    return references;
}

bool find_reference_locals(struct local_types *scratch, struct hotspot *vm,
                           const struct vm_method *method, uint32_t location, uint32_t first_slot,
                           uint64_t *references)
{
    uint64_t handlers = 0;
    struct analysis analysis = {scratch, memory_at(&vm->memory, method->code, method->code_size),
                                method->code_size, first_slot,
                                .handler_count = method_handlers(vm, method, &handlers)};
    analysis.handlers =
        memory_at(&vm->memory, handlers, analysis.handler_count * sizeof(struct handler));
    analysis.handler_count = analysis.handlers ? analysis.handler_count : 0;
    *references = 0;
    if (!analysis.code || location >= analysis.size)
        return true;
    if (!list_reserve(&scratch->references, analysis.size) ||
        !list_reserve(&scratch->states, analysis.size) ||
        !list_reserve(&scratch->pending, analysis.size))
        return hotspot_fail_memory(vm);
    memset(scratch->states.at, UNREACHED, analysis.size);
    scratch->pending.count = 0;
    reach(&analysis, 0,
          parameters_of(&analysis, symbol_at(vm, method->signature), method->is_static));
    while (scratch->pending.count) {
        uint32_t next = scratch->pending.at[--scratch->pending.count];
        scratch->states.at[next] = SETTLED;
        follow(&analysis, next);
    }
    /* Behind a breakpoint, any slot may be one. The caller checks what each points to. */
    *references = scratch->states.at[location] ? scratch->references.at[location] : UINT64_MAX;
    return true;
}
