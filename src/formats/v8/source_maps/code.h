/* Generated JavaScript, read just far enough to find where a name is declared.
 *
 * A map names tokens, and a snapshot names functions and variables, so the code is what joins them.
 * It is cut into tokens, brackets are paired, and scopes and declarations are told by the tokens
 * around them. Any text is accepted; what is not understood has no declaration. */
#pragma once

#include "base/map.h"
#include "base/text.h"

enum token_kind { TOKEN_WORD, TOKEN_LITERAL, TOKEN_MARK };

struct token {
    uint32_t offset;
    uint32_t length;
    uint32_t line;
    uint32_t column;  /* in UTF-16 units */
    uint32_t partner; /* of a bracket; for any other token, itself */
    uint32_t scope;   /* the innermost that began before it */
    enum token_kind kind;
    char mark;        /* the character of a mark that has only one, or 0 */
    bool is_body;     /* of a brace: its function or class has opened the scope already */
    bool is_captured; /* of a declaration: an inner function uses the variable */
};

struct scope {
    uint32_t parent;   /* NONE for the script's, which is scope 0 */
    uint32_t end;      /* its last token */
    uint32_t function; /* the scope that takes its `var`s */
    uint32_t depth;
    uint32_t class_word; /* for the body of a class, its `class`; otherwise NONE */
    bool is_body;        /* of a function whose parameters are the parent scope */
};

struct code {
    const char *text; /* not owned */
    ARRAY(struct token) tokens;
    u32_array line_lengths;
    ARRAY(struct scope) scopes;
    struct map declarations; /* by scope and name: a token */
};

/* tokens.c. `text` ends with NUL and must outlive the code. */
bool code_read_tokens(struct code *code, const char *text, size_t size, struct error *error);
void generated_code_free(struct code *code);

/* The last token of the line that begins at or before the column, or NONE. */
uint32_t code_token_at(const struct code *code, uint32_t line, uint32_t column);

/* These take any number for a token, so that neighbours need no checks. */
bool token_is(const struct code *code, uint32_t token, const char *text);
/* `words` has a space before and after each. */
bool token_is_among(const struct code *code, uint32_t token, const char *words);
bool token_is_mark(const struct code *code, uint32_t token, const char *marks);

/* scopes.c */
bool code_find_scopes(struct code *code, struct error *error);

/* The token that declares the name in this very scope, or NONE. */
uint32_t code_declaration(const struct code *code, uint32_t scope, const char *name, size_t length);

/* The token from which the function that V8 places at `start` has that name, or NONE. */
uint32_t code_function_name(const struct code *code, uint32_t start, const char *name);
