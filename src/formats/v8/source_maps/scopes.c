/* Finds scopes and declarations from the tokens, and which variables inner functions use. Those are
 * the ones that V8 keeps in contexts, so a chain of contexts can be matched to a chain of scopes.
 *
 * As in V8, a function's parameters and body are one scope unless a parameter has a default or is a
 * pattern. Every other pair of braces is taken for a scope, which does no harm where it is an
 * object's. Time is linear but for the depth of scopes, which is bounded. */
#include "formats/v8/source_maps/code.h"

#include <isa-l/crc64.h>
#include <string.h>

#define DEEPEST_SCOPE 200
#define LONGEST_CLASS_HEAD 64 /* steps from `class` to its body */

/* For a token, the next of each at its own depth, or else the bracket that closes that depth. */
struct stops {
    uint32_t comma; /* or semicolon */
    uint32_t semicolon;
};

struct scoper {
    struct code *code;
    ARRAY(struct stops) stops;
    uint32_t scope;
    struct error *error;
};

static void scoper_free(struct scoper *scoper)
{
    array_free(&scoper->stops);
}

static uint64_t key_of(uint32_t scope, const char *name, size_t length)
{
    return crc64_ecma_refl(0, (const uint8_t *)name, length) + hash_number(scope);
}

uint32_t code_declaration(const struct code *code, uint32_t scope, const char *name, size_t length)
{
    return map_get(&code->declarations, key_of(scope, name, length));
}

static bool is_word(const struct code *code, uint32_t token)
{
    return token < code->tokens.count && code->tokens.at[token].kind == TOKEN_WORD;
}

/* The token after this one, or after its brackets. */
static uint32_t after(const struct code *code, uint32_t token)
{
    return MAX(token, code->tokens.at[token].partner) + 1;
}

static bool find_stops(struct scoper *scoper)
{
    const struct code *code = scoper->code;
    uint32_t count = (uint32_t)code->tokens.count;
    if (!array_resize(&scoper->stops, (size_t)count + 1, scoper->error))
        return false;
    struct stops *stops = scoper->stops.at;
    stops[count] = (struct stops){count, count};
    for (uint32_t i = count; i--;) {
        stops[i] = token_is_mark(code, i, ";)]}") ? (struct stops){i, i} : stops[after(code, i)];
        stops[i].comma = token_is_mark(code, i, ",") ? i : stops[i].comma;
    }
    return true;
}

static bool declare(struct scoper *scoper, uint32_t scope, uint32_t word)
{
    struct code *code = scoper->code;
    const struct token *token = &code->tokens.at[word];
    uint64_t key = key_of(scope, code->text + token->offset, token->length);
    return map_get(&code->declarations, key) != NONE ||
           map_put(&code->declarations, key, word, scoper->error);
}

/* Declares the names of a list such as `a, {b: c, d = 1}, [e] = f, ...g`, up to the end of its
 * statement or brackets. */
static bool declare_list(struct scoper *scoper, uint32_t scope, uint32_t token, bool *is_simple)
{
    const struct code *code = scoper->code;
    bool expects_name = true;
    for (uint32_t depth = 0; token < code->tokens.count; token++) {
        if (token_is_mark(code, token, "=")) {
            *is_simple = false;
            token = scoper->stops.at[token].comma - 1;
        } else if (token_is_mark(code, token, ",") || (depth && token_is_mark(code, token, ":"))) {
            expects_name = true;
        } else if (depth && token_is_mark(code, after(code, token), ":")) {
            token = after(code, token) - 1;
        } else if (expects_name && token_is_mark(code, token, "[{")) {
            *is_simple = false;
            depth++;
        } else if (depth && token_is_mark(code, token, "]}")) {
            expects_name = false;
            depth--;
        } else if (token_is(code, token, "...")) {
            *is_simple = false;
        } else if (expects_name && is_word(code, token) &&
                   !token_is_among(code, token, " var let const ")) {
            expects_name = false;
            if (!declare(scoper, scope, token))
                return false;
        } else {
            break;
        }
    }
    return true;
}

