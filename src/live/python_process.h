/* A Python process under `holdfast record`: see python/protocol.h. */
#pragma once

#include "live/shared_folder.h"

#include <sys/types.h>

/* Finding out does not disturb any process. */
bool python_is_recorded(pid_t pid);

/* `*pause` is in nanoseconds. */
bool python_snapshot(pid_t pid, const struct destination *destination, uint64_t *pause,
                     struct error *error);
