#include "jvm/bytecode/hook_class.h"

#include "jvm/bytecode/flow.h"

#define VERSION 52
#define THREAD_CLASS "java/lang/Thread"
#define THREAD_ID "threadId"
#define OBJECT "Ljava/lang/Object;"
#define HOOK(name, parameters)                          \
    {                                                   \
        name, "(" parameters ")V", "(" parameters "J)V" \
    }

const struct hook_method HOOKS[HOOK_COUNT] = {
    [HOOK_ENTER] = HOOK("enter", "I"),
    [HOOK_EXIT] = HOOK("exit", "I"),
    [HOOK_EXIT_INTEGER] = HOOK("exitInteger", "JI"),
    [HOOK_EXIT_REAL] = HOOK("exitReal", "DI"),
    [HOOK_EXIT_OBJECT] = HOOK("exitObject", OBJECT "I"),
    [HOOK_FIELD_INTEGER] = HOOK("fieldInteger", "J" OBJECT "II"),
    [HOOK_FIELD_REAL] = HOOK("fieldReal", "D" OBJECT "II"),
    [HOOK_FIELD_OBJECT] = HOOK("fieldObject", OBJECT OBJECT "II"),
    [HOOK_UNWIND] = HOOK("unwind", OBJECT "II"),
    [HOOK_CATCH] = HOOK("caught", OBJECT "III"),
    [HOOK_MOVE] = HOOK("move", "II"),
    [HOOK_TEST] = HOOK("test", "IIII"),
    [HOOK_COMPARE] = HOOK("compare", OBJECT OBJECT "II"),
    [HOOK_INVOKE] = HOOK("invoke", OBJECT "II"),
    [HOOK_DELEGATE] = HOOK("delegate", "II"),
    [HOOK_DELEGATED] = HOOK("delegated", "I"),
};

bool hooks_call(struct span class, struct span method)
{
    return span_equals(class, THREAD_CLASS) && span_equals(method, THREAD_ID);
}

static void add_instruction(struct bytes *code, enum opcode opcode, uint32_t constant)
{
    bytes_add_number(code, opcode, 1);
    bytes_add_number(code, constant, constant ? 2 : 0);
}

/* thread.threadId() * (thread instanceof VirtualThread), which needs no stack map. */
static void add_virtual_thread_id(struct bytes *code, struct pool *pool)
{
    uint32_t current = pool_method(pool, THREAD_CLASS, "currentThread", "()L" THREAD_CLASS ";");
    add_instruction(code, OP_INVOKESTATIC, current);
    add_instruction(code, OP_INVOKEVIRTUAL, pool_method(pool, THREAD_CLASS, THREAD_ID, "()J"));
    add_instruction(code, OP_INVOKESTATIC, current);
    add_instruction(code, OP_INSTANCEOF, pool_class(pool, span_of("java/lang/VirtualThread")));
    add_instruction(code, OP_I2L, 0);
    add_instruction(code, OP_LMUL, 0);
}

static void add_method_head(struct bytes *out, struct pool *pool, uint32_t access, const char *name,
                            const char *descriptor)
{
    bytes_add_number(out, access | ACCESS_STATIC | ACCESS_SYNTHETIC, 2);
    bytes_add_number(out, pool_text(pool, span_of(name)), 2);
    bytes_add_number(out, pool_text(pool, span_of(descriptor)), 2);
    bytes_add_number(out, !(access & ACCESS_NATIVE), 2);
}

static void add_hook(struct bytes *out, struct pool *pool, const struct hook_method *hook,
                     bool has_virtual_threads)
{
    SCOPED_BYTES(code);
    uint32_t slots = 0;
    for (struct span rest = span_of(hook->descriptor + 1); *rest.at != ')'; span_take_type(&rest)) {
        bytes_add_number(&code, OP_ILOAD + family_place(*rest.at), 1);
        bytes_add_number(&code, slots, 1);
        slots += slots_of(*rest.at);
    }
    if (has_virtual_threads)
        add_virtual_thread_id(&code, pool);
    else
        add_instruction(&code, OP_LCONST_0, 0);
    add_instruction(&code, OP_INVOKESTATIC,
                    pool_method(pool, HOOK_CLASS, hook->name, hook->native_descriptor));
    add_instruction(&code, OP_RETURN, 0);

    add_method_head(out, pool, ACCESS_PRIVATE | ACCESS_NATIVE, hook->name, hook->native_descriptor);
    add_method_head(out, pool, ACCESS_PUBLIC, hook->name, hook->descriptor);
    bytes_add_number(out, pool_text(pool, span_of("Code")), 2);
    bytes_add_number(out, code.size + 12, 4);
    bytes_add_number(out, slots + 4, 2); /* the stack, with two longs */
    bytes_add_number(out, slots, 2);
    bytes_add_number(out, code.size, 4);
    bytes_add_span(out, bytes_span(&code));
    bytes_add_number(out, 0, 4); /* no handlers, no attributes */
    out->failed |= code.failed;
}

void hook_class_write(struct bytes *out, bool has_virtual_threads)
{
    SCOPED_BYTES(body);
    struct pool pool = {.first = 1};
    bytes_add_number(&body, ACCESS_PUBLIC | ACCESS_FINAL | ACCESS_SYNTHETIC, 2);
    bytes_add_number(&body, pool_class(&pool, span_of(HOOK_CLASS)), 2);
    bytes_add_number(&body, pool_class(&pool, span_of("java/lang/Object")), 2);
    bytes_add_number(&body, 0, 4); /* no interfaces, no fields */
    bytes_add_number(&body, (uint64_t)2 * HOOK_COUNT, 2);
    for (size_t i = 0; i < HOOK_COUNT; i++)
        add_hook(&body, &pool, &HOOKS[i], has_virtual_threads);
    bytes_add_number(&body, 0, 2); /* no attributes */

    bytes_add_number(out, CLASS_FILE_MAGIC, 4);
    bytes_add_number(out, VERSION, 4);
    bytes_add_number(out, pool.first + pool.count, 2);
    bytes_add_span(out, bytes_span(&pool.constants));
    bytes_add_span(out, bytes_span(&body));
    out->failed |= body.failed || pool.full;
    pool_free(&pool);
}
