#include "live/injection/borrowed_thread.h"

#include "live/injection/system_call.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define RED_ZONE 128
#define SCRATCH_SIZE 16
#define DIRECTION_FLAG 0x400
#define NO_SYSTEM_CALL (-1ULL)
#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)

#define XSAVE_LEAF 0xd
#define XSAVE_NOTE_AT 464     /* the kernel's own bytes, in the legacy area */
#define XSAVE_FEATURES_AT 512 /* which parts are not in their initial state */
#define XSAVE_LEAST_SIZE 576
#define XSAVE_LEGACY_FEATURES 3

#define SIGNAL_BIT(number) (1ULL << ((number)-1))
/* A fault that is blocked would reset its handler. The C library's own signals are 32 to 34, and a
 * new thread must not inherit a mask that has them. */
#define FAULTS                                                                            \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGSYS))
#define INTERNAL_SIGNALS (SIGNAL_BIT(32) | SIGNAL_BIT(33) | SIGNAL_BIT(34))

/* The kernel's rt_sigframe, whose ucontext begins as glibc's does. */
struct signal_frame {
    uint64_t return_address;
    ucontext_t context;
    int failure; /* for the function that is called */
};

#define CONTEXT_OF(thread) ((thread)->frame + offsetof(struct signal_frame, context))

/* Entered just after its first instruction, as a call that the kernel is to restart. %rbx has the
 * place of the saved result, %r12 this page and %r13 munmap, which returns to rt_sigreturn. */
__asm__(".pushsection .rodata\n"
        "rest_of_write:\n"
        "    syscall\n"
        "rest_of_write_entry:\n"
        "    test %rax, %rax\n"
        "    jle 1f\n"
        "    add %rax, (%rbx)\n"
        "1:  mov %r12, %rdi\n"
        "    mov $1, %esi\n"
        "    jmp *%r13\n"
        "rest_of_write_end:\n"
        ".popsection");
__attribute__((visibility("hidden"))) extern const uint8_t rest_of_write[], rest_of_write_entry[],
    rest_of_write_end[];

static bool trace(const struct borrowed_thread *thread, enum __ptrace_request request,
                  uintptr_t address, const void *data)
{
    return ptrace(request, thread->id, address, data) == 0;
}

