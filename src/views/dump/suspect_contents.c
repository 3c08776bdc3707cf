#include "views/dump/suspect_contents.h"

#include "base/quantity.h"
#include "views/dump/objects.h"

/* Adding up the sizes of collections reads each from the file. */
#define MOST_COLLECTIONS_TO_SIZE 100000

struct elements {
    uint64_t count;
    struct example element;
    struct example key;
    bool count_known;
    bool is_map;
};

static struct elements measure_elements(struct snapshot *snapshot, const struct suspect *suspect,
                                        const struct contents *contents)
{
    struct interpreter *interpreter = &snapshot->interpreter;
    const u32_array *members = &suspect->accumulation.members;
    struct collection first =
        interpreter->language->describe_collection(interpreter, suspect_step(suspect)->node, true);
    struct elements elements = {first.size, first.element, first.key, first.size_known,
                                first.is_map};
    if (suspect->count != 1) {
        elements.count = 0;
        elements.count_known &=
            suspect->count == members->count && members->count <= MOST_COLLECTIONS_TO_SIZE;
        for (size_t i = 0; elements.count_known && i < members->count; i++)
            elements.count += interpreter->language
                                  ->describe_collection(
                                      interpreter, snapshot->tree.node.at[members->at[i]], false)
                                  .size;
    }
    if (!elements.count_known)
        elements.count =
            elements.element.node == NONE
                ? 0
                : count_of_type(contents, heap_type_of(&snapshot->heap, elements.element.node));
    return elements;
}

