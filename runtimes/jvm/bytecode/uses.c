#include "jvm/bytecode/uses.h"

#include "jvm/bytecode/flow.h"

#include <string.h>

/* Arguments that take more instructions than this are not followed to their call. */
#define MOST_STEPS 1000

/* Each list ends with NULL. The first two are the first words of methods' names. */
static const char *const ADDING[] = {"add",    "put",     "offer",  "push",     "compute",
                                     "merge",  "insert",  "append", "enqueue",  "register",
                                     "record", "prepend", "intern", "transfer", NULL};
static const char *const LOOKING[] = {
    "get",    "contains", "size",    "is",      "peek",    "poll",      "take",       "pop",
    "remove", "clear",    "retain",  "drain",   "first",   "last",      "floor",      "ceiling",
    "lower",  "higher",   "index",   "element", "key",     "keys",      "values",     "entry",
    "stream", "iterator", "for",     "to",      "hash",    "equals",    "sort",       "wait",
    "notify", "parallel", "mapping", "set",     "replace", "remaining", "invalidate", NULL};
static const char *const COLLECTIONS[] = {"Map;",         "Multimap;", "List;",  "Set;",
                                          "Multiset;",    "Queue;",    "Deque;", "Collection;",
                                          "Cache;",       "Vector;",   "Stack;", "Hashtable;",
                                          "/Properties;", "/Table;",   NULL};

/* Their `add` makes a new value, or changes a number. */
static const char *const NUMBERS[] = {"java/math/", "java/util/concurrent/atomic/",
                                      "java/util/Calendar", "java/lang/String;", NULL};

static bool begins_with(struct span text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.at, start, strlen(start)) == 0;
}

static bool ends_in(struct span text, const char *end)
{
    size_t size = strlen(end);
    return text.size >= size && memcmp(text.at + text.size - size, end, size) == 0;
}

static bool has_first_word(struct span name, const char *const *words)
{
    for (; *words; words++) {
        size_t size = strlen(*words);
        if (begins_with(name, *words) && (name.size == size || name.at[size] < 'a'))
            return true;
    }
    return false;
}

static enum use use_by_call(struct reference method, struct span type)
{
    span_take(&type, 1);
    for (const char *const *number = NUMBERS; *number; number++)
        if (begins_with(type, *number))
            return USE_LOOKS;
    if (has_first_word(method.name, ADDING))
        return USE_ADDS;
    /* A cache loads what it lacks. */
    bool loads = ends_in(method.owner, "Cache") && begins_with(method.name, "get") &&
                 !ends_in(method.name, "Present");
    return has_first_word(method.name, LOOKING) && !loads ? USE_LOOKS : USE_MAY_ADD;
}

static bool only_tests(unsigned opcode)
{
    return is_conditional(opcode) || opcode == OP_INSTANCEOF || opcode == OP_MONITORENTER ||
           opcode == OP_POP;
}

/* Follows the stack to the instruction that takes the value. A compiler leaves it to the same one
 * on every branch, so one way will do. */
static enum use find_use(const struct code *code, uint32_t index, struct span type)
{
    uint32_t above = 0;
    index++;
    for (unsigned steps = 0; steps < MOST_STEPS && index < code->count; steps++) {
        const struct instruction *instruction = &code->instructions[index];
        unsigned opcode = instruction->opcode;
        struct stack_effect effect = stack_effect_of(code, index);
        if (effect.taken > above && opcode != OP_CHECKCAST) {
            if ((opcode == OP_INVOKEVIRTUAL || opcode == OP_INVOKEINTERFACE) &&
                effect.taken == above + 1)
                return use_by_call(class_file_reference(code->file, instruction->operand), type);
            bool locks = opcode == OP_DUP && index + 2 < code->count &&
                         instruction[1].opcode == OP_ASTORE &&
                         instruction[2].opcode == OP_MONITORENTER;
            return locks || only_tests(opcode) ? USE_LOOKS : USE_MAY_ADD;
        }
        above += effect.left - effect.taken;
        if (opcode == OP_GOTO)
            index = instruction->operand;
        else if (falls_through(opcode) || is_switch(opcode))
            index++;
        else
            break;
    }
    return USE_MAY_ADD;
}

enum use use_of_field(const struct code *code, uint32_t index)
{
    struct span type =
        class_file_reference(code->file, code->instructions[index].operand).descriptor;
    enum use use = begins_with(type, "L") ? find_use(code, index, type) : USE_LOOKS;
    for (const char *const *collection = COLLECTIONS; use == USE_MAY_ADD && *collection;
         collection++)
        if (ends_in(type, *collection))
            return USE_MAY_ADD;
    return use == USE_ADDS ? USE_ADDS : USE_LOOKS;
}
