#include "events/trace_notes.h"

#include "base/spelling.h"
#include "common/event_names.h"

#include <jansson.h>
#include <string.h>

enum { PATTERN, CANDIDATE, CAVEAT, REWRITTEN };

struct trace_notes trace_notes_of(const struct recorded *recorded)
{
    return (struct trace_notes){recorded, .kinds = {recorded_kind(recorded, PATTERN_EVENT),
                                                    recorded_kind(recorded, CANDIDATE_EVENT),
                                                    recorded_kind(recorded, CAVEAT_EVENT),
                                                    recorded_kind(recorded, REWRITTEN_EVENT)}};
}

void trace_notes_free(struct trace_notes *notes)
{
    array_free(&notes->wishes);
    array_free(&notes->candidates);
    array_free(&notes->caveats);
    map_free(&notes->wish_rows);
    map_free(&notes->caveats_seen);
}

bool trace_notes_may_warn(const struct trace_notes *notes)
{
    return notes->kinds[CANDIDATE] != UINT64_MAX || notes->kinds[CAVEAT] != UINT64_MAX;
}

static bool take_wish(struct trace_notes *notes, struct wish wish, struct error *error)
{
    uint64_t key = pair_key(wish.text, wish.is_field);
    uint32_t row = map_get(&notes->wish_rows, key);
    if (row == NONE)
        return map_put(&notes->wish_rows, key, (uint32_t)notes->wishes.count, error) &&
               array_push(&notes->wishes, error, wish);
    notes->wishes.at[row].has_matched |= wish.has_matched;
    return true;
}

bool trace_notes_take(void *context, struct event *event, struct error *error)
{
    struct trace_notes *notes = context;
    uint32_t first = body_small_number(&event->values);
    uint32_t second = body_small_number(&event->values);
    bool third = body_number(&event->values);
    if (event->kind == notes->kinds[PATTERN])
        return take_wish(notes, (struct wish){first, second, third}, error);
    if (event->kind == notes->kinds[CANDIDATE])
        return array_push(&notes->candidates, error, (struct candidate){first, second});
    if (event->kind == notes->kinds[REWRITTEN]) {
        notes->rewritten_classes++;
        notes->rewritten_methods += second;
    }
    if (event->kind != notes->kinds[CAVEAT] ||
        map_get(&notes->caveats_seen, pair_key(first, second)) != NONE)
        return true;
    return map_put(&notes->caveats_seen, pair_key(first, second), 0, error) &&
           array_push(&notes->caveats, error, (struct caveat){first, second, third});
}

struct search {
    struct suggestions suggestions;
    json_t *offers; /* keeps the text of the suggestions */
    bool is_field;
};

/* Offers `owner.member`, where the wish may have left out the package, or the member too. */
static void weigh(struct search *search, const char *owner, size_t length, const char *member,
                  bool may_lack_member)
{
    json_t *kept = json_sprintf("%.*s.%s", (int)length, owner, member);
    const char *offer = json_string_value(kept);
    if (json_array_append_new(search->offers, kept) != 0 ||
        strcmp(offer, search->suggestions.wanted) == 0)
        return;
    const char *dot = memrchr(offer, '.', length);
    const char *own = dot ? dot + 1 : offer;
    const char *inner = memrchr(own, '$', (size_t)(offer + length - own));
    /* The first that is alike counts, and a longer one is alike merely by containing the wish. */
    const char *const spellings[] = {inner ? inner + 1 : own, own, offer};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        SCOPED_TEXT struct text spelling = {0};
        text_add_bytes(&spelling, spellings[i],
                       may_lack_member ? (size_t)(offer + length - spellings[i])
                                       : strlen(spellings[i]));
        suggestions_weigh(&search->suggestions, offer, text_string(&spelling));
    }
}

static void weigh_class(struct search *search, const char *name)
{
    const char *dot = strrchr(search->suggestions.wanted, '.');
    const char *member = dot ? dot + 1 : "";
    if (search->is_field || strpbrk(member, "*?"))
        weigh(search, name, strlen(name), member, false);
    if (search->is_field)
        return;
    weigh(search, name, strlen(name), "*", true);
    for (const char *end = name; (end = strchr(end, '.')); end++)
        weigh(search, name, (size_t)(end - name), "*", strcmp(member, "*") != 0);
}

/* The nearest, and those as near. */
static void keep_best(struct suggestions *suggestions)
{
    while (suggestions->count &&
           suggestions->best[suggestions->count - 1].distance > suggestions->best->distance)
        suggestions->count--;
}

void add_near_wishes(struct text *text, const struct trace_notes *notes, const struct wish *wish)
{
    const struct definitions *definitions = &notes->recorded->definitions;
    json_auto_t *offers = json_array();
    struct search search = {
        {.wanted = defined_name(definitions, wish->text)}, offers, wish->is_field};
    SCOPED_TEXT struct text dotted = {0};
    for (const char *at = search.suggestions.wanted; *at; at++)
        text_add_bytes(&dotted, *at == '/' || *at == '#' ? "." : at, 1);
    if (strcmp(text_string(&dotted), search.suggestions.wanted) != 0) {
        text_printf(text, "; near matches: %s", text_string(&dotted));
        return;
    }
    for (size_t i = 0; i < notes->candidates.count; i++) {
        const struct candidate *candidate = &notes->candidates.at[i];
        const struct recorded_method *member = defined_method(definitions, candidate->member);
        const char *owner = member ? defined_name(definitions, member->class_name) : "";
        if (member && !member->name)
            weigh_class(&search, owner);
        else if (member && candidate->is_field == wish->is_field)
            weigh(&search, owner, strlen(owner), defined_name(definitions, member->name), false);
    }
    keep_best(&search.suggestions);
    text_add_suggestions(text, &search.suggestions);
}
