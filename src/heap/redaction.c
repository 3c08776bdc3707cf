#include "heap/redaction.h"

#include <isa-l/crc64.h>

#define DIGITS "0123456789"
#define LONGEST_COUNTER 6 /* digits */

const char HIDDEN_NAME[] = "*";

bool evidence_gather(struct evidence *evidence, const struct redaction_rules *rules,
                     const struct heap *heap, struct error *error)
{
    SCOPED(inspector_free) struct inspector inspector;
    inspector_init(&inspector, heap);
    evidence->rules = rules;
    /* A copy lacks the text that was the evidence for its members' names. */
    evidence->is_copy = !rules->declares_members && rules->was_applied(&inspector);
    return (evidence->is_copy || !rules->gather || rules->gather(evidence, &inspector, error)) &&
           (!evidence->failed || fail_memory(error)) && inspector_check(&inspector, error);
}

void evidence_free(struct evidence *evidence)
{
    map_free(&evidence->marks);
}

static uint64_t key_of(const char *name, size_t length)
{
    return crc64_ecma_refl(0, (const uint8_t *)name, length);
}

unsigned evidence_marks(const struct evidence *evidence, const char *name, size_t length)
{
    uint32_t marks = map_get(&evidence->marks, key_of(name, length));
    return marks == NONE ? 0 : marks;
}

void evidence_mark(struct evidence *evidence, const char *name, size_t length, unsigned marks)
{
    struct error error;
    marks |= evidence_marks(evidence, name, length);
    evidence->failed |= !map_put(&evidence->marks, key_of(name, length), marks, &error);
}

void evidence_add_words(struct evidence *evidence, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        evidence_mark(evidence, words, length, IN_SOURCE);
}

bool is_from_source(const struct evidence *evidence, enum name_use use, const char *name)
{
    return !*name || evidence->is_copy || evidence->rules->is_from_source(evidence, use, name);
}

void add_public_name(struct text *text, const struct evidence *evidence, enum name_use use,
                     const char *name)
{
    if (is_from_source(evidence, use, name))
        text_add(text, name);
    else if (use != NAME_OF_THREAD && evidence->rules->add_public_parts)
        evidence->rules->add_public_parts(text, evidence, use, name);
    else if (use != NAME_OF_THREAD)
        text_add(text, HIDDEN_NAME);
}

static bool is_like(const char *pattern, const char *name)
{
    for (; *pattern; pattern++) {
        size_t length = *pattern == '#' ? strspn(name, DIGITS) : *pattern == *name;
        if (!length || length > LONGEST_COUNTER)
            return false;
        name += length;
    }
    return !*name;
}

bool is_numbered_name(const char *const *patterns, const char *name)
{
    while (*patterns && !is_like(*patterns, name))
        patterns++;
    return *patterns;
}

void kept_free(struct kept *kept)
{
    array_free(&kept->parts);
    array_free(&kept->numbered_by_data);
}

static int by_place(const void *left, const void *right)
{
    const struct kept_part *a = left;
    const struct kept_part *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->first, b->first);
}

bool kept_choose(struct kept *kept, const struct redaction_rules *rules, const struct heap *heap,
                 struct error *error)
{
    if (rules->choose && !rules->choose(heap, kept, error))
        return false;
    array_sort(&kept->parts, by_place);
    return true;
}

void redaction_free(struct redaction *redaction)
{
    evidence_free(&redaction->evidence);
    kept_free(&redaction->kept);
    writer_free(&redaction->writer);
}

bool redaction_add_name(struct redaction *redaction, struct text *text, unsigned uses,
                        const char *name)
{
    static const char LETTERS[] = DIGITS "abcdefghijklmnopqrstuvwxyz";
    uint64_t *tallies = redaction->tallies;
    enum name_use best = NAME_USE_COUNT;
    for (enum name_use use = NAME_USE_COUNT; use--;)
        if (uses & 1U << use)
            best = best == NAME_USE_COUNT || !is_from_source(&redaction->evidence, best, name)
                       ? use
                       : best;
    if (best == NAME_USE_COUNT)
        return false;
    size_t start = text->chars.count;
    add_public_name(text, &redaction->evidence, best, name);
    const char *added = text_string(text) + start;
    if (!ends_with(added, HIDDEN_NAME) || strcmp(added, name) == 0) {
        tallies[KEPT_NAMES] += *added != '\0';
        tallies[REMOVED_NAME_PARTS] += strcmp(added, name) != 0;
        return false;
    }
    for (uint64_t number = ++tallies[REMOVED_KEYS]; number; number /= strlen(LETTERS))
        text_add_bytes(text, &LETTERS[number % strlen(LETTERS)], 1);
    return true;
}
