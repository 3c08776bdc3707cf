/* Cuts JavaScript into words, literals and marks, and pairs its brackets. The `${` and `}` of a
 * template count as brackets. Whether a slash begins a regular expression goes by the token before
 * it. */
#include "formats/v8/source_maps/code.h"

#include <ctype.h>
#include <string.h>

#define MOST_TOKENS (16U << 20)
#define LONGEST_KEYWORD 10

struct lexer {
    struct code *code;
    const char *at;
    const char *end;
    u32_array open;                   /* the brackets that are not closed yet */
    const char *no_expression_before; /* the end of a line in which one was left open */

    /* How far lines and columns have been counted. */
    const char *counted;
    uint32_t column;
};

static void lexer_free(struct lexer *lexer)
{
    array_free(&lexer->open);
}

void generated_code_free(struct code *code)
{
    array_free(&code->tokens);
    array_free(&code->line_lengths);
    array_free(&code->scopes);
    map_free(&code->declarations);
    *code = (struct code){0};
}

bool token_is(const struct code *code, uint32_t token, const char *text)
{
    return token < code->tokens.count && code->tokens.at[token].length == strlen(text) &&
           memcmp(code->text + code->tokens.at[token].offset, text, strlen(text)) == 0;
}

bool token_is_among(const struct code *code, uint32_t token, const char *words)
{
    const struct token *word = token < code->tokens.count ? &code->tokens.at[token] : NULL;
    char spaced[LONGEST_KEYWORD + 3] = " ";
    if (!word || word->kind != TOKEN_WORD || word->length > LONGEST_KEYWORD)
        return false;
    memcpy(spaced + 1, code->text + word->offset, word->length);
    spaced[word->length + 1] = ' ';
    return strstr(words, spaced) && !token_is_mark(code, token - 1, ".");
}

bool token_is_mark(const struct code *code, uint32_t token, const char *marks)
{
    return token < code->tokens.count && code->tokens.at[token].mark &&
           strchr(marks, code->tokens.at[token].mark);
}

uint32_t code_token_at(const struct code *code, uint32_t line, uint32_t column)
{
    uint32_t low = 0;
    for (uint32_t high = (uint32_t)code->tokens.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const struct token *token = &code->tokens.at[middle];
        if (pair_key(token->line, token->column) <= pair_key(line, column))
            low = middle + 1;
        else
            high = middle;
    }
    return low && code->tokens.at[low - 1].line == line ? low - 1 : NONE;
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character & 0x80 ||
           (character && strchr("_$#\\", character));
}

static bool count_up_to(struct lexer *lexer, const char *end, struct error *error)
{
    for (const char *at = lexer->counted; at < end; at++) {
        uint8_t byte = (uint8_t)*at;
        bool is_separator =
            byte == 0xe2 && (starts_with(at, "\u2028") || starts_with(at, "\u2029"));
        if (byte == '\n' || (byte == '\r' && at[1] != '\n') || is_separator) {
            if (!array_push(&lexer->code->line_lengths, error, lexer->column))
                return false;
            lexer->column = 0;
        } else if ((byte & 0xc0) != 0x80) {
            lexer->column += byte >= 0xf0 ? 2 : 1;
        }
    }
    lexer->counted = end;
    return true;
}

static void skip_blanks(struct lexer *lexer)
{
    while (lexer->at < lexer->end) {
        const char *at = lexer->at;
        if ((uint8_t)*at <= ' ') {
            lexer->at++;
        } else if (*at == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            lexer->at = end ? end + 2 : lexer->end;
        } else if ((*at == '/' && at[1] == '/') || (*at == '#' && at[1] == '!')) {
            lexer->at += strcspn(at, "\r\n");
        } else {
            return;
        }
    }
}

static bool expects_operand(const struct code *code)
{
    uint32_t last = (uint32_t)code->tokens.count - 1;
    if (last == NONE)
        return true;
    if (token_is_mark(code, last, ")"))
        return token_is_among(code, code->tokens.at[last].partner - 1, " if while for ");
    if (code->tokens.at[last].kind == TOKEN_MARK)
        return !token_is_mark(code, last, "]") && !token_is(code, last, "++") &&
               !token_is(code, last, "--");
    return token_is_among(code, last,
                          " return typeof case in of void delete throw else do yield await ");
}

