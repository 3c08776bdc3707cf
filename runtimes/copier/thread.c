#include "copier/thread.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TEXT(value) #value
#define TEXT_OF(value) TEXT(value)

/* Code cannot return into a page that is gone. So `begin` and `run` each return a function of the C
 * library, which is jumped to with the mapping's address and size. */
#define ENDING_IN_JUMP(name, body)                           \
#name ": endbr64; push %rdi; call " #body "; pop %rdi\n" \
          "mov $" TEXT_OF(INJECTED_SIZE) ", %esi; jmp *%rax\n"

__asm__(".pushsection .text.entry, \"ax\"\n" ENDING_IN_JUMP(entry, begin)
            ENDING_IN_JUMP(thread_entry, run) ".popsection");

void *thread_entry(void *thread);
void *begin(struct injected_thread *thread, int *failure);
void *run(struct injected_thread *thread);

/* The shared code for copies calls only this. */
__asm__(".text; .globl syscall; .hidden syscall\n"
        "syscall: mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
        "mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9; syscall; ret");

/* The thread's signals are blocked, as the borrowed one's were. */
void *run(struct injected_thread *thread)
{
    syscall(SYS_prctl, PR_SET_NAME, "Holdfast");
    while (thread->sem_wait(thread->semaphore) != 0)
        continue;
    injected_work(thread);
    return thread->munmap;
}

/* On the borrowed thread. The semaphore tells the new one that this has left the page. */
void *begin(struct injected_thread *thread, int *failure)
{
    int *error_number = thread->__errno_location();
    int saved = *error_number;
    unsigned long id = 0;
    thread->sem_init(thread->semaphore, 0, 0);
    *failure = thread->pthread_create(&id, NULL, thread_entry, thread);
    if (!*failure)
        thread->pthread_detach(id);
    *error_number = saved;
    return *failure ? (void *)thread->munmap : (void *)thread->sem_post;
}
