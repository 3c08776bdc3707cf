/* Prints what an event costs, in nanoseconds of each thread's wall time and then of its processor
 * time. That includes the clock, the checksums and the writing of the file.
 *
 *   append FILE THREADS EVENTS */
#include <holdfast/probe.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MOST_THREADS 64

static hf_recording *recording;
static hf_event call;
static uint64_t event_count;
static pthread_barrier_t start;

struct cost {
    double wall;
    double processor;
};

static double nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Each event is a traced call: one of ten thousand methods, and a location in it. */
static void *append(void *result)
{
    pthread_barrier_wait(&start);
    struct cost before = {nanoseconds(CLOCK_MONOTONIC), nanoseconds(CLOCK_THREAD_CPUTIME_ID)};
    for (uint64_t i = 0; i < event_count; i++)
        if (hf_record(recording, call, (uint64_t[]){i % 10000, i % 100}, 2) != HF_OK)
            exit(1);
    *(struct cost *)result = (struct cost){nanoseconds(CLOCK_MONOTONIC) - before.wall,
                                           nanoseconds(CLOCK_THREAD_CPUTIME_ID) - before.processor};
    return NULL;
}

int main(int argc, char **argv)
{
    unsigned thread_count = argc == 4 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS)
        return 2;
    event_count = strtoull(argv[3], NULL, 10);
    const struct hf_column columns[] = {{"method", HF_AS_METHOD}, {"location", HF_AS_UNSIGNED}};
    struct hf_recording_options options = {sizeof options, argv[1], .flags = HF_RECORDING_REPLACE};
    if (hf_recording_open(&options, &recording) != HF_OK ||
        hf_intern_event(recording, "call", columns, 2, &call) != HF_OK)
        return 1;

    pthread_t threads[MOST_THREADS];
    struct cost costs[MOST_THREADS];
    struct cost total = {0};
    pthread_barrier_init(&start, NULL, thread_count);
    for (unsigned i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, append, &costs[i]) != 0)
            return 1;
    for (unsigned i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
        total.wall += costs[i].wall;
        total.processor += costs[i].processor;
    }
    double events = (double)event_count * thread_count;
    printf("%.2f %.2f\n", total.wall / events, total.processor / events);
    return hf_recording_close(recording) != HF_OK;
}