static bool open_scope(struct scoper *scoper, uint32_t end, bool is_function)
{
    struct code *code = scoper->code;
    const struct scope *parent = &code->scopes.at[scoper->scope];
    uint32_t index = (uint32_t)code->scopes.count;
    struct scope scope = {scoper->scope,
                          MIN(end, parent->end),
                          is_function ? index : parent->function,
                          parent->depth + 1,
                          NONE,
                          false};
    if (scope.depth > DEEPEST_SCOPE)
        return true;
    scoper->scope = index;
    return array_push(&code->scopes, scoper->error, scope);
}

/* Whether the `function` or `class` at this token is part of an expression. */
static bool is_operand(const struct code *code, uint32_t token)
{
    uint32_t before = token - (token_is(code, token - 1, "async") ? 2 : 1);
    return before < token && (code->tokens.at[before].kind == TOKEN_MARK
                                  ? !token_is_mark(code, before, ";{})]")
                                  : token_is_among(code, before, " return new void typeof "));
}

/* `start` is the parenthesis of the parameters, or an arrow function's only parameter. */
static bool open_function(struct scoper *scoper, uint32_t start, uint32_t body)
{
    const struct code *code = scoper->code;
    uint32_t outer = scoper->scope;
    uint32_t keyword = start - (token_is_mark(code, start - 2, "*") ? 3 : 2);
    bool is_simple = true;
    bool has_braces = token_is_mark(code, body, "{");
    if (!open_scope(scoper,
                    has_braces ? code->tokens.at[body].partner : scoper->stops.at[body].comma - 1,
                    true) ||
        !(is_word(code, start) ? declare(scoper, scoper->scope, start)
                               : declare_list(scoper, scoper->scope, start + 1, &is_simple)))
        return false;
    if (has_braces && is_simple)
        scoper->code->tokens.at[body].is_body = true;
    return !token_is(code, keyword, "function") || !is_word(code, start - 1) ||
           declare(scoper, is_operand(code, keyword) ? scoper->scope : outer, start - 1);
}

static bool open_class(struct scoper *scoper, uint32_t keyword)
{
    struct code *code = scoper->code;
    uint32_t outer = scoper->scope;
    uint32_t body = keyword + 1;
    for (unsigned i = 0; i < LONGEST_CLASS_HEAD && body < code->tokens.count &&
                         !token_is_mark(code, body, "{:;,=)]}");
         i++)
        body = after(code, body);
    if (!token_is_mark(code, body, "{") || token_is_mark(code, keyword + 1, "("))
        return true;
    /* The values of its fields are worked out in a function of their own. */
    if (!open_scope(scoper, code->tokens.at[body].partner, true))
        return false;
    code->scopes.at[scoper->scope].class_word = keyword;
    code->tokens.at[body].is_body = true;
    return !is_word(code, keyword + 1) || token_is(code, keyword + 1, "extends") ||
           (declare(scoper, scoper->scope, keyword + 1) &&
            (is_operand(code, keyword) || declare(scoper, outer, keyword + 1)));
}

static bool read_parenthesis(struct scoper *scoper, uint32_t token)
{
    const struct code *code = scoper->code;
    uint32_t next = after(code, token);
    bool has_braces = token_is_mark(code, next, "{");
    bool ignored = false;
    if (token_is(code, next, "=>"))
        return open_function(scoper, token, next + 1);
    if (token_is_among(code, token - (token_is(code, token - 1, "await") ? 2 : 1), " for "))
        return open_scope(
            scoper, has_braces ? code->tokens.at[next].partner : scoper->stops.at[next].semicolon,
            false);
    if (!has_braces || code->tokens.at[next].is_body ||
        token_is_among(code, token - 1, " if while switch with "))
        return true;
    if (!token_is(code, token - 1, "catch") || !token_is_mark(code, token - 2, "}") ||
        code->scopes.at[scoper->scope].class_word != NONE)
        return open_function(scoper, token, next);
    return open_scope(scoper, code->tokens.at[next].partner, false) &&
           declare_list(scoper, scoper->scope, token + 1, &ignored);
}

