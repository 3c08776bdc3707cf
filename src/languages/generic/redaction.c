/* What may be shown of the names that a binding reported. A binding vouches for a name by the kind
 * of reference that it gives: fields and variables are declared, and a property can be made from
 * any string. So a property's name stays only if the heap also has it as one of the others. */
#include "heap/redaction.h"

#include "languages/generic/generic.h"

static bool note_declared(void *context, const struct field *field)
{
    if (field->name && field->reported_kind != HF_REF_PROPERTY)
        evidence_add(context, field->name);
    return true;
}

static bool gather(struct evidence *evidence, struct inspector *inspector, struct error *error)
{
    (void)error;
    const struct heap *heap = inspector->heap;
    for (uint32_t node = 0; node < heap->totals.object_count + heap->frames.count; node++)
        inspect_fields(inspector, node, note_declared, evidence);
    return true;
}

/* Code that was compiled from a string has that string, or a note in brackets, for its file. */
static bool is_path(const char *name)
{
    return !name[strcspn(name, "\"'<>?\n")] && !strstr(name, "://");
}

static bool is_declared(const struct evidence *evidence, enum name_use use, const char *name)
{
    switch (use) {
    case NAME_OF_KEY:
        return evidence_has(evidence, name);
    case NAME_OF_FILE:
        return is_path(name);
    case NAME_OF_THREAD:
        return strcmp(name, "main") == 0;
    default:
        return true;
    }
}

bool generic_is_redacted(struct inspector *inspector)
{
    return heap_has_fact(inspector->heap, REDACTED_FACT);
}

const char *const GENERIC_REMAINS[] = {
    "every object, its address, its size and its references, and so the length of every string",
    "which shared object, such as true or a small number, a reference leads to",
    "the names of classes, functions, variables and fields, and the paths of files and libraries",
    "every event's time, thread and stack, and the addresses in roots",
    NULL,
};

const struct redaction_rules GENERIC_REDACTION = {
    .is_from_source = is_declared,
    .was_applied = generic_is_redacted,
    .remains = GENERIC_REMAINS,
    .gather = gather,
};
