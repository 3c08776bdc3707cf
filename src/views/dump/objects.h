/* What several views say about objects and paths. */
#pragma once

#include "analysis/suspects/contents.h"
#include "languages/holder.h"
#include "views/view.h"

/* Sets `id` and `class`, and `label` where the class says too little. */
bool describe_object(struct answer *answer, json_t *row, uint32_t node, uint32_t type);

/* The same, with `shallow`, `retained` and `share`. */
bool describe_position(struct answer *answer, json_t *row, uint32_t position);

/* Sets `via`, `kind`, and whichever of `name`, `index`, `strength` and `inside` apply. */
bool describe_reference(struct answer *answer, json_t *row, const struct step *step,
                        bool with_index);

bool describe_path(struct answer *answer, json_t *holder, const struct path *path);

/* Sets a list of the largest classes. */
bool describe_classes(struct answer *answer, json_t *row, const char *key,
                      const struct contents *contents, size_t most);

/* The runtime's classes are known by their short names; the user's keep their package. */
const char *spoken_name(const struct snapshot *snapshot, const char *name);

/* For a table's last column: the reference and the label or class. */
void compose_object(const json_t *row, struct text *text);
const char *object_name(const json_t *row);
