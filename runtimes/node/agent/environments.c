#include "node/agent/environments.h"

#include "common/macros.h"
#include "node/agent/runtime.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORD sizeof(uintptr_t)
#define LOWEST_POINTER 0x10000
#define MAIN_STACK_WORDS 65536 /* the pointers to the arguments and variables come first */
#define THREAD_RECORD_WORDS 192
#define WORKER_WORDS 96
#define ENVIRONMENT_WORDS 256
#define OUTERMOST_FRAMES_BYTES (128 << 10) /* with the thread-local variables above them */
#define HANDLE_WORDS 16
#define UV_CHECK 2 /* a kind of handle */

bool memory_reader_open(struct memory_reader *reader)
{
    return pipe2(reader->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
}

void memory_reader_close(struct memory_reader *reader)
{
    close(reader->pipe[0]);
    close(reader->pipe[1]);
}

/* 0 if there is no such word. */
static uintptr_t word_at(const struct memory_reader *reader, uintptr_t address)
{
    uintptr_t word = 0;
    return address >= LOWEST_POINTER && address % WORD == 0 &&
                   write(reader->pipe[1], (const void *)address, WORD) == WORD &&
                   read(reader->pipe[0], &word, WORD) == WORD
               ? word
               : 0;
}

static bool is_instance(const struct memory_reader *reader, uintptr_t object,
                        const void *const *vtable)
{
    return word_at(reader, object) == (uintptr_t)(vtable + 2);
}

/* An environment has libuv handles inside it, which it closes before it is destroyed. A handle
 * begins with its owner's data, its loop and its kind. Gives 0 unless the first is open. */
static uintptr_t loop_of(const struct memory_reader *reader, uintptr_t environment)
{
    if (!is_instance(reader, environment, ENVIRONMENT_VTABLE))
        return 0;
    for (size_t i = 1; i < ENVIRONMENT_WORDS; i++) {
        uintptr_t handle = environment + i * WORD;
        uintptr_t link = handle + 4 * WORD; /* next and previous, in the loop's ring of handles */
        if ((uint32_t)word_at(reader, handle + 2 * WORD) != UV_CHECK ||
            word_at(reader, word_at(reader, link) + WORD) != link)
            continue;
        uintptr_t copy[HANDLE_WORDS];
        for (size_t j = 0; j < HANDLE_WORDS; j++)
            copy[j] = word_at(reader, handle + j * WORD);
        return uv_is_closing(copy) ? 0 : copy[1];
    }
    return 0;
}

/* The outermost frames own it. The kernel's random bytes lie just above them. */
static uintptr_t main_environment(const struct memory_reader *reader)
{
    uintptr_t top = getauxval(AT_RANDOM) & ~(WORD - 1);
    for (size_t i = 1; i < MAIN_STACK_WORDS; i++) {
        uintptr_t candidate = word_at(reader, top - i * WORD);
        if (loop_of(reader, candidate) == (uintptr_t)uv_default_loop())
            return candidate;
    }
    return 0;
}

/* A worker's thread is started with its Worker as the argument. glibc keeps that in its record of
 * the thread, after the list of robust mutexes, whose address the kernel knows. */
static uintptr_t worker_of(const struct memory_reader *reader, uintptr_t record)
{
    for (size_t i = 0; record && i < THREAD_RECORD_WORDS; i++) {
        uintptr_t candidate = word_at(reader, record + i * WORD);
        if (is_instance(reader, candidate, WORKER_VTABLE))
            return candidate;
    }
    return 0;
}

/* A Worker points to its environment, whose loop is a variable on the worker's own stack, below
 * the record of the thread. That tells it from whatever lies after the Worker in memory. */
static uintptr_t worker_environment(const struct memory_reader *reader, pid_t thread)
{
    uintptr_t record = 0;
    syscall(SYS_get_robust_list, thread, &record, &(size_t){0});
    uintptr_t worker = worker_of(reader, record);
    for (size_t i = 1; worker && i < WORKER_WORDS; i++) {
        uintptr_t candidate = word_at(reader, worker + i * WORD);
        if (record - loop_of(reader, candidate) < OUTERMOST_FRAMES_BYTES)
            return candidate;
    }
    return 0;
}

void *environment_of(const struct memory_reader *reader, pid_t thread)
{
    return (void *)(thread == getpid() ? main_environment(reader)
                                       : worker_environment(reader, thread));
}
