#include "views/dump/suspect_contents.h"

#include "base/quantity.h"
#include "views/dump/objects.h"

/* Adding up the sizes of collections reads each from the file. */
#define MOST_COLLECTIONS_TO_SIZE 100000

struct pile {
    uint64_t count;
    struct example element;
    struct example key;
    bool count_known;
    bool is_map;
};

static uint64_t count_of_type(const struct contents *contents, uint32_t type)
{
    for (size_t i = 0; i < contents->by_type.count; i++)
        if (contents->by_type.at[i].type == type)
            return contents->by_type.at[i].amount.count;
    return 0;
}

static struct pile measure_elements(struct snapshot *snapshot, const struct suspect *suspect,
                                    const struct contents *contents)
{
    struct interpreter *interpreter = &snapshot->interpreter;
    const u32_array *members = &suspect->accumulation.members;
    struct collection first =
        interpreter->language->describe_collection(interpreter, suspect_step(suspect)->node, true);
    struct pile pile = {first.size, first.element, first.key, first.size_known, first.is_map};
    if (suspect->count != 1) {
        pile.count = 0;
        pile.count_known &=
            suspect->count == members->count && members->count <= MOST_COLLECTIONS_TO_SIZE;
        for (size_t i = 0; pile.count_known && i < members->count; i++)
            pile.count += interpreter->language
                              ->describe_collection(interpreter,
                                                    snapshot->tree.node.at[members->at[i]], false)
                              .size;
    }
    if (!pile.count_known)
        pile.count =
            pile.element.node == NONE
                ? 0
                : count_of_type(contents, heap_type_of(&snapshot->heap, pile.element.node));
    return pile;
}

static void add_elements(const struct snapshot *snapshot, struct pile pile, bool in_several,
                         struct text *text)
{
    const struct heap *heap = &snapshot->heap;
    const char *element = pile.element.node == NONE
                              ? NULL
                              : spoken_name(snapshot, heap_class_name(heap, pile.element.node));
    const char *entries = pile.count == 1 ? "entry" : "entries";
    if (!pile.count_known && !pile.count)
        return;
    text_printf(text, "%s of %s%s %s", in_several ? " with a total" : "",
                pile.count_known ? "" : "at least ", readable_count(pile.count).text,
                element && !pile.is_map && pile.element.typical ? element : entries);
    /* Keys such as strings and numbers go without saying. */
    if (pile.key.node != NONE && pile.key.typical &&
        !snapshot->interpreter.language->is_runtime_class(heap_class_name(heap, pile.key.node)))
        text_printf(text, ", keys %s", heap_class_name(heap, pile.key.node));
    if (element && !pile.element.typical)
        text_printf(text, ", %s %s", pile.is_map ? "values including" : "including", element);
    else if (element && pile.is_map)
        text_printf(text, ", values %s", element);
}

struct keyed {
    uint64_t count;
    uint32_t sample[COLLECTION_SAMPLE];
};

static bool count_keyed(void *context, const struct field *field)
{
    struct keyed *keyed = context;
    if (field->kind != FIELD_KEY && field->kind != FIELD_ELEMENT)
        return true;
    if (field->target != NONE && keyed->count++ < COLLECTION_SAMPLE)
        keyed->sample[keyed->count - 1] = field->target;
    return true;
}

/* For a plain object that serves as a map. The count is 0 for any other. */
static struct pile measure_dictionary(struct snapshot *snapshot, uint32_t node)
{
    struct keyed keyed = {0};
    inspect_fields(&snapshot->interpreter.inspector, node, count_keyed, &keyed);
    if (keyed.count < COLLECTION_SAMPLE)
        return (struct pile){0};
    return (struct pile){keyed.count,
                         commonest_in_sample(&snapshot->heap, keyed.sample, COLLECTION_SAMPLE),
                         NO_EXAMPLE, true, true};
}

/* Where a class says little, as for functions, one member's label says more. */
static void add_example(struct interpreter *interpreter, struct pile pile, struct text *text)
{
    SCOPED_TEXT struct text label = {0};
    if (pile.count > 1 && pile.element.node != NONE)
        interpreter->language->add_label(interpreter, pile.element.node, &label);
    if (label.chars.count)
        text_printf(text, ", such as %s", text_string(&label));
}

