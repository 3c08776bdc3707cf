/* See protocol.h. This is built with no C library, and may have no variables of its own. */
#include "copier/protocol.h"

#include "common/descriptor_passing.h"
#include "common/frozen_copy.h"
#include "python/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#define PICK_UP_MILLISECONDS 5000 /* for which a copy waits for Holdfast */
#define LINGER_SECONDS 1          /* so that Holdfast can read why there is no copy */

#define TEXT(value) #value
#define TEXT_OF(value) TEXT(value)

/* Code cannot return into a page that is gone. So `begin` and `run` each return a function of the C
 * library, which is jumped to with the mapping's address and size. */
#define ENDING_IN_JUMP(name, body)                           \
#name ": endbr64; push %rdi; call " #body "; pop %rdi\n" \
          "mov $" TEXT_OF(COPIER_SIZE) ", %esi; jmp *%rax\n"

__asm__(".pushsection .text.entry, \"ax\"\n" ENDING_IN_JUMP(entry, begin)
            ENDING_IN_JUMP(thread_entry, run) ".popsection");

void *thread_entry(void *copier);
void *begin(struct copier *copier, int *failure);
void *run(struct copier *copier);

/* The shared code for copies calls only this. A failure is a negative errno. */
__asm__(".text; .globl syscall; .hidden syscall\n"
        "syscall: mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
        "mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9; syscall; ret");

static uint64_t now(void)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* As common/channel.h has it. */
static void send_failure(const char *why)
{
    static const char HEAD[] = "\2" PYTHON_NOT_LOADED;
    size_t length = 0;
    while (why[length++])
        continue;
    syscall(SYS_write, COPY_CHANNEL, HEAD, sizeof HEAD);
    syscall(SYS_write, COPY_CHANNEL, why, length);
}

static void load_binding(struct copier *copier, int file)
{
    char path[] = "/proc/self/fd/?";
    path[sizeof path - 2] = (char)('0' + file);
    void *binding = copier->dlopen(path, RTLD_NOW);
    if (!binding || !(copier->serve = copier->dlsym(binding, TEXT_OF(PYTHON_SERVE_COPY))))
        send_failure(copier->dlerror());
}

static _Noreturn void be_copy(struct copier *copier)
{
    int ends[2];
    frozen_copy_stand_aside(-1, -1);
    for (int i = 0; i < 2; i++)
        if (syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, ends) != 0)
            frozen_copy_exit(1);
    copier->stage = COPIER_IS_COPY;
    if (syscall(SYS_poll, &(struct pollfd){COPY_CHANNEL, POLLIN, 0}, 1, PICK_UP_MILLISECONDS) <= 0)
        frozen_copy_exit(1);
    syscall(SYS_close, FAR_LIFELINE);
    syscall(SYS_close, FAR_CHANNEL);
    frozen_copy_hold_lifeline(COPY_LIFELINE);
    int file = receive_descriptor(COPY_CHANNEL);
    if (!copier->serve)
        load_binding(copier, file);
    if (copier->serve)
        copier->serve(COPY_CHANNEL);
    frozen_copy_exit(0);
}

/* Gives the copy's id, or a negative errno. */
static long fork_with_gil(struct copier *copier)
{
    uint64_t asked = now();
    int state = copier->PyGILState_Ensure();
    uint64_t start = now();
    long copy = start - asked < copier->patience ? syscall(SYS_clone, 0, 0, 0, 0, 0) : -ETIMEDOUT;
    if (copy == 0)
        be_copy(copier);
    copier->pause = now() - start;
    copier->PyGILState_Release(state);
    return copy;
}

/* The thread's signals are blocked, as the borrowed one's were. */
void *run(struct copier *copier)
{
    syscall(SYS_prctl, PR_SET_NAME, "Holdfast");
    while (copier->sem_wait(copier->semaphore) != 0)
        continue;
    long copy = copier->Py_IsInitialized() ? fork_with_gil(copier) : 0;
    copier->copy = (int32_t)copy;
    copier->failure = (int32_t)-copy;
    copier->stage = copy > 0 ? COPIER_FORKED : copy ? COPIER_REFUSED : COPIER_NO_PYTHON;
    if (copy <= 0)
        syscall(SYS_nanosleep, &(struct timespec){LINGER_SECONDS, 0}, NULL);
    while (copy > 0 && syscall(SYS_wait4, copy, NULL, __WALL, NULL) == -EINTR)
        continue;
    return copier->munmap;
}

/* On the borrowed thread. The semaphore tells the new one that this has left the page. */
void *begin(struct copier *copier, int *failure)
{
    int *error_number = copier->__errno_location();
    int saved = *error_number;
    unsigned long thread = 0;
    copier->sem_init(copier->semaphore, 0, 0);
    *failure = copier->pthread_create(&thread, NULL, thread_entry, copier);
    if (!*failure)
        copier->pthread_detach(thread);
    *error_number = saved;
    return *failure ? (void *)copier->munmap : (void *)copier->sem_post;
}
