#include "python/ledger/watchpoint.h"

#include "python/table.h"

#include <dirent.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERF_TRAP 6 /* TRAP_PERF, which older C libraries lack */

/* AArch64 stops before the write, and would stop there again for ever. */
#ifdef __x86_64__
#define STOPS_AFTER_WRITE true
#else
#define STOPS_AFTER_WRITE false
#endif

struct perf_descriptor {
    int fd;
    uint64_t id; /* the program may close the descriptor, and get its number again */
};

static void (*listener)(const void *context);
static struct sigaction programs_own;

static void on_trap(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    if (info->si_code == PERF_TRAP) {
        listener(context);
    } else if (programs_own.sa_handler == SIG_DFL) {
        sigaction(number, &programs_own, NULL);
        raise(number);
    } else if (programs_own.sa_flags & SA_SIGINFO) {
        programs_own.sa_sigaction(number, info, context);
    } else if (programs_own.sa_handler != SIG_IGN) {
        programs_own.sa_handler(number);
    }
    errno = saved_errno;
}

/* The handler stays for good, since a trap may be on its way when its watchpoint is cleared. */
static int catch_traps(void)
{
    struct sigaction ours = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction before;
    if (sigaction(SIGTRAP, &ours, &before) != 0)
        return errno;
    if (before.sa_sigaction != on_trap)
        programs_own = before;
    return 0;
}

static int list_threads(struct pointers *ids)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return errno;
    bool listed = true;
    for (const struct dirent *entry; listed && (entry = readdir(folder));)
        listed =
            *entry->d_name == '.' || pointers_push(ids, (void *)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return listed ? 0 : ENOMEM;
}

static int add_thread(struct watchpoint *watchpoint, const void *address, pid_t thread)
{
    struct perf_event_attr wish = {.type = PERF_TYPE_BREAKPOINT,
                                   .size = sizeof wish,
                                   .bp_type = HW_BREAKPOINT_W,
                                   .bp_addr = (uintptr_t)address,
                                   .bp_len = HW_BREAKPOINT_LEN_4,
                                   .sample_period = 1,
                                   .inherit = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
#ifdef PERF_ATTR_SIZE_VER7 /* the headers of Linux 5.13 */
    wish.sigtrap = wish.inherit_thread = wish.remove_on_exec = 1;
#else
    return ENOSYS;
#endif
    int fd = (int)syscall(SYS_perf_event_open, &wish, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH ? 0 : errno;
    struct perf_descriptor *descriptor = &watchpoint->descriptors[watchpoint->count++];
    descriptor->fd = fd;
    ioctl(fd, PERF_EVENT_IOC_ID, &descriptor->id);
    return 0;
}

int watchpoint_set(struct watchpoint *watchpoint, const void *address,
                   void (*on_write)(const void *context))
{
    struct pointers threads = {0};
    listener = on_write;
    int failure = STOPS_AFTER_WRITE ? catch_traps() : EOPNOTSUPP;
    if (!failure && !(failure = list_threads(&threads)) &&
        !(watchpoint->descriptors = calloc(threads.count + 1, sizeof(struct perf_descriptor))))
        failure = ENOMEM;
    for (size_t i = 0; !failure && i < threads.count; i++)
        failure = add_thread(watchpoint, address, (pid_t)(intptr_t)threads.at[i]);
    pointers_free(&threads);
    if (failure)
        watchpoint_clear(watchpoint);
    return failure;
}

void watchpoint_clear(struct watchpoint *watchpoint)
{
    for (size_t i = 0; watchpoint->descriptors && i < watchpoint->count; i++) {
        const struct perf_descriptor *descriptor = &watchpoint->descriptors[i];
        uint64_t id = 0;
        if (ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == descriptor->id)
            close(descriptor->fd);
    }
    free(watchpoint->descriptors);
    *watchpoint = (struct watchpoint){0};
}
