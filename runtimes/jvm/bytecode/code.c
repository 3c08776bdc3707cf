#include "jvm/bytecode/code.h"

#include <stdlib.h>

#define FIRST_VERSION_WITH_STACK_MAPS 50

struct cases cases_of(const struct code *code, const struct instruction *instruction)
{
    struct cases cases = {code->bytecode, .has_keys = instruction->opcode == OP_LOOKUPSWITCH};
    span_take(&cases.rest, (instruction->location + 4U) & ~3U);
    cases.otherwise = (int32_t)span_number(&cases.rest, 4);
    if (cases.has_keys) {
        cases.left = span_number(&cases.rest, 4);
    } else {
        cases.next_key = (int32_t)span_number(&cases.rest, 4);
        cases.left = (uint32_t)((int32_t)span_number(&cases.rest, 4) - cases.next_key + 1);
    }
    return cases;
}

bool cases_next(struct cases *cases)
{
    if (!cases->left || cases->rest.overrun)
        return false;
    cases->left--;
    cases->key = (int32_t)(cases->has_keys ? span_number(&cases->rest, 4) : cases->next_key++);
    cases->offset = (int32_t)span_number(&cases->rest, 4);
    return true;
}

static void take_operands(struct instruction *instruction, struct span *rest)
{
    unsigned opcode = instruction->opcode;
    size_t size = operand_size(opcode);
    struct span operands = span_take(rest, size);
    if (op_in(opcode, OP_GOTO_W, OP_JSR_W)) {
        instruction->opcode = opcode == OP_GOTO_W ? OP_GOTO : OP_JSR;
        instruction->operand = span_number(&operands, 4);
    } else if (is_jump(opcode)) {
        instruction->operand = (uint32_t)(int16_t)span_number(&operands, 2);
    } else if (op_in(opcode, OP_ILOAD_0, OP_IALOAD - 1)) {
        instruction->opcode = (uint8_t)(OP_ILOAD + (opcode - OP_ILOAD_0) / 4);
        instruction->operand = (opcode - OP_ILOAD_0) % 4;
    } else if (op_in(opcode, OP_ISTORE_0, OP_IASTORE - 1)) {
        instruction->opcode = (uint8_t)(OP_ISTORE + (opcode - OP_ISTORE_0) / 4);
        instruction->operand = (opcode - OP_ISTORE_0) % 4;
    } else {
        instruction->operand = span_number(&operands, size > 2 ? 2 : size);
    }
}

static bool take_instruction(struct code *code, struct span *rest)
{
    size_t location = code->bytecode.size - rest->size;
    struct instruction *instruction = &code->instructions[code->count];
    *instruction = (struct instruction){(uint16_t)location, .line = -1};
    instruction->opcode = (uint8_t)span_number(rest, 1);
    if (instruction->opcode >= OPCODE_COUNT)
        return false;
    if (is_switch(instruction->opcode)) {
        struct cases cases = cases_of(code, instruction);
        while (cases_next(&cases))
            continue;
        *rest = cases.rest;
    } else if (instruction->opcode == OP_WIDE) {
        unsigned opcode = instruction->opcode = (uint8_t)span_number(rest, 1);
        instruction->operand = span_number(rest, 2);
        span_take(rest, opcode == OP_IINC ? 2 : 0);
        if (!op_in(opcode, OP_ILOAD, OP_ALOAD) && !op_in(opcode, OP_ISTORE, OP_ASTORE) &&
            opcode != OP_IINC && opcode != OP_RET)
            return false;
    } else {
        take_operands(instruction, rest);
    }
    instruction->size = (uint16_t)(code->bytecode.size - rest->size - location);
    code->index_at[location] = ++code->count;
    return !rest->overrun;
}

bool code_find(const struct code *code, int64_t location, uint32_t *index)
{
    if (location < 0 || (size_t)location > code->bytecode.size || !code->index_at[location])
        return false;
    *index = code->index_at[location] - 1;
    return true;
}

static bool mark_target(struct code *code, const struct instruction *from, int32_t offset,
                        uint32_t *index)
{
    if (!code_find(code, (int64_t)from->location + offset, index) || *index == code->count)
        return false;
    return code->instructions[*index].is_target = true;
}

