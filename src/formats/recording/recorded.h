/* A recording with its definitions, and its events by the kinds that the format specifies. */
#pragma once

#include "formats/recording/definitions.h"
#include "formats/recording/events.h"

/* Must not be moved while it is open. */
struct recorded {
    struct recording recording;
    struct definitions definitions;
};

/* `recorded` starts zeroed, and must be freed even after a failure. The source is unpacked. */
bool recorded_open(struct recorded *recorded, const struct source *source, struct error *error);
void recorded_free(struct recorded *recorded);

/* The number of the kind of event with that name; UINT64_MAX if the recording has none. */
uint64_t recorded_kind(const struct recorded *recorded, const char *name);

typedef bool event_visitor(void *context, struct event *event, struct error *error);

/* In the order of their times. It fails if the visitor does. */
bool recorded_visit(const struct recorded *recorded, event_visitor *visit, void *context,
                    struct error *error);
