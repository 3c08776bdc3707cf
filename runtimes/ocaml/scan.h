/* Records the roots of one domain's stack. Only the thread that is running the domain may. */
#pragma once

#include "ocaml/frames.h"
#include "ocaml/nursery.h"

#include <holdfast/probe.h>

/* More than a collection has room for. */
#define MOST_REMEMBERED 8192
#define MOST_C_FRAMES 24
#define KNOWN_SITES 4096

/* Numbers in the recording. */
struct words {
    hf_recording *recording;
    hf_name registers[REGISTER_COUNT];
    hf_name faults[FAULT_COUNT];
};

struct c_frame {
    uintptr_t pc;
    const char *sp;
};

struct scanner {
    const struct words *words;
    hf_roots *ring;
    hf_name name;

    /* From the marking, for the fixing: the roots that are no integers, by their turn among all. */
    struct remembered {
        uint32_t turn;
        uint32_t infix_bytes;
        value value;
    } remembered[MOST_REMEMBERED];
    size_t remembered_count;
    uint32_t frames_that_move; /* down to the last that has a root which may */
    uint32_t unrecorded;       /* frames that were too deep */

    struct c_frame c_frames[MOST_C_FRAMES + 1];
    size_t c_frame_count;

    struct known_site {
        uintptr_t return_address;
        struct hf_site site;
    } sites[KNOWN_SITES];
};

void scanner_prepare_words(struct words *words, hf_recording *recording);

/* Each is one phase. `from` is where the runtime called its hook. */
void scan_for_marking(struct scanner *scanner, const uintptr_t *state, const void *from);
void scan_for_fixing(struct scanner *scanner, const uintptr_t *state);

/* The marking of a compaction, which has moved the roots already: they are as the last fixing left
 * them. */
void scan_as_remembered(struct scanner *scanner, const uintptr_t *state);

/* It records nothing. */
bool has_invalid_root(struct scanner *scanner, const uintptr_t *state);
