/* Which local variables of an interpreted frame hold references.
 *
 * The frame does not say, and a slot that has gone out of use may keep an address that the
 * collector no longer updates. So, as HotSpot does, this follows the method's code: a slot is a
 * reference where the last store to it on every path was of a reference. */
#pragma once

#include "hotspot/methods.h"

struct local_types {
    LIST(uint64_t) references; /* by location */
    LIST(uint8_t) states;      /* likewise */
    LIST(uint16_t) pending;
};

/* Gives a bit for each of the 64 slots from `first_slot`, as they are before the instruction at
 * `location`. Fails only for lack of memory. */
bool find_reference_locals(struct local_types *scratch, struct hotspot *vm,
                           const struct vm_method *method, uint32_t location, uint32_t first_slot,
                           uint64_t *references);

void local_types_free(struct local_types *scratch);
