#include "analysis/stacks.h"
#include "base/quantity.h"
#include "views/dump/objects.h"
#include "views/dump/values.h"

#include <string.h>

struct threads_options {
    uint32_t depth; /* 0 if not given */
};
DEFINE_OPTIONS(threads_options)

#define LOCAL_PREVIEW_LENGTH 60
#define SIZE_COLUMN 10

/* A page holds its answer whole. Past so many rows, it gets only the top of each stack. */
#define MANY_HELD_ROWS 30000
#define FEW_FRAMES 50

struct listing {
    struct answer *answer;
    struct stacks stacks;
    const struct stack_group *group; /* that is being described */
};

static void listing_free(struct listing *listing)
{
    stacks_free(&listing->stacks);
}

/* Whether the object would go if the thread did. */
static bool is_threads_own(const struct listing *listing, uint32_t frame, uint32_t position)
{
    const struct snapshot *snapshot = listing->answer->snapshot;
    uint32_t thread = snapshot->heap.threads.at[listing->group->thread].node;
    uint32_t owner = locator_position(&listing->stacks.locator, thread == NONE ? frame : thread);
    return owner != NONE && position >= owner && position < tree_end(&snapshot->tree, owner);
}

static bool add_locals(struct listing *listing, json_t *list, uint32_t frame)
{
    struct answer *answer = listing->answer;
    const struct heap *heap = &answer->snapshot->heap;
    size_t first = heap_first_root(heap, frame);
    for (size_t i = first; i < heap->roots.count && heap->roots.at[i].holder == frame; i++) {
        const struct root *root = &heap->roots.at[i];
        uint32_t position = locator_position(&listing->stacks.locator, root->node);
        if (position == NONE ||
            (i > first && root->node == root[-1].node && root->name == root[-1].name))
            continue;
        json_t *row = answer_new_row(answer, list);
        if (!row || !describe_instance(answer, row, root->node, LOCAL_PREVIEW_LENGTH) ||
            !describe_position(answer, row, position) ||
            !answer_merge(
                answer, row,
                json_pack("{ss sb ss* so*}", "kind", root_kind_name(heap, root), "shared",
                          !is_threads_own(listing, frame, position), "variable",
                          root->name ? heap_name(heap, root->name) : NULL, "slot",
                          root->slot_plus_one ? json_integer(root->slot_plus_one - 1) : NULL)))
            return false;
    }
    return true;
}

static bool describe_site(struct answer *answer, json_t *row, const struct frame *frame)
{
    const struct heap *heap = &answer->snapshot->heap;
    const struct site *site = heap_frame_site(heap, frame);
    SCOPED_TEXT struct text label = {0};
    answer->snapshot->interpreter.language->add_site(heap, frame, &label);
    return answer_set_text(answer, row, "label", &label) &&
           (!site ||
            answer_merge(
                answer, row,
                json_pack(
                    "{si ss ss ss? so? so* sb}", "depth", (int)frame->depth, "class",
                    heap_name(heap, site->class_name), "method", heap_name(heap, site->method),
                    "file", site->file ? heap_name(heap, site->file) : NULL, "line",
                    site->line > 0 ? json_integer(site->line) : NULL, "location",
                    site->location_plus_one ? json_integer(site->location_plus_one - 1) : NULL,
                    "native", site->line == LINE_NATIVE)));
}

/* What the thread holds outside the frames of its stack comes last, as one more frame. */
static bool add_frames(struct listing *listing, json_t *thread_row)
{
    struct answer *answer = listing->answer;
    const struct heap *heap = &answer->snapshot->heap;
    uint32_t thread = listing->group->thread;
    uint32_t depth = heap->threads.at[thread].depth;
    struct long_list list = answer_long_list(answer, thread_row, "frames");
    size_t next = heap_first_frame(heap, thread);
    size_t end = heap_first_frame(heap, thread + 1);
    for (uint32_t at = 0; list.rows && (at < depth || next < end); at++) {
        if ((at == threads_options(answer->request)->depth && at) ||
            (!answer->store && answer->row_count > MANY_HELD_ROWS && at >= FEW_FRAMES))
            return answer_omit(answer, thread_row, "frames", MAX(depth - at, 1));
        json_t *row = long_list_new_row(answer, &list);
        json_t *locals = row && describe_site(answer, row, &(struct frame){thread, at}) &&
                                 answer_set(answer, row, "retained",
                                            json_integer((json_int_t)listing->stacks.frame_bytes
                                                             .at[listing->group->first_frame + at]))
                             ? answer_new_list(answer, row, "locals")
                             : NULL;
        if (!locals)
            return false;
        for (; next < end && MIN(heap->frames.at[next].depth, depth) == at; next++) {
            uint32_t node = heap->totals.object_count + (uint32_t)next;
            if (!answer_set(
                    answer, row, "id",
                    json_string(inspect_id(&answer->snapshot->interpreter.inspector, node).text)) ||
                !add_locals(listing, locals, node))
                return false;
        }
    }
    return list.rows;
}

