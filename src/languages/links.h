/* What a reference is to a programmer: a field, a variable, an element of a collection, or a step
 * through a collection's insides that nobody wrote. Every analysis asks `classify_edge`, so that
 * they all agree on where a collection ends. */
#pragma once

#include "languages/language.h"

static inline bool is_inner_role(enum role role)
{
    return role == ROLE_PART || role == ROLE_HIDDEN;
}

/* Whether the link's target counts as part of the object that the link comes from. */
static inline bool leads_inside(enum link_kind link)
{
    return link == LINK_INSIDE || link == LINK_HIDDEN;
}

static inline bool is_element_link(enum link_kind link)
{
    return link == LINK_ELEMENT || link == LINK_KEY;
}

/* A reference that the program has named, as opposed to one of a container or of the runtime. */
static inline bool is_named_link(enum link_kind link)
{
    return link == LINK_FIELD || link == LINK_STATIC || link == LINK_VARIABLE || link == LINK_ROOT;
}

/* Of a field that is no collection's own. */
enum link_kind link_of_field(const struct field *via);

/* `from_inside` says that the edge's source was reached by a LINK_INSIDE. `via` may be NULL, which
 * saves reading the file; the result is then LINK_UNREAD unless the two classes settle it. */
HOT_INLINE enum link_kind classify_edge(const struct interpreter *interpreter, uint32_t from_type,
                                        bool from_inside, uint32_t to_type, const struct field *via)
{
    enum role from = interpreter->roles.at[from_type];
    enum role to = interpreter->roles.at[to_type];
    bool by_collection = from == ROLE_COLLECTION || from == ROLE_PART || from_inside;
    if (from == ROLE_DATA && (to == ROLE_DATA || to == ROLE_HIDDEN))
        return LINK_INSIDE;
    if (via && via->kind != FIELD_ELEMENT && via->kind != FIELD_RUNTIME &&
        !(by_collection && via->kind == FIELD_INSTANCE &&
          bitset_has(&interpreter->implements_collection, via->declared_in)))
        return link_of_field(via);
    if (!by_collection && from != ROLE_ARRAY) {
        if (to == ROLE_HIDDEN && from != ROLE_STACK)
            return LINK_HIDDEN;
        if (from == ROLE_HIDDEN || (via && from == ROLE_STACK))
            return LINK_RUNTIME;
        return via ? link_of_field(via) : LINK_UNREAD;
    }
    if (is_inner_role(to))
        return LINK_INSIDE;
    if (via && via->kind == FIELD_RUNTIME && (!from_inside || to == ROLE_CLASS))
        return link_of_field(via);
    if (from == ROLE_PART && (to == ROLE_ARRAY || to == ROLE_COLLECTION) &&
        bitset_has(&interpreter->branches, from_type))
        return LINK_INSIDE;
    if (from != ROLE_COLLECTION || !interpreter->language->builds_collections ||
        (via && via->kind == FIELD_ELEMENT))
        return LINK_ELEMENT;
    /* In a subclass of the program's, an array or a collection may as well be in a field of its. */
    if (!via && !bitset_has(&interpreter->implements_collection, from_type))
        return LINK_UNREAD;
    return to == ROLE_ARRAY || to == ROLE_COLLECTION ? LINK_INSIDE : LINK_ELEMENT;
}

/* Sets the step's `link` from its `from`, `node` and `via`. */
void classify_step(const struct interpreter *interpreter, bool from_inside, struct step *step);

/* A reference as a path shows it: `.next`, `[3]`, `static CACHE`. */
void add_reference(struct text *text, const struct field *field, bool with_index);
