/* Loading the agent into a running Node, and the connection to it: see node/protocol.h. */
#pragma once

#include "live/snapshot_job.h"
#include "node/protocol.h"

struct node_agent {
    const struct process *process;
    const struct snapshot_options *options;
    int socket;          /* starts as -1 */
    struct error caveat; /* of how it was loaded; an empty message if there is none */
};

bool node_agent_connect(struct node_agent *agent, struct error *error);
void node_agent_close(struct node_agent *agent);

bool node_agent_send(const struct node_agent *agent, enum node_verb verb, pid_t thread,
                     const int *fds, size_t count, struct error *error);

/* Waits as long as the agent takes. Fails if the process has ended, or we are cancelled. */
bool node_agent_receive(const struct node_agent *agent, struct node_message *message,
                        struct error *error);

/* Says in a clause what a message that stands for a failure means. Always false. */
bool fail_as_agent_says(const struct node_message *message, struct error *error);
