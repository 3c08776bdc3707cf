/* What the views of a recording's allocations have in common. */
#pragma once

#include "events/allocation_samples.h"
#include "views/recording/recordings.h"

/* Fails unless the recording has allocations, and warns of what makes the figures too low. */
bool read_survival(struct answer *answer, const struct opened_recording *opened,
                   struct survival *survival);
