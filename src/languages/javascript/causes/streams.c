/* Chunks that wait in one of Node's streams. */
#include "languages/javascript/causes/detectors.h"

#include <string.h>

static const struct cause UNSENT = {
    "unsent-writes",
    "These chunks were written to a stream faster than it passes them on, or nothing reads it.",
    "When write() returns false, wait for \"drain\", or use pipeline(). Read or destroy a stream "
    "that nothing uses.",
};

static const struct cause UNREAD = {
    "unread-stream",
    "These chunks were pushed into a stream, and nothing has read them.",
    "Read, resume or destroy the stream, and stop pushing when push() returns false.",
};

/* Newer versions of Node keep the list of writes under a symbol. */
bool js_explain_stream(struct namer *namer, struct suspect *suspect)
{
    (void)namer;
    const struct path *path = &largest_part(suspect)->path;
    for (size_t i = 1; i < MIN(path->length, largest_part(suspect)->common_steps); i++) {
        const char *state = path->steps[i - 1].via.name;
        const char *list = path->steps[i].via.name;
        if (!state || !list)
            continue;
        if (strcmp(state, "_writableState") == 0 &&
            (strcmp(list, "buffered") == 0 || strcmp(list, "<symbol kBufferedValue>") == 0))
            suspect->cause = &UNSENT;
        if (strcmp(state, "_readableState") == 0 && strcmp(list, "buffer") == 0)
            suspect->cause = &UNREAD;
    }
    return true;
}
