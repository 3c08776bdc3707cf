/* The native methods behind the hooks, which turn what rewritten code passes into notices. */
#pragma once

#include "jvm/bytecode/hook_class.h"

extern void *const HOOK_FUNCTIONS[HOOK_COUNT];
