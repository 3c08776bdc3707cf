/* Unwinding by remembered rules, at a few nanoseconds a frame. It is our own because a guest has
 * only libc, whose backtrace() loads another library and decodes the tables again at every call. */
#include "holdfast/probe.h"
#include "probe/frame_rules.h"
#include "probe/guest.h"

#include <pthread.h>
#include <string.h>
#include <ucontext.h>

#define REMEMBERED_BITS 13

/* AArch64 signs return addresses in the bits above these. */
#define ADDRESS_BITS (((uintptr_t)1 << 48) - 1)

/* Read and written without a lock: a torn pair fails its check. */
static struct {
    _Atomic uint64_t pc_xor_rule;
    _Atomic uint64_t rule;
} remembered[1 << REMEMBERED_BITS];

union packed_rule {
    struct frame_rule rule;
    uint64_t bits;
};

static struct frame_rule rule_for(uintptr_t pc)
{
    size_t slot = pc * 0x9e3779b97f4a7c15U >> (64 - REMEMBERED_BITS);
    union packed_rule packed = {
        .bits = atomic_load_explicit(&remembered[slot].rule, memory_order_relaxed)};
    if (LIKELY((atomic_load_explicit(&remembered[slot].pc_xor_rule, memory_order_relaxed) ^
                packed.bits) == pc))
        return packed.rule;
    GUEST_VISIT(visit);
    packed.rule = frame_rule_at(pc);
    remembered[slot].rule = packed.bits;
    remembered[slot].pc_xor_rule = pc ^ packed.bits;
    return packed.rule;
}

struct stack_bounds {
    uintptr_t low;
    uintptr_t high;
};

static struct stack_bounds own_bounds(void)
{
    static QUICK_THREAD_LOCAL struct stack_bounds bounds;
    if (UNLIKELY(!bounds.high)) {
        GUEST_VISIT(visit);
        pthread_attr_t attributes;
        void *low = NULL;
        size_t size = 1;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &low, &size);
            pthread_attr_destroy(&attributes);
        }
        bounds = (struct stack_bounds){(uintptr_t)low, (uintptr_t)low + size};
    }
    return bounds;
}

struct registers {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

/* A rule may be that of a module which was unloaded, so nothing here trusts it. */
__attribute__((no_sanitize("address", "thread"))) static bool
step(struct registers *at, struct frame_rule rule, struct stack_bounds bounds)
{
    uintptr_t sp = (rule.base == FRAME_FROM_SP ? at->sp : at->fp) + rule.size;
    size_t reach = (size_t)-MIN(rule.return_address_at, rule.fp_at) * sizeof sp;
    if (rule.base == FRAME_UNKNOWN || at->sp < bounds.low || sp <= at->sp || sp > bounds.high ||
        reach > sp - at->sp || sp % sizeof sp)
        return false;
    const uintptr_t *words = (const uintptr_t *)sp;
    at->pc = words[rule.return_address_at] & ADDRESS_BITS;
    at->fp = rule.fp_at ? words[rule.fp_at] : at->fp;
    at->sp = sp;
    return true;
}

__attribute__((noinline)) size_t hf_native_stack(const void *from, void **addresses, size_t most,
                                                 const void **rest)
{
    most = addresses ? most : 0;
    struct stack_bounds bounds = own_bounds();
    struct registers at = {(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(),
                           *(const uintptr_t *)__builtin_frame_address(0)};
    size_t count = 0;
    for (bool begun = !from; count < most;) {
        /* A call may be the last instruction of its function. */
        struct frame_rule rule = rule_for(at.pc - 1);
        if (rule.base == FRAME_IN_NO_MODULE)
            break;
        begun |= at.pc == (uintptr_t)from;
        if (begun)
            addresses[count++] = (void *)at.pc;
        if (!step(&at, rule, bounds))
            break;
    }
    if (rest)
        *rest = (const void *)at.sp;
    if (most && !count && from) {
        struct frame_rule rule = rule_for((uintptr_t)from - 1);
        if (rule.base != FRAME_IN_NO_MODULE)
            addresses[count++] = (void *)from;
    }
    return count;
}

size_t hf_interrupted_stack(const void *context, void **addresses, size_t most)
{
    if (!context || !addresses)
        return 0;
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    struct registers at = {(uintptr_t)machine->gregs[REG_RIP], (uintptr_t)machine->gregs[REG_RSP],
                           (uintptr_t)machine->gregs[REG_RBP]};
#else
    struct registers at = {machine->pc, machine->sp, machine->regs[29]};
#endif
    struct stack_bounds bounds = own_bounds();
    size_t count = 0;
    while (count < most) {
        /* The first address is that of the next instruction to run, not a return address. */
        struct frame_rule rule = rule_for(at.pc - (count > 0));
        if (rule.base == FRAME_IN_NO_MODULE)
            break;
        addresses[count++] = (void *)at.pc;
        if (!step(&at, rule, bounds))
            break;
    }
    return count;
}
