/* Pairs each script of a snapshot with a source map, if it can.
 *
 * A map that the user gave is tried first: for a script of its name, or for one that begins as the
 * file beside the map does. Then a local script's own map is tried. If only one map was given and
 * no script has its name, it is tried for all. Whichever is tried must fit. */
#include "formats/v8/source_maps/scripts.h"

#include "base/quantity.h"
#include "base/unicode.h"
#include "formats/v8/source_maps/map_files.h"

#include <string.h>

#define HEAD_SIZE 1024 /* of a script's text, in characters */
#define LONGEST_CHARACTER 3
#define SHORTEST_TELLING_HEAD 16
#define MOST_WARNINGS 3
#define SCRIPT_PREFIX "system / Script"

struct given_map {
    const char *path;
    struct text head; /* of the script beside it */
    bool was_tried;
    bool was_used;
};

struct pairing {
    struct v8_reading *reading;
    struct inspector inspector;
    ARRAY(struct script) scripts;
    struct map script_by_key; /* a location's `script` */
    bool has_locations;
    struct text given_paths;
    ARRAY(struct given_map) given;
    struct map variables;
    size_t refused;
};

static void pairing_free(struct pairing *pairing)
{
    inspector_free(&pairing->inspector);
    for (size_t i = 0; i < pairing->scripts.count; i++)
        array_free(&pairing->scripts.at[i].locations);
    for (size_t i = 0; i < pairing->given.count; i++)
        text_free(&pairing->given.at[i].head);
    array_free(&pairing->scripts);
    map_free(&pairing->script_by_key);
    text_free(&pairing->given_paths);
    array_free(&pairing->given);
    map_free(&pairing->variables);
}

static void mapped_script_free(struct mapped_script *mapped)
{
    source_map_free(&mapped->map);
    text_free(&mapped->text);
    generated_code_free(&mapped->code);
    map_free(&mapped->own_names);
}

static uint32_t script_of(const struct v8_reading *reading, uint32_t function)
{
    uint32_t shared = v8_internal(reading, function, "shared");
    uint32_t script = v8_internal(reading, shared, "script");
    script = script != NONE ? script : v8_internal(reading, shared, "script_or_debug_info");
    return script != NONE && strcmp(node_name(reading, script), "system / DebugInfo") == 0
               ? v8_internal(reading, script, "script")
               : script;
}

static bool list_scripts(struct pairing *pairing, struct error *error)
{
    struct v8_reading *reading = pairing->reading;
    for (size_t i = 0; i < reading->state->locations.count; i++) {
        const struct location *location = &reading->state->locations.at[i];
        if (node_kind(reading, location->node) != NODE_CLOSURE ||
            map_get(&pairing->script_by_key, location->script) != NONE)
            continue;
        struct script script = {.node = script_of(reading, location->node)};
        if (script.node == NONE)
            continue;
        const char *name = node_name(reading, script.node);
        name += starts_with(name, SCRIPT_PREFIX) ? strlen(SCRIPT_PREFIX) : 0;
        name += starts_with(name, " / ") ? strlen(" / ") : 0;
        if (!names_intern(&reading->heap->names, name, &script.name, error) ||
            !map_put(&pairing->script_by_key, location->script, (uint32_t)pairing->scripts.count,
                     error) ||
            !array_push(&pairing->scripts, error, script))
            return false;
    }
    return true;
}

static bool share_out_locations(struct pairing *pairing, struct error *error)
{
    const struct v8_state *state = pairing->reading->state;
    for (uint32_t i = 0; !pairing->has_locations && i < state->locations.count; i++) {
        uint32_t script = map_get(&pairing->script_by_key, state->locations.at[i].script);
        if (script != NONE && !array_push(&pairing->scripts.at[script].locations, error, i))
            return false;
    }
    pairing->has_locations = true;
    return true;
}

/* Empty if the snapshot does not have it. Node's have only the head, and newer Chrome's all. */
static void read_source(struct pairing *pairing, const struct script *script, size_t most,
                        struct text *head)
{
    const struct v8_reading *reading = pairing->reading;
    uint32_t source = v8_internal(reading, script->node, "source");
    if (source != NONE && v8_internal(reading, source, "first") == NONE &&
        v8_internal(reading, source, "parent") == NONE)
        inspect_text(&pairing->inspector, source, most, head);
    if (strcmp(text_string(head), REDACTED) == 0)
        text_clear(head);
}

