#include "jvm/bytecode/weave.h"

#include "jvm/bytecode/flow.h"

#include <stdlib.h>

#define FIRST_VERSION_WITH_CLASS_CONSTANTS 49
#define MOST_PARAMETERS 255
#define HOOK_STACK 5 /* a long, its holder and two numbers */
#define WIDE_JUMP_SIZE 5

static void add(struct weave *weave, unsigned opcode)
{
    bytes_add_number(&weave->out, opcode, 1);
}

static void add_with(struct weave *weave, unsigned opcode, int64_t operand, size_t size)
{
    add(weave, opcode);
    bytes_add_number(&weave->out, (uint64_t)operand, size);
}

static void push_number(struct weave *weave, int64_t number)
{
    if (number <= 5)
        add(weave, (unsigned)(OP_ICONST_0 + number));
    else if (number <= INT8_MAX)
        add_with(weave, OP_BIPUSH, number, 1);
    else if (number <= INT16_MAX)
        add_with(weave, OP_SIPUSH, number, 2);
    else
        add_with(weave, OP_LDC_W, pool_integer(weave->pool, (uint32_t)number), 2);
}

/* `family` is OP_ILOAD or OP_ISTORE. */
static void use_local(struct weave *weave, enum opcode family, unsigned letter, uint32_t slot)
{
    if (slot + slots_of(letter) > weave->max_locals)
        weave->max_locals = slot + slots_of(letter);
    if (slot > UINT8_MAX)
        add(weave, OP_WIDE);
    add_with(weave, family + family_place(letter), slot, slot > UINT8_MAX ? 2 : 1);
}

static uint32_t spare_slot(const struct weave *weave)
{
    return site_slot(weave->plan) + 1;
}

static void call(struct weave *weave, enum hook hook, int32_t site)
{
    if (!weave->hooks[hook])
        weave->hooks[hook] =
            pool_method(weave->pool, HOOK_CLASS, HOOKS[hook].name, HOOKS[hook].descriptor);
    push_number(weave, weave->plan->number);
    if (site != NO_SITE)
        push_number(weave, site);
    add_with(weave, OP_INVOKESTATIC, weave->hooks[hook], 2);
}

static void duplicate(struct weave *weave, unsigned letter)
{
    add(weave, slots_of(letter) == 2 ? OP_DUP2 : OP_DUP);
}

/* Makes the value on top a long, a double or an object, and picks that one of three hooks. */
static enum hook widen(struct weave *weave, unsigned letter, enum hook for_integer)
{
    unsigned place = family_place(letter);
    if (place == family_place('I') || letter == 'F')
        add(weave, letter == 'F' ? OP_F2D : OP_I2L);
    return for_integer + place / 2;
}

/* ---- Hooks ---- */

static void push_throwing_site(struct weave *weave)
{
    if (weave->plan->traced & TRACE_EXCEPTIONS)
        use_local(weave, OP_ILOAD, 'I', site_slot(weave->plan));
    else
        push_number(weave, NO_SITE);
}

static void note_site(struct weave *weave, int32_t site)
{
    push_number(weave, site);
    use_local(weave, OP_ISTORE, 'I', site_slot(weave->plan));
}

static void report_arrival(struct weave *weave, const struct step *step)
{
    if (step->catches) {
        if (step->is_quiet)
            use_local(weave, OP_ILOAD, 'L', spare_slot(weave));
        else
            add(weave, OP_DUP);
        push_throwing_site(weave);
        call(weave, HOOK_CATCH, step->site);
    }
    if (step->moves)
        call(weave, HOOK_MOVE, step->site);
}

/* Of the quiet instructions that end before this one. */
static void report_late_arrivals(struct weave *weave, uint32_t index)
{
    const struct step *steps = weave->plan->steps;
    uint32_t first = index;
    while (!steps[index].is_quiet && first && steps[first - 1].is_quiet)
        first--;
    for (; first < index; first++)
        report_arrival(weave, &steps[first]);
}

static void report_branch(struct weave *weave, unsigned opcode, int32_t site)
{
    bool is_of_objects = op_in(opcode, OP_IF_ACMPEQ, OP_IF_ACMPNE) || opcode >= OP_IFNULL;
    if (op_in(opcode, OP_IF_ICMPEQ, OP_IF_ACMPNE)) {
        add(weave, OP_DUP2);
    } else {
        add(weave, op_in(opcode, OP_GOTO, OP_JSR) ? OP_ICONST_0 : OP_DUP);
        add(weave, is_of_objects ? OP_ACONST_NULL : OP_ICONST_0);
    }
    call(weave, is_of_objects ? HOOK_COMPARE : HOOK_TEST, site);
}

