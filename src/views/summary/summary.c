#include "base/quantity.h"
#include "formats/core/core.h"
#include "views/dump/findings.h"
#include "views/dump/off_heap_rows.h"
#include "views/summary/application.h"
#include "views/summary/recording.h"
#include "views/summary/settings.h"

#define VALUE_COLUMN 10

static json_t *pack_amount(struct amount amount)
{
    return json_pack("{sI sI}", "objects", (json_int_t)amount.count, "bytes",
                     (json_int_t)amount.bytes);
}

static bool add_totals(struct answer *answer, const struct heap *heap, const struct tree *tree)
{
    struct amount reachable = tree_reachable(tree);
    struct amount garbage = tree->by_strength[UNREACHABLE];
    size_t class_count = 0;
    for (size_t type = 0; type < heap->types.count; type++)
        class_count += heap->types.at[type].node != NONE;

    size_t thread_count = 0;
    for (uint32_t i = 0; i < heap->threads.count; i++)
        thread_count +=
            !answer->snapshot->interpreter.language->describe_thread(heap, i).is_no_thread;

    json_t *by_strength = json_object();
    if (!answer_merge(
            answer, answer->result,
            json_pack("{sI sI sI sI sb sI sI sI so}", "objects", (json_int_t)reachable.count,
                      "bytes", (json_int_t)reachable.bytes, "unreachable_objects",
                      (json_int_t)garbage.count, "unreachable_bytes", (json_int_t)garbage.bytes,
                      "truncated", (int)heap->totals.truncated, "classes", (json_int_t)class_count,
                      "threads", (json_int_t)thread_count, "dangling_references",
                      (json_int_t)heap->totals.dangling_references, "reachability", by_strength)))
        return false;
    for (enum strength strength = STRONG; strength > UNREACHABLE; strength--)
        if (!answer_set(answer, by_strength, strength_name(strength),
                        pack_amount(tree->by_strength[strength])))
            return false;
    return true;
}

static bool add_roots(struct answer *answer)
{
    const struct heap *heap = &answer->snapshot->heap;
    json_t *roots = json_object();
    if (!answer_set(answer, answer->result, "roots", roots))
        return false;
    /* Kinds are listed by category, and within one as they first occur. */
    for (enum root_category category = 0; category < ROOT_CATEGORY_COUNT; category++)
        for (size_t i = 0; i < heap->roots.count; i++) {
            if (heap->roots.at[i].category != category)
                continue;
            const char *kind = root_kind_name(heap, &heap->roots.at[i]);
            json_t *count = json_object_get(roots, kind);
            if (count)
                json_integer_set(count, json_integer_value(count) + 1);
            else if (!answer_set(answer, roots, kind, json_integer(1)))
                return false;
        }
    return true;
}

static bool add_format(struct answer *answer)
{
    struct snapshot *snapshot = answer->snapshot;
    const struct heap *heap = &snapshot->heap;
    SCOPED_TEXT struct text runtime = {0};
    if (snapshot->interpreter.language->add_runtime)
        snapshot->interpreter.language->add_runtime(&snapshot->interpreter, &runtime);
    if (!answer_merge(answer, answer->result,
                      json_pack("{ss ss ss ss sI}", "format", snapshot->file->format->name,
                                "language", snapshot->interpreter.language->name, "description",
                                heap_name(heap, heap->totals.description), "layout",
                                heap_name(heap, heap->totals.layout), "file_bytes",
                                (json_int_t)snapshot->file->source.size)) ||
        !answer_set_text(answer, answer->result, "runtime", &runtime))
        return false;
    for (size_t i = 0; i < heap->facts.count; i++) {
        const struct fact *fact = &heap->facts.at[i];
        if (!answer_set(answer, answer->result, heap_name(heap, fact->key),
                        fact->text ? json_string(heap_name(heap, fact->text))
                                   : json_integer((json_int_t)fact->number)))
            return false;
    }
    return true;
}

static bool add_footprint(struct answer *answer)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(off_heap_free) struct off_heap found = {0};
    return find_off_heap(&snapshot->interpreter, &snapshot->tree.strength, &found, answer->error) &&
           describe_footprint(answer, &found);
}

/* A recording without a snapshot has the same keys, with nothing counted. */
static bool describe_bare_recording(struct answer *answer)
{
    const struct recorded_process *process = &answer->recording->outline.process;
    return answer_merge(answer, answer->result,
                        json_pack("{ss ss ss ss sI ss so* s{}}", "format",
                                  answer->file->format->name, "language",
                                  answer->recording->language->name, "description", RECORDING_TITLE,
                                  "layout", "", "file_bytes", (json_int_t)answer->file->source.size,
                                  "format_version", RECORDING_VERSION, REDACTED_FACT,
                                  process->redacted ? json_integer(1) : NULL, "roots")) &&
           answer_set_text(answer, answer->result, "runtime", &process->runtime) &&
           answer_set_text(answer, answer->result, "language", &process->language) &&
           add_totals(answer, &(struct heap){0}, &(struct tree){0});
}

