/* What a thread's traced functions do, told to the hub. The two sources of events share it. */
#pragma once

#include "python/trace/functions.h"

/* NULL while nothing is traced. */
extern hf_hub *hub;

bool reports_prepare(void);

/* NULL unless the frame's function is traced. */
static inline struct hf_symbol *traced_symbol(frame_t *frame)
{
    struct function *function = hub ? function_of_code(frame_code(frame), frame->f_globals) : NULL;
    return function && function->is_traced ? &function->symbol : NULL;
}

/* A generator enters each time it resumes. */
void report_entry(struct hf_symbol *method);
void report_exit(struct hf_symbol *method, PyObject *result);

/* `exception` may be NULL in these two, for the one that was last thrown. */
void report_unwind(struct hf_symbol *method, frame_t *frame, PyObject *exception);
void report_catch(struct hf_symbol *method, frame_t *frame, int location, PyObject *exception);

/* It is raised again in every frame that it passes through, but thrown only in the first. */
void report_raise(struct hf_symbol *method, frame_t *frame, PyObject *exception, bool is_fresh);

/* The rest of a notice is filled in. */
void report_at(struct hf_notice notice, frame_t *frame);

/* Of the version's own file: monitoring.c or evaluation.c. Says what went wrong, or gives NULL. */
const char *hooks_for_tracing(bool on);

#define HOOKS_TAKEN "another tool has the interpreter's hooks, so events are missing"
