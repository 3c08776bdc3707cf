#include "web/sources.h"

#include <string.h>

static bool open_file(struct opened_input *input, const char *path, unsigned wanted,
                      const struct answer *asker)
{
    struct open_options options = {asker->request->read, !asker->request->no_cache};
    return input_open(input, path, wanted, &options, asker->work, asker->error);
}

static bool add_section(struct sources *sources, const struct section *section, const char *file)
{
    for (size_t i = 0; i < sources->sections.count; i++) {
        struct source_section *older = &sources->sections.at[i];
        if (older->section == section)
            snprintf(older->key, sizeof older->key, "%s-%u", section->name, ++older->age);
    }
    struct source_section part = {.section = section, .file = file};
    snprintf(part.key, sizeof part.key, "%s", section->name);
    return array_push(&sources->sections, sources->answer->error, part);
}

/* Those about its events, or else those about its heap. */
static bool add_sections_of(struct sources *sources, const char *file, struct opened_input *input,
                            bool of_events)
{
    struct answer asker = *sources->answer;
    asker.input = input;
    json_auto_t *summary = ask_section(&asker, SECTIONS, NULL, 0);
    for (const struct section *section = SECTIONS; summary && section < SECTIONS + SECTION_COUNT;
         section++)
        if (!!section->event == of_events && section_applies(section, input, summary) &&
            !add_section(sources, section, file))
            return false;
    return summary;
}

static bool add_file(struct sources *sources, const char *file, struct opened_input *input,
                     bool has_heap)
{
    if (has_heap)
        sources->heaps[sources->heap_count++] = (char *)file;
    return !(input->holds & HOLDS_EVENTS) || add_sections_of(sources, file, input, true);
}

/* Only a recording has to be opened to say whether it has a heap. */
static bool add_earlier_file(struct sources *sources, const char *file)
{
    SCOPED(input_close) struct opened_input glance = {0};
    if (!open_file(&glance, file, HOLDS_EVENTS, sources->answer))
        return false;
    if (!source_is_file(&glance.file.source))
        return fail(sources->answer->error, "%s: only the last of a page's files may be a pipe",
                    file);
    return add_file(sources, file, &glance,
                    glance.holds & HOLDS_HEAP || glance.recording.outline.snapshots.count);
}

bool sources_open(struct sources *sources, const struct answer *answer)
{
    const struct request *request = answer->request;
    sources->answer = answer;
    if (request->earlier_count >= MOST_FILES)
        return fail_usage(answer->error, "a page takes at most %d files", MOST_FILES);
    for (size_t i = 0; i < request->earlier_count; i++)
        if (!add_earlier_file(sources, request->earlier_files[i]))
            return false;
    if (!add_file(sources, request->file, answer->input, answer->input->holds & HOLDS_HEAP))
        return false;
    sources->main_file =
        sources->heap_count ? sources->heaps[sources->heap_count - 1] : request->file;
    sources->main = sources->main_file == request->file ? answer->input : &sources->earlier_main;
    return (sources->main == answer->input ||
            open_file(sources->main, sources->main_file, HOLDS_HEAP | HOLDS_EVENTS, answer)) &&
           add_sections_of(sources, sources->main_file, sources->main, false) &&
           (sources->heap_count < 2 || add_section(sources, &GROWTH_SECTION, sources->main_file));
}

void sources_close(struct sources *sources)
{
    array_free(&sources->sections);
    input_close(&sources->earlier_main);
}

struct opened_input *sources_input(const struct sources *sources, const struct source_section *part)
{
    if (part->file == sources->main_file)
        return sources->main;
    return part->file == sources->answer->request->file ? sources->answer->input : NULL;
}

json_t *sources_ask(const struct sources *sources, const struct source_section *part,
                    const struct answer *asker)
{
    SCOPED(input_close) struct opened_input opened = {0};
    struct answer own = *asker;
    if (!own.input && !open_file(own.input = &opened, part->file, HOLDS_HEAP | HOLDS_EVENTS, asker))
        return NULL;
    return part->section == &GROWTH_SECTION
               ? ask_section(&own, part->section, sources->heaps, sources->heap_count - 1)
               : ask_section(&own, part->section, NULL, 0);
}

json_t *json_of_sources(const struct sources *sources)
{
    json_auto_t *list = json_array();
    for (size_t i = 0; i < sources->sections.count; i++) {
        const struct source_section *part = &sources->sections.at[i];
        if (json_array_append_new(list, json_pack("{ss ss so}", "key", part->key, "name",
                                                  part->section->name, "file",
                                                  json_of_bytes(part->file, ""))) != 0)
            return NULL;
    }
    return json_incref(list);
}
