/* The formats are those of the Linux Standard Base ("Exception Frames") and DWARF 5, section 6.4.
 */
#include "probe/frame_rules.h"

#include <link.h>
#include <string.h>

#define WORD ((int64_t)sizeof(uintptr_t))

#if defined(__aarch64__)
enum { FP_REGISTER = 29, SP_REGISTER = 31 };
#else
enum { FP_REGISTER = 6, SP_REGISTER = 7 };
#endif

enum encoding { UDATA4 = 0x03, SDATA4 = 0x0b, DATAREL_SDATA4 = 0x3b };

#define LOST INT64_MAX
#define DEEPEST_STATE 8

struct row {
    uint64_t cfa_register;
    int64_t cfa_offset;
    int64_t return_address_at; /* each is an offset from the CFA, 0 if not saved, or LOST */
    int64_t fp_at;
};

struct machine {
    const uint8_t *at;
    const uint8_t *end;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
    uint64_t distance; /* from the current row's address to the one that is wanted */
    struct row row;
    struct row initial;
    struct row remembered[DEEPEST_STATE];
    size_t depth;
    bool done;
    bool failed;
};

static uint64_t take_fixed(struct machine *machine, size_t size)
{
    uint64_t value = 0;
    machine->failed |= size > (size_t)(machine->end - machine->at);
    if (!machine->failed) {
        memcpy(&value, machine->at, MIN(size, sizeof value));
        machine->at += size;
    }
    return value;
}

static uint64_t take_leb128(struct machine *machine, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 57; shift += 7) {
        uint64_t byte = take_fixed(machine, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && byte & 0x40 ? value | UINT64_MAX << (shift + 7) : value;
    }
    machine->failed = true;
    return 0;
}

static uint64_t take_unsigned(struct machine *machine)
{
    return take_leb128(machine, false);
}

static int64_t take_offset(struct machine *machine, bool is_signed)
{
    return (int64_t)(take_leb128(machine, is_signed) * (uint64_t)machine->data_factor);
}

static uint64_t take_encoded(struct machine *machine, uint64_t encoding)
{
    static const uint8_t SIZES[8] = {8, 0, 2, 4, 8};
    size_t size = SIZES[encoding & 7];
    return size ? take_fixed(machine, size) : take_unsigned(machine);
}

static void advance(struct machine *machine, uint64_t steps)
{
    machine->done = steps * machine->code_factor > machine->distance;
    machine->distance -= steps * machine->code_factor;
}

static void save(struct machine *machine, uint64_t number, int64_t at)
{
    if (number == machine->return_register)
        machine->row.return_address_at = at;
    else if (number == FP_REGISTER)
        machine->row.fp_at = at;
}

static void restore(struct machine *machine, uint64_t number)
{
    save(machine, number,
         number == FP_REGISTER ? machine->initial.fp_at : machine->initial.return_address_at);
}

static void run_register_operation(struct machine *machine, uint64_t operation)
{
    uint64_t number = take_unsigned(machine);
    switch (operation) {
    case 0x05: /* offset_extended */
    case 0x11: /* offset_extended_sf */
        save(machine, number, take_offset(machine, operation == 0x11));
        return;
    case 0x06: /* restore_extended */
        restore(machine, number);
        return;
    case 0x08: /* same_value */
        save(machine, number, 0);
        return;
    case 0x09: /* register */
    case 0x14: /* val_offset */
    case 0x15: /* val_offset_sf */
        take_unsigned(machine);
        break;
    case 0x10: /* expression */
    case 0x16: /* val_expression */
        take_fixed(machine, take_unsigned(machine));
        break;
    default:
        machine->failed |= operation != 0x07; /* undefined */
    }
    save(machine, number, LOST);
}

static void run_operation(struct machine *machine, uint64_t operation)
{
    struct row *row = &machine->row;
    switch (operation < 0x40 ? operation : operation & 0xc0) {
    case 0x40: /* advance_loc */
        advance(machine, operation & 0x3f);
        break;
    case 0x80: /* offset */
        save(machine, operation & 0x3f, take_offset(machine, false));
        break;
    case 0xc0: /* restore */
        restore(machine, operation & 0x3f);
        break;
    case 0x00: /* nop */
    case 0x2d: /* AARCH64_negate_ra_state */
        break;
    case 0x02: /* advance_loc1, 2 and 4 */
    case 0x03:
    case 0x04:
        advance(machine, take_fixed(machine, (size_t)1 << (operation - 2)));
        break;
    case 0x0a: /* remember_state */
        if (!(machine->failed |= machine->depth == DEEPEST_STATE))
            machine->remembered[machine->depth++] = *row;
        break;
    case 0x0b: /* restore_state */
        if (!(machine->failed |= !machine->depth))
            *row = machine->remembered[--machine->depth];
        break;
    case 0x0c: /* def_cfa */
    case 0x0d: /* def_cfa_register */
    case 0x12: /* def_cfa_sf */
        row->cfa_register = take_unsigned(machine);
        if (operation != 0x0d)
            row->cfa_offset =
                operation == 0x12 ? take_offset(machine, true) : (int64_t)take_unsigned(machine);
        break;
    case 0x0e: /* def_cfa_offset */
        row->cfa_offset = (int64_t)take_unsigned(machine);
        break;
    case 0x13: /* def_cfa_offset_sf */
        row->cfa_offset = take_offset(machine, true);
        break;
    case 0x0f: /* def_cfa_expression */
        take_fixed(machine, take_unsigned(machine));
        row->cfa_register = LOST;
        break;
    case 0x2e: /* GNU_args_size */
        take_unsigned(machine);
        break;
    default:
        run_register_operation(machine, operation);
    }
}

