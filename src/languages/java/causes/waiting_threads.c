/* A crowd of threads is one suspect, with all that its members hold, whatever its size. */
#include "analysis/findings/crowds.h"
#include "languages/java/causes/detectors.h"

static const struct cause WAITING = {
    "waiting-threads",
    "These threads all wait at one line, and each keeps its stack and its locals meanwhile.",
    "Find out why what they wait for does not come, give the wait a timeout, and limit how many "
    "may begin.",
};

static const struct cause ABANDONED_POOLS = {
    "abandoned-pools",
    "A pool's idle threads live until it is shut down, even if nothing else refers to the pool.",
    "Share one pool, or shut each down when its work is done.",
};

static const struct cause IDLE = {
    "idle-threads",
    "These threads have no work, and each keeps its stack and its thread-local values.",
    "Bound the pool, and let its idle threads time out.",
};

static void add_place(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct frame place = telling_frame(interpreter, heap_thread_of_object(heap, node), 0);
    java_add_site(heap, &place, text);
}

static const struct phrase WAITING_IN = {TERM_CLAUSE, ", waiting in $subject", add_place};

bool find_waiting_threads(struct namer *namer, struct suspects *suspects)
{
    SCOPED(crowds_free) crowd_list crowds = {0};
    if (!find_crowds(namer->interpreter, namer->tree, namer->threads, &crowds, namer->error))
        return false;
    for (struct crowd *crowd = crowds.at; crowd < array_end(&crowds); crowd++) {
        const struct cause *cause = !crowd->is_idle ? &WAITING
                                    : crowd->open_pools > crowd->pools.count / 2 + 1
                                        ? &ABANDONED_POOLS
                                        : &IDLE;
        SCOPED(suspect_free) struct suspect suspect = {0};
        if (!crowd->positions.count)
            continue;
        if (!name_certain_suspect(namer, suspects, &crowd->positions, cause, &suspect))
            return false;
        if (!crowd->is_idle)
            holder_add(&suspect.holder, &WAITING_IN,
                       namer->heap->threads.at[crowd->place.thread].node);
        if (!suspects_add(namer, suspects, &suspect))
            return false;
    }
    return true;
}
