#include "views/stacks.h"

#include "events/stack_names.h"

#include <string.h>

static json_t *name_or_null(const struct heap *heap, uint32_t name)
{
    return name ? json_string(heap_name(heap, name)) : NULL;
}

bool describe_origin(struct answer *answer, json_t *row, uint32_t origin)
{
    const struct heap *heap = &answer->snapshot->heap;
    const struct origin *stack = &heap->origins.at[origin];
    json_t *list = answer_new_list(answer, row, "stack");
    for (uint32_t depth = 0; list && depth < stack->depth; depth++) {
        const struct site *site = &heap->sites.at[heap->stacks.at[stack->first_site + depth]];
        bool managed = depth >= stack->native_depth;
        const char *prefix = managed ? heap_name(heap, site->class_name) : "";
        if (!answer_add_row(
                answer, list,
                json_pack("{so so* so* so* so* so* sb}", "function",
                          json_sprintf("%s%s%s", prefix, *prefix ? "." : "",
                                       heap_name(heap, site->method)),
                          managed ? "class" : "module", name_or_null(heap, site->class_name),
                          "file", name_or_null(heap, site->file), "line",
                          site->line > 0 ? json_integer(site->line) : NULL, "column",
                          site->column ? json_integer(site->column) : NULL, "location",
                          site->location_plus_one ? json_integer(site->location_plus_one - 1)
                                                  : NULL,
                          "managed", managed)))
            return false;
    }
    return list;
}

bool describe_place(struct answer *answer, json_t *row, const json_t *frame)
{
    return answer_merge(answer, row,
                        json_pack("{ss sO? sO? sO*}", "function",
                                  frame ? string_at(frame, "function") : "(unknown)", "file",
                                  json_object_get(frame, "file"), "line",
                                  json_object_get(frame, "line"), "column",
                                  json_object_get(frame, "column")));
}

const json_t *users_frame(const struct language *language, const json_t *stack)
{
    const json_t *best = json_array_get(stack, 0);
    enum owner owner = OWNER_RUNTIME;
    for (size_t i = 0; owner != OWNER_APPLICATION && i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i);
        enum owner own = guess_owner(language, string_at(frame, "class"), string_at(frame, "file"));
        best = own > owner ? frame : best;
        owner = MAX(owner, own);
    }
    return best;
}

void compose_place(const json_t *frame, struct text *text)
{
    const char *function = string_at(frame, "function");
    const char *file = string_at(frame, *string_at(frame, "file") ? "file" : "module");
    file = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    text_add(text, function);
    if (number_at(frame, "line") && number_at(frame, "column"))
        text_printf(text, " (%s:%llu:%llu)", file, (unsigned long long)number_at(frame, "line"),
                    (unsigned long long)number_at(frame, "column"));
    else if (number_at(frame, "line"))
        text_printf(text, " (%s:%llu)", file, (unsigned long long)number_at(frame, "line"));
    else if (json_is_true(json_object_get(frame, "managed")) && !json_object_get(frame, "location"))
        text_add(text, " (native)");
    else if (*file && !starts_with(function, file))
        text_printf(text, " (%s)", file);
}

size_t first_telling_frame(const json_t *stack)
{
    size_t first = 0;
    while (first + 1 < json_array_size(stack) &&
           json_object_get(json_array_get(stack, first), "runtime"))
        first++;
    return first;
}

/* Of the interpreter's native frames, only those that an extension called say anything. */
static json_t *frames_worth_showing(const json_t *stack)
{
    json_t *shown = json_array();
    for (size_t i = 0; i < json_array_size(stack); i++)
        if (!json_object_get(json_array_get(stack, i), "runtime") ||
            is_extension_frame(json_array_get(stack, i + 1)))
            json_array_append(shown, json_array_get(stack, i));
    return shown;
}

void print_stack(struct page *page, size_t indent, const json_t *stack, size_t most)
{
    SCOPED_TEXT struct text text = {0};
    json_auto_t *shown = frames_worth_showing(stack);
    size_t depth = json_array_size(shown);
    for (size_t i = 0; i < depth && i <= most; i++) {
        text_clear(&text);
        if (i == most && depth > most + 1) {
            text_printf(&text, "and %zu more", depth - most);
        } else {
            text_add(&text, "at ");
            compose_place(json_array_get(shown, i), &text);
        }
        page_newline(page);
        page_indent(page, indent);
        page_write_fitted(page, STYLE_FAINT, text_string(&text));
    }
    page->failed |= text.failed;
}
