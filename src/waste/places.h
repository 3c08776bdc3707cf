/* A place names the field responsible for an object: the last of the user's fields, static fields
 * or locals on the way to it, then the levels of collections, and the last of the runtime's fields.
 *
 *     Order.lines[*]        static Routes.ALL[*] -> URL.host
 *
 * Places form a tree, in which each adds one move to the one before. */
#pragma once

#include "base/map.h"
#include "languages/language.h"

enum move_kind {
    MOVE_INSIDE,  /* within a collection or a string, which leaves the place as it is */
    MOVE_ELEMENT, /* out of a collection or an array */
    MOVE_LINK,    /* through a field of one of the runtime's classes */
    /* Each of the rest begins a place. */
    MOVE_FIELD,
    MOVE_STATIC,
    MOVE_VARIABLE,
    MOVE_LOCAL, /* the subject is a site, or NONE */
    MOVE_LABEL, /* the subject is a node, such as a class that holds a constant */
    MOVE_ROOT,  /* the name is that of its kind */
};

struct move {
    enum move_kind kind;
    uint32_t subject; /* a type, unless the kind says otherwise */
    const char *name; /* or NULL */
};

/* The first two moves are numbered as their kinds. */
#define FIRST_NAMED_MOVE MOVE_LINK

struct place {
    uint32_t before; /* NONE at the beginning */
    uint32_t move;
    uint32_t before_links; /* the place where the runtime's fields began, or NONE */
    uint32_t levels;       /* of collections, since the last field */
    bool skips;            /* some of the runtime's fields are left out before this one */
};

struct places {
    ARRAY(struct move) moves;
    struct map move_by_hash;
    ARRAY(struct place) at;
    struct map by_parts;
};

bool places_init(struct places *places, struct error *error);
void places_free(struct places *places);

static inline bool moves_equal(struct move a, struct move b)
{
    return a.kind == b.kind && a.subject == b.subject && a.name == b.name;
}

static inline uint64_t move_hash(struct move move)
{
    return hash_number((uintptr_t)move.name ^ hash_number(pair_key(move.kind, move.subject)));
}

static inline bool begins_place(enum move_kind kind)
{
    return kind >= MOVE_FIELD;
}

bool number_move(struct places *places, struct move move, uint32_t *number, struct error *error);

/* Moves on from `*place`, which may be NONE if the move begins a place. */
bool follow_move(struct places *places, uint32_t move, uint32_t *place, struct error *error);

void add_place(const struct places *places, struct interpreter *interpreter, uint32_t place,
               struct text *text);
