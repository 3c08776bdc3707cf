/* Gives one script's functions, objects and variables the names and places of its source map.
 *
 * V8 places a function at its parameters, and an object at its constructor's. The name is that of
 * the segment at the token which named the function. A variable has no place, so its context is
 * matched to a scope around a closure that uses it, and the name is that of the declaration. */
#include "base/unicode.h"
#include "formats/v8/source_maps/scripts.h"

#include <string.h>

#define MOST_MISSES_PERCENT 2
#define MOST_BLIND_MISSES_PERCENT 15
#define FEWEST_BLIND_PLACES 3
#define MOST_CONTEXTS 256 /* in one chain */

static const struct location *location_at(const struct mapped_script *mapped, size_t index)
{
    return &mapped->reading->state->locations.at[mapped->script->locations.at[index]];
}

static const struct segment *segment_at(const struct source_map *map, uint32_t line,
                                        uint32_t column)
{
    const struct segment *segment = source_map_find(map, line, column);
    return segment && segment->column == column ? segment : NULL;
}

static uint32_t token_at(const struct code *code, uint32_t line, uint32_t column)
{
    uint32_t token = code_token_at(code, line, column);
    return token != NONE && code->tokens.at[token].column == column ? token : NONE;
}

/* No segment is past the end of its line, or inside a word unless every character has one. */
static size_t count_stray_segments(const struct mapped_script *mapped)
{
    const struct code *code = &mapped->code;
    size_t count = 0;
    for (size_t i = 0; i < mapped->map.segments.count; i++) {
        const struct segment *segment = &mapped->map.segments.at[i];
        uint32_t index = code_token_at(code, segment->line, segment->column);
        const struct token *token = index == NONE ? NULL : &code->tokens.at[index];
        uint32_t inside = token ? segment->column - token->column : 0;
        if (segment->line >= code->line_lengths.count)
            count += segment->source != 0;
        else if (segment->column > code->line_lengths.at[segment->line])
            count++;
        else if (inside && token->kind == TOKEN_WORD && inside < token->length)
            count += !i || segment[-1].column + 1 != segment->column;
    }
    return count;
}

/* With the code, a function begins at a parenthesis, a word or the start of the script. Without it,
 * there is a segment at the function, at its name or at the word `function`. */
static bool is_expected(const struct mapped_script *mapped, const struct location *location)
{
    const struct code *code = &mapped->code;
    if (code->tokens.count) {
        uint32_t token = token_at(code, location->line, location->column);
        return token != NONE &&
               (code->tokens.at[token].kind == TOKEN_WORD || token_is_mark(code, token, "({"));
    }
    const uint32_t leads[] = {0, (uint32_t)strlen(node_name(mapped->reading, location->node)),
                              strlen("function")};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (segment_at(&mapped->map, location->line, location->column - leads[i]))
            return true;
    return false;
}

bool check_map_fits(struct mapped_script *mapped, struct error *error)
{
    const char *text = text_string(&mapped->text);
    size_t mark = starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    bool has_code = mapped->text.chars.count;
    if (has_code &&
        !code_read_tokens(&mapped->code, text + mark, mapped->text.chars.count - mark, error))
        return false;
    if (has_code &&
        count_stray_segments(mapped) * 100 > mapped->map.segments.count * MOST_MISSES_PERCENT)
        return fail(error, "it does not fit its script, and may be from another build");
    SCOPED(map_free) struct map seen = {0};
    size_t misses = 0;
    for (size_t i = 0; i < mapped->script->locations.count; i++) {
        const struct location *location = location_at(mapped, i);
        uint64_t place = pair_key(location->line, location->column);
        if (node_kind(mapped->reading, location->node) != NODE_CLOSURE || !place ||
            map_get(&seen, place) != NONE)
            continue;
        misses += !is_expected(mapped, location);
        if (!map_put(&seen, place, 0, error))
            return false;
    }
    if (!has_code && seen.count < FEWEST_BLIND_PLACES)
        return fail(error, "it cannot be checked without its script, so put that beside it");
    if (misses * 100 > seen.count * (has_code ? MOST_MISSES_PERCENT : MOST_BLIND_MISSES_PERCENT))
        return fail(error, "it does not fit the functions that ran, and may be from another build");
    return !has_code || code_find_scopes(&mapped->code, error);
}

static bool adopt_name(struct mapped_script *mapped, uint32_t name, uint32_t *own,
                       struct error *error)
{
    *own = map_get(&mapped->own_names, name);
    return *own != NONE ||
           (v8_add_name(mapped->reading, names_get(&mapped->map.names, name), own, error) &&
            map_put(&mapped->own_names, name, *own, error));
}