/* How many bytes agree, or -1 if one does not. A snapshot garbles some characters past ASCII. */
static ptrdiff_t agreement(const struct text *head, const struct text *file)
{
    const char *ours = text_string(head);
    const char *theirs = text_string(file);
    ours += starts_with(ours, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    theirs += starts_with(theirs, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    ptrdiff_t count = 0;
    for (; ours[count] && theirs[count] && !(theirs[count] & 0x80); count++)
        if (ours[count] != theirs[count])
            return -1;
    return count;
}

/* `script_path` is NULL if the generated code is not to be had. */
static bool use_map(struct pairing *pairing, struct script *script, const char *script_path,
                    const char *map_path, const struct text *json, struct error *error)
{
    struct v8_reading *reading = pairing->reading;
    SCOPED(mapped_script_free) struct mapped_script mapped = {.reading = reading, .script = script};
    SCOPED_TEXT struct text head = {0};
    read_source(pairing, script, LARGEST_SCRIPT, &head);
    if (!source_map_parse(&mapped.map, text_string(json), json->chars.count, map_path, error) ||
        !share_out_locations(pairing, error) ||
        (script_path && !read_watched_file(reading->state, script_path, LARGEST_SCRIPT,
                                           LARGEST_SCRIPT, &mapped.text, error)))
        return false;
    if (agreement(&head, &mapped.text) < 0)
        return fail(error, "%s is not the script that ran", file_name_of(script_path));
    if (!mapped.text.chars.count && head.chars.count > (size_t)HEAD_SIZE * LONGEST_CHARACTER)
        array_move(&mapped.text.chars, &head.chars);
    if (!check_map_fits(&mapped, error) || !apply_map(&mapped, &pairing->variables, error))
        return false;
    script->is_mapped = true;
    return true;
}

/* Turns the failure to use a map into a warning. Warnings go into reports, so it does not give the
 * script's name, which may be a URL. */
static bool pass_over(struct pairing *pairing, const char *map_path, struct error *error)
{
    struct error reason = *error;
    return !error_is_memory(error) &&
           (++pairing->refused > MOST_WARNINGS ||
            heap_warn(pairing->reading->heap, error, "the source map in %s was ignored: %s",
                      file_name_of(map_path), reason.message));
}

/* "a/app.js" for "a/app.js.map". */
static void add_script_beside(struct text *path, const char *map_path)
{
    if (ends_with(map_path, ".map"))
        text_add_bytes(path, map_path, strlen(map_path) - strlen(".map"));
}

static bool use_given_map(struct pairing *pairing, struct script *script, const char *local_path,
                          struct given_map *given, struct error *error)
{
    SCOPED_TEXT struct text beside = {0};
    SCOPED_TEXT struct text json = {0};
    add_script_beside(&beside, given->path);
    given->was_tried = true;
    return text_check(&beside, error) &&
           read_watched_file(pairing->reading->state, given->path, LARGEST_MAP, LARGEST_MAP, &json,
                             error) &&
           use_map(pairing, script,
                   given->head.chars.count ? text_string(&beside)
                   : *local_path           ? local_path
                                           : NULL,
                   given->path, &json, error);
}

static bool is_named_after(const char *map_path, const char *script_name)
{
    size_t end = strcspn(script_name, "?#");
    const char *slash = memrchr(script_name, '/', end);
    const char *file = slash ? slash + 1 : script_name;
    size_t length = (size_t)(script_name + end - file);
    return strncmp(file_name_of(map_path), file, length) == 0 &&
           strcmp(file_name_of(map_path) + length, ".map") == 0;
}

/* Many maps may be called index.js.map, and many bundles begin alike, so the reason why one does
 * not fit is given only if none does. With `only`, that map is tried whatever its name. */
static bool try_given_maps(struct pairing *pairing, struct script *script, const char *local_path,
                           struct given_map *only, struct error *error)
{
    SCOPED_TEXT struct text head = {0};
    const char *refused = NULL;
    struct error reason = {0};
    if (pairing->given.count)
        read_source(pairing, script, HEAD_SIZE, &head);
    for (size_t i = 0; i < pairing->given.count; i++) {
        struct given_map *given = &pairing->given.at[i];
        bool is_named =
            is_named_after(given->path, heap_name(pairing->reading->heap, script->name));
        if (given != only && !is_named && agreement(&head, &given->head) < SHORTEST_TELLING_HEAD)
            continue;
        if (use_given_map(pairing, script, local_path, given, error)) {
            given->was_used = true;
            return true;
        }
        if (error_is_memory(error))
            return false;
        if (is_named) {
            refused = given->path;
            reason = *error;
        }
    }
    *error = reason;
    return !refused || pass_over(pairing, refused, error);
}

static bool pair_script(struct pairing *pairing, struct script *script, struct given_map *only,
                        struct error *error)
{
    SCOPED_TEXT struct text local = {0};
    SCOPED_TEXT struct text map_path = {0};
    SCOPED_TEXT struct text json = {0};
    const char *name = heap_name(pairing->reading->heap, script->name);
    if (!*name || starts_with(name, "node:") || script->is_mapped)
        return true;
    add_local_path(&local, name);
    const char *path = text_string(&local);
    if (!text_check(&local, error) || !try_given_maps(pairing, script, path, only, error))
        return false;
    if (script->is_mapped || !*path || only)
        return true;
    if (read_own_map(pairing->reading->state, path, &map_path, &json, error) &&
        (!json.chars.count || use_map(pairing, script, path, text_string(&map_path), &json, error)))
        return true;
    /* Nobody asked for a library's map, and test runners change the scripts that they load. */
    return strstr(path, "/node_modules/") ? !error_is_memory(error)
                                          : pass_over(pairing, text_string(&map_path), error);
}

static bool list_given(struct pairing *pairing, const char *mapping, struct error *error)
{
    struct v8_state *state = pairing->reading->state;
    SCOPED_TEXT struct text beside = {0};
    if (!list_given_maps(state, mapping, &pairing->given_paths, error))
        return false;
    for (const char *path = pairing->given_paths.chars.at;
         path < array_end(&pairing->given_paths.chars); path += strlen(path) + 1) {
        text_clear(&beside);
        add_script_beside(&beside, path);
        if (!array_push(&pairing->given, error, (struct given_map){.path = path}) ||
            !read_watched_file(state, text_string(&beside), HEAD_SIZE, SIZE_MAX,
                               &pairing->given.at[pairing->given.count - 1].head, error))
            return false;
    }
    return text_check(&beside, error);
}

static bool pair_scripts(struct pairing *pairing, struct given_map *only, struct error *error)
{
    for (size_t i = 0; i < pairing->scripts.count; i++)
        if (!pair_script(pairing, &pairing->scripts.at[i], only, error))
            return false;
    return true;
}

/* A map that was tried for all scripts fails for most, so no reason was kept. */
static bool warn_if_damaged(struct pairing *pairing, const char *path, struct error *error)
{
    SCOPED_TEXT struct text json = {0};
    SCOPED(source_map_free) struct source_map map = {0};
    return (read_watched_file(pairing->reading->state, path, LARGEST_MAP, LARGEST_MAP, &json,
                              error) &&
            source_map_parse(&map, text_string(&json), json.chars.count, path, error)) ||
           pass_over(pairing, path, error);
}

bool v8_apply_source_maps(struct v8_reading *reading, const char *mapping, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(pairing_free) struct pairing pairing = {.reading = reading};
    inspector_init(&pairing.inspector, heap);
    if ((mapping && !list_given(&pairing, mapping, error)) ||
        (reading->has[USE_LOCATION_COLUMN] && !list_scripts(&pairing, error)) ||
        !pair_scripts(&pairing, NULL, error) ||
        (pairing.given.count == 1 && !pairing.given.at->was_tried &&
         !pair_scripts(&pairing, pairing.given.at, error)))
        return false;
    if (pairing.given.count == 1 && !pairing.given.at->was_used && !pairing.refused &&
        !warn_if_damaged(&pairing, pairing.given.at->path, error))
        return false;
    if (pairing.variables.count)
        rename_variables(reading, &pairing.variables);
    bool explained = pairing.refused;
    for (size_t i = 0; i < pairing.given.count; i++)
        explained |= pairing.given.at[i].was_used;
    return inspector_check(&pairing.inspector, error) &&
           (pairing.refused <= MOST_WARNINGS ||
            heap_warn(heap, error, "source maps ignored besides those: %s",
                      readable_count(pairing.refused - MOST_WARNINGS).text)) &&
           (!mapping || explained ||
            heap_warn(heap, error,
                      "--mapping has no source map that fits a script of this snapshot, and was "
                      "ignored; is it from another build?"));
}
