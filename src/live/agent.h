/* Loading the agent into a running JVM, and the connection to it: see jvm/protocol.h. */
#pragma once

#include "common/channel.h"
#include "live/process.h"

#define OCAML_BINDING_FILE "libholdfast-ocaml.so"

/* Beside the program in a build, or where it is installed. */
bool binding_locate(const char *name, char path[PATH_MAX]);
bool agent_locate(char path[PATH_MAX], struct error *error);

/* The process is listening. After a success, close `channel->fd`. */
bool agent_connect(const struct jvm_process *process, struct channel *channel, struct error *error);

/* Fails if the agent does, says something else, or has gone. */
bool agent_expect(struct channel *channel, const char *verb, struct error *error);
bool agent_receive(struct channel *channel, const char *verb, struct message *message,
                   struct error *error);

void agent_disconnect(struct channel *channel);
