/* One reference of a walk, as a line of text or a JSON object. Millions may be written, so each is
 * composed as plain text rather than built as a document. */
#pragma once

#include "snapshot/walkable.h"

/* `referrer` is NULL for a root. */
void add_walk_line(struct text *text, const struct walkable *walkable,
                   const struct hf_object *referrer, const struct hf_visit *visit);
void add_walk_json(struct text *text, const struct walkable *walkable,
                   const struct hf_object *referrer, const struct hf_visit *visit);
