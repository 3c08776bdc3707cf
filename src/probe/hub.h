/* A hub, as the probe's own files see it.
 *
 * A strand has its own copy of who listens, so a dispatch shares nothing that is written. Any
 * change raises the hub's version, and a strand that sees a new one catches up. A listener is
 * released when no strand holds it. So that idle strands let go too, whoever made the change
 * sweeps: it borrows each strand that is not dispatching, and does the letting go for it.
 *
 * A dispatch sets `inside` and then reads the version; a sweep raises the version and then reads
 * `inside`. So one of them sees the other. The sweep pays for the barrier between, where the kernel
 * can impose it on all threads.
 *
 * Locks are taken in this order: `sweeping`, a strand's, the hub's. No callback runs under the
 * last.
 */
#pragma once

#include "holdfast/probe.h"
#include "probe/guest.h"
#include "probe/layout.h"

#include <pthread.h>

#define ALL_HAPPENINGS ((1U << HFR_NOTICE_KINDS) - 1)

/* One bit for each of a hub's listeners. */
typedef uint32_t listener_set;

struct hf_listener {
    struct hf_listener_options options;
    struct hub *hub;
    size_t holders;    /* strands, and the hub until it is removed */
    bool in_use;       /* until it has been released */
    uint64_t releases; /* of listeners that have had this place */
};

/* A client's wish for a level. With no method, it is about the whole hub. */
struct level_request {
    const void *key;
    struct hf_symbol *method;
    hf_level level;
};

struct levels {
    struct level_request *requests;
    size_t count;
    size_t capacity;
    size_t allocation_clients;
    struct level_change *first_untold;
    struct level_change *last_untold;
    bool telling;
    pthread_t teller;
    hf_level told; /* the teller's own */
};

struct hub {
    hf_hub shared;
    bool fenced; /* the kernel has no barrier for us, so each dispatch needs its own */
    _Atomic uint64_t version;
    struct hf_hub_options runtime;
    struct hf_listener listeners[HF_MOST_LISTENERS];
    atomic_bool traced;
    atomic_bool sweep_owed; /* by a thread that was inside a listener */
    pthread_mutex_t sweeping;
    struct hub *next;

    pthread_mutex_t lock; /* for the rest, and for the listeners' counts */
    pthread_cond_t changed;
    listener_set active;
    uint64_t era; /* a new one ends every open frame */
    hf_strand *strands;
    struct levels levels;
};

struct open_frame {
    struct hf_symbol *method;
    bool synthetic;
};

/* What a hub's tracer keeps for each strand. */
struct traced_strand {
    uint64_t serial; /* a stream that has it can take the next event as it is */
    uint64_t ticket; /* of the file that has its entries */
    size_t known;    /* while it is torn, how many of its outer frames the file has right */
    bool torn;

    /* While the hub has this version, the tracer alone hears the strand's calls, and all is in
     * order; so they can go straight to a stream. Only the strand's own thread uses these. */
    uint64_t direct_version;
    const _Atomic uint64_t *direct_ticket;
    uint32_t direct_serial; /* the tracer's */
    uint8_t direct_entry;   /* the kinds of event */
    uint8_t direct_exit;
};

struct hf_strand {
    struct hf_thread thread; /* first, so that a listener of our own can find the rest */
    struct hub *hub;
    void *context;
    atomic_bool inside;
    _Atomic uint64_t version; /* of the hub, when its own thread last caught up */

    /* Its own thread's while that is inside and has caught up, and otherwise under `lock`. */
    listener_set held;
    listener_set audience[HFR_NOTICE_KINDS];
    bool follows_calls;
    bool has_listed; /* the frames that were running before */
    uint64_t era;
    struct open_frame *frames; /* outermost first */
    size_t capacity;
    _Atomic size_t depth;
    size_t untracked;    /* frames past `depth` for which there was no memory; nobody hears them */
    size_t notice_depth; /* of the frame that the notice being heard is about, from 1 */
    struct traced_strand traced;

    pthread_mutex_t lock;
    hf_strand *previous; /* under the hub's lock; to unlink takes `sweeping` too */
    hf_strand *next;
    char name[];
};

static inline struct hub *hub_of(hf_hub *shared)
{
    return (struct hub *)shared;
}

/* Each listener is released if that was its last holder. */
void hub_let_go(struct hub *hub, listener_set listeners);

/* Brings idle strands up to date; inside a listener, once the thread has left it. */
void hub_sweep(struct hub *hub);

/* Ends every open frame. */
void hub_begin_era(struct hub *hub);

/* Needs the strand's lock. Lets go of all listeners but those, with exits for the open frames. */
void strand_keep_only(hf_strand *strand, listener_set kept, uint64_t era);

/* For a thread that finds, as it leaves a dispatch, that the hub has changed. */
void strand_leave_slowly(hf_strand *strand);

void levels_free(struct levels *levels);
