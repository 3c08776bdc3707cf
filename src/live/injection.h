/* Runs a little code in a process that has nothing of ours, on a thread that is borrowed for about
 * a millisecond. It is for x86-64.
 *
 * The thread is taken where it holds none of the C library's or the allocator's locks, so the code
 * may call functions such as pthread_create. It may be anywhere in the runtime, which the code must
 * therefore not call. The thread goes back with its registers, signal mask and system call as they
 * were (injection/system_call.h).
 *
 * A child process does the tracing, so killing or suspending Holdfast does not interrupt it. If
 * that child is killed too, the thread returns by itself (injection/borrowed_thread.h). */
#pragma once

#include "live/process_image.h"

#define INJECTED_DATA_SIZE 4096

/* The process gets a page of data, and the code after it. The code is position-independent, begins
 * with a function `void (void *data, int *failure)`, leaves errno alone, and unmaps both. It may
 * start a thread and fork: the process's seccomp filters are checked for that. */
struct injection {
    const void *code;
    size_t code_size;
    const void *data;
    size_t data_size;
    /* Whether code from that file resumes a wait that gives EINTR, for the time that is left. */
    bool (*resumes_waits)(const char *path);
    bool trusts_filters; /* goes on though the process's own seccomp filters cannot be read */
    const struct seccomp_data *further_calls; /* that the code makes, to be checked too */
    size_t further_call_count;
};

struct injected {
    uint64_t address;  /* of the data */
    int failure;       /* as the code set it; 0 if it did not */
    uint64_t pause;    /* for how many nanoseconds the thread was away */
    bool is_forbidden; /* a seccomp filter would kill the process; set even on failure */
};

bool inject(const struct process *process, const struct process_image *image,
            const struct injection *injection, struct injected *injected, struct error *error);
