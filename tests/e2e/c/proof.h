/* The walks that HotSpot makes of Planted.java's heap and Holdfast of its dump, and the rows that
 * both print. An object's tag is its place in Planted.ALL, from 1. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#define LAST_PLANTED_CLASS 5
#define START_TAG 7
#define PLANTED_ARRAY_LENGTH 37

/* A walk that counts does so in the higher bits of the tags. */
#define INCOMING ((int64_t)1 << 20)
#define OUTGOING ((int64_t)1 << 40)

enum manner { FROM_ROOTS, COUNTING_FROM_START, ITERATING };

struct trial {
    enum manner manner;
    bool tags_all; /* or only those whose tag is odd */
    int skip;
    int class_tag; /* of the class to filter by, or 0 */
};

static inline void run_trials(void (*run)(const struct trial *trial))
{
    static const int CLASSES[] = {0, 1, 2, 3, 6}; /* none, Node, Base, an interface, String */
    struct trial trials[80] = {{FROM_ROOTS, true, 0, 0}, {COUNTING_FROM_START, true, 0, 0}};
    size_t count = 2;
    for (int skip = 0; skip < 64; skip += 4) {
        trials[count++] = (struct trial){FROM_ROOTS, false, skip, 0};
        trials[count++] = (struct trial){ITERATING, false, skip, 0};
    }
    for (size_t i = 1; i < sizeof CLASSES / sizeof *CLASSES; i++) {
        for (int skip = 0; skip <= 8; skip += 4) {
            trials[count++] = (struct trial){FROM_ROOTS, false, skip, CLASSES[i]};
            trials[count++] = (struct trial){ITERATING, false, skip, CLASSES[i]};
        }
    }
    for (const struct trial *trial = trials; trial < trials + count; trial++) {
        printf("trial %d %d %d %d\n", trial->manner, trial->tags_all, trial->skip,
               trial->class_tag);
        run(trial);
    }
    fflush(stdout);
}

static inline int64_t first_tag(const struct trial *trial, int64_t place)
{
    return trial->tags_all || place % 2 ? place : 0;
}

/* Of an object or a reference's target. Counts are left out, as they depend on the order. */
static inline void print_object(const char *what, int64_t tag, int64_t class_tag)
{
    printf("%s %" PRId64 " %" PRId64, what, tag % INCOMING, class_tag % INCOMING);
}

static inline bool is_planted(int64_t tag, int64_t class_tag)
{
    return tag || (class_tag && class_tag <= LAST_PLANTED_CLASS);
}

/* Leaves the line open for the reference's name or place. Returns whether it printed one. */
static inline bool print_reference(int kind, int64_t tag, int64_t class_tag, int64_t size,
                                   int64_t length, const int64_t *referrer_tag,
                                   int64_t referrer_class_tag)
{
    if (referrer_tag ? !is_planted(*referrer_tag, referrer_class_tag) : !is_planted(tag, class_tag))
        return false;
    print_object("reference", referrer_tag ? *referrer_tag : -1, referrer_class_tag);
    printf(" %d", kind);
    print_object("", tag, class_tag);
    printf(" %" PRId64 " %" PRId64, size, length);
    return true;
}

/* Returns whether to follow the reference. */
static inline bool count_reference(const struct trial *trial, int64_t *tag, int64_t *referrer_tag,
                                   bool to_class)
{
    if (trial->manner != COUNTING_FROM_START)
        return true;
    if (to_class || !*tag)
        return false;
    *tag += INCOMING;
    *referrer_tag += OUTGOING;
    return *tag % INCOMING % 7 != 3;
}

static inline void print_array(int64_t tag, int64_t class_tag, int type, const void *elements,
                               size_t count)
{
    if (!tag && count != PLANTED_ARRAY_LENGTH)
        return;
    size_t size = type == 'J' || type == 'D'   ? 8
                  : type == 'I' || type == 'F' ? 4
                  : type == 'C' || type == 'S' ? 2
                                               : 1;
    uint64_t digest = 0;
    for (size_t i = 0; i < count * size; i++)
        digest = digest * 1000003 + ((const uint8_t *)elements)[i];
    print_object("array", tag, class_tag);
    printf(" %c:%zu:%" PRIx64 "\n", type, count, digest);
}