static bool add_thread(struct listing *listing, struct long_list *list, const struct text *name,
                       struct thread_status status)
{
    struct answer *answer = listing->answer;
    const struct stack_group *group = listing->group;
    const struct heap *heap = &answer->snapshot->heap;
    uint32_t node = heap->threads.at[group->thread].node;
    json_t *row = long_list_new_row(answer, list);
    return row && text_check(name, answer->error) &&
           answer_set(answer, row, "name", json_string(text_string(name))) &&
           (node == NONE || describe_object(answer, row, node, heap_type_of(heap, node))) &&
           answer_merge(answer, row,
                        json_pack("{sI sI ss* sb sb sb}", "count", (json_int_t)group->count,
                                  "retained", (json_int_t)group->retained, "state", status.state,
                                  "daemon", status.daemon || group->facts.is_virtual, "virtual",
                                  group->facts.is_virtual, "out_of_memory",
                                  group->facts.out_of_memory)) &&
           (!group->facts.is_no_thread || answer_set(answer, row, "suspended", json_true())) &&
           add_frames(listing, row);
}

static bool choose_threads(struct answer *answer, u32_array *chosen)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    const char *pattern = answer->request->argument;
    for (uint32_t thread = 0; thread < answer->snapshot->heap.threads.count; thread++) {
        SCOPED_TEXT struct text name = {0};
        if (pattern)
            interpreter->language->read_thread(&interpreter->inspector, thread, &name);
        if ((!pattern || glob_matches(pattern, text_string(&name))) &&
            !array_push(chosen, answer->error, thread))
            return false;
    }
    return true;
}

static bool build(struct answer *answer)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    SCOPED_ARRAY u32_array chosen = {0};
    SCOPED(listing_free) struct listing listing = {.answer = answer};
    struct long_list list = answer_long_list(answer, answer->result, "threads");
    /* A script gets a row for each platform thread, with its own name and locals. */
    if (!list.rows || !choose_threads(answer, &chosen) ||
        !find_stacks(interpreter, &answer->snapshot->tree, answer->work->threads, &chosen,
                     answer->request->form == FORM_TEXT, &listing.stacks, answer->error))
        return false;
    struct amount all = {0};
    json_int_t suspended = 0;
    json_int_t omitted = 0;
    for (size_t i = 0; i < listing.stacks.groups.count; i++) {
        listing.group = &listing.stacks.groups.at[i];
        SCOPED_TEXT struct text name = {0};
        struct thread_status status = interpreter->language->read_thread(
            &interpreter->inspector, listing.group->thread, &name);
        if (listing.group->facts.is_no_thread) {
            suspended += listing.group->count;
        } else {
            all.count += listing.group->count;
            all.bytes += listing.group->retained;
        }
        if (list.count == answer->request->limit)
            omitted++;
        else if (!add_thread(&listing, &list, &name, status))
            return false;
    }
    return answer_merge(answer, answer->result,
                        json_pack("{sI sI}", "count", (json_int_t)all.count, "retained",
                                  (json_int_t)all.bytes)) &&
           (!suspended ||
            answer_set(answer, answer->result, "suspended", json_integer(suspended))) &&
           answer_omit(answer, answer->result, NULL, (uint64_t)omitted);
}

static void begin_line(struct page *page, enum style style, uint64_t bytes, size_t indent)
{
    page_printf(page, style, "%*s", SIZE_COLUMN - 1, bytes ? readable_size(bytes).text : "");
    page_indent(page, SIZE_COLUMN + 1 + indent);
}

static void print_frame(struct page *page, const json_t *frame)
{
    const json_t *locals = json_object_get(frame, "locals");
    begin_line(page, STYLE_PLAIN, number_at(frame, "retained"), 2);
    page_write(page, STYLE_FAINT, "at ");
    page_write_fitted(page, STYLE_PLAIN, string_at(frame, "label"));
    page_newline(page);
    for (size_t i = 0; i < json_array_size(locals); i++) {
        const json_t *local = json_array_get(locals, i);
        SCOPED_TEXT struct text text = {0};
        if (json_object_get(local, "variable"))
            text_printf(&text, "%s = ", string_at(local, "variable"));
        else if (json_object_get(local, "slot"))
            text_printf(&text, "slot %d = ", (int)number_at(local, "slot"));
        compose_value(local, &text);
        text_add(&text, json_is_true(json_object_get(local, "shared")) ? " (shared)" : "");
        page->failed |= text.failed;
        begin_line(page, STYLE_FAINT, number_at(local, "retained"), 5);
        page_printf(page, STYLE_FAINT, "%s ", string_at(local, "id"));
        page_write_fitted(page, STYLE_FAINT, text_string(&text));
        page_newline(page);
    }
}

