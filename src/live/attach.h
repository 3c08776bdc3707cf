/* HotSpot's attach mechanism, as jcmd uses it. */
#pragma once

#include "live/jvm_process.h"

/* Opens the process, and has it listen for commands if it does not yet. That takes SIGQUIT, which
 * is sent only where it is sure to mean no more than that. */
bool attach_begin(struct jvm_process *process, pid_t pid, struct error *error);

struct attach_reply {
    long status; /* 0 means only that the command was understood */
    struct text text;
};

void attach_reply_free(struct attach_reply *reply);

/* `words` are an operation and its three arguments. But for a load, it waits as long as the JVM
 * takes. With no answer, the code is ERROR_IO. */
bool attach_ask(const struct jvm_process *process, const char *const words[4],
                struct attach_reply *reply, struct error *error);

/* One of jcmd's commands. */
bool attach_run(const struct jvm_process *process, const char *command, struct attach_reply *reply,
                struct error *error);

/* A full collection. */
bool attach_collect(const struct jvm_process *process, struct error *error);
