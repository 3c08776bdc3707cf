#include "live/frozen_copy.h"

#include "base/descriptor.h"
#include "base/quantity.h"
#include "common/frozen_copy.h"
#include "common/monotonic.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define LEAST_RESERVE (48 * MIB)
/* The reserve also covers this many looks at the fastest fall that was seen between two. */
#define LOOKS_IN_RESERVE 4
/* No program dirties memory faster, so the next look can wait until that could matter. */
#define FASTEST_FALL_A_MILLISECOND (32 * MIB)
#define SOONEST_LOOK 2 /* milliseconds */
#define LATEST_LOOK 100
#define STALL_SECONDS 10
#define DEADLOCK_SECONDS 0.5

bool copy_has_room(pid_t program, uint64_t needed, struct error *error)
{
    uint64_t room = os_free_memory_of(program);
    return room >= needed + 2 * LEAST_RESERVE ||
           fail(error, "only %s of memory is left in its machine or container, and a copy needs %s",
                readable_size(room).text, readable_size(needed + 2 * LEAST_RESERVE).text);
}

/* A copy cannot do these for itself if the program has changed its user, sees no /proc, or has a
 * seccomp filter. */
static void set_aside(pid_t copy)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/oom_score_adj", copy);
    SCOPED_DESCRIPTOR int fd = open(path, O_WRONLY | O_CLOEXEC);
    (void)!write(fd, "1000", strlen("1000"));
    sched_setscheduler(copy, SCHED_BATCH, &(struct sched_param){0});
    setpriority(PRIO_PROCESS, (id_t)copy, FROZEN_COPY_NICENESS);
}

/* The kernel gives the sender's id as we would see it, from any namespace. False at the end. */
static bool take_greeting(struct copy_watch *watch)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(watch->lifeline, &message, 0) <= 0)
        return false;
    struct ucred sender = {0};
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(header), sizeof sender);
    watch->copy = sender.pid;
    if (sender.pid)
        set_aside(sender.pid);
    return true;
}

struct activity {
    char state; /* as ps shows it */
    double processor_seconds;
};

/* One that cannot be seen counts as asleep. */
static struct activity activity_of(pid_t pid)
{
    char text[1024] = "";
    char state = 0;
    unsigned long user = 0, system = 0;
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    SCOPED_DESCRIPTOR int fd = open(text, O_RDONLY | O_CLOEXEC);
    const char *after_name = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    if (after_name)
        sscanf(after_name, ") %c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %lu %lu", &state, &user,
               &system);
    return (struct activity){state, (double)(user + system) / (double)sysconf(_SC_CLK_TCK)};
}

struct history {
    uint64_t room;
    uint64_t fastest_fall;
    uint64_t progress;
    double processor_at_progress;
    double processor_seconds;
    double last_active;
};

/* Gives how many milliseconds may pass before the next look, or 0 to give up. */
static int look_at_memory(struct copy_watch *watch, struct history *history, int waited)
{
    uint64_t room = os_free_memory_of(watch->program);
    uint64_t fall = history->room > room ? (history->room - room) / (uint64_t)waited : 0;
    history->room = room;
    history->fastest_fall = MAX(history->fastest_fall, fall * SOONEST_LOOK);
    uint64_t reserve = LEAST_RESERVE + LOOKS_IN_RESERVE * history->fastest_fall;
    if (room < reserve)
        return fail(
            &watch->reason,
            "its copy was ended when only %s of memory was left in the machine or container",
            readable_size(room).text);
    uint64_t safe = (room - reserve) / FASTEST_FALL_A_MILLISECOND;
    return (int)MAX(SOONEST_LOOK, MIN(safe, LATEST_LOOK));
}

/* A copy that waits for a processor has not stalled. One that sleeps, or spins, has. */
static bool look_at_progress(struct copy_watch *watch, struct history *history)
{
    struct activity activity = activity_of(watch->copy);
    uint64_t progress = watch->progress;
    if (progress != history->progress)
        history->processor_at_progress = activity.processor_seconds;
    if (progress != history->progress || activity.state == 'R' || watch->is_waiting_for_us ||
        activity.processor_seconds != history->processor_seconds || !watch->copy)
        history->last_active = monotonic_seconds();
    history->progress = progress;
    history->processor_seconds = activity.processor_seconds;
    double patience =
        watch->never_sleeps && activity.state == 'S' ? DEADLOCK_SECONDS : STALL_SECONDS;
    watch->has_stalled =
        monotonic_seconds() - history->last_active >= patience ||
        activity.processor_seconds - history->processor_at_progress >= watch->silent_seconds;
    return !watch->has_stalled || fail(&watch->reason, "its copy stalled, and was ended");
}

static void *keep_watch(void *context)
{
    struct copy_watch *watch = context;
    struct history history = {0};
    os_prefer_short_turns();
    for (int wait = SOONEST_LOOK; wait && look_at_progress(watch, &history);) {
        if (poll(&(struct pollfd){watch->lifeline, POLLIN, 0}, 1, wait) > 0 &&
            !take_greeting(watch))
            break;
        wait = look_at_memory(watch, &history, wait);
    }
    shutdown(watch->lifeline, SHUT_RDWR);
    return NULL;
}

/* Were we suspended from the terminal, the copy would go unwatched. */
static void count_watches(int change)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct sigaction before;
    static int watches;
    pthread_mutex_lock(&lock);
    if (!watches)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    watches += change;
    if (!watches)
        sigaction(SIGTSTP, &before, NULL);
    pthread_mutex_unlock(&lock);
}

bool ask_for_senders(int socket)
{
    return setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0;
}

bool copy_watch_start(struct copy_watch *watch, int lifeline, struct error *error)
{
    watch->lifeline = lifeline;
    watch->is_running = ask_for_senders(lifeline) &&
                        !(errno = pthread_create(&watch->thread, NULL, keep_watch, watch));
    if (!watch->is_running) {
        close_descriptor(&watch->lifeline);
        return fail(error, "a copy could not be watched: %s", strerror(errno));
    }
    count_watches(1);
    return true;
}

void copy_watch_free(struct copy_watch *watch)
{
    if (!watch->is_running)
        return;
    shutdown(watch->lifeline, SHUT_RDWR);
    pthread_join(watch->thread, NULL);
    close_descriptor(&watch->lifeline);
    watch->is_running = false;
    count_watches(-1);
}

bool copy_watch_stop(struct copy_watch *watch, struct error *error)
{
    copy_watch_free(watch);
    return !*watch->reason.message || fail(error, "%s", watch->reason.message);
}
