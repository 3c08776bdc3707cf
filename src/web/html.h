/* The one page that a report and the explorer both are, with the bundle of web/ inside it. */
#pragma once

#include "base/text.h"
#include "web/sources.h"

#define COMPACT_JSON (JSON_COMPACT | JSON_ENSURE_ASCII)

/* The content security policy: the bundle may run, and nothing else may be loaded. */
void add_policy(struct text *text, bool may_ask_server);

/* JSON that can stand inside a script element. Reals get six digits. */
void add_inert_json(struct text *text, const json_t *value);

/* `sections` has a report's answers, by their keys. It is NULL for the explorer, which asks. */
void add_html(struct text *text, const struct sources *sources, json_t *sections, bool has_strings);

/* Whether a file that begins so is from `add_html`. */
bool is_our_html(const uint8_t *head, size_t size);
