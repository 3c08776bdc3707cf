/* Building holders, and comparing them. holder_text.c words them. */
#include "languages/holder.h"

#include "languages/owners.h"

#include <assert.h>
#include <string.h>

const struct link_phrases DOTTED_LINKS = {
    .by_kind = {[LINK_ELEMENT] = {TERM_LINK, "[*]", NULL},
                [LINK_KEY] = {TERM_LINK, "[\"$name\"]", NULL},
                [LINK_FIELD] = {TERM_LINK, ".$name", NULL},
                [LINK_STATIC] = {TERM_LINK, ".$name", NULL},
                [LINK_VARIABLE] = {TERM_LINK, " -> variable $name", NULL}},
    .gap = " ... ",
    .longest_chain = 8,
};

const struct phrase STATIC_ANCHOR = {ANCHOR_GLOBAL, "static $class.$name$links", NULL};
const struct phrase FIELD_ANCHOR = {ANCHOR_FIELD, "$class{.$name}$links", NULL};
const struct phrase OBJECT_ANCHOR = {ANCHOR_ROOT, "$subject$links", NULL};
const struct phrase ROOT_ANCHOR = {ANCHOR_ROOT, "a root of kind $name$links", NULL};
const struct phrase INFERRED_ROOT_ANCHOR = {ANCHOR_ROOT, "an inferred root$links", NULL};

struct term *holder_add(struct holder *holder, const struct phrase *phrase, uint32_t node)
{
    assert(holder->count < MOST_TERMS);
    assert(holder->count || phrase->kind > TERM_CLAUSE);
    uint32_t step = holder->count ? holder->terms[holder->count - 1].step : 0;
    struct term *term = &holder->terms[holder->count++];
    *term = (struct term){phrase, .type = NONE, .node = node, .index = NONE, .step = step};
    return term;
}

struct term *holder_add_step(const struct interpreter *interpreter, struct holder *holder,
                             const struct phrase *phrase, const struct path *path, size_t step)
{
    const struct field *via = &path->steps[step].via;
    struct term *term = holder_add(holder, phrase, path->steps[step].node);
    term->step = (uint32_t)step;
    term->link = path->steps[step].link;
    if (term->link == LINK_ELEMENT)
        return term;
    term->name = via->name;
    term->is_data = name_is_data(via);
    if (via->kind == FIELD_INSTANCE || via->kind == FIELD_STATIC) {
        term->type = via->declared_in;
        term->owner = owner_of_type(interpreter, via->declared_in);
    }
    return term;
}

/* As along a list. */
static bool repeats(const struct step *step)
{
    return step->link == LINK_FIELD && step[-1].link == LINK_FIELD &&
           step->via.name == step[-1].via.name && step->via.declared_in == step[-1].via.declared_in;
}

void holder_add_links(const struct interpreter *interpreter, struct holder *holder,
                      const struct path *path, size_t first)
{
    assert(first > 0);
    for (size_t i = first; i < path->length; i++) {
        const struct step *step = &path->steps[i];
        const struct phrase *phrase = &interpreter->language->links->by_kind[step->link];
        if (!phrase->words || repeats(step))
            continue;
        struct term *term = holder_add_step(interpreter, holder, phrase, path, i);
        term->after_gap = step->folded && step->link != LINK_ELEMENT;
        /* The slot in a collection's own table is not the element's place in the collection. */
        if (step->via.kind == FIELD_ELEMENT && step[-1].link != LINK_INSIDE &&
            role_of_node(interpreter, step->from) == ROLE_ARRAY)
            term->index = (uint32_t)step->via.index;
    }
}

void holder_end_at(struct holder *holder, size_t step)
{
    size_t kept = 0;
    for (size_t i = 0; i < holder->count; i++)
        if (holder->terms[i].phrase->kind != TERM_LINK || holder->terms[i].step <= step)
            holder->terms[kept++] = holder->terms[i];
    holder->count = kept;
}

void holder_set_owner(struct holder *holder, size_t first_term, enum owner owner)
{
    for (size_t i = first_term; i < holder->count; i++)
        holder->terms[i].owner = owner;
}

void read_holder(struct interpreter *interpreter, const struct path *path, struct holder *holder)
{
    holder->count = 0;
    if (path->length)
        interpreter->language->read_holder(interpreter, path, holder);
    else
        holder_add(holder, &OBJECT_ANCHOR, interpreter->inspector.heap->graph.root);
    if (interpreter->app.count && !interpreter->language->find_owners)
        apply_app_to_holder(interpreter, holder);
}

const struct term *holder_find(const struct holder *holder, const struct phrase *phrase)
{
    for (size_t i = holder->count; i-- > 0;)
        if (holder->terms[i].phrase == phrase)
            return &holder->terms[i];
    return NULL;
}

const struct term *holder_last_own(const struct holder *holder)
{
    for (size_t i = holder->count; i-- > 0;)
        if (holder->terms[i].owner == OWNER_APPLICATION && term_is_reference(&holder->terms[i]))
            return &holder->terms[i];
    return NULL;
}

bool holder_is_runtimes_own(const struct holder *holder)
{
    for (size_t i = 0; i < holder->count; i++)
        if (holder->terms[i].owner != OWNER_RUNTIME)
            return false;
    return true;
}

uint32_t thread_of_term(const struct heap *heap, const struct term *term)
{
    if (term->node == NONE)
        return NONE;
    const struct frame *frame = heap_frame(heap, term->node);
    return frame ? frame->thread : heap_thread_of_object(heap, term->node);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return hash_number(hash + 1) ^ value;
}

/* Only what the phrase mentions tells two terms apart. */
uint64_t term_hash(struct interpreter *interpreter, const struct term *term,
                   enum holder_style style)
{
    const struct heap *heap = interpreter->inspector.heap;
    const char *words = term->phrase->words;
    if (style != HOLDER_EXACT && (term->is_data || is_element_link(term->link)))
        return term->phrase->kind;
    uint64_t hash = mix((uintptr_t)term->phrase, term->index);
    hash = mix(hash, term->name ? hash_string(term->name) : 0);
    bool has_scope =
        term->scope && strstr(words, "$scope") && (style == HOLDER_EXACT || !term->scope_varies);
    hash = mix(hash, has_scope ? hash_string(term->scope) : 0);
    /* The same field of a class that is loaded many times is one holder. */
    if (strstr(words, "$class") || strstr(words, "$type"))
        hash = mix(hash, heap->types.at[term->type].name);
    if (style == HOLDER_EXACT && strstr(words, "$thread"))
        hash = mix(hash, thread_of_term(heap, term));
    if (strstr(words, "$subject")) {
        SCOPED_TEXT struct text subject = {0};
        add_term_subject(interpreter, term, &subject);
        hash = mix(hash, hash_string(text_string(&subject)));
    }
    return hash;
}

uint64_t holder_hash(struct interpreter *interpreter, const struct holder *holder,
                     enum holder_style style)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < holder->count; i++)
        hash = mix(hash, term_hash(interpreter, &holder->terms[i], style));
    return hash;
}
