/* Where jansson's memory comes from. */
#pragma once

/* From now on, jansson's failures to get memory count as ours. Without that, an optional member
 * that could not be made would just be missing. An allocator that the host gave it stays in use. */
void count_json_failures(void);

/* The same, and a large value is then an array, which may spill. Only for a process that is all
 * ours, since the text of `json_dumps` can no longer be given to `free`. */
void spill_large_json(void);
void free_json_text(char *text);
