#include "views/dump/findings.h"

#include "base/quantity.h"
#include "languages/holder.h"
#include "views/dump/origins.h"

#define PRINTED_GARBAGE_CLASSES 3

void findings_free(struct findings *findings)
{
    crowds_free(&findings->crowds);
    cycle_free(&findings->garbage.cycle);
}

static const struct {
    const char *kind;
    const char *what;
} SHORTAGES[] = {
    [SHORT_OF_UNKNOWN] = {"unknown", "memory"},
    [SHORT_OF_HEAP] = {"heap", "heap"},
    [SHORT_OF_ARRAY] = {"array", "room for one array"},
    [SHORT_OF_ARRAY_OR_METASPACE] = {"array-or-metaspace", "room for one array, or of metaspace,"},
    [SHORT_OF_METASPACE] = {"metaspace", "metaspace"},
    [SHORT_OF_DIRECT] = {"direct", "direct memory"},
    [SHORT_OF_THREADS] = {"threads", "native threads"},
};

/* Sets `location` and `thread`. */
static bool describe_frame(struct answer *answer, json_t *row, const struct frame *frame,
                           enum holder_style style)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    SCOPED_TEXT struct text place = {0};
    SCOPED_TEXT struct text thread = {0};
    if (heap_frame_site(&answer->snapshot->heap, frame))
        interpreter->language->add_site(&answer->snapshot->heap, frame, &place);
    add_thread_name(interpreter, frame->thread, style, &thread);
    return answer_set_text(answer, row, "location", &place) &&
           answer_set_text(answer, row, "thread", &thread);
}

static bool explain_metaspace(struct answer *answer, struct text *evidence)
{
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED(map_free) struct map loaders = {0};
    uint64_t classes = 0;
    for (const struct type *type = heap->types.at; type < array_end(&heap->types); type++) {
        classes += type->node != NONE;
        if (!map_put(&loaders, type->loader, 0, answer->error))
            return false;
    }
    text_printf(evidence, "It holds %s classes, from %s class loader%s.",
                readable_count(classes).text, readable_count(loaders.count).text,
                plural(loaders.count));
    return true;
}

static bool explain_shortage(struct answer *answer, const struct out_of_memory *found,
                             uint64_t live, struct text *evidence)
{
    if (found->error != NONE) {
        text_add(evidence, "The program has kept that OutOfMemoryError, and ran on.");
        return true;
    }
    if (found->shortage == SHORT_OF_METASPACE)
        return explain_metaspace(answer, evidence);
    if (!found->limit)
        return true;
    text_printf(evidence, "The heap was %s%s full (%s of %s)",
                found->shortage == SHORT_OF_HEAP ? "" : "only ",
                readable_share(share_of(live, found->limit)).text, readable_size(live).text,
                readable_size(found->limit).text);
    text_add(evidence, found->shortage == SHORT_OF_ARRAY
                           ? ", so a single allocation asked for more than was free. Check where "
                             "its length comes from."
                           : ".");
    return true;
}

static bool add_out_of_memory(struct answer *answer, struct out_of_memory *found)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    const struct tree *tree = &answer->snapshot->tree;
    const struct finding_rules *rules = interpreter->language->findings;
    uint64_t live = tree_reachable(tree).bytes;
    *found = (struct out_of_memory){.thread = NONE, .error = NONE};
    if (rules &&
        !rules->read_out_of_memory(interpreter, &tree->strength, live, found, answer->error))
        return false;
    if (found->thread == NONE && found->error == NONE)
        return true;
    /* Part of a heap says nothing of how full the whole was. */
    if (answer->snapshot->heap.totals.truncated && found->limit && found->shortage != SHORT_OF_HEAP)
        *found = (struct out_of_memory){.thread = found->thread, .error = NONE};
    SCOPED_TEXT struct text evidence = {0};
    json_t *row = json_pack("{ss ss so*}", "kind", SHORTAGES[found->shortage].kind, "description",
                            SHORTAGES[found->shortage].what, "heap_limit",
                            found->limit ? json_integer((json_int_t)found->limit) : NULL);
    if (!answer_set(answer, answer->result, "out_of_memory", row) ||
        !explain_shortage(answer, found, live, &evidence) ||
        !answer_set_text(answer, row, "evidence", &evidence))
        return false;
    if (found->thread == NONE)
        return answer_set(answer, row, "id",
                          json_string(inspect_id(&interpreter->inspector, found->error).text));
    struct frame frame = telling_frame(interpreter, found->thread, 1);
    return describe_frame(answer, row, &frame, HOLDER_EXACT);
}

