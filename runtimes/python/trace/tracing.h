/* `--trace`: the functions that match, reported to a hub by the interpreter's own hooks. */
#pragma once

void tracing_start(void);
void tracing_stop(void);
