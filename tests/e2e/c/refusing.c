/* refusing ptrace|fork|fatal-fork PROGRAM...: runs the program with that system call failing, or
 * killing it. */
#include "check.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words)
{
    CHECK(count > 2);
    unsigned action = strstr(words[1], "fatal") ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO;
    int is_fork = strstr(words[1], "fork") != NULL; /* a clone with no flags, as a copy's is */
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, is_fork ? SYS_clone : SYS_ptrace, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, is_fork ? 1 : 0),
        BPF_STMT(BPF_RET | BPF_K, action | (is_fork ? EAGAIN : EPERM)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    return execvp(words[2], words + 2);
}
