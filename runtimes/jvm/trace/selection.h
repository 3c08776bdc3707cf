/* The methods and fields that the user asked for, and the record of what became of them. It is good
 * from `selection_begin` until the transformer has stopped. */
#pragma once

#include "jvm/recorder.h"
#include "jvm/trace/catalog.h"

struct trace_pattern {
    const char *text;
    size_t literal_length; /* before a pattern's first wildcard */
    struct known *field;   /* NULL for a pattern */
    atomic_bool has_matched;
};

struct selection {
    hf_recording *recording;
    uint32_t generation;
    uint32_t traced; /* of a method that matches */
    bool reads;
    bool has_fields;
    _Atomic uint32_t method_count;
    size_t count;
    struct trace_pattern patterns[LONGEST_LIST + 2];
};

extern struct selection selection;

void selection_begin(const struct recorder *recorder);

/* Names of classes are as in source. The first is only a quick look at the patterns' beginnings. */
bool selection_may_trace(const char *class_name);
bool selection_traces(const char *class_name, struct span method);

/* Whether the field may be a watched one, for all that is known of its owner. */
bool selection_may_watch(const struct reference *field);

/* Notes that the class declares a field of that name. */
void selection_meet_field(const char *class_name, const char *name);

void selection_note_rewritten(const char *class_name, uint32_t method_count);
void selection_note_caveat(const struct known *method, const char *reason, bool is_left_alone);

/* If a pattern has matched nothing, records names among which the reader can look for near ones. */
void selection_offer_candidates(JNIEnv *jni);
