#include "live/stopped_threads.h"

#include "base/descriptor.h"
#include "base/map.h"
#include "live/process_image.h"

#include <dirent.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define STEP_MICROSECONDS 200
#define STEPS_TO_STOP 25000

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

/* One that is waiting for a disk stops only when that has answered. One that has ended gets no id.
 */
static bool wait_for_stop(struct stopped_thread *thread, int *steps_left)
{
    int status = 0;
    pid_t waited;
    while (!(waited = waitpid(thread->id, &status, __WALL | WNOHANG)) && --*steps_left > 0)
        usleep(STEP_MICROSECONDS);
    if (waited && (waited < 0 || !WIFSTOPPED(status)))
        thread->id = 0;
    else if (waited && !(status >> 16))
        thread->signal = WSTOPSIG(status);
    return waited;
}

/* The list has room. */
static bool interrupt(struct stopped_threads *stopped, pid_t id)
{
    if (ptrace(PTRACE_SEIZE, id, NULL, NULL) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, id, NULL, NULL);
    stopped->threads.at[stopped->threads.count++] = (struct stopped_thread){.id = id};
    return true;
}

bool stop_first_thread(struct stopped_threads *stopped, const struct process *process)
{
    return array_reserve(&stopped->threads, 1, &(struct error){0}) &&
           interrupt(stopped, process->pid) &&
           wait_for_stop(stopped->threads.at, &(int){STEPS_TO_STOP}) && stopped->threads.at->id;
}

/* A thread that has ended, or is ending, cannot be traced, and need not be. */
static bool interrupt_new_threads(struct stopped_threads *stopped, const struct process *process,
                                  struct map *seen, struct error *error)
{
    SCOPED(close_folder) DIR *tasks = opendir(path_through(process->handle, "task").text);
    if (!tasks)
        return fail(error, "process %d ended", process->pid);
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        pid_t id = 0;
        if (!parse_pid(entry->d_name, &id) || map_get(seen, (uint64_t)id) != NONE)
            continue;
        if (!map_put(seen, (uint64_t)id, 0, error) ||
            !array_reserve(&stopped->threads, stopped->threads.count + 1, error))
            return false;
        if (!interrupt(stopped, id) && id == process->pid)
            return fail_tracing(process, error);
    }
    return true;
}

/* A thread may start another just before it stops. */
bool stop_threads(struct stopped_threads *stopped, const struct process *process,
                  struct error *error)
{
    SCOPED(map_free) struct map seen = {0};
    int steps_left = STEPS_TO_STOP;
    for (size_t before = SIZE_MAX; before != stopped->threads.count;) {
        before = stopped->threads.count;
        bool interrupted = interrupt_new_threads(stopped, process, &seen, error);
        bool all_stopped = true;
        for (size_t i = before; i < stopped->threads.count; i++)
            all_stopped &= wait_for_stop(&stopped->threads.at[i], &steps_left);
        if (!interrupted)
            return false;
        if (!all_stopped)
            return fail(error,
                        "a thread of process %d would not stop; it may be waiting for a disk",
                        process->pid);
    }
    return true;
}

void release_threads(struct stopped_threads *stopped)
{
    for (const struct stopped_thread *thread = stopped->threads.at;
         thread < array_end(&stopped->threads); thread++)
        if (thread->id)
            ptrace(PTRACE_DETACH, thread->id, NULL, (void *)(intptr_t)thread->signal);
    array_free(&stopped->threads);
}

bool read_registers(pid_t thread, void *registers, size_t size)
{
    struct iovec set = {registers, size};
    return ptrace(PTRACE_GETREGSET, thread, (void *)NT_PRSTATUS, &set) == 0 && set.iov_len == size;
}
