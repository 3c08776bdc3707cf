#include "waste/places.h"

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

static void add_local(struct interpreter *interpreter, uint32_t site, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    text_add(text, "local in ");
    for (uint32_t i = 0; i < heap->frames.count; i++)
        if (heap_frame_site(heap, &heap->frames.at[i]) ==
            (site == NONE ? NULL : &heap->sites.at[site])) {
            interpreter->language->add_label(interpreter, heap->totals.object_count + i, text);
            return;
        }
}

static void add_move(struct interpreter *interpreter, struct move move, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    size_t before = text->chars.count;
    switch (move.kind) {
    case MOVE_INSIDE:
        break;
    case MOVE_ELEMENT:
        text_add(text, "[*]");
        break;
    case MOVE_LINK:
        text_printf(text, "%s.%s",
                    interpreter->language->short_name(heap_type_name(heap, move.subject)),
                    move.name);
        break;
    case MOVE_FIELD:
        text_printf(text, "%s%s%s", heap_type_name(heap, move.subject), move.name ? "." : "[*]",
                    move.name ? move.name : "");
        break;
    case MOVE_STATIC:
        text_printf(text, "static %s.%s", heap_type_name(heap, move.subject), move.name);
        break;
    case MOVE_VARIABLE:
        text_printf(text, "variable %s", move.name);
        break;
    case MOVE_LOCAL:
        add_local(interpreter, move.subject, text);
        break;
    case MOVE_LABEL:
        interpreter->language->add_label(interpreter, move.subject, text);
        if (text->chars.count == before)
            text_add(text, heap_class_name(heap, move.subject));
        break;
    case MOVE_ROOT:
        text_printf(text, "a root of kind %s", move.name);
        break;
    }
}

void add_place(const struct places *places, struct interpreter *interpreter, uint32_t place,
               struct text *text)
{
    const struct place *chain[LONGEST_PLACE];
    size_t length = 0;
    for (; place != NONE; place = places->at.at[place].before)
        chain[length++] = &places->at.at[place];
    while (length--) {
        struct move move = places->moves.at[chain[length]->move];
        if (move.kind == MOVE_LINK)
            text_add(text, chain[length]->skips ? " -> ... " : " -> ");
        add_move(interpreter, move, text);
    }
}
