#include "waste/places.h"

#include "languages/holder.h"

/* Deeper collections are spoken of as this deep, so that a tree of lists is one place. */
#define MOST_LEVELS 3
#define LONGEST_PLACE (2 * (1 + MOST_LEVELS))

bool places_init(struct places *places, struct error *error)
{
    return array_push(&places->moves, error, (struct move){.kind = MOVE_INSIDE}) &&
           array_push(&places->moves, error, (struct move){.kind = MOVE_ELEMENT});
}

void places_free(struct places *places)
{
    array_free(&places->moves);
    map_free(&places->move_by_hash);
    array_free(&places->at);
    map_free(&places->by_parts);
}

bool number_move(struct places *places, struct move move, uint32_t *number, struct error *error)
{
    uint64_t key = move_hash(move);
    for (; (*number = map_get(&places->move_by_hash, key)) != NONE; key++)
        if (moves_equal(places->moves.at[*number], move))
            return true;
    *number = (uint32_t)places->moves.count;
    return array_push(&places->moves, error, move) &&
           map_put(&places->move_by_hash, key, *number, error);
}

bool follow_move(struct places *places, uint32_t move, uint32_t *place, struct error *error)
{
    enum move_kind kind = places->moves.at[move].kind;
    struct place next = {.before = NONE, .move = move, .before_links = NONE};
    if (!begins_place(kind)) {
        const struct place *from = &places->at.at[*place];
        if (kind == MOVE_INSIDE || (kind == MOVE_ELEMENT && from->levels == MOST_LEVELS))
            return true;
        next.skips = kind == MOVE_LINK && from->before_links != NONE;
        next.before = next.skips ? from->before_links : *place;
        next.before_links = kind == MOVE_LINK ? next.before : from->before_links;
        next.levels = kind == MOVE_LINK ? 0 : from->levels + 1;
    }
    uint64_t key = pair_key(next.before, move * 2 + next.skips);
    *place = map_get(&places->by_parts, key);
    if (*place != NONE)
        return true;
    *place = (uint32_t)places->at.count;
    return array_push(&places->at, error, next) && map_put(&places->by_parts, key, *place, error);
}

/* The first frame that is at the site. */
static uint32_t frame_at(const struct heap *heap, uint32_t site)
{
    uint32_t frame = 0;
    while (heap_frame_site(heap, &heap->frames.at[frame]) !=
           (site == NONE ? NULL : &heap->sites.at[site]))
        frame++;
    return heap->totals.object_count + frame;
}

/* A place stands for all the closures or threads that have it, so these name none. */
static const struct phrase VARIABLE = {ANCHOR_VARIABLE, "variable $name$links", NULL};
static const struct phrase LOCAL = {ANCHOR_LOCAL, "local in $subject$links", NULL};

static void add_term(const struct interpreter *interpreter, const struct places *places,
                     const struct place *place, struct holder *holder)
{
    const struct phrase *links = interpreter->language->links->by_kind;
    const struct phrase *const PHRASES[] = {
        [MOVE_ELEMENT] = &links[LINK_ELEMENT], [MOVE_LINK] = &links[LINK_FIELD],
        [MOVE_FIELD] = &FIELD_ANCHOR,          [MOVE_STATIC] = &STATIC_ANCHOR,
        [MOVE_VARIABLE] = &VARIABLE,           [MOVE_LOCAL] = &LOCAL,
        [MOVE_LABEL] = &OBJECT_ANCHOR,         [MOVE_ROOT] = &ROOT_ANCHOR,
    };
    struct move move = places->moves.at[place->move];
    move.kind = move.name == CONSTANT_OR_VARIABLE ? MOVE_FIELD : move.kind;
    struct term *term =
        holder_add(holder, PHRASES[move.kind],
                   move.kind == MOVE_LOCAL ? frame_at(interpreter->inspector.heap, move.subject)
                                           : move.subject);
    term->name = move.name;
    term->type = move.subject;
    term->link = move.kind == MOVE_ELEMENT ? LINK_ELEMENT : LINK_FIELD;
    term->after_gap = place->skips;
    if (move.kind == MOVE_FIELD && !move.name)
        holder_add(holder, &links[LINK_ELEMENT], NONE)->link = LINK_ELEMENT;
}

void add_place(const struct places *places, struct interpreter *interpreter, uint32_t place,
               struct text *text)
{
    const struct place *chain[LONGEST_PLACE];
    size_t length = 0;
    for (; place != NONE; place = places->at.at[place].before)
        chain[length++] = &places->at.at[place];
    struct holder holder;
    holder.count = 0;
    while (length--)
        add_term(interpreter, places, chain[length], &holder);
    add_holder(interpreter, &holder, HOLDER_PATTERN, text);
}
