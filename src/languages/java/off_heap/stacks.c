/* The stacks of HotSpot's platform threads. Each reserves a megabyte or so, but only the pages that
 * it has touched are memory. A dump shows how deep a stack is, and not how deep it has been. */
#include "languages/java/off_heap/sources.h"

static const struct off_heap_kind STACK_MEMORY = {"thread-stacks", "thread stacks",
                                                  .estimated = true, .is_overhead = true};

/* HotSpot touches twenty pages beyond the newest frame, to find an overflow early. */
#define THREAD_BYTES (96 * KIB)
#define FRAME_BYTES 100

bool survey_stacks(struct survey *survey)
{
    for (size_t i = 0; i < survey->heap->threads.count; i++) {
        const struct thread *thread = &survey->heap->threads.at[i];
        struct field native = {0}; /* a virtual thread has none, nor one that has ended */
        inspect_declared_field(survey->inspector, thread->node, "java.lang.Thread", "eetop",
                               &native);
        uint64_t bytes = THREAD_BYTES + (uint64_t)thread->depth * FRAME_BYTES;
        if (native.value &&
            !add_block(survey, (struct off_heap_block){thread->node, &STACK_MEMORY, bytes}))
            return false;
    }
    return true;
}
