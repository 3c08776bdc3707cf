/* Preloaded into holdfast, it kills that and its tracer at the moment that DYING_AT numbers. There
 * is one before each call of ptrace, and one after it. */
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static void pass_moment(void)
{
    static long moments;
    const char *last = getenv("DYING_AT");
    if (last && ++moments == strtol(last, NULL, 10)) {
        kill(getppid(), SIGKILL);
        raise(SIGKILL);
    }
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list list;
    va_start(list, request);
    pid_t thread = va_arg(list, pid_t);
    void *address = va_arg(list, void *);
    void *data = va_arg(list, void *);
    va_end(list);
    pass_moment();
    long result = syscall(SYS_ptrace, request, thread, address, data);
    pass_moment();
    return result;
}
