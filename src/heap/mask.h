/* A heap whose names are all from the source, for answers that are meant to be passed on.
 *
 * A masked heap shares the graph of the real one. Its tables of classes, threads, roots and sites
 * are copies with each name judged by redaction.h, and its reader judges the names of fields and
 * objects as it decodes them. So no analysis or view can come upon a name that may be data. Text
 * and numbers can still be read, since analyses need them: a view must leave those out itself. */
#pragma once

#include "heap/redaction.h"

/* Must not be moved while it is on. */
struct mask {
    struct heap real;
    struct heap_reader reader;
    struct evidence own_evidence;
    const struct evidence *evidence;
    struct map public_names; /* from the address of an object's name or file, to the heap's name */
};

/* Changes `heap` into its masked self. `mask` starts zeroed, and must be taken off even after a
 * failure. `like` is NULL, or the mask of another heap of the same program, which outlives this
 * one. Its evidence is then used, so that the two heaps hide the same names and can be compared. */
bool mask_put_on(struct mask *mask, struct heap *heap, const struct redaction_rules *rules,
                 const struct mask *like, struct error *error);
void mask_take_off(struct mask *mask, struct heap *heap);

/* For a thread's name that was read from an object: empties it, if the heap's mask would. */
void mask_thread_name(const struct heap *heap, struct text *name);
