/* The detectors, by file, and what they share. One that finds or explains nothing still succeeds.
 */
#pragma once

#include "analysis/suspects/causes.h"
#include "languages/java/java.h"

bool explain_weak_map(struct namer *namer, struct suspect *suspect);
bool explain_queue(struct namer *namer, struct suspect *suspect);
bool explain_futures(struct namer *namer, struct suspect *suspect);
bool explain_unsent_writes(struct namer *namer, struct suspect *suspect);
bool find_finalizer_backlog(struct namer *namer, struct suspects *suspects);
bool find_waiting_threads(struct namer *namer, struct suspects *suspects);
bool find_generated_classes(struct namer *namer, struct suspects *suspects);

/* loaders.c */
bool find_stale_loaders(struct namer *namer, struct suspects *suspects);
bool explain_loaders(struct namer *namer, struct suspect *suspect);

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

/* Asked of one object, and taken to hold for all of its class. */
typedef bool class_test(struct inspector *inspector, uint32_t node);

/* The step to the last such object on the way to the suspect's largest part; NULL if there is none,
 * or if the part lies in just one of its elements. */
const struct step *step_to_pile(const struct namer *namer, const struct suspect *suspect,
                                class_test *is_wanted);

#define SAMPLE_SIZE 128

struct sample {
    uint64_t count; /* of all the instances */
    size_t taken;
    uint32_t positions[SAMPLE_SIZE]; /* in order */
};

/* Counts the instances at and under some positions, and takes an even sample of them. */
bool sample_instances(const struct namer *namer, const u32_array *under, class_test *is_wanted,
                      struct sample *sample);

/* The beginning of a sentence: "In a sample of its 9,000 tasks, 95%". */
void add_share_of_sample(const struct sample *sample, size_t matches, const char *noun,
                         struct text *text);

/* Of the class or a subclass. `node` may be NONE. */
static inline bool is_instance_of(const struct inspector *inspector, uint32_t node,
                                  const char *class_name)
{
    return node != NONE &&
           java_extends(inspector->heap, heap_type_of(inspector->heap, node), class_name);
}

static inline bool find_instances(const struct namer *namer, const char *class_name,
                                  u32_array *nodes)
{
    return java_find_instances(namer->heap, &namer->tree->strength, class_name, nodes,
                               namer->error);
}
