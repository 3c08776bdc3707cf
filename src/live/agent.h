/* Loading the agent into a running JVM, and the connection to it: see jvm/protocol.h. */
#pragma once

#include "common/channel.h"
#include "live/jvm_process.h"

/* Fails if this Holdfast was built without it. */
bool agent_check(struct error *error);

/* The process is listening. If its heap has no room for the agent and `may_collect`, it collects
 * its garbage once and is asked again. Disconnect `channel` even after a failure. */
bool agent_connect(const struct jvm_process *process, bool may_collect, struct channel *channel,
                   struct error *error);

/* The same, and has it fork the JVM. `agent` and `copy` lead to the two, and `*lifeline` is the
 * caller's only after success. The code is ERROR_IO if the JVM did not answer at all. */
bool agent_freeze(const struct jvm_process *process, struct channel *agent, int *lifeline,
                  struct channel *copy, struct error *error);

/* Fails if the agent does, says something else, or has gone. */
bool agent_expect(struct channel *channel, const char *verb, struct error *error);
bool agent_receive(struct channel *channel, const char *verb, struct message *message,
                   struct error *error);

void agent_disconnect(struct channel *channel);
