/* Results are at most a few hundred deep, so these recurse. */
#include "web/sections.h"

#include "render/table.h"
#include "web/html.h"

#include <string.h>

#define LONGEST_TEXT 600

/* The keys that a report has without --strings. One belongs here only if, on a masked heap, its
 * value is a count, size, time or address, a name from the source, or Holdfast's own words about
 * those. */
static const char PUBLIC_KEYS[] =
    /* Any answer's. */
    " bytes children class classes count error file id kind label line name objects omitted "
    "retained "
    "rows shallow share threshold truncated warnings "
    /* Summaries. */
    "collector_off collector_on cycle "
    "application basis blockers garbage heap_limit idle main_class open_pools packages pools "
    "waiting_threads "
    "alignment build_id cut dangling_references description dump dumps event_kinds events "
    "extra_native_bytes file_bytes forked format format_version header_size id_size javacore jvm "
    "language last_event_ns layout lost_definitions lost_events methods missing_blocks modules "
    "names "
    "native_bytes objects_in_other_heaps parent pid reachability recording redacted reference_size "
    "references "
    "root_records roots runtime snapshots stacks started state unknown_chunks unreachable_bytes "
    "unreachable_objects whole written "
    "application basis main_class packages "
    "anonymous_bytes committed_heap_bytes off_heap_change resident_bytes unexplained_bytes "
    "direct_limit metaspace_limit processors settings "
    /* Suspects and holders. */
    "column each more_holders reads watch "
    "accumulates allocations cause contents evidence fix folded holder holders index inside loader "
    "estimated freed_by_one joint off_heap_kinds parts static weakly_held "
    "off_heap other_holders outside_objects path repeats rest strength suspects variable via why "
    /* Objects, paths, loaders and processes. */
    "attachable boot class_objects declared_in distance duplicates ends_here entries from held_by "
    "incomplete instances key let_go loader_retained loaders members next parents paths pin pins "
    "processes referrers resident root sampled softly_kept still_held still_held_bytes stopped "
    "together uid unreachable unreachable_count unreachable_shallow version worker_of "
    "change history strong target what "
    /* Threads and stacks. */
    "suspended "
    "daemon depth entry_count frames function length locals location managed method module native "
    "method_class out_of_memory shared slot stack thread thread_id threads virtual "
    /* Waste and growth. */
    "added added_bytes bytes_change copies count_change counts growth kinds new_ids note "
    "objects_change removed removed_bytes saving shallow_change sizes steady values waste "
    /* References and allocations. */
    "age_ns allocated_bytes changes collections created deleted duration_ns errors live_bytes "
    "live_objects live_samples object oldest_ns outstanding peak points polled reference "
    "released_from_before samples sites taken time_ns tree unattributed uncertain unexplained "
    "unjudged_bytes watched "
    /* Traces. */
    "access branches callee callees calls caught caveats dropped exceptions field fields "
    "found_running use "
    "instance last left_alone lines not_taken other_instances other_threads reason "
    "rewritten_classes "
    "rewritten_methods self_ns targets thrown total_ns type unwinds "
    /* Roots. */
    "afterwards base collection finished fixing_time_ns invalid invalid_registers invalid_slots "
    "new_value number object_moved_to offset pc register registers return_address slots start "
    "unfixed ";

/* The keys of these objects are Holdfast's names for kinds of root, strength and waste. */
static const char TABLES[] = " kinds reachability roots ";

