/* The JVM's instructions, as chapter 6 of its specification numbers them. A family of five is in
 * the order int, long, float, double, reference. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum opcode {
    OP_ACONST_NULL = 1,
    OP_ICONST_0 = 3,
    OP_LCONST_0 = 9,
    OP_BIPUSH = 16,
    OP_SIPUSH = 17,
    OP_LDC = 18,
    OP_LDC_W = 19,
    OP_LDC2_W = 20,
    OP_ILOAD = 21,
    OP_ALOAD = 25,
    OP_ILOAD_0 = 26,
    OP_IALOAD = 46,
    OP_AALOAD = 50,
    OP_SALOAD = 53,
    OP_ISTORE = 54,
    OP_ASTORE = 58,
    OP_ISTORE_0 = 59,
    OP_IASTORE = 79,
    OP_SASTORE = 86,
    OP_POP = 87,
    OP_DUP = 89,
    OP_DUP2 = 92,
    OP_DUP2_X2 = 94,
    OP_SWAP = 95,
    OP_LMUL = 105,
    OP_IDIV = 108,
    OP_LDIV = 109,
    OP_IREM = 112,
    OP_LREM = 113,
    OP_IINC = 132,
    OP_I2L = 133,
    OP_F2D = 141,
    OP_IFEQ = 153,
    OP_IF_ICMPEQ = 159,
    OP_IF_ACMPEQ = 165,
    OP_IF_ACMPNE = 166,
    OP_GOTO = 167,
    OP_JSR = 168,
    OP_RET = 169,
    OP_TABLESWITCH = 170,
    OP_LOOKUPSWITCH = 171,
    OP_IRETURN = 172,
    OP_RETURN = 177,
    OP_GETSTATIC = 178,
    OP_PUTSTATIC = 179,
    OP_GETFIELD = 180,
    OP_PUTFIELD = 181,
    OP_INVOKEVIRTUAL = 182,
    OP_INVOKESPECIAL = 183,
    OP_INVOKESTATIC = 184,
    OP_INVOKEINTERFACE = 185,
    OP_INVOKEDYNAMIC = 186,
    OP_NEW = 187,
    OP_NEWARRAY = 188,
    OP_ANEWARRAY = 189,
    OP_ATHROW = 191,
    OP_CHECKCAST = 192,
    OP_INSTANCEOF = 193,
    OP_MONITORENTER = 194,
    OP_MONITOREXIT = 195,
    OP_WIDE = 196,
    OP_MULTIANEWARRAY = 197,
    OP_IFNULL = 198,
    OP_IFNONNULL = 199,
    OP_GOTO_W = 200,
    OP_JSR_W = 201,
    OPCODE_COUNT
};

/* The bytes after the opcode, but for a switch or `wide`. */
static inline unsigned operand_size(unsigned opcode)
{
    static const uint8_t SIZES[OPCODE_COUNT] = {
        [OP_BIPUSH] = 1,
        [OP_SIPUSH] = 2,
        [OP_LDC] = 1,
        [OP_LDC_W... OP_LDC2_W] = 2,
        [OP_ILOAD... OP_ALOAD] = 1,
        [OP_ISTORE... OP_ASTORE] = 1,
        [OP_IINC] = 2,
        [OP_IFEQ... OP_JSR] = 2,
        [OP_RET] = 1,
        [OP_GETSTATIC... OP_INVOKESTATIC] = 2,
        [OP_INVOKEINTERFACE... OP_INVOKEDYNAMIC] = 4,
        [OP_NEW] = 2,
        [OP_NEWARRAY] = 1,
        [OP_ANEWARRAY] = 2,
        [OP_CHECKCAST... OP_INSTANCEOF] = 2,
        [OP_MULTIANEWARRAY] = 3,
        [OP_IFNULL... OP_IFNONNULL] = 2,
        [OP_GOTO_W... OP_JSR_W] = 4,
    };
    return SIZES[opcode];
}

static inline bool op_in(unsigned opcode, enum opcode first, enum opcode last)
{
    return opcode >= first && opcode <= last;
}

static inline bool is_conditional(unsigned opcode)
{
    return op_in(opcode, OP_IFEQ, OP_IF_ACMPNE) || op_in(opcode, OP_IFNULL, OP_IFNONNULL);
}

static inline bool is_jump(unsigned opcode)
{
    return is_conditional(opcode) || op_in(opcode, OP_GOTO, OP_JSR);
}

static inline bool is_switch(unsigned opcode)
{
    return op_in(opcode, OP_TABLESWITCH, OP_LOOKUPSWITCH);
}

static inline bool is_return(unsigned opcode)
{
    return op_in(opcode, OP_IRETURN, OP_RETURN);
}

static inline bool is_field_access(unsigned opcode)
{
    return op_in(opcode, OP_GETSTATIC, OP_PUTFIELD);
}

static inline bool is_field_write(unsigned opcode)
{
    return opcode == OP_PUTSTATIC || opcode == OP_PUTFIELD;
}

static inline bool falls_through(unsigned opcode)
{
    return opcode != OP_GOTO && opcode != OP_ATHROW && !op_in(opcode, OP_RET, OP_RETURN);
}

/* Leaves out the errors of linking a constant, and those of unbalanced monitors. */
static inline bool can_throw(unsigned opcode)
{
    return op_in(opcode, OP_IALOAD, OP_SALOAD) || op_in(opcode, OP_IASTORE, OP_SASTORE) ||
           op_in(opcode, OP_IDIV, OP_LDIV) || op_in(opcode, OP_IREM, OP_LREM) ||
           (op_in(opcode, OP_GETSTATIC, OP_MULTIANEWARRAY) && opcode != OP_MONITOREXIT);
}

/* A type's place in a family of five, by its descriptor's first letter. */
static inline unsigned family_place(unsigned letter)
{
    if (letter == 'L' || letter == '[')
        return 4;
    return letter == 'J' ? 1 : letter == 'F' ? 2 : letter == 'D' ? 3 : 0;
}

static inline unsigned slots_of(unsigned letter)
{
    return letter == 'V' ? 0 : letter == 'J' || letter == 'D' ? 2 : 1;
}
