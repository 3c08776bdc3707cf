/* Reading a result. A member that is absent is "" or 0. */
#pragma once

#include <jansson.h>
#include <stdint.h>

const char *string_at(const json_t *object, const char *key);
uint64_t number_at(const json_t *object, const char *key);
int64_t change_at(const json_t *object, const char *key);
double real_at(const json_t *object, const char *key);

/* How many rows were left out of one of the holder's lists; with NULL, of its main one. */
uint64_t omitted_from(const json_t *holder, const char *list);

/* The key under which that is said. */
struct omission_key {
    char text[40];
};
struct omission_key omission_key(const char *list);
