#include "live/seccomp.h"

#include <errno.h>
#include <linux/filter.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

/* The mode is 0 or 2, and Linux counts the filters too from 5.9 on. */
static void take_filters(void *weight, char *line)
{
    if (starts_with(line, "Seccomp:") || starts_with(line, "Seccomp_filters:"))
        *(long *)weight += strtol(strchr(line, ':') + 1, NULL, 10);
}

bool has_own_seccomp_filter(const struct process *process)
{
    SCOPED(process_close) struct process self = PROCESS_CLOSED;
    long theirs = 0, ours = 0;
    process_open(&self, getpid(), &(struct error){0});
    process_visit_lines(&self, "status", '\n', take_filters, &ours);
    process_visit_lines(process, "status", '\n', take_filters, &theirs);
    return theirs > ours;
}

struct machine {
    uint32_t a, x;
    uint32_t memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step,
                     const struct seccomp_data *call)
{
    uint32_t word = BPF_MODE(step.code) == BPF_LEN ? sizeof *call : step.k;
    if (BPF_MODE(step.code) == BPF_ABS && step.k <= sizeof *call - sizeof word)
        memcpy(&word, (const char *)call + step.k, sizeof word);
    return BPF_MODE(step.code) == BPF_MEM ? machine->memory[step.k % BPF_MEMWORDS] : word;
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static uint32_t distance_of_jump(struct sock_filter step, uint32_t a, uint32_t b)
{
    unsigned test = BPF_OP(step.code);
    bool holds = test == BPF_JEQ   ? a == b
                 : test == BPF_JGT ? a > b
                 : test == BPF_JGE ? a >= b
                                   : a & b;
    return test == BPF_JA ? step.k : holds ? step.jt : step.jf;
}

/* Classic BPF, which the kernel has checked, and whose jumps all go forward. */
static uint32_t run_filter(const struct sock_filter *steps, size_t count,
                           const struct seccomp_data *call)
{
    struct machine machine = {0};
    for (size_t at = 0; at < count; at++) {
        struct sock_filter step = steps[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            machine.a = load(&machine, step, call);
            break;
        case BPF_LDX:
            machine.x = load(&machine, step, call);
            break;
        case BPF_ST:
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = step.code == BPF_ST ? machine.a : machine.x;
            break;
        case BPF_ALU:
            machine.a = calculate(BPF_OP(step.code), machine.a, operand);
            break;
        case BPF_JMP:
            at += distance_of_jump(step, machine.a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
        default:
            machine.a = machine.x = BPF_MISCOP(step.code) == BPF_TAX ? machine.a : machine.x;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

enum seccomp_verdict judge_calls(pid_t thread, const struct seccomp_data *calls, size_t count)
{
    struct sock_filter steps[BPF_MAXINSNS];
    long length = 0;
    for (uintptr_t filter = 0;
         (length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread, filter, steps)) > 0; filter++) {
        for (size_t i = 0; i < count; i++) {
            uint32_t action =
                run_filter(steps, (size_t)length, &calls[i]) & SECCOMP_RET_ACTION_FULL;
            if (action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
                action == SECCOMP_RET_TRAP)
                return SECCOMP_KILLS;
        }
    }
    return errno == ENOENT ? SECCOMP_SPARES : SECCOMP_UNREADABLE;
}
