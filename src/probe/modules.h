/* The program and its shared libraries, with what a reader needs to find their symbols. */
#pragma once

#include "probe/recorder.h"

/* Held around our use of the loader's lock, which a child would otherwise inherit taken. */
extern pthread_mutex_t modules_lock;

/* Defines any that were loaded since the last call. For an admitted visit that holds no lock. */
void modules_define_new(hf_recording *recording);
