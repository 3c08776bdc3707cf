/* A program that records, in one of several predicaments: recorder SCENARIO FILE [COUNT] */
#include "check.h"

#include <holdfast/probe.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4
#define STACKS 50

static struct hf_recording_options options = {sizeof options, .runtime = "Test 1.0",
                                              .language = "test"};
static hf_recording *recording;
static hf_event step;
static uint64_t count;

static void begin(void)
{
    const struct hf_column columns[] = {{"number", HF_AS_UNSIGNED}, {"stack", HF_AS_STACK}};
    CHECK(hf_recording_open(&options, &recording) == HF_OK);
    CHECK(hf_intern_event(recording, "step", columns, 2, &step) == HF_OK);
}

static void end(void)
{
    CHECK(hf_recording_close(recording) == HF_OK);
}

/* Step N is on line N % STACKS. */
__attribute__((noinline)) static hf_status take_step(uint64_t number)
{
    void *caller = __builtin_return_address(0);
    struct hf_site site = {.line = (int32_t)(number % STACKS), .location = 7};
    hf_stack stack = 0;
    hf_intern_method(recording, "Shop", "sell", "shop.x", &site.method);
    hf_intern_stack(recording, &caller, 1, &site, 1, &stack);
    return hf_record(recording, step, (uint64_t[]){number, stack}, 2);
}

__attribute__((noinline)) static void *take_steps(void *name)
{
    CHECK(!name || hf_record_thread_name(recording, name) == HF_OK);
    for (uint64_t i = 0; i < count; i++)
        CHECK(take_step(i) == HF_OK);
    return NULL;
}

static void run_threads(void *(*work)(void *), void (*meanwhile)(void))
{
    static char names[THREADS][4] = {"t0", "t1", "t2", "t3"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, names[i]) == 0);
    if (meanwhile)
        meanwhile();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* The second round takes over the buffers of the first. */
static void threads(void)
{
    begin();
    run_threads(take_steps, NULL);
    run_threads(take_steps, NULL);
    end();
}

static void killed(void)
{
    begin();
    take_steps(NULL);
    raise(SIGKILL);
}

static void *step_until_stopped(void *unused)
{
    for (uint64_t i = 0; take_step(i) == HF_OK; i++)
        continue;
    return unused;
}

static void die_soon(void)
{
    usleep((useconds_t)count);
    raise(SIGKILL);
}

static void killed_at_work(void)
{
    begin();
    run_threads(step_until_stopped, die_soon);
}

static void stop_soon(void)
{
    usleep((useconds_t)count);
    CHECK(hf_recording_stop(recording) == HF_OK);
}

static void stopped_at_work(void)
{
    begin();
    run_threads(step_until_stopped, stop_soon);
    CHECK(take_step(0) == HF_FAILED);
    end();
}

static void in_child(void (*work)(void))
{
    pid_t child = fork();
    if (!child) {
        work();
        _exit(0);
    }
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void step_and_end(void)
{
    take_steps(NULL);
    end();
}

static void run_anew(void)
{
    execl("/proc/self/exe", "recorder", "replacing", options.path, "3", NULL);
    _exit(1);
}

static void family(void)
{
    begin();
    take_steps(NULL);
    in_child(step_and_end);
    in_child(end);
    in_child(run_anew);
    step_and_end();
}

static void replacing(void)
{
    options.flags = HF_RECORDING_REPLACE;
    begin();
    step_and_end();
}

/* Prints how many steps were accepted. */
static void run_out_of_room(void)
{
    begin();
    uint64_t accepted = 0;
    errno = EDOM;
    for (uint64_t i = 0; i < count; i++)
        accepted += take_step(i) == HF_OK;
    CHECK(errno == EDOM);
    CHECK(hf_recording_close(recording) == HF_IO_ERROR);
    printf("%llu\n", (unsigned long long)accepted);
}

/* A limit on file size fails writes as a full disk does, and sends a fatal signal too. */
static void full(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){300000, 300000}) == 0);
    run_out_of_room();
}

static void limited(void)
{
    options.file_limit = 300000;
    run_out_of_room();
}

static void daemonised(void)
{
    begin();
    take_steps(NULL);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    step_and_end();
}

static atomic_ullong alarms;

static void on_alarm(int number)
{
    hf_record(recording, step, (uint64_t[]){(uint64_t)number, 0}, 2);
    alarms++;
}

/* Prints how many events it tried to record. */
static void interrupted(void)
{
    begin();
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) == 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    take_steps(NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    end();
    printf("%llu\n", count + alarms);
}

