/* The Model Context Protocol, as lines of JSON-RPC on standard input and output. */
#pragma once

#include "mcp/tools.h"

/* Returns when standard input ends. */
bool serve_protocol(const struct permissions *allowed, FILE *out, struct error *error);