static void run(struct machine *machine)
{
    while (machine->at < machine->end && !machine->done && !machine->failed)
        run_operation(machine, take_fixed(machine, 1));
}

/* Moves to a CIE or an FDE, and returns its first word. */
static uint64_t enter_record(struct machine *machine, const uint8_t *record)
{
    uint32_t length = 0;
    memcpy(&length, record, sizeof length);
    machine->failed |= length == UINT32_MAX;
    machine->at = record + sizeof length;
    machine->end = machine->at + length;
    return take_fixed(machine, 4);
}

/* Runs a CIE, and returns the encoding of its FDEs' addresses. */
static uint64_t run_common(struct machine *machine, const uint8_t *record)
{
    enter_record(machine, record);
    uint64_t version = take_fixed(machine, 1);
    const char *augmentation = (const char *)machine->at;
    while (take_fixed(machine, 1))
        continue;
    machine->code_factor = take_unsigned(machine);
    machine->data_factor = (int64_t)take_leb128(machine, true);
    machine->return_register = version == 1 ? take_fixed(machine, 1) : take_unsigned(machine);
    machine->failed = machine->failed || *augmentation != 'z';
    take_unsigned(machine);
    uint64_t encoding = 0;
    while (!machine->failed && *++augmentation) {
        if (*augmentation == 'R')
            encoding = take_fixed(machine, 1);
        else if (*augmentation == 'L')
            take_fixed(machine, 1);
        else if (*augmentation == 'P')
            take_encoded(machine, take_fixed(machine, 1));
        else
            machine->failed = *augmentation != 'B' && *augmentation != 'G';
    }
    run(machine);
    machine->initial = machine->row;
    return encoding;
}

static bool is_slot(int64_t at)
{
    return at >= INT16_MIN * WORD && at <= 0 && at % WORD == 0;
}

static struct frame_rule rule_in(const uint8_t *record, uint64_t distance)
{
    struct machine machine = {.distance = distance};
    uint64_t back = enter_record(&machine, record);
    uint64_t encoding = machine.failed ? 0 : run_common(&machine, record + 4 - back);
    enter_record(&machine, record);
    take_encoded(&machine, encoding);
    machine.failed |= distance >= take_encoded(&machine, encoding);
    take_fixed(&machine, take_unsigned(&machine));
    run(&machine);

    struct row row = machine.row;
    if (machine.failed || (row.cfa_register != SP_REGISTER && row.cfa_register != FP_REGISTER) ||
        row.cfa_offset <= 0 || row.cfa_offset >= 1 << 30 || !row.return_address_at ||
        !is_slot(row.return_address_at) || !is_slot(row.fp_at))
        return (struct frame_rule){.base = FRAME_UNKNOWN};
    return (struct frame_rule){row.cfa_register == SP_REGISTER ? FRAME_FROM_SP : FRAME_FROM_FP,
                               (uint32_t)row.cfa_offset & 0x3fffffff,
                               (int16_t)(row.return_address_at / WORD),
                               (int16_t)(row.fp_at / WORD)};
}

/* .eh_frame_hdr, in the one form that linkers write. */
struct search_table {
    uint8_t version;
    uint8_t pointer_encoding;
    uint8_t count_encoding;
    uint8_t row_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t function;
        int32_t record;
    } rows[];
};

static struct frame_rule search(const struct search_table *table, uintptr_t pc)
{
    bool usual = table && table->version == 1 && (table->pointer_encoding & 0xf) == SDATA4 &&
                 table->count_encoding == UDATA4 && table->row_encoding == DATAREL_SDATA4;
    int64_t wanted = (int64_t)(pc - (uintptr_t)table);
    size_t low = 0;
    for (size_t high = usual ? table->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->rows[middle].function <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? rule_in((const uint8_t *)table + table->rows[low - 1].record,
                         (uint64_t)(wanted - table->rows[low - 1].function))
               : (struct frame_rule){.base = FRAME_UNKNOWN};
}

struct lookup {
    uintptr_t pc;
    struct frame_rule rule;
};

static int look_in_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct lookup *lookup = context;
    const struct search_table *table = NULL;
    bool inside = false;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        inside |= segment->p_type == PT_LOAD && lookup->pc - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            table = (const struct search_table *)start;
    }
    if (inside)
        lookup->rule = search(table, lookup->pc);
    return inside;
}

struct frame_rule frame_rule_at(uintptr_t pc)
{
    struct lookup lookup = {pc, {.base = FRAME_IN_NO_MODULE}};
    dl_iterate_phdr(look_in_module, &lookup);
    return lookup.rule;
}
