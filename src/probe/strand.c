/* The life of a strand, and dispatch. hub.h explains how it keeps up with the hub. */
#include "probe/shadow_stack.h"
#include "walk/sized.h"

#include <stdlib.h>

hf_status hf_strand_open(hf_hub *hub_handle, const struct hf_thread *thread, void *context,
                         hf_strand **strand_opened)
{
    struct hub *hub = hub_of(hub_handle);
    struct hf_thread ours = HF_THREAD_INIT;
    if (strand_opened)
        *strand_opened = NULL;
    if (!hub || !strand_opened || !sized_copy(&ours, thread))
        return HF_BAD_ARGUMENT;
    size_t length = ours.name ? strnlen(ours.name, HF_LONGEST_NAME) : 0;
    hf_strand *strand = calloc(1, sizeof *strand + length + 1);
    if (!strand)
        return HF_NO_MEMORY;
    if (ours.name)
        ours.name = memcpy(strand->name, ours.name, length);
    strand->thread = ours;
    strand->hub = hub;
    strand->context = context;
    pthread_mutex_init(&strand->lock, NULL);
    pthread_mutex_lock(&hub->lock);
    strand->next = hub->strands;
    if (strand->next)
        strand->next->previous = strand;
    hub->strands = strand;
    pthread_mutex_unlock(&hub->lock);
    *strand_opened = strand;
    return HF_OK;
}

hf_status hf_strand_close(hf_strand *strand)
{
    if (!strand)
        return HF_OK;
    if (this_thread.listening)
        return HF_BUSY;
    struct hub *hub = strand->hub;
    pthread_mutex_lock(&hub->sweeping);
    pthread_mutex_lock(&hub->lock);
    *(strand->previous ? &strand->previous->next : &hub->strands) = strand->next;
    if (strand->next)
        strand->next->previous = strand->previous;
    pthread_mutex_unlock(&hub->lock);
    pthread_mutex_unlock(&hub->sweeping);

    this_thread.listening = true;
    strand_keep_only(strand, 0, strand->era);
    this_thread.listening = false;
    if (hub->sweep_owed)
        hub_sweep(hub);
    free(strand->frames);
    free(strand);
    return HF_OK;
}

size_t hf_strand_depth(const hf_strand *strand)
{
    return strand ? shadow_depth(strand) : 0;
}

static void hold(hf_strand *strand, listener_set listeners)
{
    strand->held = listeners;
    memset(strand->audience, 0, sizeof strand->audience);
    for (; listeners; listeners &= listeners - 1) {
        int place = __builtin_ctz(listeners);
        for (uint32_t kinds = strand->hub->listeners[place].options.kinds; kinds;
             kinds &= kinds - 1)
            strand->audience[__builtin_ctz(kinds)] |= 1U << place;
    }
    strand->follows_calls = audience_of(strand, HF_ENTERED) | audience_of(strand, HF_EXITED) |
                            audience_of(strand, HF_UNWOUND);
}

void strand_keep_only(hf_strand *strand, listener_set kept, uint64_t era)
{
    listener_set leaving = strand->held & ~kept;
    shadow_tell_exits(strand, era == strand->era ? leaving : strand->held);
    hold(strand, strand->held & kept);
    if (era != strand->era || !strand->follows_calls) {
        shadow_set_depth(strand, 0);
        strand->untracked = 0;
        strand->has_listed = false;
        strand->era = era;
    }
    hub_let_go(strand->hub, leaving);
}

static void catch_up(hf_strand *strand)
{
    struct hub *hub = strand->hub;
    pthread_mutex_lock(&strand->lock);
    pthread_mutex_lock(&hub->lock);
    listener_set active = hub->active;
    listener_set joining = active & ~strand->held;
    for (listener_set left = joining; left; left &= left - 1)
        hub->listeners[__builtin_ctz(left)].holders++;
    uint64_t era = hub->era;
    strand->version = hub->version;
    pthread_mutex_unlock(&hub->lock);
    strand_keep_only(strand, active, era);
    hold(strand, active);
    shadow_tell_entries(strand, joining);
    pthread_mutex_unlock(&strand->lock);
}