static void add_payload(struct snapshot *snapshot, const struct payload *payload, bool after_count,
                        struct text *text)
{
    text_printf(text, "%s holding %s %s", after_count ? "," : "",
                readable_count(payload->amount.count).text,
                heap_type_name(&snapshot->heap, payload->type));
    if (payload->key != NONE && !snapshot->interpreter.hides_text) {
        text_add(text, " under ");
        add_quoted_text(&snapshot->interpreter, payload->key, text);
    }
}

static void add_container(const struct snapshot *snapshot, const struct step *step,
                          const char *lead, struct text *text)
{
    const char *name =
        snapshot->interpreter.language->short_name(heap_class_name(&snapshot->heap, step->node));
    text_printf(text, "%s %s %s", lead, *name && strchr("AEIOUaeio", *name) ? "an" : "a", name);
}

/* ", in a HashMap and an ArrayDeque", for a crowd that several containers share. */
static void add_containers(const struct snapshot *snapshot, const struct suspect *suspect,
                           struct text *text)
{
    size_t joint = joint_owners(suspect);
    if (!joint || suspect->common_steps == suspect->path.length)
        return;
    add_container(snapshot, &suspect->path.steps[suspect->anchor_step], ", in", text);
    for (size_t i = 0; i < joint; i++) {
        const struct path *path = &suspect->others.at[i].path;
        add_container(snapshot, &path->steps[path->length - 1], i + 1 < joint ? "," : " and", text);
    }
}

bool describe_pile(struct answer *answer, json_t *row, const struct suspect *suspect,
                   const struct contents *contents)
{
    struct snapshot *snapshot = answer->snapshot;
    const struct heap *heap = &snapshot->heap;
    uint32_t node = suspect_step(suspect)->node;
    uint32_t type = heap_type_of(heap, node);
    const char *name = spoken_name(snapshot, heap_type_name(heap, type));
    struct pile pile = {suspect->count, {node, true}, NO_EXAMPLE, true, false};
    struct array_info array;
    struct pile dictionary;
    SCOPED_TEXT struct text text = {0};
    if (suspect->accumulation.kind == ACCUMULATES_LINKS) {
        pile.count = count_of_type(contents, type);
        text_printf(&text, "%s linked %s", readable_count(pile.count).text, name);
    } else if (suspect->count != 1) {
        text_printf(&text, "%s %s",
                    suspect->count ? readable_count(suspect->count).text : "several", name);
    } else {
        text_add(&text, json_object_get(row, "label") ? object_name(row) : name);
    }

    if (suspect->accumulation.kind == ACCUMULATES_ELEMENTS) {
        pile = measure_elements(snapshot, suspect, contents);
        add_elements(snapshot, pile, suspect->count != 1, &text);
    } else if (suspect->count == 1 && suspect->accumulation.kind == ACCUMULATES_NOTHING &&
               inspect_array(&snapshot->interpreter.inspector, node, &array)) {
        text_printf(&text, " of length %s", readable_count(array.length).text);
    } else if (suspect->count == 1 && suspect->accumulation.kind == ACCUMULATES_NOTHING &&
               (dictionary = measure_dictionary(snapshot, node)).count) {
        pile = dictionary;
        add_elements(snapshot, pile, false, &text);
    }
    add_example(&snapshot->interpreter, pile, &text);
    add_containers(snapshot, suspect, &text);
    const char *class = pile.element.node == NONE ? NULL : heap_class_name(heap, pile.element.node);
    if (suspect->payload.amount.count && class != heap_type_name(heap, suspect->payload.type) &&
        (pile.key.node == NONE || heap_type_of(heap, pile.key.node) != suspect->payload.type)) {
        add_payload(snapshot, &suspect->payload, pile.count > 1, &text);
        class = heap_type_name(heap, suspect->payload.type);
        pile.count = suspect->payload.amount.count;
    }
    return answer_set_text(answer, row, "description", &text) &&
           answer_set(answer, row, "accumulates",
                      json_pack("{so? ss?}", "count",
                                pile.count || pile.count_known
                                    ? json_integer((json_int_t)pile.count)
                                    : NULL,
                                "class", class));
}