static bool is_listed(const char *list, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = list; length && (at = strstr(at + 1, key));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void keep_listed(json_t *value, bool is_table, bool has_addresses)
{
    const char *key = NULL;
    json_t *member = NULL;
    void *next = NULL;
    json_object_foreach_safe(value, next, key, member)
    {
        if (is_table || is_listed(PUBLIC_KEYS, key) || starts_with(key, "omitted_") ||
            (starts_with(key, "more_") && json_is_boolean(member)) ||
            (has_addresses && strcmp(key, "value") == 0))
            keep_listed(member, json_is_object(member) && is_listed(TABLES, key), has_addresses);
        else
            json_object_del(value, key);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        keep_listed(json_array_get(value, i), false, has_addresses);
}

void keep_public_keys(json_t *result, const char *section)
{
    keep_listed(result, false, strcmp(section, "roots") == 0);
}

static void cut_text(json_t *string)
{
    char cut[LONGEST_TEXT + sizeof "..."];
    const char *text = json_string_value(string);
    size_t length = LONGEST_TEXT;
    while ((text[length] & 0xc0) == 0x80)
        length--;
    memcpy(mempcpy(cut, text, length), "...", sizeof "...");
    json_string_setn(string, cut, length + strlen("..."));
}

struct cut {
    size_t most_rows;
    size_t most_depth; /* of lists in lists */
    bool has_cut;
    bool failed;
};

static void note_omitted(json_t *holder, const char *list, size_t rows, struct cut *cut)
{
    char key[64];
    snprintf(key, sizeof key, "omitted_%s", list);
    json_t *before = json_object_get(json_object_get(holder, key), "rows");
    json_int_t all = json_integer_value(before) + (json_int_t)rows;
    cut->failed |= json_object_set_new(holder, key, json_pack("{sI}", "rows", all)) != 0;
    cut->has_cut = true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void apply_cut(json_t *value, struct cut *cut, size_t depth)
{
    const char *key = NULL;
    json_t *member = NULL;
    if (json_string_length(value) > LONGEST_TEXT + strlen("..."))
        cut_text(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        apply_cut(json_array_get(value, i), cut, depth + 1);
    json_object_foreach (value, key, member) {
        size_t size = json_array_size(member);
        size_t most = depth < cut->most_depth ? cut->most_rows : 0;
        /* Numbers in a list are a point or a series, and mean nothing in part. */
        if (size > most && !json_is_number(json_array_get(member, 0))) {
            while (json_array_size(member) > most)
                json_array_remove(member, json_array_size(member) - 1);
            note_omitted(value, key, size - most, cut);
        }
        apply_cut(member, cut, depth);
    }
}

/* What the nodes of the results' trees are measured in. */
static const char *const WEIGHTS[] = {"retained", "total_ns", "allocated_bytes", "live_bytes"};

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool cut_twigs(json_t *nodes, const double least[COUNT_OF(WEIGHTS)])
{
    bool has_cut = false;
    for (size_t i = json_array_size(nodes); i--;) {
        json_t *node = json_array_get(nodes, i);
        bool stays = false;
        for (size_t weight = 0; weight < COUNT_OF(WEIGHTS); weight++)
            stays |= (double)number_at(node, WEIGHTS[weight]) > least[weight];
        has_cut |= stays ? cut_twigs(json_object_get(node, "children"), least)
                         : json_array_remove(nodes, i) == 0;
    }
    return has_cut;
}

static bool thin_tree(json_t *result, double share)
{
    json_t *tree = json_object_get(result, json_object_get(result, "tree") ? "tree" : "holders");
    double least[COUNT_OF(WEIGHTS)] = {0};
    for (size_t i = 0; i < json_array_size(tree); i++)
        for (size_t weight = 0; weight < COUNT_OF(WEIGHTS); weight++)
            least[weight] += share * (double)number_at(json_array_get(tree, i), WEIGHTS[weight]);
    return cut_twigs(tree, least);
}

bool fit_result(json_t *result, size_t most_bytes, struct error *error)
{
    SCOPED_TEXT struct text text = {0};
    struct cut cut = {.most_rows = SIZE_MAX, .most_depth = SIZE_MAX};
    for (size_t rows = 3000;; rows = rows * 3 / 4) {
        apply_cut(result, &cut, 0);
        text_clear(&text);
        add_inert_json(&text, result);
        if (text.failed || text.chars.count <= most_bytes || !cut.most_rows)
            break;
        cut.has_cut |= thin_tree(result, 0.25 / (double)(rows + 1));
        cut.most_rows = rows;
        cut.most_depth = 4 * rows;
    }
    text.failed |= cut.failed;
    return text_check(&text, error) &&
           (!cut.has_cut || !json_object_set_new(result, "shortened", json_true()) ||
            fail_memory(error));
}
