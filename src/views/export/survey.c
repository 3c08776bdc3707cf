#include "views/export/survey.h"

#include "base/quantity.h"
#include "probe/encoding.h"

/* Past so many edges, a set is quicker to ask than their list. */
#define LONGEST_SEARCHED 32

/* Twice as much is read, so that a name that was cut cannot pass for a short one. */
#define LONGEST_NOTED_NAME ((size_t)32)

#define IN_AN_EDGE ((uint64_t)1 << 63)

struct surveying;

/* A thread's own. */
struct surveyor {
    struct surveying *surveying;
    const struct heap *heap;
    struct error *error;
    bool failed;
    struct map place_by_name; /* by address, since names last as long as the heap */
    bitset named_types;

    /* Of the task in hand. */
    u8_array counts;
    u8_array edges;
    u8_array own_names;
    uint64_t next_use;
    uint32_t last_row;

    /* Of the node in hand. */
    uint32_t node;
    struct edge_range targets; /* the graph's */
    const uint32_t *expected;  /* among those; fields mostly come in their order */
    bitset is_target;          /* made only for a node with many */
    bool has_marked_targets;
    uint32_t edge_count;
    uint32_t elements;
    uint32_t last_target;
    char apart[64]; /* keeps the next thread's off its cache lines */
};

struct surveying {
    struct field_survey *survey;
    struct node_tasks *tasks;
    bitset string_types;
    bitset is_class; /* by node */
    ARRAY(struct surveyor) surveyors;

    pthread_mutex_t lock; /* for this, and the survey's notes and names */
    struct map place_by_name;
};

void field_survey_free(struct field_survey *survey)
{
    array_free(&survey->written);
    array_free(&survey->has_own_name);
    array_free(&survey->is_string);
    array_free(&survey->tasks);
    array_free(&survey->notes);
    array_free(&survey->names);
    array_free(&survey->string_of_name);
    array_free(&survey->name_of_type);
}

static void surveying_free(struct surveying *surveying)
{
    for (size_t i = 0; i < surveying->surveyors.count; i++) {
        struct surveyor *surveyor = &surveying->surveyors.at[i];
        map_free(&surveyor->place_by_name);
        array_free(&surveyor->named_types);
        array_free(&surveyor->counts);
        array_free(&surveyor->edges);
        array_free(&surveyor->own_names);
        array_free(&surveyor->is_target);
    }
    array_free(&surveying->surveyors);
    array_free(&surveying->string_types);
    array_free(&surveying->is_class);
    map_free(&surveying->place_by_name);
}

/* A thread's tasks ascend, so its first use of a name is the only one that can be the first of all.
 * `type` is the one that has the name, or NONE for an edge's. */
static uint32_t note_first_use(struct surveyor *surveyor, const char *text, uint32_t type)
{
    struct surveying *surveying = surveyor->surveying;
    struct field_survey *survey = surveying->survey;
    uint64_t use = surveyor->next_use++ | (type == NONE ? IN_AN_EDGE : 0);
    pthread_mutex_lock(&surveying->lock);
    uint32_t place = map_get(&surveying->place_by_name, (uintptr_t)text);
    if (place == NONE) {
        place = (uint32_t)survey->names.count;
        surveyor->failed |=
            !array_push(&survey->names, surveyor->error, (struct used_name){text, use, place}) ||
            !map_put(&surveying->place_by_name, (uintptr_t)text, place, surveyor->error);
    } else {
        survey->names.at[place].first_use = MIN(survey->names.at[place].first_use, use);
    }
    if (type != NONE)
        survey->name_of_type.at[type] = place;
    pthread_mutex_unlock(&surveying->lock);
    return place;
}

HOT_INLINE uint32_t place_of_edge_name(struct surveyor *surveyor, const struct field *field)
{
    const char *name = field->name                 ? field->name
                       : field->kind == FIELD_ROOT ? field->root_kind
                                                   : field_kind_name(field->kind);
    uint32_t place = map_get(&surveyor->place_by_name, (uintptr_t)name);
    if (UNLIKELY(place == NONE)) {
        place = note_first_use(surveyor, name, NONE);
        surveyor->failed |=
            !map_put(&surveyor->place_by_name, (uintptr_t)name, place, surveyor->error);
    }
    return place;
}

