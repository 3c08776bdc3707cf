/* What the explorer answers, apart from how a request arrives. Any thread may ask. */
#pragma once

#include "languages/bookmarks.h"
#include "web/sources.h"

struct reply {
    unsigned status; /* as in HTTP */
    struct text body;
};

struct kept_section {
    pthread_mutex_t lock;
    struct text json; /* empty until it is first wanted */
};

struct explorer {
    const struct answer *answer; /* of `serve` */
    struct bookmarks bookmarks;
    struct text page;
    struct sources sources;
    ARRAY(struct kept_section) sections; /* one for each of the sources' sections */
};

#define MOST_PARAMETERS (MOST_ARGUMENTS + 20)

/* Builds the indexes and the first answers. `explorer` must be freed even after a failure. */
bool explorer_init(struct explorer *explorer, const struct answer *answer);
void explorer_free(struct explorer *explorer);

/* `limit` is a number of rows, or NULL for the section's own. */
void reply_with_section(struct explorer *explorer, const char *key, const char *limit,
                        struct reply *reply);

/* The parameters end with a NULL name. */
void reply_with_view(struct explorer *explorer, const char *name,
                     const struct parameter *parameters, const atomic_bool *cancelled,
                     struct reply *reply);

void reply_with_error(struct reply *reply, unsigned status, const char *format, ...)
    PRINTF_LIKE(3, 4);
