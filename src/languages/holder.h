/* A holder is the name that a programmer would give to what keeps an object alive:
 *
 *     static Shop.CARTS[*] -> Cart.items
 *     closure variable cache.byId, captured by get (app.js:3)
 *
 * It is a list of terms: an anchor, the links that lead on from it, and then any clauses. A clause
 * may bring in a second anchor, as for a generator's local and what keeps the generator. A language
 * reads the terms off a path, and gives each one of its phrases. Analyses compare and test terms,
 * and only `add_holder` turns them into text. */
#pragma once

#include "languages/links.h"

enum term_kind {
    TERM_LINK,
    TERM_CLAUSE,
    ANCHOR_ROOT, /* one that the program has not named, or a structure of the runtime's */
    ANCHOR_THREAD,
    ANCHOR_GLOBAL, /* a static field, a global or an export */
    ANCHOR_LOCAL,
    ANCHOR_VARIABLE, /* of a closure */
    ANCHOR_FIELD,    /* of objects whose own holder is of no interest */
};

/* How a language words one sort of term. In `words`, these stand for parts of the term:
 *
 *     $name, $scope, $index    as they are
 *     $bracketed               the name, as one of the runtime's is written: <class>
 *     $class, $type            its `type`, with and without the package
 *     $subject, $thread        what its `node` is, and the thread that it is or is in
 *     $links                   the links that follow an anchor
 *
 * What stands in braces is left out if the part in it is empty. */
struct phrase {
    enum term_kind kind;
    const char *words; /* NULL for a kind of link that the language does not mention */

    /* For $subject; NULL for the language's `add_label`. */
    void (*add_subject)(struct interpreter *interpreter, uint32_t node, struct text *text);
};

struct term {
    const struct phrase *phrase;
    const char *name;  /* this and the next last as long as the heap, and may be NULL */
    const char *scope; /* the name of a module or the like */
    uint32_t type;     /* that declares it, or NONE */
    uint32_t node;     /* or NONE */
    uint32_t index;    /* in an array, or NONE */
    uint32_t step;     /* of the path that it was read from */
    enum link_kind link;
    enum owner owner;  /* whose code declares it */
    bool is_data;      /* the name is the program's data, and not from its source */
    bool scope_varies; /* it is one of many that were made at run time, each with its own name */
    bool after_gap;    /* links before it are left out */
};

/* Every step of a path, with room for the clauses. */
#define MOST_TERMS (MAX_STEPS + 16)

struct holder {
    struct term terms[MOST_TERMS];
    size_t count;
};

/* How a language writes the links of a holder. */
struct link_phrases {
    struct phrase by_kind[LINK_KIND_COUNT];
    const char *gap;
    size_t longest_chain; /* of named links; a longer one loses its middle */
};

/* For languages that write `a.b["c"]`. */
extern const struct link_phrases DOTTED_LINKS;

/* Anchors that read the same in every language. */
extern const struct phrase STATIC_ANCHOR;
extern const struct phrase FIELD_ANCHOR;
extern const struct phrase OBJECT_ANCHOR;
extern const struct phrase ROOT_ANCHOR; /* its name is the kind of root */
extern const struct phrase INFERRED_ROOT_ANCHOR;

/* Building a holder. */

/* Appends a term about `node`, which may be NONE, and returns it for the rest to be filled in. */
struct term *holder_add(struct holder *holder, const struct phrase *phrase, uint32_t node);

/* Appends the term for one step of the path, with the name and class of its field. */
struct term *holder_add_step(const struct interpreter *interpreter, struct holder *holder,
                             const struct phrase *phrase, const struct path *path, size_t step);

/* Appends the links of the steps from `first` on. */
void holder_add_links(const struct interpreter *interpreter, struct holder *holder,
                      const struct path *path, size_t first);

/* Drops the links past a step. */
void holder_end_at(struct holder *holder, size_t step);

/* For a language in which a link is its anchor's. */
void holder_set_owner(struct holder *holder, size_t first_term, enum owner owner);

/* The holder of the path's last object. */
void read_holder(struct interpreter *interpreter, const struct path *path, struct holder *holder);

/* Asking about one. */

static inline const struct term *holder_anchor(const struct holder *holder)
{
    return holder->terms;
}

/* The last term with that phrase; NULL if there is none. */
const struct term *holder_find(const struct holder *holder, const struct phrase *phrase);

/* Whether it is a field, a variable or a root, rather than an element or a remark. */
static inline bool term_is_reference(const struct term *term)
{
    return term->phrase->kind > TERM_CLAUSE ||
           (term->phrase->kind == TERM_LINK && is_named_link(term->link));
}

/* The last such term that the application declares; NULL if there is none. */
const struct term *holder_last_own(const struct holder *holder);

bool holder_is_runtimes_own(const struct holder *holder);

enum holder_style {
    HOLDER_EXACT,
    HOLDER_PATTERN,  /* without what tells like holders apart: indexes, keys and the thread */
    HOLDER_ELEMENTS, /* the pattern, in one thread */
    HOLDER_EXAMPLE,  /* the pattern, and the thread as one of several */
};

/* Equal for holders that are the same in that style. It differs from run to run, and so must decide
 * no order. */
uint64_t holder_hash(struct interpreter *interpreter, const struct holder *holder,
                     enum holder_style style);
uint64_t term_hash(struct interpreter *interpreter, const struct term *term,
                   enum holder_style style);

static inline bool same_holder(struct interpreter *interpreter, const struct holder *a,
                               const struct holder *b, enum holder_style style)
{
    return holder_hash(interpreter, a, style) == holder_hash(interpreter, b, style);
}

/* Wording one. With `hides_text` set, the program's data is left out. */

void add_holder(struct interpreter *interpreter, const struct holder *holder,
                enum holder_style style, struct text *text);

/* `thread "main"`, `threads such as "pool-1"`, `in a coroutine`. */
void add_thread_name(struct interpreter *interpreter, uint32_t index, enum holder_style style,
                     struct text *text);

/* A string's beginning, in quotes: a subject for a term that is data. */
void add_quoted_text(struct interpreter *interpreter, uint32_t string, struct text *text);

/* Only the links past a step, for a part of what has been named already. */
void add_links_past(struct interpreter *interpreter, const struct holder *holder, size_t step,
                    struct text *text);

/* For the hash and the text: a term's $subject, and its thread, which is NONE if it has none. */
void add_term_subject(struct interpreter *interpreter, const struct term *term, struct text *text);
uint32_t thread_of_term(const struct heap *heap, const struct term *term);