static void misused(void)
{
    uint32_t number = 1;
    CHECK(hf_recording_open(NULL, &recording) == HF_BAD_ARGUMENT && !recording);
    CHECK(hf_recording_open(&options, NULL) == HF_BAD_ARGUMENT);
    CHECK(hf_recording_open(&(struct hf_recording_options){0}, &recording) == HF_BAD_ARGUMENT);
    struct {
        struct hf_recording_options known;
        uint64_t later;
    } newer = {{sizeof newer, .path = options.path}, 1};
    CHECK(hf_recording_open(&newer.known, &recording) == HF_UNSUPPORTED);
    CHECK(hf_record(NULL, 64, NULL, 0) == HF_BAD_ARGUMENT);
    CHECK(hf_intern_name(NULL, "a", &number) == HF_BAD_ARGUMENT && !number);
    CHECK(hf_snapshot(NULL, NULL) == HF_BAD_ARGUMENT);
    CHECK(hf_recording_close(NULL) == HF_OK);

    options.memory_limit = 64 << 10;
    begin();
    CHECK(hf_record(recording, step, NULL, 2) == HF_BAD_ARGUMENT);
    CHECK(hf_record(recording, step, (uint64_t[]){1}, 1) == HF_BAD_ARGUMENT);
    CHECK(hf_record(recording, step + 1, NULL, 0) == HF_BAD_ARGUMENT);
    CHECK(hf_intern_stack(recording, NULL, 1, NULL, 0, &number) == HF_BAD_ARGUMENT);
    CHECK(hf_intern_event(recording, "", NULL, 0, &number) == HF_BAD_ARGUMENT);
    CHECK(hf_record_snapshot(recording, NULL) == HF_BAD_ARGUMENT);
    hf_status status = HF_OK;
    for (int i = 0; status == HF_OK; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %d", i);
        status = hf_intern_name(recording, name, &number);
    }
    CHECK(status == HF_NO_MEMORY && !number);
    step_and_end();
}

static void add_entry(hf_change change, hf_id object, int64_t count_after, const char *function)
{
    struct hf_ledger_entry entry = HF_LEDGER_ENTRY_INIT;
    struct hf_site site = {0, 1, 0};
    CHECK(hf_intern_method(recording, NULL, function, NULL, &site.method) == HF_OK);
    CHECK(hf_intern_stack(recording, NULL, 0, &site, 1, &entry.stack) == HF_OK);
    entry.change = change;
    entry.object = object;
    entry.count = count_after;
    entry.managed = change == HF_CREATED;
    CHECK(hf_ledger_add(recording, &entry) == HF_OK);
}

/* A runtime that counts references, and switches its ledger off for a while. */
static void counted(void)
{
    begin();
    add_entry(HF_CREATED, 1, 1, "too_early");
    CHECK(!hf_ledger_is_on(recording) && hf_ledger_switch(recording, true) == HF_OK);
    add_entry(HF_CREATED, 2, 1, "released_unseen");
    CHECK(hf_ledger_switch(recording, false) == HF_OK);
    add_entry(HF_DELETED, 2, 0, "while_off");
    CHECK(hf_ledger_switch(recording, true) == HF_OK && hf_ledger_is_on(recording));
    add_entry(HF_CREATED, 3, 1, "make");
    add_entry(HF_INCREMENTED, 3, 2, "borrow");
    add_entry(HF_DECREMENTED, 3, 1, "borrow");
    add_entry(HF_INCREMENTED, 3, 2, "keep");
    add_entry(HF_CREATED, 4, 1, "make");
    add_entry(HF_DELETED, 4, 0, "drop");
    CHECK(hf_ledger_add(recording, NULL) == HF_BAD_ARGUMENT);
    CHECK(hf_ledger_add(recording, &(struct hf_ledger_entry)HF_LEDGER_ENTRY_INIT) ==
          HF_BAD_ARGUMENT);
    CHECK(hf_ledger_switch(NULL, true) == HF_BAD_ARGUMENT);
    end();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } SCENARIOS[] = {{"threads", threads},
                     {"killed", killed},
                     {"killed-at-work", killed_at_work},
                     {"stopped-at-work", stopped_at_work},
                     {"family", family},
                     {"replacing", replacing},
                     {"full", full},
                     {"limited", limited},
                     {"daemonised", daemonised},
                     {"interrupted", interrupted},
                     {"counted", counted},
                     {"misused", misused}};
    CHECK(argc == 4);
    options.path = argv[2];
    count = strtoull(argv[3], NULL, 10);
    for (size_t i = 0; i < sizeof SCENARIOS / sizeof *SCENARIOS; i++)
        if (strcmp(argv[1], SCENARIOS[i].name) == 0) {
            SCENARIOS[i].run();
            return 0;
        }
    return 2;
}
