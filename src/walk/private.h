/* What libholdfast-probe gives only to libholdfast of its own release. */
#pragma once

#include "holdfast/walk.h"

/* The heap's context if it has this binding's three required functions, and otherwise NULL. */
void *hf_heap_context(const hf_heap *heap, const struct hf_binding *binding);

/* A hint from a heap that numbers its objects: an edge to this one will be reported soon. Given
 * several edges ahead, it hides the wait for the object's tag. It never changes a result. */
void hf_report_coming(hf_sink *sink, uint64_t number);
