/* The detectors, by file, and what they share. One that finds or explains nothing still succeeds.
 */
#pragma once

#include "analysis/suspects/causes.h"
#include "languages/java/java.h"

bool explain_weak_map(struct namer *namer, struct suspect *suspect);
bool explain_executor(struct namer *namer, struct suspect *suspect);
bool find_finalizer_backlog(struct namer *namer, struct suspects *suspects);
bool find_waiting_threads(struct namer *namer, struct suspects *suspects);
bool find_stale_loaders(struct namer *namer, struct suspects *suspects);

/* android.c */
bool find_destroyed_activities(struct namer *namer, struct suspects *suspects);
bool find_watched_objects(struct namer *namer, struct suspects *suspects);

/* off_heap.c */
bool find_unreleased_buffers(struct namer *namer, struct suspects *suspects);
bool explain_off_heap(struct namer *namer, struct suspect *suspect);

/* thread_locals.c */
bool split_thread_locals(struct namer *namer, struct suspects *suspects);
bool explain_thread_local(struct namer *namer, struct suspect *suspect);

/* lookups.c */

/* The last step through a field that the class declares; NULL if there is none. */
const struct step *step_through(const struct heap *heap, const struct path *path,
                                const char *class_name, const char *field);

/* The position of an instance that has most of a typical member's memory, at or just under it;
 * NONE if there is none. */
uint32_t position_of_bulk(const struct namer *namer, const struct suspect *suspect,
                          const char *class_name);

static inline bool find_instances(const struct namer *namer, const char *class_name,
                                  u32_array *nodes)
{
    return java_find_instances(namer->heap, namer->tree->strength.at, class_name, nodes,
                               namer->error);
}