static bool describe_objects(struct answer *answer, json_t *crowd, const char *key,
                             const struct crowd_objects *objects)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_TEXT struct text field = {0};
    if (!objects->count)
        return true;
    if (objects->via.name)
        text_printf(&field, "%s.%s", heap_type_name(heap, objects->via.declared_in),
                    objects->via.name);
    json_t *row = json_pack("{sI ss ss}", "count", (json_int_t)objects->count, "class",
                            heap_class_name(heap, objects->example), "id",
                            inspect_id(&interpreter->inspector, objects->example).text);
    return answer_set(answer, crowd, key, row) && answer_set_text(answer, row, "field", &field);
}

static bool add_crowds(struct answer *answer, crowd_list *crowds)
{
    if (!find_crowds(&answer->snapshot->interpreter, &answer->snapshot->tree, answer->work->threads,
                     crowds, answer->error))
        return false;
    json_t *list =
        crowds->count ? answer_new_list(answer, answer->result, "waiting_threads") : NULL;
    for (const struct crowd *crowd = crowds->at; crowd < array_end(crowds); crowd++) {
        json_t *row = list ? answer_new_row(answer, list) : NULL;
        if (!row ||
            !answer_merge(answer, row,
                          json_pack("{sI sI sb sb sI}", "count", (json_int_t)crowd->threads.count,
                                    "retained", (json_int_t)crowd->retained, "virtual",
                                    crowd->is_virtual, "idle", crowd->is_idle, "open_pools",
                                    (json_int_t)crowd->open_pools)) ||
            !describe_frame(answer, row, &crowd->place, HOLDER_EXAMPLE) ||
            !describe_objects(answer, row, "blockers", &crowd->blockers) ||
            !describe_objects(answer, row, "pools", &crowd->pools))
            return false;
    }
    return true;
}

/* A suspect's `contents` and the garbage's `classes` have other names for the same. */
static json_t *pack_classes(const struct heap *heap, const struct garbage_part *part,
                            const char *name_key, const char *bytes_key)
{
    json_t *list = json_array();
    for (const struct garbage_class *row = part->classes;
         row < part->classes + GARBAGE_CLASSES && row->amount.bytes; row++)
        json_array_append_new(list,
                              json_pack("{ss sI sI}", name_key, heap_type_name(heap, row->type),
                                        "count", (json_int_t)row->amount.count, bytes_key,
                                        (json_int_t)row->amount.bytes));
    return list;
}

static double share_of_dump(const struct tree *tree, uint64_t bytes)
{
    return share_of(bytes, tree->by_strength[UNREACHABLE].bytes + tree_reachable(tree).bytes);
}

static bool add_garbage(struct answer *answer, struct findings *findings)
{
    struct snapshot *snapshot = answer->snapshot;
    const struct garbage *garbage = &findings->garbage;
    /* A file does not say whether a collection came first, unless the heap had run out. */
    bool was_collected =
        (heap_was_full(findings) && findings->out_of_memory.shortage == SHORT_OF_HEAP) ||
        (strcmp(string_at(json_object_get(answer->result, "snapshot"), "method"), "runtime") == 0 &&
         !answer->request->dump.no_gc);
    if (!find_garbage(&snapshot->interpreter, &snapshot->tree, was_collected, &findings->garbage,
                      answer->error))
        return false;
    struct amount all = garbage->all.amount;
    return !all.bytes ||
           answer_set(answer, answer->result, "garbage",
                      json_pack("{sI sI sf ss* so}", "objects", (json_int_t)all.count, "bytes",
                                (json_int_t)all.bytes, "share",
                                share_of_dump(&snapshot->tree, all.bytes), "holder",
                                garbage->holder ? garbage->holder->holder : NULL, "classes",
                                pack_classes(&snapshot->heap, &garbage->all, "class", "bytes")));
}

