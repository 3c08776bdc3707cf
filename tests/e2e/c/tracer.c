/* tracer SCENARIO PATH: a runtime that calls a tree of methods, under hf_trace().
 *
 * A walk from `root` makes 1 call of it, 3 of `branch` and 9 of `leaf`. */
#include "check.h"

#include <holdfast/probe.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 3
#define WALKS 6000

static struct hf_symbol methods[] = {{.name = "root"}, {.name = "branch"}, {.name = "leaf"}};
static hf_hub *hub;
static hf_recording *recording;
static atomic_int running;

static void walk(hf_strand *strand)
{
    hf_dispatch_entry(strand, &methods[0]);
    for (int i = 0; i < 3; i++) {
        hf_dispatch_entry(strand, &methods[1]);
        for (int j = 0; j < 3; j++) {
            hf_dispatch_entry(strand, &methods[2]);
            hf_dispatch_exit(strand, &methods[2], HF_INT, (uint64_t)j);
        }
        hf_dispatch_exit(strand, &methods[1], HF_NO_VALUE, 0);
    }
    hf_dispatch_exit(strand, &methods[0], HF_NO_VALUE, 0);
}

static hf_strand *open_strand(void)
{
    static atomic_int last_id;
    hf_strand *strand = NULL;
    struct hf_thread thread = {sizeof thread, ++last_id, 0, NULL};
    CHECK(hf_strand_open(hub, &thread, NULL, &strand) == HF_OK);
    return strand;
}

static void *walk_often(void *unused)
{
    hf_strand *strand = open_strand();
    for (int i = 0; i < WALKS; i++)
        walk(strand);
    hf_strand_close(strand);
    running--;
    return unused;
}

static void hear_nothing(void *context, const struct hf_thread *thread,
                         const struct hf_notice *notice)
{
    (void)context, (void)thread, (void)notice;
}

/* Another listener comes and goes meanwhile, and takes the tracer off its quick path. */
static void walk_on_threads(void)
{
    pthread_t threads[THREADS];
    running = THREADS;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, walk_often, NULL) == 0);
    while (running) {
        hf_listener *other = NULL;
        struct hf_listener_options options = {sizeof options, HF_CALLS, NULL, hear_nothing, NULL};
        CHECK(hf_listen(hub, &options, &other) == HF_OK);
        CHECK(hf_recording_drain(recording) == HF_OK && hf_unlisten(other) == HF_OK);
        usleep(200);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* The buffers fill, and are drained only once another frame has opened unseen. */
static void overflow(void)
{
    static struct hf_symbol outer[] = {{.name = "first"}, {.name = "second"}};
    hf_strand *strand = open_strand();
    hf_dispatch_entry(strand, &outer[0]);
    for (int i = 0; i < WALKS; i++)
        walk(strand);
    hf_dispatch_exit(strand, &outer[0], HF_NO_VALUE, 0);
    hf_dispatch_entry(strand, &outer[1]);
    CHECK(hf_recording_drain(recording) == HF_OK);
    walk(strand);
    hf_dispatch_exit(strand, &outer[1], HF_NO_VALUE, 0);
}

static void give_values(void)
{
    hf_strand *strand = open_strand();
    for (int bit = 0; bit < 64; bit++) {
        for (uint64_t less = 0; less < 2; less++) {
            hf_dispatch_entry(strand, methods);
            hf_dispatch_exit(strand, methods, HF_LONG, ((uint64_t)1 << bit) - less);
        }
    }
}

static void fork_in_a_call(void)
{
    hf_strand *strand = open_strand();
    walk(strand);
    hf_dispatch_entry(strand, &methods[2]);
    pid_t child = fork();
    walk(strand);
    hf_dispatch_exit(strand, &methods[2], HF_NO_VALUE, 0);
    if (!child)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
        uint64_t flags;
    } SCENARIOS[] = {{"exact", walk_on_threads, 0},
                     {"bounded", walk_on_threads, HF_RECORDING_BOUNDED},
                     {"overflow", overflow, HF_RECORDING_BOUNDED},
                     {"values", give_values, 0},
                     {"fork", fork_in_a_call, 0}};
    size_t chosen = 0;
    CHECK(argc == 3);
    while (strcmp(SCENARIOS[chosen].name, argv[1]) != 0)
        CHECK(++chosen < sizeof SCENARIOS / sizeof *SCENARIOS);
    struct hf_recording_options options = {sizeof options, argv[2],
                                           .flags = SCENARIOS[chosen].flags};
    hf_listener *tracer = NULL;
    hf_listener *second = NULL;
    CHECK(hf_recording_open(&options, &recording) == HF_OK);
    CHECK(hf_hub_open(&(struct hf_hub_options){.size = sizeof(struct hf_hub_options)}, &hub) ==
          HF_OK);
    CHECK(hf_trace(hub, recording, HF_CALLS, &tracer) == HF_OK);
    CHECK(hf_trace(hub, recording, HF_CALLS, &second) == HF_BUSY);
    SCENARIOS[chosen].run();
    CHECK(hf_unlisten(tracer) == HF_OK && hf_hub_close(hub) == HF_OK);
    CHECK(hf_recording_close(recording) == HF_OK);
    return 0;
}
