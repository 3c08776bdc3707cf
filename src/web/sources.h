/* The files that a page is given, oldest first, and which section comes from which. The last heap
 * is described, the earlier ones give its growth, and each recording gives its own events. */
#pragma once

#include "web/sections.h"

#define MOST_FILES 100

struct source_section {
    const struct section *section;
    const char *file;
    unsigned age; /* how many later files have this section too */
    char key[32]; /* the section's name, and then any age: `refs`, `refs-1` */
};

/* Must not be moved while it is open. */
struct sources {
    char *heaps[MOST_FILES];
    size_t heap_count;
    ARRAY(struct source_section) sections;

    const char *main_file; /* the last heap, or with none the last file */
    struct opened_input *main;
    const struct answer *answer;      /* whose input is the last file */
    struct opened_input earlier_main; /* if that is not the main one */
};

/* `sources` starts zeroed, and must be closed even after a failure. */
bool sources_open(struct sources *sources, const struct answer *answer);
void sources_close(struct sources *sources);

/* The input that a section is about, if that is kept open; else NULL. */
struct opened_input *sources_input(const struct sources *sources,
                                   const struct source_section *part);

/* As `ask_section`. The asker's input is from `sources_input`; with NULL, the file is opened for
 * the while. */
json_t *sources_ask(const struct sources *sources, const struct source_section *part,
                    const struct answer *asker);

/* What the page's `sources` has: each section's `key`, `name` and `file`. */
json_t *json_of_sources(const struct sources *sources);