static void add_elements(const struct snapshot *snapshot, struct elements elements, bool in_several,
                         struct text *text)
{
    const struct heap *heap = &snapshot->heap;
    const char *element = elements.element.node == NONE
                              ? NULL
                              : spoken_name(snapshot, heap_class_name(heap, elements.element.node));
    const char *entries = elements.count == 1 ? "entry" : "entries";
    if (!elements.count_known && !elements.count)
        return;
    text_printf(text, "%s of %s%s %s", in_several ? " with a total" : "",
                elements.count_known ? "" : "at least ", readable_count(elements.count).text,
                element && !elements.is_map && elements.element.typical ? element : entries);
    /* Keys such as strings and numbers go without saying. */
    if (elements.key.node != NONE && elements.key.typical &&
        !snapshot->interpreter.language->is_runtime_class(heap_class_name(heap, elements.key.node)))
        text_printf(text, ", keys %s", heap_class_name(heap, elements.key.node));
    if (element && !elements.element.typical)
        text_printf(text, ", %s %s", elements.is_map ? "values including" : "including", element);
    else if (element && elements.is_map)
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
static struct elements measure_dictionary(struct snapshot *snapshot, uint32_t node)
{
    struct keyed keyed = {0};
    inspect_fields(&snapshot->interpreter.inspector, node, count_keyed, &keyed);
    if (keyed.count < COLLECTION_SAMPLE)
        return (struct elements){0};
    return (struct elements){keyed.count,
                             commonest_in_sample(&snapshot->heap, keyed.sample, COLLECTION_SAMPLE),
                             NO_EXAMPLE, true, true};
}

/* Where a class says little, as for functions, one member's label says more. */
static void add_example(struct interpreter *interpreter, struct elements elements,
                        struct text *text)
{
    SCOPED_TEXT struct text label = {0};
    /* The holder of threads has named one already. */
    if (elements.count > 1 && elements.element.node != NONE &&
        role_of_node(interpreter, elements.element.node) != ROLE_STACK)
        interpreter->language->add_label(interpreter, elements.element.node, &label);
    if (label.chars.count)
        text_printf(text, ", such as %s", text_string(&label));
}

static void add_payload(struct snapshot *snapshot, const struct payload *payload, bool after_count,
                        struct text *text)
{
    text_printf(text, "%s holding %s %s", after_count ? "," : "",
                readable_count(payload->amount.count).text,
                heap_type_name(&snapshot->heap, payload->type));
    if (payload->key != NONE && shows_text(&snapshot->interpreter)) {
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

struct link_search {
    const struct heap *heap;
    uint32_t type;
    const char *name;
};

static bool match_link(void *context, const struct field *field)
{
    struct link_search *search = context;
    if (field->kind == FIELD_INSTANCE && !name_is_data(field) &&
        strcmp(field->name, "__proto__") != 0 &&
        heap_type_of(search->heap, field->target) == search->type)
        search->name = field->name;
    return !search->name;
}

/* Where a class declares no fields, the reader may not know which one makes the chain. */
static void add_link_name(struct interpreter *interpreter, uint32_t node, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct link_search search = {heap, heap_type_of(heap, node), NULL};
    if (interpreter->language->links == &DOTTED_LINKS &&
        owner_of_type(interpreter, search.type) == OWNER_APPLICATION)
        inspect_fields(&interpreter->inspector, node, match_link, &search);
    if (search.name)
        text_printf(text, ", through .%s", search.name);
}

/* ", in instances of Cart", for a crowd whose holder does not name the classes that it goes
 * through. */
static void add_keepers(const struct snapshot *snapshot, const struct suspect *suspect,
                        struct text *text)
{
    const struct interpreter *interpreter = &snapshot->interpreter;
    const struct heap *heap = &snapshot->heap;
    const struct step *steps = suspect->path.steps;
    if (interpreter->language->links != &DOTTED_LINKS || suspect->count < 2 || suspect->noun)
        return;
    for (size_t i = suspect->path.length;
         i-- > MAX(suspect->common_steps, suspect->anchor_step + 1);) {
        uint32_t type = heap_type_of(heap, steps[i].from);
        if (type == heap_type_of(heap, suspect_step(suspect)->node) || i == suspect->common_steps ||
            steps[i].link != LINK_FIELD || owner_of_type(interpreter, type) != OWNER_APPLICATION ||
            is_literal_type(interpreter, type))
            continue;
        text_printf(text, ", in instances of %s", heap_type_name(heap, type));
        return;
    }
}

bool describe_contents_of(struct answer *answer, json_t *row, const struct suspect *suspect,
                          const struct contents *contents)
{
    struct snapshot *snapshot = answer->snapshot;
    const struct heap *heap = &snapshot->heap;
    uint32_t node = suspect_step(suspect)->node;
    uint32_t type = heap_type_of(heap, node);
    const char *name = spoken_name(snapshot, heap_type_name(heap, type));
    struct elements elements = {suspect->count, {node, true}, NO_EXAMPLE, true, false};
    struct array_info array;
    struct elements dictionary;
    SCOPED_TEXT struct text text = {0};
    if (suspect->noun) {
        text_printf(&text, "%s %s", readable_count(suspect->count).text, suspect->noun);
        elements.element = NO_EXAMPLE;
    } else if (suspect->accumulation.kind == ACCUMULATES_LINKS) {
        elements.count = count_of_type(contents, type);
        text_printf(&text, "%s linked %s", readable_count(elements.count).text, name);
        add_link_name(&snapshot->interpreter, node, &text);
    } else if (suspect->count != 1) {
        text_printf(&text, "%s %s",
                    suspect->count ? readable_count(suspect->count).text : "several", name);
    } else {
        text_add(&text, json_object_get(row, "label") ? object_name(row) : name);
    }

    if (suspect->accumulation.kind == ACCUMULATES_ELEMENTS) {
        elements = measure_elements(snapshot, suspect, contents);
        add_elements(snapshot, elements, suspect->count != 1, &text);
    } else if (suspect->count == 1 && suspect->accumulation.kind == ACCUMULATES_NOTHING &&
               inspect_array(&snapshot->interpreter.inspector, node, &array)) {
        text_printf(&text, " of length %s", readable_count(array.length).text);
    } else if (suspect->count == 1 && suspect->accumulation.kind == ACCUMULATES_NOTHING &&
               (dictionary = measure_dictionary(snapshot, node)).count) {
        elements = dictionary;
        add_elements(snapshot, elements, false, &text);
    }
    add_example(&snapshot->interpreter, elements, &text);
    add_containers(snapshot, suspect, &text);
    add_keepers(snapshot, suspect, &text);
    const char *class =
        elements.element.node == NONE ? NULL : heap_class_name(heap, elements.element.node);
    if (suspect->payload.amount.count && class != heap_type_name(heap, suspect->payload.type) &&
        (elements.key.node == NONE ||
         heap_type_of(heap, elements.key.node) != suspect->payload.type)) {
        add_payload(snapshot, &suspect->payload, elements.count > 1, &text);
        class = heap_type_name(heap, suspect->payload.type);
        elements.count = suspect->payload.amount.count;
    }
    return answer_set_text(answer, row, "description", &text) &&
           answer_set(answer, row, "accumulates",
                      json_pack("{so? ss?}", "count",
                                elements.count || elements.count_known
                                    ? json_integer((json_int_t)elements.count)
                                    : NULL,
                                "class", class));
}
