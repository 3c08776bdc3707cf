/* What is generated from the tables of commands and options. */
#pragma once

#include "command/commands.h"

/* Pairs of a term and its meaning, and then NULL. */
extern const char *const EXIT_STATUSES[];
extern const char *const ENVIRONMENT_VARIABLES[];

/* `views` ends with NULL. */
void add_man_page(struct text *out, const struct view *const *views);
void add_command_reference(struct text *out, const struct view *const *views);
void add_bash_completion(struct text *out, const struct view *const *views);
void add_zsh_completion(struct text *out, const struct view *const *views);
