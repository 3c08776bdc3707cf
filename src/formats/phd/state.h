/* What the PHD reader keeps in the index, to decode any object's record again. */
#pragma once

#include "formats/phd/records.h"
#include "heap/id_map.h"
#include "heap/inspector.h"

#define PHD_CHECKPOINT_INTERVAL 32

struct phd_class {
    uint32_t array_type; /* of arrays of this class; NONE if the dump has no such array */
    enum strength referent_strength;
};

struct phd_state {
    struct phd_encoding encoding;
    uint32_t boot_loader; /* a node, or NONE */
    struct id_map ids;
    ARRAY(struct phd_place) checkpoints;
    struct map type_by_address;
    ARRAY(struct phd_class) classes; /* by type */
    u64_array definitions;           /* pair_key(loader, class object), sorted */
    bitset has_referent;             /* the objects whose first reference is not strong */
};

extern const struct heap_reader PHD_READER;
