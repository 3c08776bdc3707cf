#include "views/dump/objects.h"

#include "base/quantity.h"
#include "views/dump/origins.h"

#include <string.h>

bool describe_object(struct answer *answer, json_t *row, uint32_t node, uint32_t type)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    SCOPED_TEXT struct text label = {0};
    interpreter->language->add_label(interpreter, node, &label);
    return answer_merge(answer, row,
                        json_pack("{ss ss}", "id", inspect_id(&interpreter->inspector, node).text,
                                  "class", heap_type_name(&answer->snapshot->heap, type))) &&
           answer_set_text(answer, row, "label", &label);
}

bool describe_position(struct answer *answer, json_t *row, uint32_t position)
{
    const struct tree *tree = &answer->snapshot->tree;
    const struct shape *shape = &answer->snapshot->heap.shapes.at[tree_shape_at(tree, position)];
    uint64_t retained = tree_retained(tree, position);
    uint32_t distance = inspect_details(&answer->snapshot->heap, tree->node.at[position]).distance;
    return describe_object(answer, row, tree->node.at[position], shape->type) &&
           (distance == NONE || answer_set(answer, row, "distance", json_integer(distance))) &&
           answer_merge(answer, row,
                        json_pack("{sI sI sf}", "shallow", (json_int_t)shape->size, "retained",
                                  (json_int_t)retained, "share", tree_share(tree, retained)));
}

bool describe_reference(struct answer *answer, json_t *row, const struct step *step,
                        bool with_index)
{
    bool is_hidden = hides_name(&answer->snapshot->interpreter, &step->via);
    const struct field hidden = {FIELD_KEY, .strength = step->via.strength};
    const struct field *field = is_hidden ? &hidden : &step->via;
    const char *name = field->kind == FIELD_ROOT ? field->root_kind : field->name;
    bool indexed = with_index && field->index != NONE &&
                   (field->kind == FIELD_ELEMENT || field->kind == FIELD_FRAME);
    SCOPED_TEXT struct text via = {0};
    add_reference(&via, field, with_index && !is_hidden);
    return answer_set_text(answer, row, "via", &via) &&
           answer_merge(answer, row,
                        json_pack("{ss ss* ss}", "kind", field_kind_name(field->kind), "name", name,
                                  "strength", strength_name(field->strength))) &&
           (field->kind != FIELD_ROOT || !field->name ||
            answer_set(answer, row, "variable", json_string(field->name))) &&
           (!indexed || answer_set(answer, row, "index", json_integer((json_int_t)field->index))) &&
           (step->link != LINK_INSIDE || answer_set(answer, row, "inside", json_true()));
}

bool describe_path(struct answer *answer, json_t *holder, const struct path *path)
{
    json_t *steps = answer_new_list(answer, holder, "path");
    for (size_t i = 0; steps && i < path->length; i++) {
        const struct step *step = &path->steps[i];
        json_t *row = answer_new_row(answer, steps);
        if (!row ||
            !describe_object(answer, row, step->node,
                             heap_type_of(&answer->snapshot->heap, step->node)) ||
            !describe_reference(answer, row, step, true) || !describe_root(answer, row, step) ||
            (step->folded &&
             !answer_set(answer, row, "folded", json_integer((json_int_t)step->folded))))
            return false;
    }
    return steps;
}

bool describe_classes(struct answer *answer, json_t *row, const char *key,
                      const struct contents *contents, size_t most)
{
    struct long_list list = answer_long_list(answer, row, key);
    for (size_t i = 0; list.rows && i < MIN(contents->by_type.count, most); i++) {
        const struct type_amount *part = &contents->by_type.at[i];
        if (!long_list_add(answer, &list,
                           json_pack("{ss sI sI}", "name",
                                     heap_type_name(&answer->snapshot->heap, part->type), "count",
                                     (json_int_t)part->amount.count, "shallow",
                                     (json_int_t)part->amount.bytes)))
            return false;
    }
    return list.rows;
}

const char *spoken_name(const struct snapshot *snapshot, const char *name)
{
    const struct language *language = snapshot->interpreter.language;
    return language->is_runtime_class(name) ? language->short_name(name) : name;
}

const char *object_name(const json_t *row)
{
    return string_at(row, json_object_get(row, "label") ? "label" : "class");
}

void compose_object(const json_t *row, struct text *text)
{
    if (json_object_get(row, "via"))
        text_printf(text, "%s ", string_at(row, "via"));
    text_add(text, object_name(row));
}
