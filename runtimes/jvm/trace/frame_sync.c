#include "jvm/trace/frame_sync.h"

#include "jvm/trace/members.h"
#include "jvm/trace/selection.h"
#include "jvm/trace/state.h"

/* A look at the stack takes microseconds. A thread that enters more often than this from a frame
 * with old code may be seen under that frame until the next tick, though it has returned. */
#define SYNCS_IN_TICK 8

#define USUAL_DEPTH 256

static void update(struct java_strand *own)
{
    own->may_be_stale = own->must_sync || own->in_flight || own->old_depth || own->delegation_count;
}

static void forget_earlier_recordings(struct java_strand *own)
{
    if (own->generation == selection.generation)
        return;
    own->generation = selection.generation;
    own->has_listed = false;
    own->in_flight = own->old_depth = own->delegation_count = 0;
}

/* From malloc. Another thread's stack may grow between two questions, so its depth is not asked. */
static jvmtiFrameInfo *whole_stack(jthread thread, jint *depth)
{
    for (jint room = USUAL_DEPTH;; room *= 4) {
        jvmtiFrameInfo *frames = reallocarray(NULL, (size_t)room, sizeof *frames);
        if (!frames || (*trace.jvmti)->GetStackTrace(trace.jvmti, thread, 0, room, frames, depth))
            *depth = 0;
        if (*depth < room)
            return frames;
        free(frames);
    }
}

size_t frame_sync_list_frames(void *context, struct hf_symbol **methods, size_t most)
{
    struct java_strand *own = context;
    void *jni = NULL;
    jint depth = 0;
    (*jvm.vm)->GetEnv(jvm.vm, &jni, JNI_VERSION_1_6);
    jthread thread = own->other ? own->other : strands_own_thread(jni);
    jvmtiFrameInfo *frames = own->is_mounting ? NULL : whole_stack(thread, &depth);
    size_t count = 0;
    for (jint i = 0; i < depth; i++) {
        struct known *method = frames[i].location < 0 ? NULL : known_method(jni, frames[i].method);
        if (method && method->traced_in == selection.generation && count++ < most)
            methods[count - 1] = &method->symbol;
    }
    free(frames);
    forget_earlier_recordings(own);
    if (!own->has_listed) {
        own->old_depth = count;
        own->has_listed = own->may_be_stale = true;
    }
    return count;
}

static void sync_with_stack(struct java_strand *own, bool entering)
{
    if (own->is_mounting)
        return;
    own->must_sync = false;
    hf_strand_sync(own->strand, entering);
}

/* Returns the innermost frame's, if it is making one. */
static struct delegation *current_delegation(struct java_strand *own)
{
    size_t depth = hf_strand_depth(own->strand);
    while (own->delegation_count && own->delegations[own->delegation_count - 1].depth > depth)
        own->delegation_count--;
    struct delegation *last =
        own->delegation_count ? &own->delegations[own->delegation_count - 1] : NULL;
    return last && last->depth == depth ? last : NULL;
}

static bool may_sync_again(struct java_strand *own)
{
    uint32_t tick = atomic_load_explicit(&trace.tick, memory_order_relaxed);
    own->syncs_in_tick = tick == own->tick ? own->syncs_in_tick : 0;
    own->tick = tick;
    return own->syncs_in_tick < SYNCS_IN_TICK && ++own->syncs_in_tick;
}

static void lower_old_depth(struct java_strand *own)
{
    size_t depth = hf_strand_depth(own->strand);
    own->old_depth = depth < own->old_depth ? depth : own->old_depth;
}

void frame_sync_before_entry(struct java_strand *own, const struct known *method)
{
    forget_earlier_recordings(own);
    own->in_flight = 0;
    struct delegation *delegation = own->delegation_count ? current_delegation(own) : NULL;
    bool is_expected = delegation && !delegation->is_traced &&
                       method->symbol.class_name == delegation->called->owner &&
                       method->symbol.name == delegation->called->name;
    if (is_expected)
        delegation->is_traced = true;
    if (own->must_sync || (delegation && !is_expected) ||
        (own->old_depth && hf_strand_depth(own->strand) <= own->old_depth && may_sync_again(own))) {
        sync_with_stack(own, true);
        lower_old_depth(own);
        current_delegation(own);
    }
    update(own);
}

static void unwind_delegator(struct java_strand *own, const struct hf_value *exception)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_UNWOUND, NULL);
    notice.synthetic = true;
    if (exception)
        notice.value = *exception;
    own->delegation_count--;
    hf_dispatch(own->strand, &notice);
}

/* A constructor reports nothing while it waits for another. So if it seems to, it is gone. */
void frame_sync_before_event(struct java_strand *own, const struct hf_value *exception)
{
    forget_earlier_recordings(own);
    own->in_flight = 0;
    if (own->must_sync)
        sync_with_stack(own, false);
    while (own->delegation_count && current_delegation(own))
        unwind_delegator(own, exception);
    if (own->old_depth)
        lower_old_depth(own);
    update(own);
}

void frame_sync_after_unwind(struct java_strand *own, const struct hf_value *exception)
{
    for (struct delegation *outer; (outer = current_delegation(own)) && outer->is_traced;)
        unwind_delegator(own, exception);
    own->in_flight = exception->object;
    update(own);
}

void frame_sync_before_delegation(struct java_strand *own, const struct called *called)
{
    forget_earlier_recordings(own);
    if (make_room(&own->delegations, own->delegation_count, &own->delegation_capacity,
                  sizeof *own->delegations))
        own->delegations[own->delegation_count++] =
            (struct delegation){hf_strand_depth(own->strand), called, false};
    update(own);
}

void frame_sync_after_delegation(struct java_strand *own)
{
    if (current_delegation(own))
        own->delegation_count--;
    update(own);
}