bool add_findings(struct answer *answer, struct findings *findings)
{
    return interpreter_find_owners(&answer->snapshot->interpreter, answer->error) &&
           add_out_of_memory(answer, &findings->out_of_memory) &&
           add_crowds(answer, &findings->crowds) && add_garbage(answer, findings);
}

static json_t *pack_garbage_cause(const struct heap *heap, const struct garbage *garbage)
{
    const struct cycle *cycle = &garbage->cycle;
    SCOPED_TEXT struct text evidence = {0};
    if (cycle->links.chars.count)
        text_printf(&evidence, "%s of it is kept by cycles such as %s.%s",
                    cycle->keeps_most ? "Most" : "Some", text_string(&cycle->links),
                    heap_has_fact(heap, COLLECTOR_OFF_FACT)  ? " The collector is off."
                    : heap_has_fact(heap, COLLECTOR_ON_FACT) ? " The collector is on."
                                                             : "");
    return json_pack("{ss ss ss ss*}", "name",
                     evidence.chars.count ? "uncollected-cycles" : "unrecorded-roots", "why",
                     garbage->holder->why, "fix", garbage->holder->fix, "evidence",
                     evidence.chars.count ? text_string(&evidence) : NULL);
}

static json_t *pack_garbage_suspect(struct snapshot *snapshot, const struct garbage *garbage)
{
    const struct cycle *cycle = &garbage->cycle;
    const struct garbage_class *largest =
        cycle->links.chars.count
            ? &(struct garbage_class){heap_type_of(&snapshot->heap, cycle->node),
                                      cycle->node,
                                      {cycle->count, 0}}
            : garbage->held.classes;
    const char *name = heap_type_name(&snapshot->heap, largest->type);
    uint64_t bytes = garbage->held.amount.bytes;
    return json_pack("{ss ss sI ss+++ sI sf ss s[] so so s[]}", "id",
                     inspect_id(&snapshot->interpreter.inspector, largest->example).text, "class",
                     name, "count", (json_int_t)largest->amount.count, "description",
                     "objects that no recorded root reaches, such as ",
                     readable_count(largest->amount.count).text, " ", name, "retained",
                     (json_int_t)bytes, "share", share_of_dump(&snapshot->tree, bytes), "holder",
                     garbage->holder->holder, "other_holders", "cause",
                     pack_garbage_cause(&snapshot->heap, garbage), "contents",
                     pack_classes(&snapshot->heap, &garbage->held, "name", "shallow"), "path");
}

bool add_garbage_suspect(struct answer *answer, const struct garbage *garbage, uint64_t threshold,
                         uint64_t fail_over)
{
    json_t *list = json_object_get(answer->result, "suspects");
    uint64_t bytes = garbage->held.amount.bytes;
    if (!garbage->holder || bytes < threshold)
        return true;
    size_t rank = 0;
    for (const json_t *row = NULL; (row = json_array_get(list, rank)); rank++)
        if (number_at(row, "retained") +
                (uint64_t)json_integer_value(json_object_get(row, "off_heap")) <
            bytes)
            break;
    if (!rank && bytes > fail_over)
        error_set(&answer->verdict, ERROR_FAILED, "%s hold %s, which is over the limit of %s",
                  garbage->holder->holder, readable_size(bytes).text,
                  readable_size(fail_over).text);
    if (json_array_insert_new(list, rank, pack_garbage_suspect(answer->snapshot, garbage)) != 0)
        return fail_memory(answer->error);
    if (!describe_garbage_allocations(answer, json_array_get(list, rank)))
        return false;
    if (json_array_size(list) <= answer->request->limit)
        return true;
    json_array_remove(list, json_array_size(list) - 1);
    return answer_omit(answer, answer->result, NULL, omitted_from(answer->result, NULL) + 1);
}

static void print_paragraph(struct page *page, const char *title, const struct text *text)
{
    page_write(page, STYLE_ALERT, title);
    page_write(page, STYLE_PLAIN, text_string(text));
    page->failed |= text->failed;
    page_newline(page);
    page_newline(page);
}

