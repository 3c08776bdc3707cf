/* Kinds of event that docs/recording-format.md specifies and that bindings define themselves. */
#pragma once

#define ALLOCATION_EVENT \
    "holdfast.allocation"            /* stack, class, size, bytes, followed_bytes, sample */
#define DEATH_EVENT "holdfast.death" /* sample */
#define COLLECTION_EVENT "holdfast.collection" /* last_sample */
#define MARK_EVENT "holdfast.mark"             /* number */

#define PATTERN_EVENT "holdfast.pattern"     /* text, is_field, has_matched */
#define CANDIDATE_EVENT "holdfast.candidate" /* member, is_field */
#define REWRITTEN_EVENT "holdfast.rewritten" /* class, methods */
#define CAVEAT_EVENT "holdfast.caveat"       /* method, reason, is_left_alone */

#define WATCH_EVENT "holdfast.watch"         /* object, class, count, is_polled, is_new */
#define AUDIT_EVENT "holdfast.audit"         /* object, unexplained, parked */
#define INSTANCES_EVENT "holdfast.instances" /* type, has_matched, created, watched */
