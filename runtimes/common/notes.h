/* Writes the events of event_names.h, for any binding. */
#pragma once

#include "common/macros.h"

#include <holdfast/probe.h>

/* The kinds of notice that a trace takes from a runtime's hooks. */
#define EVERYTHING_IT_SEES (HF_ALLOCATED - 1)

/* The id in a notice of an object that is not null, but is not told from others. */
#define UNIDENTIFIED 1

/* What a trace was asked for. A later note replaces an earlier. */
void note_pattern(hf_recording *recording, const char *text, bool is_field, bool has_matched);

/* A near match for a pattern that has none. With no `member`, the class itself. */
void note_candidate(hf_recording *recording, const char *class_name, const char *member,
                    bool is_field);

void note_rewritten(hf_recording *recording, const char *class_name, uint32_t method_count);

/* `method` may be NULL. */
void note_caveat(hf_recording *recording, const struct hf_symbol *method, const char *reason,
                 bool is_left_alone);

struct allocation_events {
    hf_event allocation;
    hf_event death;
    hf_event collection;
};

struct allocation_events define_allocation_events(hf_recording *recording);

/* For an event that is too rare for its kind to be worth keeping. */
void note(hf_recording *recording, const char *kind, const struct hf_column *columns,
          const uint64_t *values, size_t count);

#define NOTE(recording, kind, columns, ...) \
    note(recording, kind, columns, (uint64_t[]){__VA_ARGS__}, COUNT_OF(columns))

/* 0 on failure. */
hf_name noted_name(hf_recording *recording, const char *text);
