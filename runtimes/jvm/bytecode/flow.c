#include "jvm/bytecode/flow.h"

#include <stdlib.h>
#include <string.h>

/* For each instruction up to `return`: how many slots it takes, and the type that it leaves. Those
 * that `execute_specially` knows are here only for their places. */
static const char EFFECTS[] =
    "0V0N0I0I0I0I0I0I0I0J0J0F0F0F0D0D0I0I0V0V0V"         /* constants */
    "0I0J0F0D0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V" /* loads */
    "2I2J2F2D0V2I2I2I"                                   /* from arrays */
    "0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V0V" /* stores */
    "3V4V3V4V3V3V3V3V"                                   /* to arrays */
    "1V2V0V0V0V0V0V0V0V"                                 /* pop to swap */
    "2I4J2F4D2I4J2F4D2I4J2F4D2I4J2F4D2I4J2F4D1I2J1F2D"   /* add to neg */
    "2I3J2I3J2I3J2I4J2I4J2I4J0V"                         /* shl to iinc */
    "1J1F1D2I2F2D1I1J1D2I2J2F1I1I1I"                     /* conversions */
    "4I2I2I4I4I"                                         /* comparisons */
    "1V1V1V1V1V1V2V2V2V2V2V2V2V2V0V0V0V1V1V"             /* jumps and switches */
    "1V2V1V2V1V0V"                                       /* returns */
    "0V0V0V0V0V0V0V0V0V0V0V0V1I1V0V1I1V1V0V0V1V1V";      /* getstatic to ifnonnull */

_Static_assert(sizeof EFFECTS == 2 * OP_GOTO_W + 1, "a pair for each");

static struct type object_named(struct span name)
{
    return (struct type){TYPE_OBJECT, .name = name};
}

static struct type type_described(struct span descriptor)
{
    static const enum type_tag TAGS[] = {TYPE_INT, TYPE_LONG, TYPE_FLOAT, TYPE_DOUBLE};
    unsigned letter = descriptor.size ? *descriptor.at : 0;
    if (letter == '[')
        return object_named(descriptor);
    if (letter == 'L' && descriptor.size > 2)
        return object_named((struct span){descriptor.at + 1, descriptor.size - 2, false});
    return (struct type){.tag = letter == 'N' ? TYPE_NULL : TAGS[family_place(letter) % 4]};
}

static void push(struct flow *flow, struct types *types, struct type type)
{
    flow->failed |= types->count + 1 + is_wide(type) > types->capacity;
    if (flow->failed)
        return;
    types->slots[types->count++] = type;
    if (is_wide(type))
        types->slots[types->count++] = (struct type){0};
}

static void push_described(struct flow *flow, struct span descriptor)
{
    if (!span_equals(descriptor, "V"))
        push(flow, &flow->stack, type_described(descriptor));
}

/* Returns the deepest of the slots. */
static struct type pop(struct flow *flow, uint32_t slots)
{
    flow->failed |= slots > flow->stack.count;
    if (flow->failed || !slots)
        return (struct type){0};
    return flow->stack.slots[flow->stack.count -= slots];
}

uint32_t parameter_slots(struct span descriptor, struct span *result)
{
    uint32_t slots = 0;
    span_take(&descriptor, 1);
    for (; descriptor.size && *descriptor.at != ')'; span_take_type(&descriptor))
        slots += slots_of(*descriptor.at);
    span_take(&descriptor, 1);
    *result = descriptor;
    return slots;
}

/* ---- Declared frames ---- */

enum {
    FRAME_SAME_AND_ONE = 64,
    FRAME_RESERVED = 128,
    FRAME_SAME_AND_ONE_FAR = 247,
    FRAME_SAME_FAR = 251,
    FRAME_FULL = 255,
};

static void find_next_frame(struct flow *flow)
{
    if (!flow->frames_left) {
        flow->next_frame = -1;
        return;
    }
    flow->frames_left--;
    flow->next_kind = span_number(&flow->frames, 1);
    flow->next_frame += 1 + (flow->next_kind < FRAME_RESERVED ? flow->next_kind % FRAME_SAME_AND_ONE
                                                              : span_number(&flow->frames, 2));
}