static void print_out_of_memory(struct page *page, const json_t *found)
{
    SCOPED_TEXT struct text text = {0};
    if (json_object_get(found, "id"))
        text_printf(&text, "the program ran out of %s earlier (%s).",
                    string_at(found, "description"), string_at(found, "id"));
    else
        text_printf(&text, "%s ran out of %s%s%s.", string_at(found, "thread"),
                    string_at(found, "description"),
                    json_object_get(found, "location") ? " in " : "", string_at(found, "location"));
    if (json_object_get(found, "evidence"))
        text_printf(&text, " %s", string_at(found, "evidence"));
    print_paragraph(page, "Out of memory: ", &text);
}

/* `the Semaphore in Gateway.permits`, `1,500 ThreadPoolExecutor`. */
static void compose_objects(const struct language *language, const json_t *objects,
                            struct text *text)
{
    uint64_t count = number_at(objects, "count");
    bool is_named = json_object_get(objects, "field");
    text_printf(text, "%s %s",
                count > 1  ? readable_count(count).text
                : is_named ? "the"
                           : "one",
                language->short_name(string_at(objects, "class")));
    if (is_named)
        text_printf(text, "%s in %s", count > 1 ? ", such as that" : "",
                    string_at(objects, "field"));
}

static void print_crowd(struct page *page, const struct language *language, const json_t *crowd)
{
    SCOPED_TEXT struct text text = {0};
    const json_t *blockers = json_object_get(crowd, "blockers");
    const json_t *pools = json_object_get(crowd, "pools");
    bool is_idle = json_is_true(json_object_get(crowd, "idle"));
    uint64_t open = number_at(crowd, "open_pools");
    text_printf(&text, "%s %s%s", readable_count(number_at(crowd, "count")).text,
                json_is_true(json_object_get(crowd, "virtual")) ? "virtual " : "",
                string_at(crowd, "thread"));
    if (is_idle)
        text_add(&text, " are idle, and wait for work");
    else
        text_printf(&text, " wait in %s", string_at(crowd, "location"));
    if (blockers && !is_idle) {
        text_add(&text, ", on ");
        compose_objects(language, blockers, &text);
    }
    if (pools) {
        text_add(&text, ". They belong to ");
        if (number_at(pools, "count") > 1 && !json_object_get(pools, "field"))
            text_printf(&text, "%s pools (%s)", readable_count(number_at(pools, "count")).text,
                        language->short_name(string_at(pools, "class")));
        else
            compose_objects(language, pools, &text);
    }
    if (is_idle && open > 1)
        text_printf(&text, ", %s of which were never shut down",
                    open == number_at(pools, "count") ? "all" : readable_count(open).text);
    text_add(&text, ".");
    print_paragraph(page, "Threads: ", &text);
}

static void print_garbage(struct page *page, const struct language *language, const json_t *garbage)
{
    SCOPED_TEXT struct text text = {0};
    const json_t *classes = json_object_get(garbage, "classes");
    text_printf(&text, "%s (%s of the dump) is unreachable",
                readable_size(number_at(garbage, "bytes")).text,
                readable_share(real_at(garbage, "share")).text);
    for (size_t i = 0; i < MIN(json_array_size(classes), PRINTED_GARBAGE_CLASSES); i++) {
        const json_t *row = json_array_get(classes, i);
        text_printf(&text, "%s %s in %s %s", i ? "," : ":",
                    readable_size(number_at(row, "bytes")).text,
                    readable_count(number_at(row, "count")).text, string_at(row, "class"));
    }
    if (json_object_get(garbage, "holder"))
        text_printf(&text, ". %s held by %s.",
                    language->counts_references ? "It is" : "Much of it is not dead, but",
                    string_at(garbage, "holder"));
    else
        text_add(&text, ". A collection would free it; if this dump was taken after one, "
                        "something that it does not record holds it.");
    print_paragraph(page, "Garbage: ", &text);
}

void print_findings(struct page *page, const struct answer *answer)
{
    const json_t *crowds = json_object_get(answer->result, "waiting_threads");
    if (json_object_get(answer->result, "out_of_memory"))
        print_out_of_memory(page, json_object_get(answer->result, "out_of_memory"));
    for (size_t i = 0; i < json_array_size(crowds); i++)
        print_crowd(page, answer->snapshot->interpreter.language, json_array_get(crowds, i));
    if (json_object_get(answer->result, "garbage"))
        print_garbage(page, answer->snapshot->interpreter.language,
                      json_object_get(answer->result, "garbage"));
}
