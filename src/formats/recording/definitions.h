/* What a recording's events refer to by number: names, methods, stacks, threads and kinds of event;
 * and its modules and its clock. A number that the file does not define is merely unknown. */
#pragma once

#include "formats/recording/recording.h"
#include "heap/names.h"
#include "holdfast/probe.h"

struct evidence;

struct recorded_method {
    hf_name class_name;
    hf_name name;
    hf_name file;
};

struct recorded_stack {
    size_t first_address; /* in `addresses` */
    size_t first_site;    /* in `sites` */
    uint32_t address_count;
    uint32_t site_count;
    uint32_t modules_before; /* how many were defined before it */
    bool addresses_cut;
    bool sites_cut;
};

struct recorded_module {
    uint64_t start;
    uint64_t size;
    uint64_t bias;     /* an address less this is the one in the module's file */
    uint32_t path;     /* in `texts` */
    uint32_t build_id; /* likewise, in hexadecimal */
};

struct recorded_thread {
    uint32_t number;
    hf_name name;
    uint64_t system_id;
};

struct recorded_kind {
    hf_event number;
    hf_name name;
    uint32_t column_count;
    struct {
        hf_name name;
        uint32_t meaning; /* an hf_meaning, or one that is newer than this reader */
    } columns[HF_MOST_COLUMNS];
};

struct definitions {
    const struct recording *recording;
    const struct evidence *evidence; /* NULL unless names that may be data are hidden */
    struct map rows; /* by pair_key(kind, number): a row of the kind's table, or a name's text */
    struct names texts;
    size_t name_count;
    ARRAY(struct recorded_method) methods;
    ARRAY(struct recorded_stack) stacks;
    u64_array addresses;
    ARRAY(struct hf_site) sites;
    ARRAY(struct recorded_module) modules;
    ARRAY(struct recorded_thread) threads;
    ARRAY(struct recorded_kind) kinds;
    uint64_t clock_ticks; /* these two took the same time, from the start */
    uint64_t clock_nanoseconds;
};

/* `definitions` starts zeroed, and must be freed even after a failure. */
bool definitions_read(struct definitions *definitions, const struct recording *recording,
                      struct error *error);
void definitions_free(struct definitions *definitions);

/* Valid UTF-8; empty if the name is unknown. */
const char *defined_name(const struct definitions *definitions, uint64_t name);

/* Forgets the names of threads and of generated functions, unless they are from the source. The
 * evidence outlives the definitions. */
void definitions_hide_data(struct definitions *definitions, const struct evidence *evidence);

/* For a name that an event gives a thread. Empty if it is hidden. */
const char *defined_thread_name(const struct definitions *definitions, uint64_t name);

/* Each returns NULL for an unknown number. */
const struct recorded_method *defined_method(const struct definitions *definitions,
                                             uint64_t method);
const struct recorded_stack *defined_stack(const struct definitions *definitions, uint64_t stack);
const struct recorded_thread *defined_thread(const struct definitions *definitions,
                                             uint64_t thread);
const struct recorded_kind *defined_kind(const struct definitions *definitions, uint64_t kind);

/* The module that one of the stack's addresses was in, or NULL. */
const struct recorded_module *defined_module_at(const struct definitions *definitions,
                                                const struct recorded_stack *stack,
                                                uint64_t address);

/* Since the recording's start; at most INT64_MAX. */
uint64_t nanoseconds_at(const struct definitions *definitions, uint64_t ticks);
