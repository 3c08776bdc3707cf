/* A script of the snapshot together with a source map for it. `scripts.c` finds the pairs, and
 * `renaming.c` judges whether a map fits and applies it. */
#pragma once

#include "formats/v8/reading.h"
#include "formats/v8/source_maps/code.h"
#include "formats/v8/source_maps/source_map.h"

struct script {
    uint32_t node;
    uint32_t name;       /* in the heap's names */
    u32_array locations; /* the rows that are in it; only once some script has a map */
    bool is_mapped;
};

struct mapped_script {
    struct v8_reading *reading;
    const struct script *script;
    struct source_map map;
    struct text text; /* the generated code; empty if it is not to be had */
    struct code code;

    /* Which of the reader's names stands for each of the map's. */
    struct map own_names;
};

/* Fails with the reason if the map is for other code. */
bool check_map_fits(struct mapped_script *mapped, struct error *error);

/* `variables` gains the new name for each pair_key(ScopeInfo, name). */
bool apply_map(struct mapped_script *mapped, struct map *variables, struct error *error);
void rename_variables(struct v8_reading *reading, const struct map *variables);