static bool find_targets(struct code *code, struct instruction *instruction)
{
    if (is_jump(instruction->opcode))
        return mark_target(code, instruction, (int32_t)instruction->operand, &instruction->operand);
    if (!is_switch(instruction->opcode))
        return true;
    uint32_t index = 0;
    struct cases cases = cases_of(code, instruction);
    bool good = mark_target(code, instruction, cases.otherwise, &index);
    while (good && cases_next(&cases))
        good = mark_target(code, instruction, cases.offset, &index);
    return good;
}

static bool take_handlers(struct code *code, struct span *body)
{
    code->handler_count = span_number(body, 2);
    code->handlers = calloc(code->handler_count + 1, sizeof *code->handlers);
    for (uint32_t i = 0; code->handlers && i < code->handler_count; i++) {
        struct handler *handler = &code->handlers[i];
        if (!code_find(code, span_number(body, 2), &handler->start) ||
            !code_find(code, span_number(body, 2), &handler->end) ||
            !code_find(code, span_number(body, 2), &handler->target) ||
            handler->target == code->count)
            return false;
        handler->type = span_number(body, 2);
    }
    return code->handlers;
}

/* There may be several tables. As in HotSpot, the first row for a place counts there, and
 * the last for the instructions after it. */
static void find_lines(struct code *code)
{
    struct span list = code->attributes;
    for (uint32_t left = span_number(&list, 2); left && !list.overrun; left--) {
        bool has_lines =
            span_equals(class_file_text(code->file, span_number(&list, 2)), "LineNumberTable");
        struct span table = span_take(&list, span_number(&list, 4));
        for (uint32_t rows = has_lines ? span_number(&table, 2) : 0; rows; rows--) {
            uint32_t index = 0;
            bool found = code_find(code, span_number(&table, 2), &index);
            uint32_t line = span_number(&table, 2);
            if (!found)
                continue;
            struct instruction *instruction = &code->instructions[index];
            instruction->later_line = (int32_t)line;
            if (!instruction->starts_line)
                instruction->line = (int32_t)line;
            instruction->starts_line = true;
        }
    }
    int32_t line = -1;
    for (struct instruction *at = code->instructions; at < code->instructions + code->count; at++) {
        if (at->starts_line)
            line = at->later_line;
        else
            at->line = line;
    }
}

/* Code that lacks a map which it would need is not type-checked: either the old verifier takes it,
 * or it is the JVM's own, which is handed to agents without its maps. */
static bool is_type_checked(const struct code *code)
{
    bool has_joins = code->handler_count;
    for (uint32_t i = 0; i < code->count; i++) {
        unsigned opcode = code->instructions[i].opcode;
        if (op_in(opcode, OP_JSR, OP_RET))
            return false;
        has_joins |= code->instructions[i].is_target;
    }
    return code->file->version >= FIRST_VERSION_WITH_STACK_MAPS &&
           (code->stack_map.size || !has_joins);
}

bool code_decode(struct code *code, const struct class_file *file, const struct declaration *method,
                 struct span body)
{
    *code = (struct code){.file = file, .method = method};
    code->max_stack = span_number(&body, 2);
    code->max_locals = span_number(&body, 2);
    struct span rest = code->bytecode = span_take(&body, span_number(&body, 4));
    size_t size = rest.size;
    if (!size || size > UINT16_MAX)
        return false;
    code->instructions = calloc(size + 1, sizeof *code->instructions);
    code->index_at = calloc(size + 1, sizeof *code->index_at);
    bool good = code->instructions && code->index_at;
    while (good && rest.size)
        good = take_instruction(code, &rest);
    if (!good)
        return false;
    code->instructions[code->count].location = (uint16_t)size;
    code->index_at[size] = code->count + 1;
    for (uint32_t i = 0; good && i < code->count; i++)
        good = find_targets(code, &code->instructions[i]);
    if (!good || !take_handlers(code, &body))
        return false;
    code->attributes = body;
    code->stack_map = take_attribute(file, &body, "StackMapTable");
    code->needs_stack_map = is_type_checked(code);
    find_lines(code);
    return !body.overrun;
}

void code_free(struct code *code)
{
    free(code->instructions);
    free(code->index_at);
    free(code->handlers);
}
