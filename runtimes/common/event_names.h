/* Kinds of event that bindings define themselves, with their columns. They are part of the format
 * that probe/layout.h specifies. */
#pragma once

/* stack, class, size, bytes, followed_bytes, sample. A sampled object stands for `bytes`
 * allocated, and while it lives for `followed_bytes`. `sample` is 0 if it is not followed. */
#define ALLOCATION_EVENT "holdfast.allocation"
/* sample: it was collected. */
#define DEATH_EVENT "holdfast.death"
/* last_sample: all up to that one have been through a collection, and their deaths are recorded. */
#define COLLECTION_EVENT "holdfast.collection"
/* number: a moment, such as just before or after a dump. */
#define MARK_EVENT "holdfast.mark"

/* text, is_field, has_matched: what was to be traced. A later one replaces an earlier. */
#define PATTERN_EVENT "holdfast.pattern"
/* member, is_field: a near match for a pattern that has none. */
#define CANDIDATE_EVENT "holdfast.candidate"
/* class, methods: so many of its methods have hooks. */
#define REWRITTEN_EVENT "holdfast.rewritten"
/* method, reason, is_left_alone: it is not traced, or not always. */
#define CAVEAT_EVENT "holdfast.caveat"

/* object, class, count, is_polled, is_new: a watch of a Python object begins. A polled one holds a
 * reference, which the counts include. */
#define WATCH_EVENT "holdfast.watch"
/* object, signed unexplained, parked: its count is so much higher than the graph's references to
 * it, and so many variables of extensions point at it. */
#define AUDIT_EVENT "holdfast.audit"
/* type, has_matched, created, watched: what came of --type. */
#define INSTANCES_EVENT "holdfast.instances"
