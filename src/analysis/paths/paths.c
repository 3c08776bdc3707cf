#include "analysis/paths/paths.h"

#include <string.h>

#define LONGEST_PERIOD 8
#define FEWEST_REPEATS 3
#define FEWEST_UNLIKE_REPEATS 12

/* A path that folding leaves too long loses its middle. */
#define KEPT_AT_EACH_END (MAX_STEPS / 2)

static const char *name_of_edge(struct inspector *inspector, const u32_array *trail, size_t from)
{
    struct field field = {0};
    inspect_edge(inspector, trail->at[from], trail->at[from + 1], &field);
    return field.name && field.kind != FIELD_KEY ? field.name : "";
}

/* Where all closures are of one class, and all plain objects of another, only the names of the
 * references tell a chain from a few steps that each mean something. */
static bool names_repeat(struct interpreter *interpreter, const u32_array *trail, size_t start,
                         size_t period)
{
    struct inspector *inspector = &interpreter->inspector;
    for (size_t at = start; interpreter->language->has_module_scopes && at < start + period; at++)
        if (strcmp(name_of_edge(inspector, trail, at),
                   name_of_edge(inspector, trail, at + period)) != 0)
            return false;
    return true;
}

/* The last index of the repeating stretch that starts at `start`; if none does, the next. */
static size_t end_of_repeats(struct interpreter *interpreter, const u32_array *trail, size_t start)
{
    const struct heap *heap = interpreter->inspector.heap;
    for (size_t period = 1; period <= LONGEST_PERIOD; period++) {
        size_t at = start;
        while (at + period < trail->count &&
               heap_type_of(heap, trail->at[at]) == heap_type_of(heap, trail->at[at + period]))
            at++;
        size_t repeats = (at - start + period - 1) / period;
        if (repeats >= FEWEST_UNLIKE_REPEATS ||
            (repeats >= FEWEST_REPEATS && names_repeat(interpreter, trail, start, period)))
            return start + repeats * period;
    }
    return start + 1;
}

static void add_step(struct interpreter *interpreter, const u32_array *trail, size_t previous,
                     size_t index, struct path *path)
{
    struct step *step = &path->steps[path->length++];
    *step = (struct step){.node = trail->at[index],
                          .from = trail->at[index - 1],
                          .via = {.kind = FIELD_RUNTIME, .name = "?", .target = trail->at[index]},
                          .folded = index - previous - 1};
    inspect_edge(&interpreter->inspector, step->from, step->node, &step->via);
    classify_step(interpreter, path->length > 1 && step[-1].link == LINK_INSIDE, step);
}

void path_from_trail(struct interpreter *interpreter, const u32_array *trail, struct path *path)
{
    /* The indexes to keep: the first few, and then a ring of the last few. */
    size_t kept[MAX_STEPS];
    size_t count = 0;
    for (size_t index = 0; index + 1 < trail->count; count++) {
        index = end_of_repeats(interpreter, trail, index);
        kept[count < KEPT_AT_EACH_END ? count : KEPT_AT_EACH_END + count % KEPT_AT_EACH_END] =
            index;
    }
    path->length = 0;
    size_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == KEPT_AT_EACH_END && count > MAX_STEPS)
            i = count - KEPT_AT_EACH_END;
        size_t index = kept[i < KEPT_AT_EACH_END ? i : KEPT_AT_EACH_END + i % KEPT_AT_EACH_END];
        add_step(interpreter, trail, previous, index, path);
        previous = index;
    }
}

void path_extend(struct path *path, const struct path *tail, size_t first)
{
    /* The last step says what the path leads to, so room is made in the middle. */
    size_t room = MAX_STEPS - MIN(path->length, MAX_STEPS - 1);
    if (first < tail->length)
        path->length = MIN(path->length, MAX_STEPS - 1);
    for (size_t i = MAX(first, tail->length - MIN(room, tail->length)); i < tail->length; i++)
        path->steps[path->length++] = tail->steps[i];
}
