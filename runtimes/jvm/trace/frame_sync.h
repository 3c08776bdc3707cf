/* Keeps the hub's stack of frames in step with the JVM's, where a frame can end unseen by any hook.
 *
 * That happens in three ways. A frame that was running before its method was rewritten keeps its
 * old code. No handler may cover a constructor's call of another. And after a stack overflow, there
 * may be no room to call a hook. While any of these is possible the strand `may_be_stale`, and its
 * hooks compare it with the thread's real stack before they report. */
#pragma once

#include "jvm/trace/strands.h"

/* The hub's `list_frames`. */
size_t frame_sync_list_frames(void *context, struct hf_symbol **methods, size_t most);

/* For a strand that may be stale, before it dispatches: an entry; an end, catch or anything else of
 * the frame that is running, with the exception if there is one. */
void frame_sync_before_entry(struct java_strand *own, const struct known *method);
void frame_sync_before_event(struct java_strand *own, const struct hf_value *exception);

/* After an unwind, which may take constructors with it. */
void frame_sync_after_unwind(struct java_strand *own, const struct hf_value *exception);

void frame_sync_before_delegation(struct java_strand *own, const struct called *called);
void frame_sync_after_delegation(struct java_strand *own);
