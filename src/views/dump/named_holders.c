#include "views/dump/named_holders.h"

#include "analysis/dominators/locator.h"
#include "analysis/findings/garbage.h"
#include "analysis/suspects/suspects.h"

#include <string.h>

#define SMALLEST_SUSPECT 1024 /* bytes */

static bool reads_as(struct interpreter *interpreter, const struct holder *holder, const char *text)
{
    SCOPED_TEXT struct text own = {0};
    add_holder(interpreter, holder, HOLDER_EXACT, &own);
    return strcmp(text_string(&own), text) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): a part has no parts */
static uint32_t match_suspect(struct interpreter *interpreter, const struct suspect *suspect,
                              const char *text)
{
    SCOPED_TEXT struct text own = {0};
    add_suspect_holder(interpreter, suspect, &own);
    if (strcmp(text_string(&own), text) == 0)
        return suspect_step(suspect)->node;
    for (const struct other_holder *other = suspect->others.at;
         other && other < array_end(&suspect->others); other++)
        if (reads_as(interpreter, &other->holder, text))
            return other->path.steps[other->path.length - 1].node;
    uint32_t node = NONE;
    for (size_t i = 0; i < suspect->parts.count && node == NONE; i++)
        node = match_suspect(interpreter, &suspect->parts.at[i], text);
    return node;
}

static bool match_garbage(struct answer *answer, const char *text, uint32_t *node)
{
    struct garbage garbage = {0};
    bool found = find_garbage(&answer->snapshot->interpreter, &answer->snapshot->tree, false,
                              &garbage, answer->error);
    if (found && garbage.holder && strcmp(garbage.holder->holder, text) == 0)
        *node =
            garbage.cycle.links.chars.count ? garbage.cycle.node : garbage.held.classes->example;
    cycle_free(&garbage.cycle);
    return found;
}

bool find_by_holder(struct answer *answer, const char *text, double share, uint32_t *node)
{
    struct snapshot *snapshot = answer->snapshot;
    double bytes = (double)tree_reachable(&snapshot->tree).bytes;
    SCOPED(namer_free) struct namer namer = {0};
    SCOPED(suspects_free)
    struct suspects suspects = {.threshold = MAX(SMALLEST_SUSPECT, (uint64_t)(share * bytes))};
    if (!namer_init(&namer, &snapshot->interpreter, &snapshot->tree, answer->work->threads,
                    answer->error) ||
        !find_suspects(&namer, &suspects))
        return false;
    *node = NONE;
    for (size_t i = 0; i < suspects.list.count && *node == NONE; i++)
        *node = match_suspect(&snapshot->interpreter, &suspects.list.at[i], text);
    return *node != NONE || match_garbage(answer, text, node);
}

struct variable_search {
    const char *name;
    struct error *error;
    u32_array targets;
    bool failed;
};

static void variable_search_free(struct variable_search *search)
{
    array_free(&search->targets);
}

static bool match_variable(void *context, const struct field *field)
{
    struct variable_search *search = context;
    if ((field->kind == FIELD_VARIABLE || field->kind == FIELD_ROOT) && field->name &&
        field->target != NONE && strcmp(field->name, search->name) == 0)
        search->failed = !array_push(&search->targets, search->error, field->target);
    return !search->failed;
}

bool find_by_variable(struct answer *answer, const char *name, uint32_t *node)
{
    struct snapshot *snapshot = answer->snapshot;
    struct interpreter *interpreter = &snapshot->interpreter;
    const struct language *language = interpreter->language;
    const struct heap *heap = &snapshot->heap;
    const struct tree *tree = &snapshot->tree;
    SCOPED(variable_search_free) struct variable_search search = {name, .error = answer->error};
    /* A language without global variables has variables only in frames, which follow the objects.
     */
    for (uint32_t from = language->find_global ? 0 : heap->totals.object_count;
         from < graph_node_count(&heap->graph) && !search.failed; from++) {
        enum role role = role_of_node(interpreter, from);
        if (role != ROLE_DATA && role != ROLE_ARRAY)
            inspect_fields(&interpreter->inspector, from, match_variable, &search);
    }
    uint32_t global =
        language->find_global ? language->find_global(&interpreter->inspector, "globalThis") : NONE;
    global = inspect_reference(&interpreter->inspector, global, name);
    if (search.failed || (global != NONE && !array_push(&search.targets, answer->error, global)) ||
        (search.targets.count && !locate_all(heap, tree, answer->work->threads, search.targets.at,
                                             search.targets.count, answer->error)))
        return false;
    uint32_t best = NONE;
    for (size_t i = 0; i < search.targets.count; i++) {
        uint32_t at = search.targets.at[i];
        if (at != NONE && (best == NONE || tree_retained(tree, at) > tree_retained(tree, best)))
            best = at;
    }
    *node = best == NONE ? NONE : tree->node.at[best];
    return true;
}

void add_expression_of_holder(struct text *expression, const char *text)
{
    static const char *const LEADS[] = {"closure variable ", "variable ", "static "};
    static const char *const ENDS[] = {"[*]", ", ", " -> ", " ... ", "`"};
    const char *begin = strchr(text, '`') ? strchr(text, '`') + 1 : text;
    for (size_t i = 0; i < COUNT_OF(LEADS); i++)
        begin += starts_with(begin, LEADS[i]) ? strlen(LEADS[i]) : 0;
    const char *end = begin + strlen(begin);
    for (size_t i = 0; i < COUNT_OF(ENDS); i++) {
        const char *found = strstr(begin, ENDS[i]);
        end = found ? MIN(end, found) : end;
    }
    text_add_bytes(expression, begin, (size_t)(end - begin));
}