static bool is_among_many_targets(struct surveyor *surveyor, uint32_t target)
{
    if (!surveyor->has_marked_targets) {
        if (!bitset_init(&surveyor->is_target, graph_node_count(&surveyor->heap->graph),
                         surveyor->error)) {
            surveyor->failed = true;
            return false;
        }
        for (const uint32_t *at = surveyor->targets.begin; at < surveyor->targets.end; at++)
            bitset_add(&surveyor->is_target, *at);
        surveyor->has_marked_targets = true;
    }
    return bitset_has(&surveyor->is_target, target);
}

HOT_INLINE bool is_in_graph(struct surveyor *surveyor, uint32_t target)
{
    struct edge_range targets = surveyor->targets;
    if (surveyor->expected < targets.end && *surveyor->expected == target) {
        surveyor->expected++;
        return true;
    }
    if (UNLIKELY(targets.end - targets.begin > LONGEST_SEARCHED))
        return is_among_many_targets(surveyor, target);
    while (targets.begin < targets.end && *targets.begin != target)
        targets.begin++;
    return targets.begin < targets.end;
}

HOT_INLINE unsigned type_of_edge(const struct field *field)
{
    static const uint8_t TYPES[] = {
        [FIELD_INSTANCE] = EDGE_PROPERTY, [FIELD_STATIC] = EDGE_PROPERTY,
        [FIELD_ELEMENT] = EDGE_ELEMENT,   [FIELD_KEY] = EDGE_PROPERTY,
        [FIELD_VARIABLE] = EDGE_CONTEXT,  [FIELD_RUNTIME] = EDGE_INTERNAL,
        [FIELD_FRAME] = EDGE_INTERNAL,    [FIELD_ROOT] = EDGE_CONTEXT};
    return field->kind == FIELD_ROOT && !field->name ? EDGE_INTERNAL : TYPES[field->kind];
}

HOT_INLINE bool note_numbers(struct surveyor *surveyor, u8_array *notes, const uint64_t *numbers,
                             size_t count)
{
    if (!array_reserve(notes, notes->count + count * HFR_LONGEST_NUMBER, surveyor->error))
        surveyor->failed = true;
    else
        notes->count = (size_t)(put_numbers(notes->at + notes->count, numbers, count) - notes->at);
    return !surveyor->failed;
}

static bool note_edge(void *context, const struct field *field)
{
    struct surveyor *surveyor = context;
    const struct surveying *surveying = surveyor->surveying;
    const struct strengths *strength = surveying->tasks->strength;
    uint32_t root = surveyor->heap->graph.root;
    uint32_t target = field->target;
    /* DevTools' queue overflows if the root has two edges to one node; roots come sorted by node.
     */
    bool repeats_root = surveyor->node == root && target == surveyor->last_target;
    surveyor->last_target = target;
    if (target == NONE || repeats_root)
        return true;
    /* The graph leaves out edges to classes that are roots. Nearly every object has one, to its
     * own. */
    bool in_graph = is_in_graph(surveyor, target);
    bool to_class = !in_graph && bitset_has(&surveying->is_class, target);
    if ((to_class && field->kind == FIELD_RUNTIME) ||
        (strength_of(strength, target) == UNREACHABLE && target != root))
        return true;
    /* See analysis/dominators/weak_reach.h. */
    bool retains = strength_of(strength, target) != STRONG ||
                   (strength_of(strength, surveyor->node) == STRONG &&
                    (in_graph || (to_class && field->strength == STRONG)));
    unsigned type = retains ? type_of_edge(field) : EDGE_WEAK;
    uint64_t label = type != EDGE_ELEMENT  ? place_of_edge_name(surveyor, field)
                     : field->index < NONE ? field->index
                                           : surveyor->elements++;
    uint32_t row = target == root ? 0 : 1 + bitset_rank(&surveying->survey->written, target);
    const uint64_t numbers[] = {label << EDGE_TYPE_BITS | type,
                                hfr_zigzag((int32_t)(row - surveyor->last_row))};
    surveyor->last_row = row;
    surveyor->edge_count++;
    return note_numbers(surveyor, &surveyor->edges, numbers, COUNT_OF(numbers));
}

