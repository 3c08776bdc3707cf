/* What the files of `holdfast roots` share. */
#pragma once

#include "events/root_scans.h"
#include "views/recording/recordings.h"

struct roots_options {
    uint64_t followed;          /* an address, or 0 */
    const char *thread_pattern; /* each of these may be NULL */
    const char *function_pattern;
    const char *symbols;
};
DEFINE_OPTIONS(roots_options)

struct flight {
    struct answer *answer;
    struct opened_recording opened;
    struct scans scans;
};

/* NULL, which packs as nothing, for 0. */
json_t *pack_address(uint64_t address);

/* Its function, file and line. NULL without memory. */
const json_t *named_frame(struct flight *flight, const struct scanned_frame *frame);

/* Whether `--thread` and `--function` let it through. */
bool is_frame_wanted(struct flight *flight, const struct scanned_frame *frame);

/* The same, with its collection, thread and function. */
bool describe_scanned_in_full(struct flight *flight, json_t *row, const struct scanned_root *root);

/* roots_stubs.c */
bool add_suspects(struct flight *flight, json_t *row, const struct scanned_root *invalid);

/* Whether a frame, by its index, is of OCaml's runtime on its way to collect, and has no roots. */
bool is_collectors_own(struct flight *flight, uint32_t frame);

/* roots_follow.c */
bool add_story(struct flight *flight);

/* roots_text.c */
void print_roots(struct page *page, const struct answer *answer);
