#include "formats/recording/recorded.h"

#include <string.h>

bool recorded_open(struct recorded *recorded, const struct source *source, struct error *error)
{
    return recording_open(&recorded->recording, source, error) &&
           definitions_read(&recorded->definitions, &recorded->recording, error);
}

void recorded_free(struct recorded *recorded)
{
    definitions_free(&recorded->definitions);
    recording_free(&recorded->recording);
}

uint64_t recorded_kind(const struct recorded *recorded, const char *name)
{
    const struct definitions *definitions = &recorded->definitions;
    for (size_t i = 0; i < definitions->kinds.count; i++)
        if (strcmp(defined_name(definitions, definitions->kinds.at[i].name), name) == 0)
            return definitions->kinds.at[i].number;
    return UINT64_MAX;
}

bool recorded_visit(const struct recorded *recorded, event_visitor *visit, void *context,
                    struct error *error)
{
    SCOPED(event_reader_free) struct event_reader reader = {0};
    if (!event_reader_init(&reader, &recorded->recording, error))
        return false;
    for (struct event event; event_reader_next(&reader, &event);)
        if (!visit(context, &event, error))
            return false;
    return !reader.failed;
}