static bool put(const struct borrowed_thread *thread, uint64_t address, const void *bytes,
                size_t size)
{
    return pwrite(thread->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool set_blocked_signals(const struct borrowed_thread *thread, uint64_t signals)
{
    return trace(thread, PTRACE_SETSIGMASK, sizeof signals, &signals);
}

static bool wait_for_stop(const struct borrowed_thread *thread, int *status)
{
    if (waitpid(thread->id, status, __WALL) == thread->id && WIFSTOPPED(*status))
        return true;
    errno = ESRCH;
    return false;
}

static bool is_event(int status)
{
    return status >> 16 == PTRACE_EVENT_STOP;
}

/* Without TRACESYSGOOD, a tracer that died at the wrong time would leave a SIGTRAP behind. */
bool thread_stop(struct borrowed_thread *thread)
{
    int status = 0;
    if (!trace(thread, PTRACE_SEIZE, 0, (void *)PTRACE_O_TRACESYSGOOD) ||
        !trace(thread, PTRACE_INTERRUPT, 0, NULL))
        return false;
    /* Collecting a signal's stop would lose the signal, were we to die before passing it on. */
    siginfo_t stop;
    if (waitid(P_PID, (id_t)thread->id, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0)
        return false;
    status = W_STOPCODE(stop.si_status);
    thread->signal = is_event(status) ? 0 : WSTOPSIG(status);
    thread->is_halted = is_event(status) && WSTOPSIG(status) != SIGTRAP;
    return trace(thread, PTRACE_GETREGS, 0, &thread->registers) &&
           trace(thread, PTRACE_GETSIGMASK, sizeof(uint64_t), &thread->blocked_signals);
}

uint64_t thread_scratch(const struct borrowed_thread *thread)
{
    return (thread->registers.rsp - RED_ZONE - SCRATCH_SIZE) / SCRATCH_SIZE * SCRATCH_SIZE;
}

/* rt_sigreturn restores only the legacy registers if the area claims more than the thread may have,
 * and ptrace gives room for features such as AMX that few threads may. */
static size_t size_for_features(uint64_t features)
{
    size_t end = XSAVE_LEAST_SIZE;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned size = 0, offset = 0, unused;
        if (features >> feature & 1)
            __cpuid_count(XSAVE_LEAF, feature, size, offset, unused, unused);
        end = MAX(end, (size_t)offset + size);
    }
    return end;
}

/* Gives its address, or 0. */
static uint64_t save_extended(struct borrowed_thread *thread, uint64_t below)
{
    struct iovec area = {thread->extended, sizeof thread->extended};
    if (!trace(thread, PTRACE_GETREGSET, NT_X86_XSTATE, &area))
        return 0;
    thread->extended_size = area.iov_len;
    uint64_t features;
    memcpy(&features, thread->extended + XSAVE_FEATURES_AT, sizeof features);
    uint32_t size = (uint32_t)size_for_features(features);
    uint32_t last = FP_XSTATE_MAGIC2;
    struct _fpx_sw_bytes note = {.magic1 = FP_XSTATE_MAGIC1,
                                 .extended_size = size + (uint32_t)sizeof last,
                                 .xstate_bv = features | XSAVE_LEGACY_FEATURES,
                                 .xstate_size = size};
    uint64_t at = (below - note.extended_size) / 64 * 64;
    return size <= area.iov_len && put(thread, at, thread->extended, size) &&
                   put(thread, at + XSAVE_NOTE_AT, &note, sizeof note) &&
                   put(thread, at + size, &last, sizeof last)
               ? at
               : 0;
}

static void fill_context(mcontext_t *context, struct user_regs_struct from)
{
    rewind_call(&from);
    const unsigned long long saved[] = {[REG_R8] = from.r8,
                                        [REG_R9] = from.r9,
                                        [REG_R10] = from.r10,
                                        [REG_R11] = from.r11,
                                        [REG_R12] = from.r12,
                                        [REG_R13] = from.r13,
                                        [REG_R14] = from.r14,
                                        [REG_R15] = from.r15,
                                        [REG_RDI] = from.rdi,
                                        [REG_RSI] = from.rsi,
                                        [REG_RBP] = from.rbp,
                                        [REG_RBX] = from.rbx,
                                        [REG_RDX] = from.rdx,
                                        [REG_RAX] = from.rax,
                                        [REG_RCX] = from.rcx,
                                        [REG_RSP] = from.rsp,
                                        [REG_RIP] = from.rip,
                                        [REG_EFL] = from.eflags,
                                        [REG_CSGSFS] = from.cs | from.ss << 48};
    memcpy(context->gregs, saved, sizeof saved);
}

/* About to call rt_sigreturn. */
static struct user_regs_struct homeward(const struct borrowed_thread *thread)
{
    struct user_regs_struct registers = thread->registers;
    registers.rip = thread->space->signal_return;
    registers.rsp = CONTEXT_OF(thread);
    registers.orig_rax = NO_SYSTEM_CALL;
    registers.eflags &= ~(unsigned long long)DIRECTION_FLAG;
    return registers;
}

/* Lets it run until it enters or leaves a system call. A fault of ours is not passed on. */
static bool step(const struct borrowed_thread *thread, struct user_regs_struct *registers)
{
    for (int status = 0, signal = 0; trace(thread, PTRACE_SYSCALL, 0, (void *)(intptr_t)signal) &&
                                     wait_for_stop(thread, &status);) {
        if (WSTOPSIG(status) == SYSTEM_CALL_STOP)
            return trace(thread, PTRACE_GETREGS, 0, registers);
        signal = is_event(status) ? 0 : WSTOPSIG(status);
        if (signal && FAULTS & SIGNAL_BIT(signal)) {
            errno = signal == SIGSYS ? ENOSYS : EFAULT;
            break;
        }
    }
    return false;
}

/* Runs it from those registers until it enters our rt_sigreturn, and makes that another call. */
static bool run_and_divert(const struct borrowed_thread *thread, struct user_regs_struct from,
                           struct user_regs_struct *call)
{
    if (!trace(thread, PTRACE_SETREGS, 0, &from))
        return false;
    do {
        if (!step(thread, &from))
            return false;
    } while (from.orig_rax != SYS_rt_sigreturn || from.rsp != CONTEXT_OF(thread));
    return trace(thread, PTRACE_SETREGS, 0, call) && step(thread, call);
}

/* The frame is placed as a call would leave its return address. */
bool thread_save(struct borrowed_thread *thread)
{
    struct signal_frame frame = {.return_address = thread->space->signal_return};
    uint64_t extended = save_extended(thread, thread_scratch(thread));
    uint64_t at = (extended - sizeof frame) / 16 * 16 - sizeof frame.return_address;
    fill_context(&frame.context.uc_mcontext, thread->registers);
    frame.context.uc_mcontext.fpregs = (fpregset_t)extended;
    memcpy(&frame.context.uc_sigmask, &thread->blocked_signals, sizeof thread->blocked_signals);
    if (!extended || !put(thread, at, &frame, sizeof frame))
        return false;
    thread->frame = at;
    struct user_regs_struct registers = homeward(thread);
    return trace(thread, PTRACE_SETREGS, 0, &registers) &&
           set_blocked_signals(thread, thread->blocked_signals | ~(FAULTS | INTERNAL_SIGNALS));
}

bool thread_map(struct borrowed_thread *thread, uint64_t address, uint64_t size, int protection,
                int64_t *result)
{
    struct user_regs_struct call = homeward(thread);
    call.orig_rax = SYS_mmap;
    call.rdi = address;
    call.rsi = size;
    call.rdx = (unsigned)protection;
    call.r10 = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    call.r8 = -1ULL;
    call.r9 = 0;
    bool is_done = run_and_divert(thread, homeward(thread), &call);
    *result = (int64_t)call.rax;
    return is_done;
}

/* A seccomp filter sees the number even of a call that is skipped, so a harmless one is made. */
bool thread_call(struct borrowed_thread *thread, uint64_t function, uint64_t argument, int *failure)
{
    struct user_regs_struct from = homeward(thread), harmless = from;
    uint64_t place = thread->frame + offsetof(struct signal_frame, failure);
    from.rip = function;
    from.rsp = thread->frame;
    from.rdi = argument;
    from.rsi = place;
    harmless.orig_rax = SYS_getpid;
    return run_and_divert(thread, from, &harmless) &&
           pread(thread->memory, failure, sizeof *failure, (off_t)place) == sizeof *failure;
}

/* The kernel restarts a call only on its way out of the handling of signals, so the thread is
 * stopped there again. The general registers go back last, since they are the way to the frame. */
static bool restore(struct borrowed_thread *thread, const struct user_regs_struct *registers)
{
    struct user_regs_struct meanwhile = homeward(thread);
    struct iovec area = {thread->extended, thread->extended_size};
    int status = 0;
    return trace(thread, PTRACE_SETREGS, 0, &meanwhile) &&
           trace(thread, PTRACE_INTERRUPT, 0, NULL) && trace(thread, PTRACE_CONT, 0, NULL) &&
           wait_for_stop(thread, &status) && is_event(status) &&
           trace(thread, PTRACE_SETREGSET, NT_X86_XSTATE, &area) &&
           set_blocked_signals(thread, thread->blocked_signals) &&
           trace(thread, PTRACE_SETREGS, 0, registers);
}

bool thread_finish_write(struct borrowed_thread *thread)
{
    size_t size = (size_t)((uintptr_t)rest_of_write_end - (uintptr_t)rest_of_write);
    int64_t page = 0;
    if (!thread_map(thread, 0, size, PROT_READ | PROT_EXEC, &page) || page < 0 ||
        !put(thread, (uint64_t)page, rest_of_write, size))
        return false;
    struct user_regs_struct rest = homeward(thread);
    rest.orig_rax = thread->registers.orig_rax;
    rest.rsi += thread->registers.rax;
    rest.rdx -= thread->registers.rax;
    rest.rip = (uint64_t)page + ((uintptr_t)rest_of_write_entry - (uintptr_t)rest_of_write);
    rest.rsp = thread->frame;
    rest.rbx = CONTEXT_OF(thread) + offsetof(ucontext_t, uc_mcontext.gregs[REG_RAX]);
    rest.r12 = (uint64_t)page;
    rest.r13 = thread->space->unmap;
    restart_call(&rest);
    return restore(thread, &rest) && trace(thread, PTRACE_DETACH, 0, NULL);
}

void thread_release(struct borrowed_thread *thread)
{
    if (thread->frame)
        restore(thread, &thread->registers);
    else
        trace(thread, PTRACE_SETREGS, 0, &thread->registers);
    trace(thread, PTRACE_DETACH, 0, (void *)(intptr_t)thread->signal);
}
