/* A file and what it holds: a heap, a recording's events, or both. Front ends keep one, and `ask`
 * hands each view only the parts that it needs. */
#pragma once

#include "snapshot/recording_input.h"
#include "snapshot/snapshot.h"

struct open_options {
    struct read_options read;
    bool use_cache;
};

/* Must not be moved while it is open. */
struct opened_input {
    struct input_file file;
    unsigned holds; /* bits of `enum file_contents` */
    struct snapshot snapshot;
    struct recording_input recording;
};

/* Opens those of the `wanted` contents that the file holds, so events alone cost no index. `input`
 * starts zeroed, and must be closed even after a failure. */
bool input_open(struct opened_input *input, const char *path, unsigned wanted,
                const struct open_options *options, struct work *work, struct error *error);
void input_close(struct opened_input *input);

/* Fails unless the file holds at least one of those contents. */
bool input_check_holds(const struct opened_input *input, unsigned contents, struct error *error);

/* From now on, the heap and the events give only names from the source. */
bool input_hide_data(struct opened_input *input, struct error *error);
void input_show_data(struct opened_input *input);

/* Makes an input that shares all of another but its interpreter, so that each thread can ask its
 * own questions. The other was opened whole, has its referrers, and outlives it. It must be given
 * back even after a failure. */
bool input_borrow(struct opened_input *borrowed, const struct opened_input *lender,
                  struct error *error);
void input_give_back(struct opened_input *borrowed);

/* Fails if anything went wrong in reading from the file since it was opened. */
bool input_check(const struct opened_input *input, struct error *error);
