/* All that a frozen copy of the JVM does. It has one thread and may take no lock, so it calls
 * nothing of the JVM's, and of the C library only what needs none. */
#pragma once

#include "hotspot/vm.h"

bool is_own_word_mapped(uint64_t address);

#define OWN_MEMORY ((struct memory){.is_mapped = is_own_word_mapped})

/* Sends the heap, and the names of its locals, as jvm/protocol.h says. */
bool write_frozen_heap(const struct hotspot *vm, int stream);
