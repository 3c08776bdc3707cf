/* Tells a signal that was sent to our process group from one that was sent to us alone.
 *
 * The witness is an idle process in the group, with every signal blocked. If a signal that we got
 * is pending there too, it went to the group. Linux signals a group's newest members first, so the
 * witness has it before we do. It is no child of ours, so that the program stays the only one, and
 * it ends when we do. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct signal_witness {
    int fd;    /* -1 if it could not be started; it then sees nothing */
    pid_t pid; /* or -1 */
};

/* With every signal blocked. `words` are the program's, in our own command line. */
struct signal_witness signal_witness_start(pid_t program, char *const *words);
void signal_witness_stop(struct signal_witness *witness);

/* Ask once for each signal that arrives. */
bool signal_witness_saw(const struct signal_witness *witness, int number);

/* For while we are stopped: it sends us SIGCONT if the program runs again without us. */
void signal_witness_wake_us(const struct signal_witness *witness, bool wanted);