HOT_INLINE void note_edges(struct surveyor *surveyor, struct inspector *inspector)
{
    surveyor->targets = graph_edges(&surveyor->heap->graph, surveyor->node);
    prefetch_strengths(surveyor->surveying->tasks, surveyor->targets);
    surveyor->expected = surveyor->targets.begin;
    surveyor->edge_count = surveyor->elements = 0;
    surveyor->last_target = NONE;
    inspect_references(inspector, surveyor->node, true, note_edge, surveyor);
    for (const uint32_t *at = surveyor->targets.begin;
         UNLIKELY(surveyor->has_marked_targets) && at < surveyor->targets.end; at++)
        surveyor->is_target.at[*at / 32].bits = 0;
    surveyor->has_marked_targets = false;
    note_numbers(surveyor, &surveyor->counts, &(uint64_t){surveyor->edge_count}, 1);
}

/* DevTools puts `<class Foo>` and `<class Bar>` in one class, `<class>`, as it does HTML's tags. */
bool read_own_name(struct node_worker *worker, uint32_t node, bool is_string, size_t most)
{
    struct interpreter *interpreter = &worker->interpreter;
    struct text *label = &worker->quoted;
    text_clear(&worker->text);
    if (is_string)
        return interpreter->language->add_text(&interpreter->inspector, node, most,
                                               &worker->text) != NO_TEXT;
    text_clear(label);
    interpreter->language->add_label(interpreter, node, label);
    if (LIKELY(!label->chars.count))
        return false;
    bool is_object = heap_is_object(interpreter->inspector.heap, node);
    text_add_bytes(&worker->text, "<", is_object);
    text_add_bytes(&worker->text, label->chars.at, label->chars.count);
    text_add_bytes(&worker->text, ">", is_object);
    return true;
}

HOT_INLINE void note_name(struct surveyor *surveyor, struct node_worker *worker)
{
    const struct heap *heap = surveyor->heap;
    struct field_survey *survey = surveyor->surveying->survey;
    uint32_t node = surveyor->node;
    const struct shape *shape = &heap->shapes.at[heap_shape_of(heap, node)];
    if (bitset_has(&surveyor->surveying->string_types, shape->type) &&
        read_own_name(worker, node, true, 2 * LONGEST_NOTED_NAME))
        bitset_add(&survey->is_string, node);
    if (bitset_has(&survey->is_string, node) || read_own_name(worker, node, false, 0)) {
        bitset_add(&survey->has_own_name, node);
        uint64_t size = worker->text.chars.count;
        size = size && size <= LONGEST_NOTED_NAME ? size + 1 : 0;
        surveyor->failed |=
            !note_numbers(surveyor, &surveyor->own_names, &size, 1) ||
            !array_append(&surveyor->own_names, worker->text.chars.at, size, surveyor->error);
    } else if (UNLIKELY(!bitset_has(&surveyor->named_types, shape->type))) {
        bitset_add(&surveyor->named_types, shape->type);
        note_first_use(surveyor, heap_type_name(heap, shape->type), shape->type);
    }
    if (UNLIKELY(shape->size > UINT32_MAX))
        surveyor->failed = !fail(
            surveyor->error, "%s is %s, and DevTools cannot hold an object of 4 GiB or more",
            inspect_id(&worker->interpreter.inspector, node).text, readable_size(shape->size).text);
}

static bool keep_notes(const struct surveyor *surveyor, size_t task, uint64_t edge_count)
{
    struct field_survey *survey = surveyor->surveying->survey;
    pthread_mutex_lock(&surveyor->surveying->lock);
    const u8_array *parts[] = {&surveyor->counts, &surveyor->edges, &surveyor->own_names};
    uint64_t edges = survey->notes.count + parts[0]->count;
    uint64_t own_names = edges + parts[1]->count;
    survey->tasks.at[task] =
        (struct task_notes){survey->notes.count, edges, own_names, own_names + parts[2]->count};
    survey->edge_count += edge_count;
    bool kept = true;
    for (size_t i = 0; kept && i < COUNT_OF(parts); i++)
        kept = array_append(&survey->notes, parts[i]->at, parts[i]->count, surveyor->error);
    pthread_mutex_unlock(&surveyor->surveying->lock);
    return kept;
}

