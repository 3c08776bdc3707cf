#include "live/node/heap_snapshot.h"

#include "base/descriptor.h"
#include "base/quantity.h"
#include "live/frozen_copy.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

/* V8's graph takes up to so many times the heap, if that is of small objects. A copy is watched,
 * so it is worth trying wherever a heap of large ones would fit. */
#define MOST_A_HEAP_BYTE 10
#define LEAST_A_HEAP_BYTE 2

/* V8 writes nothing until it has the whole graph, which takes up to a minute a gigabyte as a rule,
 * and far longer for some shapes of heap. */
#define SILENT_SECONDS 120
#define HEAP_BYTES_A_SILENT_SECOND MIB

/* A copy deadlocks if one of V8's helper threads was at work at the instant of the fork. Their
 * marking of a large heap takes seconds, so the tries are spread over half a minute. */
#define MOST_FORKS 15
#define MOST_FORKS_THAT_CRASH 4
#define SOONEST_FORK_MILLISECONDS 20
#define LATEST_FORK_MILLISECONDS 4000
#define TICK_MILLISECONDS 100

static enum heap_outcome receive_reply(struct node_heap *heap, enum heap_outcome if_refused,
                                       uint64_t *value, struct error *error)
{
    struct node_message reply;
    if (!node_agent_receive(heap->agent, &reply, error))
        return HEAP_FAILED;
    if (reply.verb == NODE_DONE) {
        *value = MAX(*value, (uint64_t)reply.value);
        return HEAP_DONE;
    }
    fail_as_agent_says(&reply, error);
    return reply.verb == NODE_FAILED        ? if_refused
           : reply.verb == NODE_THREAD_GONE ? HEAP_GONE
                                            : HEAP_UNREACHABLE;
}

enum heap_outcome node_heap_measure(struct node_heap *heap, struct error *error)
{
    return node_agent_send(heap->agent, NODE_MEASURE, heap->thread, NULL, 0, error)
               ? receive_reply(heap, HEAP_UNREACHABLE, &heap->used, error)
               : HEAP_FAILED;
}

/* To the end of the input. `watch` is of the copy that writes it, if one does. */
static bool drain(const struct node_heap *heap, int input, struct snapshot_sink *sink,
                  struct copy_watch *watch, struct error *error)
{
    char block[64 * KIB];
    while (snapshot_goes_on(heap->agent->options, error)) {
        if (poll(&(struct pollfd){input, POLLIN, 0}, 1, TICK_MILLISECONDS) <= 0)
            continue;
        ssize_t size = read(input, block, sizeof block);
        if (size <= 0)
            return !size || fail(error, "cannot read the snapshot: %s", strerror(errno));
        watch->is_waiting_for_us = true;
        if (!snapshot_sink_write(sink, block, (size_t)size, error))
            return false;
        watch->is_waiting_for_us = false;
        watch->progress += (uint64_t)size;
        progress_advance(heap->agent->options->progress, (uint64_t)size);
    }
    return false;
}

static enum heap_outcome publish(struct node_heap *heap, struct snapshot_sink *sink,
                                 struct error *error)
{
    bool published = snapshot_sink_publish(sink, error);
    heap->bytes = sink->bytes;
    return published ? HEAP_DONE : HEAP_FAILED;
}

static bool check_ending(int status, struct error *error)
{
    if (WIFSIGNALED(status))
        return fail(error, "its copy was ended by signal %d", WTERMSIG(status));
    switch (WEXITSTATUS(status)) {
    case COPY_WROTE:
        return true;
    case COPY_DEADLOCKED:
        return fail(error, "each copy waited for one of the threads that a copy lacks");
    case COPY_UNCONFINED:
        return fail(error, "a copy could not be kept from its files, which takes seccomp");
    default:
        return fail(error, "its copy failed");
    }
}

/* A copy may also crash, on what another thread had left half done. */
static int forks_worth_trying(int status)
{
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGKILL ? 1 : MOST_FORKS_THAT_CRASH;
    return WEXITSTATUS(status) == COPY_DEADLOCKED ? MOST_FORKS : 1;
}

static bool order_fork(struct node_heap *heap, int *input, struct copy_watch *watch,
                       struct error *error)
{
    int data[2], lifeline[2];
    if (pipe2(data, O_CLOEXEC) != 0)
        return fail(error, "%s", strerror(errno));
    *input = data[0];
    SCOPED_DESCRIPTOR int output = data[1];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) != 0)
        return fail(error, "%s", strerror(errno));
    SCOPED_DESCRIPTOR int theirs = lifeline[1];
    return copy_watch_start(watch, lifeline[0], error) &&
           node_agent_send(heap->agent, NODE_FORK, heap->thread, (int[]){output, theirs}, 2, error);
}