static void take_types(struct flow *flow, struct types *types, uint32_t count)
{
    for (; count && !flow->failed; count--) {
        struct type type = {.tag = span_number(&flow->frames, 1)};
        if (type.tag == TYPE_OBJECT) {
            type.index = span_number(&flow->frames, 2);
            type.name = class_file_class(flow->code->file, type.index);
        }
        if (type.tag == TYPE_UNREADY)
            flow->failed = !code_find(flow->code, span_number(&flow->frames, 2), &type.index);
        flow->failed |= type.tag > TYPE_UNREADY || flow->frames.overrun;
        push(flow, types, type);
    }
}

static void chop(struct flow *flow, uint32_t count)
{
    struct types *locals = &flow->declared;
    for (; count && locals->count; count--)
        locals->count -= 1U + (locals->count > 1 && is_wide(locals->slots[locals->count - 2]));
    flow->failed |= count != 0;
}

static void use_declared_locals(struct flow *flow)
{
    flow->is_early = false;
    flow->locals.count = flow->declared.count;
    for (uint32_t i = 0; i < flow->declared.count; i++) {
        flow->locals.slots[i] = flow->declared.slots[i];
        flow->is_early |= flow->declared.slots[i].tag == TYPE_UNREADY_THIS;
    }
}

static void take_frame(struct flow *flow)
{
    uint32_t kind = flow->next_kind;
    flow->stack.count = 0;
    if (kind == FRAME_FULL) {
        flow->declared.count = 0;
        take_types(flow, &flow->declared, span_number(&flow->frames, 2));
        take_types(flow, &flow->stack, span_number(&flow->frames, 2));
    } else if (kind > FRAME_SAME_FAR) {
        take_types(flow, &flow->declared, kind - FRAME_SAME_FAR);
    } else if (kind > FRAME_SAME_AND_ONE_FAR) {
        chop(flow, FRAME_SAME_FAR - kind);
    } else if (kind >= FRAME_SAME_AND_ONE) {
        flow->failed |= kind >= FRAME_RESERVED && kind < FRAME_SAME_AND_ONE_FAR;
        take_types(flow, &flow->stack, 1);
    }
    use_declared_locals(flow);
    find_next_frame(flow);
}

static struct types make_types(struct flow *flow, uint32_t capacity)
{
    struct types types = {calloc(capacity + 1, sizeof *types.slots), 0, capacity};
    flow->failed |= !types.slots;
    return types;
}

void flow_begin(struct flow *flow, const struct code *code)
{
    *flow = (struct flow){.code = code, .frames = code->stack_map, .next_frame = -1};
    flow->locals = make_types(flow, code->max_locals);
    flow->declared = make_types(flow, code->max_locals);
    flow->stack = make_types(flow, code->max_stack);
    bool is_unready = span_equals(code->method->name, "<init>") &&
                      !span_equals(code->file->name, "java/lang/Object");
    if (!(code->method->access & ACCESS_STATIC))
        push(flow, &flow->declared,
             is_unready ? (struct type){.tag = TYPE_UNREADY_THIS} : object_named(code->file->name));
    struct span rest = code->method->descriptor;
    span_take(&rest, 1);
    while (rest.size && *rest.at != ')')
        push(flow, &flow->declared, type_described(span_take_type(&rest)));
    use_declared_locals(flow);
    flow->frames_left = span_number(&flow->frames, 2);
    find_next_frame(flow);
}

void flow_free(struct flow *flow)
{
    free(flow->locals.slots);
    free(flow->declared.slots);
    free(flow->stack.slots);
}

void flow_arrive(struct flow *flow, uint32_t index)
{
    const struct instruction *instruction = &flow->code->instructions[index];
    bool is_joined = index && !falls_through(instruction[-1].opcode);
    flow->has_frame = flow->next_frame == instruction->location;
    flow->failed |= !flow->has_frame && (is_joined || instruction->is_target);
    flow->failed |= flow->next_frame >= 0 && flow->next_frame < instruction->location;
    if (flow->has_frame && !flow->failed)
        take_frame(flow);
}

/* ---- Instructions ---- */

static void store(struct flow *flow, uint32_t slot, struct type type)
{
    struct types *locals = &flow->locals;
    uint32_t end = slot + 1 + is_wide(type);
    flow->failed |= end > locals->capacity;
    if (flow->failed)
        return;
    while (locals->count < end)
        locals->slots[locals->count++] = (struct type){0};
    if (slot && is_wide(locals->slots[slot - 1]))
        locals->slots[slot - 1] = (struct type){0};
    locals->slots[end - 1] = (struct type){0};
    locals->slots[slot] = type;
}