/* The arguments are set aside to get at the receiver. */
static void report_invoke(struct weave *weave, struct span descriptor, int32_t site)
{
    uint8_t letters[MOST_PARAMETERS];
    size_t count = 0;
    span_take(&descriptor, 1);
    for (; descriptor.size && *descriptor.at != ')' && count < MOST_PARAMETERS;
         span_take_type(&descriptor))
        letters[count++] = *descriptor.at;
    uint32_t slot = spare_slot(weave);
    for (size_t i = count; i--; slot += slots_of(letters[i]))
        use_local(weave, OP_ISTORE, letters[i], slot);
    add(weave, OP_DUP);
    call(weave, HOOK_INVOKE, site);
    for (size_t i = 0; i < count; i++)
        use_local(weave, OP_ILOAD, letters[i], slot -= slots_of(letters[i]));
}

static void report_exit(struct weave *weave, unsigned opcode)
{
    unsigned letter = (unsigned)"IJFDLV"[opcode - OP_IRETURN];
    if (letter != 'V')
        duplicate(weave, letter);
    call(weave, letter == 'V' ? HOOK_EXIT : widen(weave, letter, HOOK_EXIT_INTEGER), NO_SITE);
}

static void prepare_access(struct weave *weave, unsigned opcode, unsigned letter,
                           const struct step *step)
{
    uint32_t holder = spare_slot(weave);
    if (is_field_write(opcode))
        use_local(weave, OP_ISTORE, letter, holder + 1);
    if (opcode >= OP_GETFIELD) {
        add(weave, step->hides_holder ? OP_ACONST_NULL : OP_DUP);
        use_local(weave, OP_ISTORE, 'L', holder);
    }
    if (is_field_write(opcode))
        use_local(weave, OP_ILOAD, letter, holder + 1);
}

/* Afterwards, so that it is known to have happened, and follows any class initialiser's. */
static void report_access(struct weave *weave, unsigned opcode, unsigned letter, struct span owner,
                          int32_t site)
{
    if (is_field_write(opcode))
        use_local(weave, OP_ILOAD, letter, spare_slot(weave) + 1);
    else
        duplicate(weave, letter);
    enum hook hook = widen(weave, letter, HOOK_FIELD_INTEGER);
    if (opcode >= OP_GETFIELD)
        use_local(weave, OP_ILOAD, 'L', spare_slot(weave));
    else if (weave->plan->code->file->version >= FIRST_VERSION_WITH_CLASS_CONSTANTS)
        add_with(weave, OP_LDC_W, pool_class(weave->pool, owner), 2);
    else
        add(weave, OP_ACONST_NULL);
    call(weave, hook, site);
}

/* ---- The method's own instructions ---- */

static int64_t distance(const struct weave *weave, uint32_t from, uint32_t to)
{
    return (int64_t)weave->placements[to].start - weave->placements[from].own;
}

static void add_jump(struct weave *weave, uint32_t index)
{
    const struct instruction *jump = &weave->plan->code->instructions[index];
    unsigned opcode = jump->opcode;
    int64_t offset = distance(weave, index, jump->operand);
    if (!weave->placements[index].is_far) {
        add_with(weave, opcode, offset, 2);
    } else if (is_conditional(opcode)) {
        unsigned first = opcode >= OP_IFNULL ? OP_IFNULL : OP_IFEQ;
        add_with(weave, first + ((opcode - first) ^ 1), 3 + WIDE_JUMP_SIZE, 2);
        add_with(weave, OP_GOTO_W, offset - 3, 4);
    } else {
        add_with(weave, opcode == OP_GOTO ? OP_GOTO_W : OP_JSR_W, offset, 4);
    }
}

static void add_case(struct weave *weave, uint32_t index, int32_t offset)
{
    const struct code *code = weave->plan->code;
    uint32_t target = 0;
    code_find(code, code->instructions[index].location + offset, &target);
    bytes_add_number(&weave->out, (uint64_t)distance(weave, index, target), 4);
}

static void add_switch(struct weave *weave, uint32_t index)
{
    const struct instruction *instruction = &weave->plan->code->instructions[index];
    struct cases cases = cases_of(weave->plan->code, instruction);
    add_with(weave, instruction->opcode, 0, 3 - weave->out.size % 4);
    add_case(weave, index, cases.otherwise);
    if (!cases.has_keys)
        bytes_add_number(&weave->out, (uint64_t)cases.next_key, 4);
    bytes_add_number(&weave->out,
                     cases.has_keys ? cases.left : (uint64_t)(cases.next_key + cases.left - 1), 4);
    while (cases_next(&cases)) {
        bytes_add_number(&weave->out, (uint64_t)cases.key, cases.has_keys ? 4 : 0);
        add_case(weave, index, cases.offset);
    }
}