static bool build(struct answer *answer)
{
    if (!answer->snapshot)
        return describe_bare_recording(answer) && add_recording_summary(answer);
    SCOPED(findings_free) struct findings findings = {0};
    return add_format(answer) &&
           add_totals(answer, &answer->snapshot->heap, &answer->snapshot->tree) &&
           add_roots(answer) && add_settings(answer) && add_application(answer) &&
           add_findings(answer, &findings) && add_footprint(answer) &&
           add_recording_summary(answer);
}

static void print_field(struct page *page, const char *title, const char *value)
{
    if (!*value)
        return;
    page_write(page, STYLE_FAINT, title);
    page_indent(page, VALUE_COLUMN);
    page_write(page, STYLE_PLAIN, value);
    page_newline(page);
}

static void print_amount(struct page *page, enum style style, const char *title, uint64_t objects,
                         uint64_t bytes, uint64_t total)
{
    page_printf(page, style, "%-21s%10s %6s %14s object%s", title, readable_size(bytes).text,
                readable_share(share_of(bytes, total)).text, readable_count(objects).text,
                plural(objects));
    page_newline(page);
}

static void print_memory(struct page *page, const json_t *result)
{
    static const char *const TITLES[STRENGTH_COUNT] = {[STRONG] = "Live",
                                                       [SOFT] = "Softly held",
                                                       [WEAK] = "Weakly held",
                                                       [FINALIZER] = "To be finalized",
                                                       [PHANTOM] = "Phantom reachable"};
    uint64_t garbage_objects = number_at(result, "unreachable_objects");
    uint64_t garbage_bytes = number_at(result, "unreachable_bytes");
    uint64_t total = number_at(result, "bytes") + garbage_bytes;
    for (enum strength strength = STRONG; strength > UNREACHABLE; strength--) {
        const json_t *amount =
            json_object_get(json_object_get(result, "reachability"), strength_name(strength));
        if (strength == STRONG || number_at(amount, "objects"))
            print_amount(page, STYLE_PLAIN, TITLES[strength], number_at(amount, "objects"),
                         number_at(amount, "bytes"), total);
    }
    print_amount(page, STYLE_PLAIN, "Garbage", garbage_objects, garbage_bytes, total);
    print_amount(page, STYLE_STRONG, "Total", number_at(result, "objects") + garbage_objects, total,
                 total);
}

static void print(struct page *page, const struct answer *answer)
{
    json_t *result = answer->result;
    SCOPED_TEXT struct text line = {0};
    const struct source *source = &answer->file->source;
    text_printf(
        &line, "%s (%s%s%s%s%s)", source->name, readable_size(number_at(result, "file_bytes")).text,
        source->members.count && strcmp(source->members.at->name, CORE_DUMP_NAME) == 0 ? " as HPROF"
                                                                                       : "",
        source->packing ? " unpacked from " : "", packing_name(source->packing),
        json_is_true(json_object_get(result, "truncated")) ? ", cut short" : "");
    print_findings(page, answer);
    print_field(page, "File", text_string(&line));
    print_field(page, "Format", string_at(result, "description"));
    print_field(page, "Runtime", string_at(result, "runtime"));
    print_settings(page, result, print_field);
    print_field(page, "Written", string_at(result, "written"));
    print_field(page, "Layout", string_at(result, "layout"));
    text_clear(&line);
    describe_application(result, &line);
    print_field(page, "App", text_string(&line));
    print_recording_summary(page, json_object_get(result, "recording"), print_field);
    page->failed |= line.failed;
    if (!answer->snapshot)
        return;
    page_newline(page);
    print_memory(page, result);
    page_newline(page);
    print_footprint(page, result);

    if (number_at(result, "classes"))
        print_field(page, "Classes", readable_count(number_at(result, "classes")).text);
    if (number_at(result, "threads"))
        print_field(page, "Threads", readable_count(number_at(result, "threads")).text);
    text_clear(&line);
    const char *kind = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(result, "roots"), kind, count)
        text_printf(&line, "%s%s %s", line.chars.count ? ", " : "",
                    readable_count((uint64_t)json_integer_value(count)).text, kind);
    print_field(page, "Roots", text_string(&line));
    text_clear(&line);
    uint64_t dangling = number_at(result, "dangling_references");
    if (dangling)
        text_printf(&line, "%s reference%s to ids that are not in the dump",
                    readable_count(dangling).text, plural(dangling));
    print_field(page, "Dangling", text_string(&line));
    page->failed |= line.failed;
    print_next(page, answer, "leaks", NULL);
}

static const char *const EXAMPLES[] = {
    "app.hprof",
    "see how much is live and how much is garbage",
    "app.hprof --json",
    "the same, for a script",
    NULL,
};

const struct view SUMMARY_VIEW = {
    .name = "summary",
    .summary = "what the dump is, and how much of it is live, weakly held or garbage",
    .description =
        "Gives the dump's format, its roots by kind, and how many bytes are live, weakly held, "
        "garbage or off the heap. It says which code it takes for your application. It has a "
        "JVM's limits, and its arguments if Holdfast took the snapshot or the program had asked "
        "for them.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP | NEEDS_EVENTS,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
};