static struct type element_of(struct type array)
{
    if (array.tag != TYPE_OBJECT)
        return array;
    if (array.is_array_of)
        return object_named(array.name);
    span_take(&array.name, 1);
    return type_described(array.name);
}

static struct span descriptor_of_constant(const struct class_file *file, uint32_t index)
{
    static const char *const DESCRIPTORS[] = {
        [CONSTANT_INTEGER] = "I",
        [CONSTANT_FLOAT] = "F",
        [CONSTANT_LONG] = "J",
        [CONSTANT_DOUBLE] = "D",
        [CONSTANT_CLASS] = "Ljava/lang/Class;",
        [CONSTANT_STRING] = "Ljava/lang/String;",
        [CONSTANT_METHOD_HANDLE] = "Ljava/lang/invoke/MethodHandle;",
        [CONSTANT_METHOD_TYPE] = "Ljava/lang/invoke/MethodType;",
    };
    enum constant_tag tag = class_file_tag(file, index);
    return tag < CONSTANT_DYNAMIC && DESCRIPTORS[tag]
               ? span_of(DESCRIPTORS[tag])
               : class_file_reference(file, index).descriptor;
}

/* Copies the top slots to below some more. */
static void duplicate(struct flow *flow, uint32_t copied, uint32_t passed)
{
    struct types *stack = &flow->stack;
    flow->failed |= copied + passed > stack->count || stack->count + copied > stack->capacity;
    if (flow->failed)
        return;
    struct type *base = stack->slots + stack->count - copied - passed;
    memmove(base + copied, base, (copied + passed) * sizeof *base);
    memcpy(base, base + copied + passed, copied * sizeof *base);
    stack->count += copied;
}

static void replace(struct types *types, struct type unready, struct type ready)
{
    for (struct type *type = types->slots; type < types->slots + types->count; type++)
        if (type->tag == unready.tag && type->index == unready.index)
            *type = ready;
}

static void make_ready(struct flow *flow, struct type unready, struct span class)
{
    flow->failed |= unready.tag != TYPE_UNREADY && unready.tag != TYPE_UNREADY_THIS;
    flow->is_early &= unready.tag != TYPE_UNREADY_THIS;
    struct type ready = object_named(unready.tag == TYPE_UNREADY ? class : flow->code->file->name);
    replace(&flow->locals, unready, ready);
    replace(&flow->stack, unready, ready);
}

/* How many slots lie above the object, if there is one; and the type that is left. */
static uint32_t operand_slots(const struct code *code, const struct instruction *instruction,
                              struct span *result)
{
    struct span descriptor = class_file_reference(code->file, instruction->operand).descriptor;
    if (!is_field_access(instruction->opcode))
        return parameter_slots(descriptor, result);
    bool writes = is_field_write(instruction->opcode);
    *result = writes ? span_of("V") : descriptor;
    return writes ? slots_of(span_number(&descriptor, 1)) : 0;
}

struct type flow_subject(const struct flow *flow, uint32_t index)
{
    struct span result;
    uint32_t above = operand_slots(flow->code, &flow->code->instructions[index], &result);
    return above < flow->stack.count ? flow->stack.slots[flow->stack.count - 1 - above]
                                     : (struct type){0};
}

static bool has_subject(unsigned opcode)
{
    return opcode >= OP_GETFIELD && opcode != OP_INVOKESTATIC && opcode != OP_INVOKEDYNAMIC;
}

static void use_member(struct flow *flow, const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    struct reference member = class_file_reference(flow->code->file, instruction->operand);
    struct span result;
    pop(flow, operand_slots(flow->code, instruction, &result));
    struct type subject = pop(flow, has_subject(opcode));
    if (opcode == OP_INVOKESPECIAL && span_equals(member.name, "<init>"))
        make_ready(flow, subject, member.owner);
    push_described(flow, result);
}

