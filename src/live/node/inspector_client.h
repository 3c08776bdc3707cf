/* As much of the inspector's protocol as it takes to evaluate an expression: one HTTP request for
 * the target's id, then JSON over a WebSocket. */
#pragma once

#include "live/node/listeners.h"

/* -1 unless the listener is an inspector, and is the process's still. */
int inspector_connect(const struct process *process, const struct listener *listener);

/* Has the main thread evaluate it. `id` is for `inspector_await`. */
bool inspector_send(int socket, int id, const char *expression);

/* Waits as long as the main thread takes. Fails with what the expression threw, or if the inspector
 * has closed. */
bool inspector_await(int socket, int id, struct error *error);
