#include "views/summary/settings.h"

#include "base/quantity.h"
#include "languages/runtime_rules.h"

#include <string.h>

static json_t *unless_zero(uint64_t number)
{
    return number ? json_integer((json_int_t)MIN(number, INT64_MAX)) : NULL;
}

/* A command line may have passwords, and any property may have been set by the program. */
static bool add_texts(struct answer *answer, json_t *row, const struct runtime_settings *settings)
{
    const struct text *arguments = &settings->arguments;
    json_t *list = settings->has_arguments ? answer_new_list(answer, row, "arguments") : NULL;
    if ((settings->has_arguments && !list) || !text_check(arguments, answer->error))
        return false;
    for (size_t at = 0; at < arguments->chars.count; at += strlen(arguments->chars.at + at) + 1)
        if (!answer_add_row(answer, list, json_string(arguments->chars.at + at)))
            return false;
    return answer_set_text(answer, row, "vm", &settings->name) &&
           answer_set_text(answer, row, "system", &settings->system) &&
           answer_set_text(answer, row, "command", &settings->command);
}

bool add_settings(struct answer *answer)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    SCOPED(runtime_settings_free) struct runtime_settings settings = {0};
    if (!shows_text(interpreter))
        json_object_del(answer->result, "command_line");
    if (!interpreter->language->runtime)
        return true;
    interpreter->language->runtime->read_settings(&interpreter->inspector, &settings);
    json_auto_t *row = json_pack(
        "{so* so* so* so*}", "heap_limit", unless_zero(settings.heap_limit), "direct_limit",
        unless_zero(settings.direct_limit), "metaspace_limit",
        unless_zero(settings.metaspace_limit), "processors", unless_zero(settings.processors));
    if (!row)
        return fail_memory(answer->error);
    return (!shows_text(interpreter) || add_texts(answer, row, &settings)) &&
           (!json_object_size(row) ||
            answer_set(answer, answer->result, "settings", json_incref(row)));
}

static void add_limit(struct text *line, uint64_t bytes, const char *what)
{
    if (bytes)
        text_printf(line, "%s%s of %s", line->chars.count ? ", " : "", readable_size(bytes).text,
                    what);
}

void print_settings(struct page *page, const json_t *result,
                    void (*print_field)(struct page *page, const char *title, const char *value))
{
    const json_t *settings = json_object_get(result, "settings");
    const json_t *arguments = json_object_get(settings, "arguments");
    const char *whole = string_at(result, "command_line");
    uint64_t processors = number_at(settings, "processors");
    SCOPED_TEXT struct text line = {0};
    print_field(page, "VM", string_at(settings, "vm"));
    print_field(page, "System", string_at(settings, "system"));
    print_field(page, "Command", *whole ? whole : string_at(settings, "command"));
    for (size_t i = 0; i < json_array_size(arguments); i++)
        text_printf(&line, "%s%s", i ? " " : "", json_string_value(json_array_get(arguments, i)));
    if (!*whole && json_object_get(settings, "command") && !line.chars.count)
        text_add(&line,
                 arguments ? "none" : "not in the dump, since the program never asked for them");
    print_field(page, "Options", text_string(&line));
    text_clear(&line);
    add_limit(&line, number_at(settings, "heap_limit"), "heap");
    add_limit(&line, number_at(settings, "direct_limit"), "direct buffers");
    add_limit(&line, number_at(settings, "metaspace_limit"), "metaspace");
    if (processors)
        text_printf(&line, "%s%s processor%s", line.chars.count ? ", " : "",
                    readable_count(processors).text, plural(processors));
    print_field(page, "Limits", text_string(&line));
    page->failed |= line.failed;
}
