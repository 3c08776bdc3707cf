/* How users name objects and classes, and what they are told when there is no such thing. */
#pragma once

#include "views/view.h"

/* The types whose names match the pattern: in full, or failing that without the package, or
 * failing that without the outer class. */
bool match_types(struct answer *answer, const char *pattern, bitset *types);

/* False, with a message that suggests near matches. */
bool fail_unknown_class(struct answer *answer, const char *name);

struct reference_named {
    struct field field;
    uint32_t from; /* NONE if the argument names an object, and no way to it */
    bool is_entry; /* of the collection `from`, so the reference itself is somewhere inside that */
    uint64_t position; /* of that entry */
};

/* Finds what an argument names: an id, a class's name for its class object, `globalThis` or a
 * variable's name, each with any number of `.field`, `[index]` and `["key"]` after it; or a holder
 * as it was printed. The object is the field's target. */
bool find_reference(struct answer *answer, const char *argument, struct reference_named *named);
bool find_subject(struct answer *answer, const char *argument, struct field *subject);

/* The same, but a value that is no object is an error. */
bool find_object(struct answer *answer, const char *argument, uint32_t *node);

/* The same, but gives the id, and so a stack frame is an error too. */
bool find_object_id(struct answer *answer, const char *argument, uint64_t *id);
