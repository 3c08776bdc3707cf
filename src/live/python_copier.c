#include "live/python_copier.h"

#include "base/descriptor.h"
#include "common/monotonic.h"
#include "copier/protocol.h"
#include "live/injected_thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>

#define GIL_SECONDS 10
#define NOTICE_SECONDS 0.5
#define SETTLING_SECONDS 60 /* for a copy to make its sockets, at a low priority */
#define LOOK_NANOSECONDS 500000

bool keep_waiting_for_gil(struct gil_wait *wait, struct error *error)
{
    double now = monotonic_seconds();
    wait->start = wait->start > 0 ? wait->start : now;
    if (now - wait->start > NOTICE_SECONDS && !wait->has_told) {
        progress_begin(wait->options->progress, "waiting for the GIL", 0);
        wait->has_told = true;
    }
    return snapshot_goes_on(wait->options, error) &&
           (now - wait->start < GIL_SECONDS ||
            fail(error,
                 "timed out waiting for the GIL: a thread of process %d has held it for %d s, in "
                 "native code such as a regular expression. The heap can be read only when that "
                 "returns",
                 wait->process->pid, GIL_SECONDS));
}

static void wait_a_moment(void)
{
    nanosleep(&(struct timespec){0, LOOK_NANOSECONDS}, NULL);
}

/* By PEP 475. `select` and `_signal` are built in, or are the standard library's extensions. */
static bool is_interpreter(const char *path)
{
    return glob_matches("python3*", file_name_of(path)) ||
           glob_matches("libpython3*", file_name_of(path)) ||
           glob_matches("*/lib-dynload/select.*", path);
}

static bool start_copier(const struct process *process, const struct process_image *image,
                         const struct snapshot_options *options, struct copier *copier,
                         struct injected *injected, struct error *error)
{
#define IMPORT(type, name, parameters) {#name, offsetof(struct copier, name)},
    static const struct imported_function FUNCTIONS[] = {COPIER_FUNCTIONS(IMPORT)};
    struct injection injection = {.data = copier,
                                  .data_size = sizeof *copier,
                                  .resumes_waits = is_interpreter,
                                  .trusts_filters = options->method == METHOD_FORK};
    return import_functions(process, image, FUNCTIONS, COUNT_OF(FUNCTIONS), copier, error) &&
           inject_thread(process, image, COPIER_FILE, injection, injected, error);
}

/* False once the copier has gone. */
static bool read_copier(const struct process_image *image, uint64_t address, struct copier *copier)
{
    uint64_t token = copier->token;
    return process_image_read(image, address, copier, sizeof *copier) && copier->token == token;
}

/* The members are read in no order, so they are read again once the stage says that they are set.
 */
static bool await_fork(const struct process *process, const struct process_image *image,
                       const struct snapshot_options *options, uint64_t address,
                       struct copier *copier, struct error *error)
{
    struct gil_wait wait = {process, .options = options};
    for (bool is_settled = false; !is_settled; wait_a_moment()) {
        is_settled = copier->stage != COPIER_WAITS;
        if (!read_copier(image, address, copier))
            return fail(error, "process %d, or its copy, ended too soon", process->pid);
        if (copier->stage == COPIER_WAITS && !keep_waiting_for_gil(&wait, error))
            return false;
    }
    if (copier->stage == COPIER_NO_PYTHON)
        return fail(error, "the interpreter of process %d has not started, or is ending",
                    process->pid);
    return copier->stage == COPIER_FORKED ||
           fail(error, "process %d could not fork: %s", process->pid, strerror(copier->failure));
}

static bool open_if_child(const struct process *process, pid_t pid, pid_t own_pid,
                          struct process *child)
{
    process_close(child);
    process_open(child, pid, &(struct error){0});
    return child->parent == process->pid && child->own_pid == own_pid;
}

/* `own_pid` is the copy's id in the program's namespace. */
static bool open_copy(const struct process *process, pid_t own_pid, struct process *copy)
{
    if (open_if_child(process, own_pid, own_pid, copy))
        return true;
    DIR *listing = opendir("/proc");
    bool is_found = false;
    for (const struct dirent *entry; listing && !is_found && (entry = readdir(listing));) {
        pid_t pid = 0;
        is_found = parse_pid(entry->d_name, &pid) && open_if_child(process, pid, own_pid, copy);
    }
    if (listing)
        closedir(listing);
    return is_found;
}

/* Until the copy says so, its descriptors are the program's. */
static bool take_sockets(const struct process *process, const struct snapshot_options *options,
                         uint64_t address, struct copier *copier, struct python_copy *copy,
                         struct error *error)
{
    SCOPED(process_close) struct process child = PROCESS_CLOSED;
    SCOPED(process_image_close) struct process_image image = PROCESS_IMAGE_CLOSED;
    bool is_there = open_copy(process, copier->copy, &child);
    SCOPED_DESCRIPTOR int handle = is_there ? (int)syscall(SYS_pidfd_open, child.pid, 0) : -1;
    if (is_there && !process_image_open(&image, &child, error))
        return false;
    double end = monotonic_seconds() + SETTLING_SECONDS;
    for (; copier->stage != COPIER_IS_COPY; wait_a_moment()) {
        if (!read_copier(&image, address, copier) || monotonic_seconds() > end)
            return fail(error, "the copy of process %d ended too soon", process->pid);
        if (!snapshot_goes_on(options, error))
            return false;
    }
    if (handle >= 0 &&
        (copy->lifeline = (int)syscall(SYS_pidfd_getfd, handle, FAR_LIFELINE, 0)) >= 0 &&
        (copy->channel = (int)syscall(SYS_pidfd_getfd, handle, FAR_CHANNEL, 0)) >= 0)
        return true;
    return fail(error,
                "cannot reach the copy of process %d: %s. That takes pidfd_getfd, which came with "
                "Linux 5.6 and in a container needs CAP_SYS_PTRACE",
                process->pid, strerror(errno));
}

bool copier_make_copy(const struct process *process, const struct process_image *image,
                      const struct snapshot_options *options, uint64_t serve,
                      struct python_copy *copy, struct error *error)
{
    struct copier copier = {.patience = (GIL_SECONDS + 1) * 1000000000ULL,
                            .serve = (void (*)(int))serve};
    struct injected injected = {0};
    (void)!getrandom(&copier.token, sizeof copier.token, 0);
    if (!start_copier(process, image, options, &copier, &injected, error) ||
        !await_fork(process, image, options, injected.address, &copier, error))
        return false;
    copy->pause = injected.pause + copier.pause;
    return take_sockets(process, options, injected.address, &copier, copy, error);
}
