/* What events refer to by number. A definition is in the file before anyone has its number. */
#pragma once

#include "probe/recorder.h"

/* Finds or defines. The key's bytes are the record's body after the number. */
hf_status definitions_intern(hf_recording *recording, const struct intern_key *key,
                             uint32_t *number);

/* The same, inside a visit that the recording has admitted. */
hf_status definitions_intern_admitted(hf_recording *recording, const struct intern_key *key,
                                      uint32_t *number);

/* The rest need the recording's lock, and return 0 or output.h's error number. */

/* Starts a new file's definitions with all that is interned already. */
int definitions_begin(hf_recording *recording);

/* Says that the calling thread has that number, and perhaps a name. */
int definitions_add_thread(hf_recording *recording, uint32_t thread, hf_name name);

int definitions_add_clock_point(hf_recording *recording);

/* Adds a point whenever the recording's age has doubled, which keeps the rate exact enough. */
int definitions_keep_time(hf_recording *recording);
