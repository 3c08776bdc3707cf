/* Running a command on an open snapshot, and writing its result in the form that was asked for. */
#pragma once

#include "command/options.h"

bool build_answer(const struct command *command, struct answer *answer);

/* A failure to write is left in the stream. */
bool write_answer(const struct command *command, struct answer *answer, FILE *out);