static const struct segment *segment_of_token(const struct mapped_script *mapped, uint32_t token)
{
    const struct token *tokens = mapped->code.tokens.at;
    return token == NONE ? NULL
                         : segment_at(&mapped->map, tokens[token].line, tokens[token].column);
}

/* These two give one of the map's names, or 0. */
static uint32_t name_of_token(const struct mapped_script *mapped, uint32_t token)
{
    const struct segment *segment = segment_of_token(mapped, token);
    return segment ? segment->name : 0;
}

static uint32_t name_of_function(const struct mapped_script *mapped, uint32_t line, uint32_t column,
                                 const char *name)
{
    const struct code *code = &mapped->code;
    uint32_t start = token_at(code, line, column);
    if (start != NONE && !*name)
        return token_is_mark(code, start, "(") ? name_of_token(mapped, start) : 0;
    if (start != NONE)
        return name_of_token(mapped, code_function_name(code, start, name));
    /* In `f=(a)=>` and `f=a=>`, the segment that is so far back has no name or is not there. */
    const struct segment *segment =
        *name && !code->tokens.count
            ? segment_at(&mapped->map, line, column - (uint32_t)strlen(name))
            : NULL;
    return segment ? segment->name : 0;
}

/* Those that the engine and Node's wrapper of a module declare. */
static bool is_implicit(const char *name, size_t length)
{
    static const char *const NAMES[] = {"this",   "arguments",  "exports",  "require",
                                        "module", "__filename", "__dirname"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (strlen(NAMES[i]) == length && memcmp(name, NAMES[i], length) == 0)
            return true;
    return *name == '.' || *name == '#';
}

/* Whether the scope could be the context's. That is not known of a context with no variables of
 * its own, and `*is_known` stays false. */
static bool declares_all(const struct mapped_script *mapped, uint32_t scope, uint32_t context,
                         bool *is_known)
{
    const struct v8_reading *reading = mapped->reading;
    FOR_EACH_EDGE (edge, &reading->heap->graph, context) {
        if (reading->state->edge_kinds.at[edge] != EDGE_CONTEXT)
            continue;
        const char *name = reading->state->text.at + reading->state->edge_names.at[edge];
        size_t length = strcspn(name, "|");
        if (is_implicit(name, length))
            continue;
        *is_known = true;
        uint32_t token = code_declaration(&mapped->code, scope, name, length);
        if (token == NONE || (scope && !mapped->code.tokens.at[token].is_captured))
            return false;
    }
    return true;
}

static bool add_declaration(const struct mapped_script *mapped, uint32_t context, uint32_t name,
                            uint32_t token, struct error *error)
{
    struct heap *heap = mapped->reading->heap;
    const struct segment *segment = segment_of_token(mapped, token);
    if (!segment || !segment->source)
        return true;
    struct site site = {.line = (int32_t)segment->source_line + 1,
                        .column = segment->source_column + 1};
    return names_intern(&heap->names, names_get(&mapped->map.names, segment->source), &site.file,
                        error) &&
           array_push(&mapped->reading->state->declarations, error,
                      (struct declaration){context, name, (uint32_t)heap->sites.count}) &&
           array_push(&heap->sites, error, site);
}

static bool name_variables(struct mapped_script *mapped, uint32_t scope, uint32_t context,
                           uint32_t info, struct map *variables, struct error *error)
{
    struct v8_reading *reading = mapped->reading;
    SCOPED_TEXT struct text text = {0};
    uint32_t outer = v8_internal(reading, context, "previous");
    bool is_outermost = outer == NONE || !v8_is_context(reading, outer);
    FOR_EACH_EDGE (edge, &reading->heap->graph, context) {
        uint32_t own = reading->state->edge_names.at[edge];
        if (reading->state->edge_kinds.at[edge] != EDGE_CONTEXT ||
            map_get(variables, pair_key(info, own)) != NONE)
            continue;
        text_clear(&text);
        size_t length = 0;
        for (const char *name = reading->state->text.at + own; *name; name += length) {
            length = strcspn(name, "|");
            uint32_t original =
                name_of_token(mapped, code_declaration(&mapped->code, scope, name, length));
            if (original)
                text_add(&text, names_get(&mapped->map.names, original));
            else
                text_add_bytes(&text, name, length);
            text_add(&text, name[length] ? "|" : "");
            length += name[length] == '|';
        }
        uint32_t renamed = 0;
        const char *whole = reading->state->text.at + own;
        uint32_t token =
            is_outermost ? code_declaration(&mapped->code, scope, whole, strlen(whole)) : NONE;
        if (!text_check(&text, error) ||
            !v8_add_name(reading, text_string(&text), &renamed, error) ||
            !map_put(variables, pair_key(info, own), renamed, error) ||
            !add_declaration(mapped, context, renamed, token, error))
            return false;
    }
    return true;
}

/* Goes outward through a closure's contexts and the scopes around it together. */
static bool match_contexts(struct mapped_script *mapped, const struct location *location,
                           struct map *matched, struct map *variables, struct error *error)
{
    const struct v8_reading *reading = mapped->reading;
    const struct code *code = &mapped->code;
    uint32_t start = token_at(code, location->line, location->column);
    uint32_t scope = start == NONE ? NONE : code->tokens.at[start].scope;
    uint32_t context = v8_internal(reading, location->node, "context");
    for (unsigned i = 0;
         i < MOST_CONTEXTS && scope != NONE && context != NONE && v8_is_context(reading, context);
         i++, context = v8_internal(reading, context, "previous")) {
        uint32_t info = v8_internal(reading, context, "scope_info");
        bool is_known = false;
        uint32_t found = scope;
        if (info == NONE || map_get(matched, context) != NONE)
            break;
        while (found != NONE && !declares_all(mapped, found, context, &is_known))
            found = code->scopes.at[found].parent;
        if (!map_put(matched, context, 0, error))
            return false;
        if (found == NONE || !is_known)
            continue;
        if (!name_variables(mapped, found, context, info, variables, error))
            return false;
        scope = code->scopes.at[found].parent;
    }
    return true;
}

static bool move_location(struct mapped_script *mapped, uint32_t row, struct error *error)
{
    struct v8_reading *reading = mapped->reading;
    struct v8_state *state = reading->state;
    struct location *location = &state->locations.at[row];
    const struct segment *segment = source_map_find(&mapped->map, location->line, location->column);
    uint32_t name = name_of_function(mapped, location->line, location->column,
                                     node_name(reading, location->node));
    if (name && !adopt_name(mapped, name, &state->node_names.at[location->node], error))
        return false;
    if (!segment || !segment->source)
        return true;
    location->line = segment->source_line;
    location->column = segment->source_column;
    return adopt_name(mapped, segment->source, &state->location_files.at[row], error);
}

/* The frames of a timeline's stacks. The other sites are declarations, which have no method. */
static bool move_sites(const struct mapped_script *mapped, struct error *error)
{
    struct heap *heap = mapped->reading->heap;
    for (size_t i = 0; i < heap->sites.count; i++) {
        struct site *site = &heap->sites.at[i];
        uint32_t line = (uint32_t)site->line - 1;
        uint32_t column = site->column - 1;
        const struct segment *segment = site->method && site->file == mapped->script->name
                                            ? source_map_find(&mapped->map, line, column)
                                            : NULL;
        if (!segment || !segment->source)
            continue;
        const char *own = heap_name(heap, site->method);
        uint32_t name =
            name_of_function(mapped, line, column, strcmp(own, ANONYMOUS_FUNCTION) == 0 ? "" : own);
        site->line = (int32_t)segment->source_line + 1;
        site->column = segment->source_column + 1;
        if (!names_intern(&heap->names, names_get(&mapped->map.names, segment->source), &site->file,
                          error) ||
            (name && !names_intern(&heap->names, names_get(&mapped->map.names, name), &site->method,
                                   error)))
            return false;
    }
    return true;
}

bool apply_map(struct mapped_script *mapped, struct map *variables, struct error *error)
{
    struct v8_state *state = mapped->reading->state;
    SCOPED(map_free) struct map matched = {0};
    if (!array_resize(&state->location_files, state->locations.count, error))
        return false;
    for (size_t i = 0; i < mapped->script->locations.count; i++) {
        const struct location *location = location_at(mapped, i);
        if ((node_kind(mapped->reading, location->node) == NODE_CLOSURE &&
             !match_contexts(mapped, location, &matched, variables, error)) ||
            !move_location(mapped, mapped->script->locations.at[i], error))
            return false;
    }
    return move_sites(mapped, error);
}

void rename_variables(struct v8_reading *reading, const struct map *variables)
{
    for (uint32_t node = 0; node < reading->nodes.rows; node++) {
        if (!v8_is_context(reading, node))
            continue;
        uint32_t info = v8_internal(reading, node, "scope_info");
        FOR_EACH_EDGE (edge, &reading->heap->graph, node) {
            uint32_t *name = &reading->state->edge_names.at[edge];
            uint32_t renamed = map_get(variables, pair_key(info, *name));
            if (reading->state->edge_kinds.at[edge] == EDGE_CONTEXT && renamed != NONE)
                *name = renamed;
        }
    }
}
