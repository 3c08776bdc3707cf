/* A heap as tables for DuckDB or Spark. Each row begins with the snapshot's name. */
#pragma once

#include "views/view.h"

/* A failure to write is left in the stream. */
bool export_classes(struct answer *answer, FILE *out);
bool export_objects(struct answer *answer, FILE *out);
bool export_references(struct answer *answer, FILE *out);
