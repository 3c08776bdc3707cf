/* Feeds the flight recorder: flight SCENARIO FILE. In collection N, frame D has one root in a slot,
 * whose object moves from address_of(N, D) to address_of(N + 1, D). */
#include "check.h"

#include <holdfast/probe.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4

static hf_recording *recording;
static hf_name kind, rax, reason;
static hf_method method;

static uint64_t address_of(uint64_t collection, uint32_t depth)
{
    return collection << 32 | (depth + 1) << 4;
}

static hf_roots *open_ring(uint32_t collections, uint32_t bytes)
{
    hf_roots *roots = NULL;
    struct hf_roots_options options = {sizeof options, collections, bytes};
    CHECK(hf_roots_open(recording, &options, &roots) == HF_OK);
    return roots;
}

static void scan(hf_roots *roots, hf_phase phase, int64_t thread, uint64_t number, uint32_t frames)
{
    hf_roots_phase(roots, phase);
    hf_roots_thread(roots, thread, 0);
    for (uint32_t depth = 0; depth < frames; depth++) {
        hf_roots_frame(
            roots,
            &(struct hf_root_frame){
                sizeof(struct hf_root_frame), depth, {method, 7, HF_UNKNOWN}, 0x100, 0x110, 0x220});
        hf_roots_add(
            roots,
            &(struct hf_root){sizeof(struct hf_root), HF_IN_STACK, -8, address_of(number, depth),
                              .new_value = phase == HF_FIXING ? address_of(number + 1, depth) : 0});
    }
}

static void collect(hf_roots *roots, int64_t thread, uint64_t number, uint32_t frames, bool is_bad)
{
    CHECK(hf_roots_begin(roots, number, kind, 0) == HF_OK);
    scan(roots, HF_MARKING, thread, number, frames);
    if (is_bad)
        hf_roots_add(roots, &(struct hf_root){sizeof(struct hf_root), HF_IN_REGISTER, rax,
                                              address_of(number - 1, 0), .invalid = reason});
    scan(roots, HF_FIXING, thread, number, frames);
    hf_roots_end(roots, 0);
}

static void *collect_often(void *thread)
{
    hf_roots *roots = open_ring(0, 0);
    for (uint64_t number = 1; number <= 1000; number++)
        collect(roots, (intptr_t)thread, number, 2, false);
    hf_roots_close(roots);
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, collect_often, (void *)i) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* From here on, any other call of the kernel kills it. */
static void allow_only_exit(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void run_confined(void)
{
    hf_roots *roots = open_ring(0, 0);
    allow_only_exit();
    for (uint64_t number = 1; number <= 100; number++)
        collect(roots, 1, number, 3, number == 20);
    syscall(SYS_exit_group, 0);
}

static void die_in_collection(int signal_number)
{
    hf_roots *roots = open_ring(3, 0);
    for (uint64_t number = 1; number <= 5; number++)
        collect(roots, 1, number, 2, false);
    hf_roots_begin(roots, 6, kind, 0);
    scan(roots, HF_MARKING, 1, 6, 1);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void fork_and_collect(void)
{
    hf_roots *roots = open_ring(0, 0);
    collect(roots, 1, 1, 1, false);
    if (!fork()) {
        CHECK(hf_roots_begin(roots, 2, kind, 0) == HF_FAILED);
        scan(roots, HF_MARKING, 1, 2, 1);
        hf_roots_end(roots, 0);
        collect(open_ring(0, 0), 1, 3, 1, false);
        _exit(0);
    }
    int status = 1;
    CHECK(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    struct hf_recording_options options = {sizeof options, argv[2], .runtime = "Test 1.0"};
    CHECK(hf_recording_open(&options, &recording) == HF_OK);
    hf_intern_name(recording, "minor", &kind);
    hf_intern_name(recording, "rax", &rax);
    hf_intern_name(recording, "it is stale", &reason);
    hf_intern_method(recording, "Shop", "sell", "shop.x", &method);
    if (strcmp(argv[1], "threads") == 0)
        run_threads();
    else if (strcmp(argv[1], "confined") == 0)
        run_confined();
    else if (strcmp(argv[1], "overflow") == 0)
        collect(open_ring(1, 4096), 1, 2, 1000, true);
    else if (strcmp(argv[1], "fork") == 0)
        fork_and_collect();
    else
        die_in_collection((int)strtol(argv[1], NULL, 10));
    return hf_recording_close(recording) != HF_OK;
}