static bool survey_task(void *context, unsigned number, size_t task, struct error *error)
{
    struct surveying *surveying = context;
    struct surveyor *surveyor = &surveying->surveyors.at[number];
    struct node_worker *worker = &surveying->tasks->workers.at[number];
    uint64_t edge_count = 0;
    surveyor->surveying = surveying;
    surveyor->heap = surveying->tasks->heap;
    surveyor->error = error;
    surveyor->counts.count = surveyor->edges.count = surveyor->own_names.count = 0;
    surveyor->last_row = 0;
    surveyor->next_use = (uint64_t)task << 32;
    if (!bitset_init(&surveyor->named_types, surveyor->heap->types.count, error))
        return false;
    struct node_stretch stretch = stretch_of_task(surveying->tasks, task);
    while (!surveyor->failed && stretch_next(&stretch, &surveyor->node)) {
        note_edges(surveyor, &worker->interpreter.inspector);
        edge_count += surveyor->edge_count;
        if (surveyor->node != stretch.root)
            note_name(surveyor, worker);
    }
    return !surveyor->failed && node_worker_check(worker, error) &&
           keep_notes(surveyor, task, edge_count);
}

static void mark_written(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct surveying *surveying = context;
    const struct strengths *strength = surveying->tasks->strength;
    uint32_t root = surveying->tasks->heap->graph.root;
    for (size_t first = begin; first < end; first += 32) {
        uint32_t bits = 0;
        for (size_t i = 0; i < MIN(32, end - first); i++)
            bits |= (uint32_t)(strength_of(strength, first + i) != UNREACHABLE && first + i != root)
                    << i;
        surveying->survey->written.at[first / 32].bits = bits;
    }
}

static bool prepare(struct surveying *surveying, struct error *error)
{
    struct field_survey *survey = surveying->survey;
    struct node_tasks *tasks = surveying->tasks;
    const struct heap *heap = tasks->heap;
    uint32_t count = graph_node_count(&heap->graph);
    if (!bitset_init(&survey->written, count, error) ||
        !bitset_init(&survey->has_own_name, count, error) ||
        !bitset_init(&survey->is_string, count, error) ||
        !bitset_init(&surveying->is_class, count, error) ||
        !bitset_init(&surveying->string_types, heap->types.count, error) ||
        !array_resize(&survey->name_of_type, heap->types.count, error) ||
        !array_resize(&survey->tasks, tasks->count, error) ||
        !array_resize(&surveying->surveyors, tasks->workers.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        if (type_has_text(&tasks->workers.at[0].interpreter, type))
            bitset_add(&surveying->string_types, type);
        if (heap->types.at[type].node != NONE)
            bitset_add(&surveying->is_class, heap->types.at[type].node);
    }
    parallel_slices((unsigned)tasks->workers.count, count, mark_written, surveying);
    bitset_count(&survey->written);
    return true;
}

static int by_first_use(const void *left, const void *right)
{
    const struct used_name *a = left;
    const struct used_name *b = right;
    return COMPARE(a->first_use, b->first_use);
}

bool survey_fields(struct field_survey *survey, struct node_tasks *tasks, struct error *error)
{
    SCOPED(surveying_free)
    struct surveying surveying = {survey, tasks, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!prepare(&surveying, error) ||
        !parallel_for((unsigned)tasks->workers.count, tasks->count, survey_task, &surveying,
                      error) ||
        !array_resize(&survey->string_of_name, survey->names.count, error))
        return false;
    uint32_t own_names = bitset_count(&survey->has_own_name);
    array_sort(&survey->names, by_first_use);
    for (uint32_t i = 0; i < survey->names.count; i++)
        survey->string_of_name.at[survey->names.at[i].place] = 1 + own_names + i;
    return true;
}