static void place(struct weave *weave, uint32_t *position)
{
    weave->has_moved |= *position != weave->out.size;
    *position = (uint32_t)weave->out.size;
}

static void add_step(struct weave *weave, uint32_t index)
{
    const struct code *code = weave->plan->code;
    const struct instruction *instruction = &code->instructions[index];
    const struct step *step = &weave->plan->steps[index];
    unsigned opcode = instruction->opcode;
    struct reference member = {0};
    if (step->invokes || step->accesses)
        member = class_file_reference(code->file, instruction->operand);
    unsigned letter = member.descriptor.size ? *member.descriptor.at : 0;

    place(weave, &weave->placements[index].boundary);
    report_late_arrivals(weave, index);
    place(weave, &weave->placements[index].start);
    if (!step->is_quiet) {
        report_arrival(weave, step);
    } else if (step->catches) {
        add(weave, OP_DUP);
        use_local(weave, OP_ISTORE, 'L', spare_slot(weave));
    }
    if (step->may_throw)
        note_site(weave, step->site);
    if (step->branches)
        report_branch(weave, opcode, step->site);
    if (step->invokes)
        report_invoke(weave, member.descriptor, step->site);
    if (step->accesses)
        prepare_access(weave, opcode, letter, step);
    if (step->delegates)
        call(weave, HOOK_DELEGATE, step->site);
    if (weave->plan->traced && is_return(opcode))
        report_exit(weave, opcode);

    place(weave, &weave->placements[index].own);
    if (is_jump(opcode))
        add_jump(weave, index);
    else if (is_switch(opcode))
        add_switch(weave, index);
    else
        bytes_add(&weave->out, code->bytecode.at + instruction->location, instruction->size);

    if (step->accesses)
        report_access(weave, opcode, letter, member.owner, step->site);
    if (step->delegates)
        call(weave, HOOK_DELEGATED, NO_SITE);
}

static void add_unwinder(struct weave *weave, enum cover cover)
{
    uint32_t covered = 0;
    while (covered < weave->plan->code->count && weave->plan->steps[covered].cover != cover)
        covered++;
    if (covered == weave->plan->code->count)
        return;
    place(weave, &weave->unwinders[cover]);
    add(weave, OP_DUP);
    push_throwing_site(weave);
    call(weave, HOOK_UNWIND, NO_SITE);
    add(weave, OP_ATHROW);
}

/* Jumps use the placements of the round before. */
static void add_all(struct weave *weave)
{
    const struct plan *plan = weave->plan;
    weave->out.size = 0;
    weave->has_moved = false;
    if (plan->traced & TRACE_EXCEPTIONS)
        note_site(weave, NO_SITE);
    if (plan->traced)
        call(weave, HOOK_ENTER, NO_SITE);
    for (uint32_t i = 0; i < plan->code->count; i++)
        add_step(weave, i);
    struct placement *end = &weave->placements[plan->code->count];
    end->boundary = end->start = end->own = (uint32_t)weave->out.size;
    if (plan->traced) {
        add_unwinder(weave, COVER_READY);
        add_unwinder(weave, COVER_UNREADY);
    }
}

static void widen_jumps(struct weave *weave)
{
    const struct code *code = weave->plan->code;
    for (uint32_t i = 0; i < code->count; i++)
        if (is_jump(code->instructions[i].opcode) && !weave->placements[i].is_far &&
            llabs(distance(weave, i, code->instructions[i].operand)) > weave->longest_jump)
            weave->placements[i].is_far = weave->has_moved = true;
}

bool weave_code(struct weave *weave)
{
    const struct code *code = weave->plan->code;
    weave->max_stack = code->max_stack + HOOK_STACK;
    weave->max_locals = code->max_locals;
    weave->placements = calloc(code->count + 1, sizeof *weave->placements);
    if (!weave->placements)
        return false;
    do {
        add_all(weave);
        widen_jumps(weave);
    } while (weave->has_moved && !weave->out.failed && weave->out.size <= UINT16_MAX);
    return !weave->out.failed;
}

void weave_free(struct weave *weave)
{
    bytes_free(&weave->out);
    free(weave->placements);
}
