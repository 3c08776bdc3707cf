/* Whether a process's seccomp filters would kill it for a system call that we had it make. */
#pragma once

#include "live/process.h"

#include <linux/seccomp.h>

/* Whether it has more filters than we have. Those that we share, as in a container, have let us
 * start threads and fork. */
bool has_own_seccomp_filter(const struct process *process);

enum seccomp_verdict { SECCOMP_SPARES, SECCOMP_KILLS, SECCOMP_UNREADABLE };

/* Of a thread that we have stopped. A call that merely fails spares it. Only a tracer with
 * CAP_SYS_ADMIN, and no filter of its own, may read filters. */
enum seccomp_verdict judge_calls(pid_t thread, const struct seccomp_data *calls, size_t count);