static enum heap_outcome fork_once(struct node_heap *heap, int *most_forks, struct error *error)
{
    const struct snapshot_options *options = heap->agent->options;
    SCOPED(snapshot_sink_close) struct snapshot_sink sink = SNAPSHOT_SINK_CLOSED;
    SCOPED_DESCRIPTOR int input = -1;
    SCOPED(copy_watch_free)
    struct copy_watch watch = {
        .program = heap->agent->process->pid,
        .silent_seconds = SILENT_SECONDS + (unsigned)(heap->used / HEAP_BYTES_A_SILENT_SECOND)};
    struct node_message ending;
    struct error cause;
    if (!snapshot_sink_open(&sink, &heap->output, options->gzip, error) ||
        !order_fork(heap, &input, &watch, error))
        return HEAP_FAILED;
    enum heap_outcome outcome = receive_reply(heap, HEAP_NO_COPY, &heap->pause, &cause);
    if (outcome == HEAP_NO_COPY)
        error_set(error, ERROR_FAILED, "it could not fork: %s", cause.message);
    else if (outcome != HEAP_DONE)
        *error = cause;
    if (outcome != HEAP_DONE)
        return outcome;
    if (!drain(heap, input, &sink, &watch, error) ||
        !node_agent_receive(heap->agent, &ending, error))
        return HEAP_FAILED;
    bool was_left_alone = copy_watch_stop(&watch, &cause);
    if (check_ending((int)ending.value, error))
        return publish(heap, &sink, error);
    if (!was_left_alone)
        *error = cause;
    if (watch.progress && destination_is_stream(&heap->output))
        return HEAP_UNREACHABLE;
    if (was_left_alone)
        *most_forks = forks_worth_trying((int)ending.value);
    return HEAP_NO_COPY;
}

enum heap_outcome node_heap_take_from_copy(struct node_heap *heap, struct error *error)
{
    progress_begin(heap->agent->options->progress, "waiting for the snapshot of Node's copy", 0);
    for (int forks = 1;; forks++) {
        int most_forks = 1;
        if (!copy_has_room(heap->agent->process->pid, LEAST_A_HEAP_BYTE * heap->used, error))
            return HEAP_NO_COPY;
        enum heap_outcome outcome = fork_once(heap, &most_forks, error);
        if (forks >= most_forks)
            return outcome;
        poll(NULL, 0, MIN(SOONEST_FORK_MILLISECONDS << (forks - 1), LATEST_FORK_MILLISECONDS));
    }
}

/* Nothing can stop V8 once it has begun, so the program would be killed for want of memory. */
static bool check_room_in_place(const struct node_heap *heap, struct error *error)
{
    uint64_t room = os_free_memory_of(heap->agent->process->pid);
    uint64_t needed = MOST_A_HEAP_BYTE * heap->used;
    return heap->agent->options->force || room >= needed ||
           fail(error,
                "V8 may take %s to make the snapshot, and only %s of memory is left in its machine "
                "or container. Make room, or add --force to risk its being killed",
                readable_size(needed).text, readable_size(room).text);
}

/* It writes to a file, since a pipe that stalled would keep the thread paused. */
enum heap_outcome node_heap_take_in_place(struct node_heap *heap, struct error *error)
{
    const struct snapshot_options *options = heap->agent->options;
    SCOPED(snapshot_sink_close) struct snapshot_sink sink = SNAPSHOT_SINK_CLOSED;
    SCOPED_DESCRIPTOR int scratch = -1;
    bool is_direct = !options->gzip && !destination_is_stream(&heap->output);
    progress_begin(options->progress, "waiting for Node's snapshot", 0);
    if (!check_room_in_place(heap, error))
        return HEAP_UNREACHABLE;
    if (!snapshot_sink_open(&sink, &heap->output, options->gzip, error) ||
        (!is_direct && !scratch_file(&scratch, error)) ||
        !node_agent_send(heap->agent, NODE_WRITE, heap->thread,
                         is_direct ? &sink.draft.fd : &scratch, 1, error))
        return HEAP_FAILED;
    enum heap_outcome outcome = receive_reply(heap, HEAP_UNREACHABLE, &heap->pause, error);
    if (outcome != HEAP_DONE)
        return outcome;
    if (is_direct)
        sink.bytes = (uint64_t)lseek(sink.draft.fd, 0, SEEK_END);
    else if (lseek(scratch, 0, SEEK_SET) != 0 ||
             !drain(heap, scratch, &sink, &(struct copy_watch){0}, error))
        return HEAP_FAILED;
    return publish(heap, &sink, error);
}
