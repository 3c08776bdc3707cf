/* A recording, as the probe's own files see it.
 *
 * Locks are taken in this order: the registry's, the modules', a recording's, its output's. All are
 * taken only during a guest visit that is not nested. */
#pragma once

#include "probe/intern_table.h"
#include "probe/stream.h"

#define MOST_STREAMS 4096
#define MOST_EVENT_KINDS 1024

enum recorder_phase {
    RECORDER_WAITING, /* for its first record in a child process, to create the file */
    RECORDER_RUNNING,
    RECORDER_FINISHED,
    RECORDER_FAILED,
};

struct hf_recording {
    /* A thread may use its stream while it has this ticket, which changes when the recording stops
     * or forks. The kernel sets it to 0 in a child that no fork handler has seen. */
    _Atomic uint64_t *ticket;
    enum hfr_clock clock;
    bool bounded;
    atomic_bool draining;
    _Atomic enum recorder_phase phase;
    _Atomic uint8_t columns_plus_one[MOST_EVENT_KINDS];
    struct intern_table interned;
    atomic_uint snapshot_count;
    _Atomic hf_event ledger_event; /* 0 while the ledger is off */

    hf_recording *next;    /* under the registry's lock */
    uint64_t modules_seen; /* under the modules' lock: how many had been loaded */

    pthread_mutex_t lock; /* for the rest, but for a stream that a thread owns */
    struct output output;
    struct output_header header;
    uint64_t last_clock_point; /* in nanoseconds from the start */
    uint32_t defined[HFR_DEFINITION_KINDS];
    struct stream definitions;
    size_t stream_count;
    struct stream streams[MOST_STREAMS];

    char path[PATH_MAX]; /* as asked for, but absolute */
    char runtime[HF_LONGEST_NAME + 1];
    char language[HF_LONGEST_NAME + 1];
};

/* Whether the file and the locks are another process's, and so must be left alone. */
static inline bool recorder_is_foreign(const hf_recording *recording)
{
    return !atomic_load_explicit(recording->ticket, memory_order_relaxed);
}

/* HF_OK if the visit may add to the file, which this creates if need be. It holds no lock. */
hf_status recorder_admit(hf_recording *recording, const struct guest_visit *visit);

/* Takes output.h's error number. Any but 0 stops the recording. */
hf_status recorder_check(hf_recording *recording, int failure);

enum loss { LOST_EVENT, LOST_DEFINITION };

/* Counts what could not be recorded, unless the recording is finished. Takes no lock. */
void recorder_count_loss(hf_recording *recording, enum loss loss);

/* In a child process: lets go of the parent's file. */
void recorder_leave_parent(hf_recording *recording);
