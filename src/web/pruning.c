/* Results are at most a few hundred deep, so these recurse. */
#include "web/pruning.h"

#include "render/table.h"
#include "web/html.h"

#include <string.h>

#define LONGEST_TEXT 600

/* NOLINTNEXTLINE(misc-no-recursion) */
void remove_strings(json_t *result)
{
    const char *key = NULL;
    json_t *member = NULL;
    if (json_is_string(json_object_get(result, "value")))
        json_object_del(result, "value");
    json_object_del(result, "command");
    json_object_foreach (result, key, member)
        remove_strings(member);
    for (size_t i = 0; i < json_array_size(result); i++)
        remove_strings(json_array_get(result, i));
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
};

/* NOLINTNEXTLINE(misc-no-recursion) */
static void apply_cut(json_t *value, struct cut *cut, size_t depth)
{
    const char *key = NULL;
    json_t *member = NULL;
    if (json_string_length(value) > LONGEST_TEXT + strlen("..."))
        cut_text(value);
    json_object_foreach (value, key, member)
        apply_cut(member, cut, depth);
    /* Numbers in a list are a point or a series, and mean nothing in part. */
    if (json_is_number(json_array_get(value, 0)))
        return;
    for (size_t size;
         (size = json_array_size(value)) > (depth < cut->most_depth ? cut->most_rows : 0);) {
        json_array_remove(value, size - 1);
        cut->has_cut = true;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        apply_cut(json_array_get(value, i), cut, depth + 1);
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
    struct cut cut = {SIZE_MAX, SIZE_MAX, false};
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
    return text_check(&text, error) &&
           (!cut.has_cut || !json_object_set_new(result, "shortened", json_true()) ||
            fail_memory(error));
}
