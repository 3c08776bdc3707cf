/* The ends of frames that no hook sees.
 *
 * There are three such. A frame that was running before its method was rewritten keeps its old
 * code. No handler may cover a constructor's call of another. And after a stack overflow, there may
 * be no room to call a hook. A strand is wary while any of these may have happened. */
#pragma once

#include "jvm/trace/strands.h"

/* The hub's `list_frames`. */
size_t wary_list_frames(void *context, struct hf_symbol **methods, size_t most);

/* For a wary strand, before it dispatches: an entry; an end, catch or anything else of the frame
 * that is running, with the exception if there is one. */
void wary_before_entry(struct java_strand *own, const struct known *method);
void wary_before_event(struct java_strand *own, const struct hf_value *exception);

/* After an unwind, which may take constructors with it. */
void wary_after_unwind(struct java_strand *own, const struct hf_value *exception);

void wary_of_delegation(struct java_strand *own, const struct called *called);
void wary_after_delegation(struct java_strand *own);