static void print_thread(struct page *page, const json_t *thread)
{
    SCOPED_ROWS struct rows frames = {.list = json_object_get(thread, "frames")};
    uint64_t count = number_at(thread, "count");
    bool is_virtual = json_is_true(json_object_get(thread, "virtual"));
    page_newline(page);
    begin_line(page, STYLE_STRONG, number_at(thread, "retained"), 0);
    if (count > 1)
        page_printf(page, STYLE_ACCENT, "%s %s%ss with this stack; the locals are of ",
                    readable_count(count).text, is_virtual ? "virtual " : "",
                    json_object_get(thread, "suspended") ? string_at(thread, "class") : "thread");
    else if (is_virtual)
        page_write(page, STYLE_ACCENT, "virtual ");
    if (json_object_get(thread, "label"))
        page_printf(page, STYLE_ACCENT, "%s %s", string_at(thread, "label"),
                    string_at(thread, "id"));
    else
        page_printf(page, STYLE_ACCENT, "thread \"%s\"", string_at(thread, "name"));
    if (json_object_get(thread, "state"))
        page_printf(page, STYLE_PLAIN, ", %s%s", string_at(thread, "state"),
                    json_is_true(json_object_get(thread, "daemon")) ? ", daemon" : "");
    if (json_is_true(json_object_get(thread, "out_of_memory")))
        page_write(page, STYLE_ALERT, ": RAN OUT OF MEMORY");
    page_newline(page);
    for (const json_t *frame; (frame = rows_next(&frames));)
        print_frame(page, frame);
    if (omitted_from(thread, "frames")) {
        begin_line(page, STYLE_FAINT, 0, 2);
        page_printf(page, STYLE_FAINT, "(%s more)",
                    readable_count(omitted_from(thread, "frames")).text);
        page_newline(page);
    }
}

/* Other than the thread itself. A new reference, or NULL. */
static json_t *largest_local(const json_t *thread)
{
    json_t *best = NULL;
    SCOPED_ROWS struct rows frames = {.list = json_object_get(thread, "frames")};
    for (const json_t *frame; (frame = rows_next(&frames));) {
        const json_t *locals = json_object_get(frame, "locals");
        for (size_t i = 0; i < json_array_size(locals); i++) {
            json_t *local = json_array_get(locals, i);
            if (number_at(local, "retained") <= number_at(best, "retained") ||
                strcmp(string_at(local, "id"), string_at(thread, "id")) == 0)
                continue;
            json_decref(best);
            best = json_incref(local);
        }
    }
    return best;
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *threads = json_object_get(answer->result, "threads");
    uint64_t count = number_at(answer->result, "count");
    if (count)
        page_printf(page, STYLE_PLAIN, "%s thread%s, retaining %s", readable_count(count).text,
                    plural(count), readable_size(number_at(answer->result, "retained")).text);
    else if (answer->snapshot->heap.threads.count)
        page_printf(page, STYLE_PLAIN, "No thread's name matches '%s'.", answer->request->argument);
    else
        page_write(page, STYLE_PLAIN, "This dump records no threads or stacks.");
    if (json_object_get(answer->result, "suspended"))
        page_printf(page, STYLE_PLAIN, "; coroutines, generators and finished frames: %s",
                    readable_count(number_at(answer->result, "suspended")).text);
    page_newline(page);
    SCOPED_ROWS struct rows rows = {.list = threads};
    for (const json_t *thread; (thread = rows_next(&rows));)
        print_thread(page, thread);
    print_omitted(page, answer->result);
    json_auto_t *local = largest_local(json_array_get(threads, 0));
    const char *id = string_at(local ? local : json_array_get(threads, 0), "id");
    print_next(page, answer, *id ? "show" : "leaks", *id ? id : NULL);
}

static const struct option_spec OPTIONS[] = {
    {"depth", "N", "how many frames of each stack to show, from 1 to 200",
     AS_DEPTH(struct threads_options)},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "every stack, with what its frames hold",
    "app.hprof 'http-*' --depth 10",
    "the top ten frames of some threads",
    NULL,
};

const struct view THREADS_VIEW = {
    .name = "threads",
    .argument = "[GLOB]",
    .summary = "each thread's stack, with its frames' locals and retained sizes",
    .description =
        "Lists the threads, largest first, after any that ran out of memory. Under each frame are "
        "its local variables. One marked shared is also held from outside the thread. Threads "
        "with the same stack are one row. Python's coroutines, generators and finished frames are "
        "listed too. GLOB picks threads by name.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct threads_options, 0),
    .default_limit = 50,
    .reads_values = true,
    .build = build,
    .print = print,
};
