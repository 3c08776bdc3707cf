/* The entries of any container, however its format has them: as a collection that the language can
 * walk, as an array, or as the object's own keys and elements. */
#pragma once

#include "languages/language.h"

/* False if the node is no container. */
bool list_any_entries(struct interpreter *interpreter, uint32_t node, struct entries *entries);

/* The number of entries that a container states, or else that a walk finds. False if the node is no
 * container, or the dump does not tell. */
bool count_any_entries(struct interpreter *interpreter, uint32_t node, uint64_t *count);

/* Sets `*found`, and the entry of a map whose key is written so: a string's text, a number, a
 * constant's name or an object's id. A string goes before any other key that reads the same. */
bool find_entry_by_key(struct interpreter *interpreter, uint32_t map, const char *key,
                       struct entry *entry, bool *found, struct error *error);
