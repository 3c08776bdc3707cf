/* The entries of any container, however its format has them: as a collection that the language can
 * walk, as an array, or as the object's own keys and elements. */
#pragma once

#include "languages/language.h"

/* False if the node is no container. */
bool list_any_entries(struct interpreter *interpreter, uint32_t node, struct entries *entries);

/* The number of entries that a container states, or else that a walk finds. False if the node is no
 * container, or the dump does not tell. */
bool count_any_entries(struct interpreter *interpreter, uint32_t node, uint64_t *count);

enum key_form {
    KEY_WITHOUT_TEXT,
    KEY_STRING,
    KEY_CUT,      /* a string that goes on */
    KEY_CONSTANT, /* a number, or a constant's name */
};

/* Appends a map's key as it is written, up to `most` characters. */
enum key_form add_key_text(struct interpreter *interpreter, const struct entry *entry, size_t most,
                           struct text *text);

/* Sets `*found`, and the entry of a map whose key is written so: a string's text, a number, a
 * constant's name or an object's id. A string goes before any other key that reads the same. */
bool find_entry_by_key(struct interpreter *interpreter, uint32_t map, const char *key,
                       struct entry *entry, bool *found, struct error *error);
