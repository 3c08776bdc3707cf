/* A strand's open frames, and the synthetic notices that keep what listeners hear balanced. */
#pragma once

#include "probe/hub.h"

HOT_INLINE size_t shadow_depth(const hf_strand *strand)
{
    return atomic_load_explicit(&strand->depth, memory_order_relaxed);
}

HOT_INLINE void shadow_set_depth(hf_strand *strand, size_t depth)
{
    atomic_store_explicit(&strand->depth, depth, memory_order_relaxed);
}

HOT_INLINE listener_set audience_of(const hf_strand *strand, hf_happening kind)
{
    return strand->audience[__builtin_ctz(kind)];
}

HOT_INLINE void tell_listeners(hf_strand *strand, listener_set listeners,
                               const struct hf_notice *notice, size_t depth)
{
    strand->notice_depth = depth;
    for (; listeners; listeners &= listeners - 1) {
        const struct hf_listener_options *listener =
            &strand->hub->listeners[__builtin_ctz(listeners)].options;
        listener->hear(listener->context, &strand->thread, notice);
    }
}

/* Tells the notice, and first whatever it implies. */
void shadow_follow(hf_strand *strand, const struct hf_notice *notice);

/* Makes the open frames those that the runtime lists. */
void shadow_sync(hf_strand *strand, bool entering);

/* These tell some listeners of all the open frames, and leave them open. */
void shadow_tell_entries(hf_strand *strand, listener_set listeners);
void shadow_tell_exits(hf_strand *strand, listener_set listeners);
