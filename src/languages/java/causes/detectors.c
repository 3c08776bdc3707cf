/* Java's detectors, in the order in which they run. The first to explain a suspect has it, so a
 * cause that says why memory stays comes before one that only says what the memory is. */
#include "languages/java/causes/detectors.h"

const struct detector JAVA_DETECTORS[] = {
    {.explain = explain_weak_map},
    {.find = split_thread_locals, .explain = explain_thread_local},
    {.explain = explain_unsent_writes},
    {.explain = explain_queue},
    {.explain = explain_futures},
    {.find = find_waiting_threads},
    {.find = find_finalizer_backlog},
    {.find = find_unreleased_buffers, .explain = explain_off_heap},
    {.find = find_stale_loaders, .explain = explain_loaders},
    {.find = find_generated_classes},
    {.find = find_destroyed_activities},
    {.find = find_watched_objects},
    {0},
};
