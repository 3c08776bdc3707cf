/* JNI's global references, and the JVM's own, which its dump counts among those. */
#pragma once

#include "hotspot/scratch.h"
#include "hotspot/vm.h"

struct global_root {
    uint64_t handle;
    uint64_t object;
};

typedef LIST(struct global_root) global_roots;

bool global_roots_read(global_roots *roots, struct hotspot *vm);
