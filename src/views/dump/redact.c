#include "base/quantity.h"
#include "views/output_file.h"

#define COUNT_COLUMN 15

static const struct {
    const char *group;
    const char *key;
    const char *words;
} TALLIES[TALLY_COUNT] = {
    [REMOVED_VALUES] = {"removed", "values", "values of primitive fields"},
    [REMOVED_ARRAYS] = {"removed", "arrays", "contents of strings and primitive arrays"},
    [REMOVED_ARRAY_BYTES] = {"removed", "array_bytes", "bytes in those"},
    [REMOVED_SYMBOLS] = {"removed", "symbols", "string literals and other unused symbols"},
    [REMOVED_RECORDS] = {"removed", "records", "records that are unknown or cut short"},
    [REMOVED_STRINGS] = {"removed", "strings", "strings, numbers, patterns and sources"},
    [REMOVED_KEYS] = {"removed", "keys", "property names that may be data, now like *1f****"},
    [REMOVED_INDEXES] = {"removed", "indexes", "integer keys, now numbered in order"},
    [REMOVED_NAME_PARTS] = {"removed", "name_parts",
                            "parts of names: attributes, queries, WeakMap entries"},
    [KEPT_NAMES] = {"kept", "names", "names"},
    [KEPT_VALUES] = {"kept", "values", "sizes, lengths and states of the runtime's own objects"},
    [KEPT_TEXTS] = {"kept", "texts", "strings: the names of threads, and the runtime's version"},
};

static bool keep_key(struct answer *answer, struct kept *kept, json_t *listed, const char *key)
{
    return map_get(&kept->keys, hash_string(key)) != NONE ||
           (map_put(&kept->keys, hash_string(key), 0, answer->error) &&
            (!listed || answer_add_row(answer, listed, json_string(key))));
}

/* A reference is shown as `.name`, `[3]`, or for a dictionary `["key"]`, which never stays. */
static bool keep_reference(struct answer *answer, struct kept *kept, json_t *listed,
                           const char *via)
{
    char index[32];
    if (*via == '.')
        return keep_key(answer, kept, listed, via + 1);
    return sscanf(via, "[%31[0-9]]", index) != 1 || keep_key(answer, kept, NULL, index);
}

/* Keeps the keys on the references that a view shows when it is given no options. */
static bool keep_shown_keys(struct answer *answer, const struct view *view, struct kept *kept,
                            json_t *listed)
{
    struct request request = {.view = view,
                              .own = (void *)view->defaults,
                              .file = answer->request->file,
                              .read = answer->request->read,
                              .limit = view->default_limit ? view->default_limit : UINT64_MAX};
    json_auto_t *result = json_object();
    struct answer shown = {&request, answer->snapshot, answer->work, result,
                           .error = answer->error};
    SCOPED_ARRAY ARRAY(json_t *) pending = {0};
    if (!result)
        return fail_memory(answer->error);
    if (!view->build(&shown) || !array_push(&pending, answer->error, result))
        return false;
    for (size_t next = 0; next < pending.count; next++) {
        json_t *value = pending.at[next];
        const char *key = NULL;
        json_t *member = NULL;
        if (!keep_reference(answer, kept, listed, string_at(value, "via")))
            return false;
        json_object_foreach (value, key, member)
            if (!array_push(&pending, answer->error, member))
                return false;
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!array_push(&pending, answer->error, json_array_get(value, i)))
                return false;
    }
    return true;
}

extern const struct view LEAKS_VIEW, TOP_VIEW;

static bool choose(struct answer *answer, struct redaction *redaction)
{
    struct kept *kept = &redaction->kept;
    if (!kept_choose(kept, redaction->rules, &answer->snapshot->heap, answer->error))
        return false;
    if (!redaction->rules->has_keys)
        return true;
    json_t *listed = answer_new_list(answer, answer->result, "shown_keys");
    return listed && keep_shown_keys(answer, &LEAKS_VIEW, kept, listed) &&
           keep_shown_keys(answer, &TOP_VIEW, kept, listed);
}