static bool makes_object(struct flow *flow, uint32_t index, struct type *made)
{
    static const char ARRAYS[] = "[Z[C[F[D[B[S[I[J"; /* newarray's 4 to 11 */
    const struct instruction *instruction = &flow->code->instructions[index];
    uint32_t operand = instruction->operand;
    *made = object_named(class_file_class(flow->code->file, operand));
    switch (instruction->opcode) {
    case OP_NEW:
        *made = (struct type){TYPE_UNREADY, .index = index};
        return true;
    case OP_NEWARRAY:
        made->name =
            (struct span){(const uint8_t *)ARRAYS + (size_t)(operand + 4) % 8 * 2, 2, false};
        pop(flow, 1);
        return true;
    case OP_ANEWARRAY:
    case OP_CHECKCAST:
        made->is_array_of = instruction->opcode == OP_ANEWARRAY;
        pop(flow, 1);
        return true;
    case OP_MULTIANEWARRAY:
        pop(flow, flow->code->bytecode.at[instruction->location + 3]);
        return true;
    case OP_AALOAD:
        *made = element_of(pop(flow, 2));
        return true;
    case OP_ALOAD:
        *made = operand < flow->locals.count ? flow->locals.slots[operand] : (struct type){0};
        return true;
    default:
        return false;
    }
}

static bool execute_specially(struct flow *flow, uint32_t index)
{
    const struct instruction *instruction = &flow->code->instructions[index];
    unsigned opcode = instruction->opcode;
    struct type made;
    if (makes_object(flow, index, &made)) {
        push(flow, &flow->stack, made);
    } else if (op_in(opcode, OP_LDC, OP_LDC2_W)) {
        push_described(flow, descriptor_of_constant(flow->code->file, instruction->operand));
    } else if (op_in(opcode, OP_ISTORE, OP_ASTORE)) {
        store(flow, instruction->operand, pop(flow, 1 + (opcode - OP_ISTORE) % 2));
    } else if (op_in(opcode, OP_DUP, OP_DUP2_X2)) {
        duplicate(flow, 1 + (opcode - OP_DUP) / 3, (opcode - OP_DUP) % 3);
    } else if (opcode == OP_SWAP) {
        struct type top = pop(flow, 1);
        struct type below = pop(flow, 1);
        push(flow, &flow->stack, top);
        push(flow, &flow->stack, below);
    } else if (op_in(opcode, OP_GETSTATIC, OP_INVOKEDYNAMIC)) {
        use_member(flow, instruction);
    } else {
        return false;
    }
    return true;
}

void flow_execute(struct flow *flow, uint32_t index)
{
    if (flow->failed || execute_specially(flow, index))
        return;
    const char *effect = EFFECTS + (size_t)2 * flow->code->instructions[index].opcode;
    pop(flow, (uint32_t)(effect[0] - '0'));
    push_described(flow, (struct span){(const uint8_t *)effect + 1, 1, false});
}

struct stack_effect stack_effect_of(const struct code *code, uint32_t index)
{
    const struct instruction *instruction = &code->instructions[index];
    unsigned opcode = instruction->opcode;
    const char *effect = EFFECTS + (size_t)2 * opcode;
    struct span result;
    if (op_in(opcode, OP_GETSTATIC, OP_INVOKEDYNAMIC)) {
        uint32_t taken = operand_slots(code, instruction, &result) + has_subject(opcode);
        return (struct stack_effect){taken, slots_of(span_number(&result, 1))};
    }
    if (op_in(opcode, OP_DUP, OP_DUP2_X2)) {
        uint32_t copied = 1 + (opcode - OP_DUP) / 3;
        uint32_t taken = copied + (opcode - OP_DUP) % 3;
        return (struct stack_effect){taken, taken + copied};
    }
    if (op_in(opcode, OP_ISTORE, OP_ASTORE))
        return (struct stack_effect){1 + (opcode - OP_ISTORE) % 2, 0};
    if (op_in(opcode, OP_LDC, OP_LDC2_W) || opcode == OP_NEW || opcode == OP_ALOAD)
        return (struct stack_effect){0, opcode == OP_LDC2_W ? 2 : 1};
    if (opcode == OP_NEWARRAY || opcode == OP_ANEWARRAY || opcode == OP_CHECKCAST)
        return (struct stack_effect){1, 1};
    if (opcode == OP_AALOAD || opcode == OP_SWAP)
        return (struct stack_effect){2, opcode == OP_SWAP ? 2 : 1};
    if (opcode == OP_MULTIANEWARRAY)
        return (struct stack_effect){code->bytecode.at[instruction->location + 3], 1};
    return (struct stack_effect){(uint32_t)(effect[0] - '0'), slots_of((unsigned)effect[1])};
}