static bool open_braces(struct scoper *scoper, uint32_t token)
{
    struct code *code = scoper->code;
    const struct scope *outer = &code->scopes.at[scoper->scope];
    uint32_t end = code->tokens.at[token].partner;
    bool is_body = outer->function == scoper->scope && outer->end == end;
    if (!open_scope(scoper, end, is_body))
        return false;
    code->scopes.at[scoper->scope].is_body = is_body;
    return true;
}

static bool read_token(struct scoper *scoper, uint32_t index)
{
    struct code *code = scoper->code;
    const struct token *token = &code->tokens.at[index];
    const struct scope *scope = &code->scopes.at[scoper->scope];
    bool ignored = false;
    if (token->mark == '(')
        return read_parenthesis(scoper, index);
    if (token->mark == '{')
        return token->is_body || open_braces(scoper, index);
    if (token->kind != TOKEN_WORD)
        return true;
    if (token_is(code, index + 1, "=>"))
        return open_function(scoper, index, index + 2);
    if (token_is_among(code, index, " var let const "))
        return declare_list(scoper, token_is(code, index, "var") ? scope->function : scoper->scope,
                            index + 1, &ignored);
    return !token_is_among(code, index, " class ") || open_class(scoper, index);
}

static void note_use(struct code *code, uint32_t index)
{
    const struct token *word = &code->tokens.at[index];
    bool is_key = token_is_mark(code, index + 1, ":") && token_is_mark(code, index - 1, "{,");
    if (word->kind != TOKEN_WORD || is_key || token_is_mark(code, index - 1, ".") ||
        token_is(code, index + 1, "=>"))
        return;
    bool left_function = false;
    for (uint32_t at = word->scope; at != NONE; at = code->scopes.at[at].parent) {
        const struct scope *scope = &code->scopes.at[at];
        uint32_t found = code_declaration(code, at, code->text + word->offset, word->length);
        if (found != NONE) {
            code->tokens.at[found].is_captured |= left_function;
            return;
        }
        left_function |= scope->function == at && !scope->is_body;
    }
}

bool code_find_scopes(struct code *code, struct error *error)
{
    SCOPED(scoper_free) struct scoper scoper = {.code = code, .error = error};
    if (!find_stops(&scoper) ||
        !array_push(&code->scopes, error,
                    (struct scope){.parent = NONE, .end = NONE, .class_word = NONE}))
        return false;
    for (uint32_t i = 0; i < code->tokens.count; i++) {
        while (code->scopes.at[scoper.scope].end < i)
            scoper.scope = code->scopes.at[scoper.scope].parent;
        code->tokens.at[i].scope = scoper.scope;
        if (!read_token(&scoper, i))
            return false;
    }
    for (uint32_t i = 0; i < code->tokens.count; i++)
        note_use(code, i);
    return true;
}

/* For `name = ` or `name: ` before the token. */
static uint32_t assigned_name(const struct code *code, uint32_t token, const char *name)
{
    return token_is_mark(code, token - 1, "=:") && token_is(code, token - 2, name) ? token - 2
                                                                                   : NONE;
}

uint32_t code_function_name(const struct code *code, uint32_t start, const char *name)
{
    /* A class is placed at its constructor, or if it has none at `class`. */
    uint32_t keyword = token_is(code, start, "class") ? start
                       : token_is(code, start - 1, "constructor")
                           ? code->scopes.at[code->tokens.at[start].scope].class_word
                           : NONE;
    if (keyword != NONE)
        return token_is(code, keyword + 1, name) ? keyword + 1 : assigned_name(code, keyword, name);
    if (token_is(code, start - 1, name))
        return start - 1;
    start -= token_is_mark(code, start - 1, "*");
    start -= token_is(code, start - 1, "function");
    start -= token_is(code, start - 1, "async");
    return assigned_name(code, start, name);
}