/* NULL if the line ends first, and so the slash was no such beginning. */
static const char *end_of_expression(struct lexer *lexer)
{
    const char *at = lexer->at + 1;
    if (at <= lexer->no_expression_before)
        return NULL;
    for (bool in_class = false; *at && *at != '\n'; at += *at == '\\' && at[1] ? 2 : 1) {
        if (*at == '/' && !in_class)
            return at + 1 + strspn(at + 1, "dgimsuvy");
        in_class = *at == '[' || (in_class && *at != ']');
    }
    lexer->no_expression_before = at;
    return NULL;
}

/* Goes past the closing quote, or in a template past a `${`. */
static const char *end_of_text(const char *at, const char *end, char quote, bool *opens)
{
    for (at++; at < end && *at != quote; at += *at == '\\' && at + 1 < end ? 2 : 1) {
        if ((*opens = quote == '`' && *at == '$' && at[1] == '{'))
            return at + 2;
        if (*at == '\n' && quote != '`' && at[-1] != '\r')
            return at;
    }
    return at + (at < end);
}

static size_t length_of_mark(const char *at)
{
    static const char *const LONG_MARKS[] = {"...", "===", "!==", "=>", "==", "!=", "<=", ">=",
                                             "++",  "--",  "+=",  "-=", "*=", "|=", "&=", "?="};
    for (size_t i = 0; i < COUNT_OF(LONG_MARKS); i++)
        if (*at == *LONG_MARKS[i] && starts_with(at, LONG_MARKS[i]))
            return strlen(LONG_MARKS[i]);
    return 1;
}

/* Sets the kind and the mark, and returns the end. */
static const char *measure(struct lexer *lexer, struct token *token)
{
    const struct code *code = lexer->code;
    const char *at = lexer->at;
    const char *end = at;
    bool opens = false;
    token->kind = TOKEN_LITERAL;
    if (is_in_word(*at)) {
        token->kind = isdigit((unsigned char)*at) ? TOKEN_LITERAL : TOKEN_WORD;
        while (is_in_word(*end))
            end++;
        return end;
    }
    uint32_t last = (uint32_t)code->tokens.count - 1;
    bool resumes = token_is_mark(code, last, "}") &&
                   token_is_mark(code, code->tokens.at[last].partner, "$") &&
                   code->text + code->tokens.at[last].offset == at;
    if (resumes || *at == '"' || *at == '\'' || *at == '`') {
        end = end_of_text(at, lexer->end, (char)(resumes ? '`' : *at), &opens);
        token->kind = opens ? TOKEN_MARK : TOKEN_LITERAL;
        token->mark = opens ? '$' : '\0';
        return end;
    }
    if (*at == '/' && expects_operand(code) && (end = end_of_expression(lexer)))
        return end;
    token->kind = TOKEN_MARK;
    token->mark = (char)(length_of_mark(at) == 1 ? *at : '\0');
    /* The brace that closes a `${` is left for the rest of the template to begin with. */
    if (*at == '}' && lexer->open.count &&
        token_is_mark(code, lexer->open.at[lexer->open.count - 1], "$"))
        return at;
    return at + length_of_mark(at);
}

static bool add_token(struct lexer *lexer, struct error *error)
{
    struct code *code = lexer->code;
    uint32_t index = (uint32_t)code->tokens.count;
    if (index == MOST_TOKENS)
        return fail(error, "its script has more than %u tokens, which is the limit", MOST_TOKENS);
    if (!count_up_to(lexer, lexer->at, error))
        return false;
    struct token token = {.offset = (uint32_t)(lexer->at - code->text),
                          .line = (uint32_t)code->line_lengths.count,
                          .column = lexer->column,
                          .partner = index};
    lexer->at = measure(lexer, &token);
    token.length = (uint32_t)(lexer->at - code->text) - token.offset;
    if (token.mark && strchr(")]}", token.mark) && lexer->open.count) {
        token.partner = lexer->open.at[--lexer->open.count];
        code->tokens.at[token.partner].partner = index;
    }
    return array_push(&code->tokens, error, token) &&
           (!token_is_mark(code, index, "([{$") || array_push(&lexer->open, error, index));
}

bool code_read_tokens(struct code *code, const char *text, size_t size, struct error *error)
{
    SCOPED(lexer_free)
    struct lexer lexer = {.code = code,
                          .at = text,
                          .end = text + size,
                          .no_expression_before = text,
                          .counted = text};
    code->text = text;
    for (skip_blanks(&lexer); lexer.at < lexer.end; skip_blanks(&lexer))
        if (!add_token(&lexer, error))
            return false;
    return count_up_to(&lexer, lexer.end, error) &&
           array_push(&code->line_lengths, error, lexer.column);
}