static bool write_copy(struct answer *answer, struct redaction *redaction)
{
    struct snapshot *snapshot = answer->snapshot;
    const char *path = answer->request->output;
    SCOPED(output_file_close) struct output_file file = OUTPUT_FILE_CLOSED;
    if (!output_file_begin(&file, answer, path, NULL))
        return false;
    redaction->writer = (struct writer){.fd = file.draft.fd, .name = path};
    if (!choose(answer, redaction) ||
        !snapshot->format->redact(&snapshot->heap, &answer->request->read, redaction, answer->work,
                                  answer->error))
        return false;
    progress_begin(&answer->work->progress, "waiting for the disk", 0);
    /* If the input changed, then what was taken for a reference may have been data. */
    return writer_finish(&redaction->writer, answer->error) && output_file_finish(&file, answer) &&
           output_file_publish(&file, answer);
}

static bool report(struct answer *answer, const struct redaction *redaction)
{
    if (!answer_merge(
            answer, answer->result,
            json_pack("{ss s{} s{}}", "format", answer->snapshot->format->name, "removed", "kept")))
        return false;
    for (size_t i = 0; i < TALLY_COUNT; i++)
        if (!answer_set(answer, json_object_get(answer->result, TALLIES[i].group), TALLIES[i].key,
                        json_integer((json_int_t)redaction->tallies[i])))
            return false;
    json_t *remains = answer_new_list(answer, answer->result, "remains");
    for (const char *const *words = redaction->rules->remains; remains && *words; words++)
        if (!answer_add_row(answer, remains, json_string(*words)))
            return false;
    return remains;
}

static bool build(struct answer *answer)
{
    const struct snapshot *snapshot = answer->snapshot;
    SCOPED(redaction_free)
    struct redaction redaction = {.rules = snapshot->interpreter.language->redaction};
    if (!snapshot->format->redact)
        return fail(answer->error, "%s: %s", snapshot->source.name,
                    snapshot->format->why_not_redacted);
    return write_copy(answer, &redaction) && report(answer, &redaction);
}

static void print_tallies(struct page *page, const json_t *result, const char *group)
{
    for (size_t i = 0; i < TALLY_COUNT; i++) {
        uint64_t count = number_at(json_object_get(result, group), TALLIES[i].key);
        if (!count || strcmp(TALLIES[i].group, group) != 0)
            continue;
        page_printf(page, STYLE_PLAIN, "%*s", COUNT_COLUMN, readable_count(count).text);
        page_indent(page, COUNT_COLUMN + 2);
        page_write(page, STYLE_PLAIN, TALLIES[i].words);
        page_newline(page);
    }
}

static void print_list(struct page *page, const char *title, const json_t *list)
{
    if (json_array_size(list))
        page_heading(page, title);
    for (size_t i = 0; i < json_array_size(list); i++) {
        page_write(page, STYLE_FAINT, "  -");
        page_indent(page, strlen("  - "));
        page_write(page, STYLE_PLAIN, json_string_value(json_array_get(list, i)));
        page_newline(page);
    }
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    print_written(page, result);
    page_write(page, STYLE_PLAIN, ", which only you can read.");
    page_newline(page);
    page_heading(page, "Removed");
    print_tallies(page, result, "removed");
    page_heading(page, "Kept");
    print_tallies(page, result, "kept");
    print_list(page, "Whoever gets the file can still see", json_object_get(result, "remains"));
    print_list(page, "These keys may be data, but stay because `leaks` or `top` shows them",
               json_object_get(result, "shown_keys"));
}

static const struct option_spec OPTIONS[] = {
    REQUIRED_OUTPUT,
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof -o clean.hprof",
    "make a copy to send to someone else",
    "app.heapsnapshot -o clean.heapsnapshot --json",
    "the same for V8, and list what was removed and kept",
    NULL,
};

const struct view REDACT_VIEW = {
    .name = "redact",
    .summary = "write a copy without the contents of strings or any primitive values",
    .description = "Copies an HPROF file or a V8 snapshot without the program's data. The objects, "
                   "references, sizes and names stay, so the copy gives the same diagnosis, and "
                   "VisualVM or DevTools opens it. Says what the copy still tells.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    .does = DOES_WRITE,
    .options = OPTIONS,
    .build = build,
    .print = print,
};