/* Returns whether the strand has to catch up. */
HOT_INLINE bool set_inside(hf_strand *strand, const struct hub *hub, bool inside)
{
    if (UNLIKELY(hub->fenced))
        strand->inside = inside;
    else
        atomic_store_explicit(&strand->inside, inside, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    return hub->version != atomic_load_explicit(&strand->version, memory_order_relaxed);
}

void strand_leave_slowly(hf_strand *strand)
{
    struct hub *hub = strand->hub;
    do {
        set_inside(strand, hub, true);
        catch_up(strand);
    } while (set_inside(strand, hub, false));
    this_thread.listening = false;
    if (hub->sweep_owed)
        hub_sweep(hub);
}

/* With no notice, it only syncs. */
__attribute__((noinline)) static hf_status
dispatch_slowly(hf_strand *strand, const struct hf_notice *notice, bool entering)
{
    struct hub *hub = strand->hub;
    void *exception = NULL;
    this_thread.listening = true;
    if (hub->runtime.set_exception_aside)
        exception = hub->runtime.set_exception_aside(strand->context);
    if (set_inside(strand, hub, true))
        catch_up(strand);

    /* An allocation may come while the runtime reports no exits. */
    if (strand->follows_calls && (!notice || (!strand->has_listed && notice->kind != HF_ALLOCATED)))
        shadow_sync(strand, entering);
    if (notice && strand->follows_calls)
        shadow_follow(strand, notice);
    else if (notice)
        tell_listeners(strand, audience_of(strand, notice->kind), notice, 0);

    if (set_inside(strand, hub, false) || hub->sweep_owed)
        strand_leave_slowly(strand);
    this_thread.listening = false;
    if (hub->runtime.restore_exception)
        hub->runtime.restore_exception(strand->context, exception);
    return HF_OK;
}

hf_status hf_strand_sync(hf_strand *strand, bool entering)
{
    if (!strand)
        return HF_BAD_ARGUMENT;
    return this_thread.listening ? HF_BUSY : dispatch_slowly(strand, NULL, entering);
}

__attribute__((noinline)) static hf_status check_and_dispatch(hf_strand *strand,
                                                              const struct hf_notice *given)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_ENTERED, NULL);
    if (!strand || !sized_copy(&notice, given) || !notice.kind ||
        (notice.kind & (notice.kind - 1)) || (notice.kind == HF_ENTERED && !notice.method))
        return HF_BAD_ARGUMENT;
    if (notice.kind & ~ALL_HAPPENINGS)
        return HF_UNSUPPORTED;
    return this_thread.listening ? HF_BUSY
                                 : dispatch_slowly(strand, &notice, notice.kind == HF_ENTERED);
}

/* Deals with a notice that implies nothing, and otherwise returns false. */
HOT_INLINE bool tell_if_plain(hf_strand *strand, const struct hf_notice *notice)
{
    hf_happening kind = notice->kind;
    size_t depth = shadow_depth(strand);
    if (kind == HF_ENTERED) {
        if (UNLIKELY(!strand->has_listed || depth == strand->capacity || !notice->method))
            return false;
        strand->frames[depth] = (struct open_frame){notice->method, notice->synthetic};
        shadow_set_depth(strand, depth + 1);
        tell_listeners(strand, audience_of(strand, HF_ENTERED), notice, depth + 1);
    } else if (kind == HF_EXITED) {
        if (UNLIKELY(!depth || strand->frames[depth - 1].method != notice->method ||
                     strand->untracked))
            return false;
        shadow_set_depth(strand, depth - 1);
        tell_listeners(strand, audience_of(strand, HF_EXITED), notice, depth);
    } else {
        if (!notice->method || !(kind & ALL_HAPPENINGS & ~(uint32_t)(HF_UNWOUND | HF_CAUGHT)) ||
            (kind & (kind - 1)) || strand->has_listed != strand->follows_calls)
            return false;
        tell_listeners(strand, audience_of(strand, kind), notice, depth);
    }
    return true;
}

hf_status hf_dispatch(hf_strand *strand, const struct hf_notice *notice)
{
    if (UNLIKELY(!strand || !notice || notice->size != sizeof *notice || this_thread.listening ||
                 strand->hub->runtime.set_exception_aside))
        return check_and_dispatch(strand, notice);
    const struct hub *hub = strand->hub;
    this_thread.listening = true;
    bool told = !set_inside(strand, hub, true) && tell_if_plain(strand, notice);
    if (UNLIKELY(set_inside(strand, hub, false)))
        strand_leave_slowly(strand);
    this_thread.listening = false;
    return LIKELY(told) ? HF_OK : check_and_dispatch(strand, notice);
}
