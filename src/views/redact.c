#include "base/quantity.h"
#include "formats/recording/hfr.h"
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
    [REMOVED_KEYS] = {"removed", "keys", "names that may be data, now like *1f"},
    [REMOVED_INDEXES] = {"removed", "indexes", "integer keys"},
    [REMOVED_NAME_PARTS] = {"removed", "name_parts",
                            "parts of names: attributes, URLs, WeakMap entries"},
    [KEPT_NAMES] = {"kept", "names", "names"},
    [KEPT_VALUES] = {"kept", "values", "sizes, lengths and states of the runtime's own objects"},
    [KEPT_TEXTS] = {"kept", "texts", "strings: the runtime's version, and its names for threads"},
};

struct copying {
    struct redaction redaction; /* first, so that `begin_companion` can find the rest */
    struct answer *answer;
    struct output_file file;
    struct output_file companion;
    struct writer companion_writer;
};

static void copying_free(struct copying *copying)
{
    redaction_free(&copying->redaction);
    writer_free(&copying->companion_writer);
    output_file_close(&copying->file);
    output_file_close(&copying->companion);
}

static struct writer *begin_companion(struct redaction *redaction, const char *suffix)
{
    struct copying *copying = (struct copying *)redaction;
    struct output_file *file = &copying->companion;
    SCOPED_TEXT struct text path = {0};
    text_printf(&path, "%s%s", copying->file.path, suffix);
    if (!text_check(&path, copying->answer->error) ||
        !output_file_begin(file, copying->answer, text_string(&path), NULL))
        return NULL;
    copying->companion_writer = (struct writer){.fd = file->draft.fd, .name = file->path};
    return &copying->companion_writer;
}

/* If the input changed, then what was taken for a reference may have been data. */
static bool finish(struct answer *answer, struct writer *writer, struct output_file *file)
{
    return writer_finish(writer, answer->error) && output_file_finish(file, answer);
}

static bool copy_contents(struct answer *answer, struct redaction *redaction)
{
    if (!answer->snapshot) {
        redaction->evidence = answer->recording->bare_evidence;
        return hfr_write_redacted(answer->recording->source, redaction, &redaction->writer,
                                  answer->error);
    }
    const struct heap *heap = &answer->snapshot->heap;
    return evidence_gather(&redaction->evidence, redaction->rules, heap, answer->error) &&
           kept_choose(&redaction->kept, redaction->rules, heap, answer->error) &&
           answer->file->format->redact(heap, &answer->request->read, redaction, answer->work,
                                        answer->error);
}

static bool write_copy(struct copying *copying)
{
    struct answer *answer = copying->answer;
    struct redaction *redaction = &copying->redaction;
    if (!output_file_begin(&copying->file, answer, answer->request->output, NULL))
        return false;
    redaction->writer = (struct writer){.fd = copying->file.draft.fd, .name = copying->file.path};
    if (!copy_contents(answer, redaction))
        return false;
    progress_begin(&answer->work->progress, "waiting for the disk", 0);
    const char *companion = copying->companion_writer.name;
    return finish(answer, &redaction->writer, &copying->file) &&
           (!companion ||
            (finish(answer, &copying->companion_writer, &copying->companion) &&
             output_file_publish(&copying->companion, answer) &&
             answer_merge(answer, answer->result,
                          json_pack("{so si}", "companion", json_of_bytes(companion, ""),
                                    "file_bytes", 0)))) &&
           output_file_publish(&copying->file, answer);
}

static bool report(struct answer *answer, const struct redaction *redaction)
{
    if (!answer_merge(answer, answer->result,
                      json_pack("{ss s{} s{} s[]}", "format", answer->file->format->name, "removed",
                                "kept", "shown_keys")))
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
    const struct language *language =
        answer->snapshot ? answer->snapshot->interpreter.language : answer->recording->language;
    SCOPED(copying_free)
    struct copying copying = {
        .redaction = {language->redaction, .begin_companion = begin_companion},
        .answer = answer,
        .file = OUTPUT_FILE_CLOSED,
        .companion = OUTPUT_FILE_CLOSED};
    return write_copy(&copying) && report(answer, &copying.redaction);
}

static void print_tallies(struct page *page, const json_t *result, const char *group,
                          const char *heading)
{
    for (size_t i = 0; i < TALLY_COUNT; i++) {
        uint64_t count = number_at(json_object_get(result, group), TALLIES[i].key);
        if (!count || strcmp(TALLIES[i].group, group) != 0)
            continue;
        if (heading)
            page_heading(page, heading);
        heading = NULL;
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
    if (json_object_get(result, "companion"))
        page_printf(page, STYLE_PLAIN, " and %s", string_at(result, "companion"));
    page_write(page, STYLE_PLAIN, ", which only you can read.");
    page_newline(page);
    print_tallies(page, result, "removed", "Removed");
    print_tallies(page, result, "kept", "Kept");
    print_list(page, "Whoever gets the file can still see", json_object_get(result, "remains"));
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
    .summary = "write a copy without the program's data",
    .description =
        "Copies a dump or a recording, and its companion, without the program's data. Objects, "
        "references, sizes and names from the source stay, so the copy gives the same suspects "
        "and opens in VisualVM or DevTools. The command ends by saying what the copy still "
        "reveals.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP | NEEDS_EVENTS,
    .does = DOES_WRITE,
    .options = OPTIONS,
    .build = build,
    .print = print,
};
