/* Finds and reads source maps and the scripts that they describe.
 *
 * A snapshot is untrusted, and so are the paths in it and in the files that it leads to. Only
 * regular files of a bounded size are opened, and nothing is fetched. Every path that is looked at
 * is listed in the index, even if there is no such file, so that any change is noticed. */
#pragma once

#include "base/text.h"
#include "formats/v8/state.h"

#define LARGEST_SCRIPT (128 * MIB)
#define LARGEST_MAP (512 * MIB)

/* Appends the path of the file that a script is named after. Leaves `path` empty if it is none. */
void add_local_path(struct text *path, const char *script_name);

/* Reads at most `most` bytes from the start. A file that is missing or not regular leaves
 * `contents` empty, and is no failure. One of more than `limit` bytes is. */
bool read_watched_file(struct v8_state *state, const char *path, size_t most, size_t limit,
                       struct text *contents, struct error *error);

/* Reads the map that a local script names in its last comment, or else `SCRIPT.map`, and gives its
 * path. For a map inside the script, that is the script's own. `json` stays empty if there is none.
 */
bool read_own_map(struct v8_state *state, const char *script, struct text *path, struct text *json,
                  struct error *error);

/* Appends the full path of each map that `--mapping` names, and a NUL after each. */
bool list_given_maps(struct v8_state *state, const char *mapping, struct text *paths,
                     struct error *error);
