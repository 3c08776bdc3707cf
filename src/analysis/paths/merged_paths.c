#include "analysis/paths/merged_paths.h"

#include "analysis/paths/paths.h"

/* How far up a path looks for a branch that it is repeating. */
#define LONGEST_LOOP 8

#define WORDS_A_TASK 8192 /* of a set of nodes */

struct stop {
    uint32_t parent;
    uint32_t label; /* of the reference that reached it, until that is replaced by its branch */
};

/* A label is a kind of reference and the class it leads to. The first is for an unknown one. */
struct labels {
    ARRAY(struct field) list;
    struct map by_key;
};

struct merger {
    struct interpreter *interpreter;
    const struct heap *heap;
    const bitset *types;
    struct search search;
    bitset on_path;
    bitset leads_on;          /* the parents of those */
    u64_array steps;          /* pair_key(parent, node) for each, the last reached first */
    ARRAY(struct stop) stops; /* by rank in `on_path` */

    struct labels labels;
    struct turns turns;
    struct map branch_by_key;
    u32_array label_of_branch;

    struct error *error;
};

/* A task numbers its labels by itself, and then in its turn finds the merger's numbers for them. */
struct labeller {
    struct merger *merger;
    struct inspector inspector;
    struct labels labels;
    u32_array labelled; /* ranks in `on_path` */
    u32_array numbers;
    uint32_t holder; /* whose fields are being visited */
    struct error *error;
    bool failed;
};

static void labels_free(struct labels *labels)
{
    array_free(&labels->list);
    map_free(&labels->by_key);
}

static void labeller_free(struct labeller *labeller)
{
    inspector_free(&labeller->inspector);
    labels_free(&labeller->labels);
    array_free(&labeller->labelled);
    array_free(&labeller->numbers);
}

static void merger_free(struct merger *merger)
{
    search_free(&merger->search);
    array_free(&merger->on_path);
    array_free(&merger->leads_on);
    array_free(&merger->steps);
    array_free(&merger->stops);
    labels_free(&merger->labels);
    map_free(&merger->branch_by_key);
    array_free(&merger->label_of_branch);
}

static bool is_instance(const struct merger *merger, uint32_t node)
{
    return bitset_has(merger->types, heap_type_of(merger->heap, node)) &&
           heap_counts(merger->heap, node);
}

/* Slices have whole words of the set to themselves. */
static void mark_instances(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    struct merger *merger = context;
    const struct heap *heap = merger->heap;
    uint64_t shapes[PACKED_RUN];
    for (size_t first = begin; first < end; first += PACKED_RUN) {
        size_t count = MIN(PACKED_RUN, end - first);
        packed_read(&heap->packed_shape_of, first, count, shapes);
        for (size_t i = 0; i < count; i++) {
            const struct shape *shape = &heap->shapes.at[shapes[i]];
            if (bitset_has(merger->types, shape->type) && shape_is_counted(shape) &&
                strength_of(&merger->search.tree->strength, first + i) != UNREACHABLE)
                bitset_add(&merger->on_path, (uint32_t)(first + i));
        }
    }
}

static void reach_instances(struct merger *merger, unsigned threads)
{
    parallel_slices(threads, merger->heap->totals.object_count, mark_instances, merger);
    for (size_t word = 0; word < merger->on_path.count; word++)
        for (uint32_t bits = merger->on_path.at[word].bits; bits; bits &= bits - 1)
            search_reach(&merger->search, (uint32_t)word * 32 + (uint32_t)__builtin_ctz(bits));
}

static struct stop *stop_at(const struct merger *merger, uint32_t node)
{
    return &merger->stops.at[bitset_rank(&merger->on_path, node)];
}

static bool mark_paths(struct merger *merger)
{
    const u32_array *queue = &merger->search.queue;
    for (size_t place = queue->count; place-- > 1;) {
        if (!bitset_has(&merger->on_path, queue->at[place]))
            continue;
        uint32_t parent = search_parent_at(&merger->search, place);
        bitset_add(&merger->on_path, parent);
        bitset_add(&merger->leads_on, parent);
        if (!array_push(&merger->steps, merger->error, pair_key(parent, queue->at[place])))
            return false;
    }
    search_free(&merger->search);
    if (!array_resize(&merger->stops, bitset_count(&merger->on_path), merger->error))
        return false;
    for (size_t i = 0; i < merger->steps.count; i++)
        stop_at(merger, (uint32_t)merger->steps.at[i])->parent =
            (uint32_t)(merger->steps.at[i] >> 32);
    return true;
}

/* What a target is, for merging. Each class object stands alone, as do frames of different code. */
static uint64_t identity_of(const struct merger *merger, uint32_t node)
{
    const struct heap *heap = merger->heap;
    const struct frame *frame = heap_frame(heap, node);
    if (frame)
        return (uintptr_t)heap_frame_site(heap, frame);
    bool alone =
        role_of_node(merger->interpreter, node) == ROLE_CLASS && !is_instance(merger, node);
    return pair_key(alone ? node : NONE, heap_type_of(heap, node));
}

/* Like indexes, the keys of a dictionary do not tell paths apart. */
static const char *merging_name(const struct field *field)
{
    return field->kind == FIELD_KEY ? NULL : field->name;
}

static bool same_label(const struct merger *merger, const struct field *a, const struct field *b)
{
    return a->kind == b->kind && merging_name(a) == merging_name(b) && a->strength == b->strength &&
           a->root_kind == b->root_kind &&
           identity_of(merger, a->target) == identity_of(merger, b->target);
}

static bool labels_init(struct labels *labels, const struct heap *heap, struct error *error)
{
    return array_push(
        &labels->list, error,
        (struct field){.kind = FIELD_RUNTIME, .name = "?", .target = heap->graph.root});
}

static bool find_label(const struct merger *merger, struct labels *labels,
                       const struct field *field, uint32_t *label, struct error *error)
{
    /* Labels that collide take the following keys. */
    uint64_t key =
        hash_number(identity_of(merger, field->target)) + (uintptr_t)merging_name(field) * 64;
    for (; (*label = map_get(&labels->by_key, key)) != NONE; key++)
        if (same_label(merger, &labels->list.at[*label], field))
            return true;
    *label = (uint32_t)labels->list.count;
    return map_put(&labels->by_key, key, *label, error) && array_push(&labels->list, error, *field);
}

/* A node has one parent, so only one task writes its label. */
static bool label_reference(void *context, const struct field *field)
{
    struct labeller *labeller = context;
    const struct merger *merger = labeller->merger;
    uint32_t node = field->target;
    if (node == NONE || node == merger->heap->graph.root || !bitset_has(&merger->on_path, node) ||
        stop_at(merger, node)->parent != labeller->holder)
        return true;
    uint32_t *label = &stop_at(merger, node)->label;
    if (!*label || field->strength > labeller->labels.list.at[*label].strength)
        labeller->failed = (!*label && !array_push(&labeller->labelled, labeller->error,
                                                   bitset_rank(&merger->on_path, node))) ||
                           !find_label(merger, &labeller->labels, field, label, labeller->error);
    return !labeller->failed;
}

/* In node order, which reads the file from front to back. */
static bool label_some_paths(void *context, unsigned worker, size_t task, struct error *error)
{
    (void)worker;
    struct merger *merger = context;
    SCOPED(labeller_free) struct labeller labeller = {merger, .error = error};
    inspector_init(&labeller.inspector, merger->heap);
    labeller.failed = !labels_init(&labeller.labels, merger->heap, error);
    size_t end = MIN((task + 1) * WORDS_A_TASK, merger->leads_on.count);
    for (size_t word = task * WORDS_A_TASK; word < end; word++) {
        for (uint32_t bits = merger->leads_on.at[word].bits; bits && !labeller.failed;
             bits &= bits - 1) {
            labeller.holder = (uint32_t)word * 32 + (uint32_t)__builtin_ctz(bits);
            inspect_references(&labeller.inspector, labeller.holder, true, label_reference,
                               &labeller);
        }
    }
    bool done = !labeller.failed && inspector_check(&labeller.inspector, error) &&
                array_resize(&labeller.numbers, labeller.labels.list.count, error);
    turn_await(&merger->turns, task);
    for (size_t i = 1; done && i < labeller.numbers.count; i++)
        done = find_label(merger, &merger->labels, &labeller.labels.list.at[i],
                          &labeller.numbers.at[i], error);
    turn_pass(&merger->turns);
    for (size_t i = 0; done && i < labeller.labelled.count; i++) {
        struct stop *stop = &merger->stops.at[labeller.labelled.at[i]];
        stop->label = labeller.numbers.at[stop->label];
    }
    return done;
}

static bool label_paths(struct merger *merger, unsigned threads)
{
    return labels_init(&merger->labels, merger->heap, merger->error) &&
           parallel_for(threads, merger->leads_on.count / WORDS_A_TASK + 1, label_some_paths,
                        merger, merger->error);
}

/* The branch that a path returns to if the label continues a list, a tree or a cycle; else NONE. */
static uint32_t repeated_branch(const struct merger *merger, const branch_list *branches,
                                uint32_t branch, uint32_t label)
{
    const struct field *via = &merger->labels.list.at[label];
    if (branch && via->kind == FIELD_INSTANCE &&
        identity_of(merger, branches->at[branch].example.node) == identity_of(merger, via->target))
        return branch;
    /* A longer loop must close on a plain object: nested maps are not a cycle. */
    for (unsigned steps = 0; branch && steps < LONGEST_LOOP; steps++) {
        enum role role = role_of_node(merger->interpreter, branches->at[branch].example.node);
        if (merger->label_of_branch.at[branch] == label && (!steps || role == ROLE_PLAIN))
            return branch;
        branch = branches->at[branch].parent;
    }
    return NONE;
}

static bool find_branch(struct merger *merger, branch_list *branches, uint32_t node,
                        uint32_t *found)
{
    uint32_t from = stop_at(merger, node)->parent;
    uint32_t parent = stop_at(merger, from)->label;
    uint32_t label = stop_at(merger, node)->label;
    *found = map_get(&merger->branch_by_key, pair_key(parent, label));
    if (*found != NONE)
        return true;

    *found = repeated_branch(merger, branches, parent, label);
    if (*found != NONE) {
        branches->at[*found].repeats = true;
    } else {
        *found = (uint32_t)branches->count;
        struct branch branch = {
            .parent = parent,
            .example = {.node = node, .from = from, .via = merger->labels.list.at[label]}};
        branch.example.via.target = node;
        classify_step(merger->interpreter, branches->at[parent].example.link == LINK_INSIDE,
                      &branch.example);
        if (!array_push(branches, merger->error, branch) ||
            !array_push(&merger->label_of_branch, merger->error, label))
            return false;
    }
    return map_put(&merger->branch_by_key, pair_key(parent, label), *found, merger->error);
}

static bool grow_branches(struct merger *merger, branch_list *branches)
{
    if (!array_push(branches, merger->error,
                    (struct branch){.example.node = merger->heap->graph.root}) ||
        !array_push(&merger->label_of_branch, merger->error, 0))
        return false;
    for (size_t i = merger->steps.count; i-- > 0;) {
        uint32_t node = (uint32_t)merger->steps.at[i];
        uint32_t index = 0;
        if (!find_branch(merger, branches, node, &index))
            return false;
        stop_at(merger, node)->label = index;
        struct branch *branch = &branches->at[index];
        branch->objects++;
        if (is_instance(merger, node)) {
            branch->ends_here++;
            branch->below.count++;
            branch->below.bytes += heap_shallow_size(merger->heap, node);
        }
    }
    for (size_t i = branches->count; i-- > 1;) {
        struct amount *above = &branches->at[branches->at[i].parent].below;
        above->count += branches->at[i].below.count;
        above->bytes += branches->at[i].below.bytes;
    }
    return true;
}

bool merge_paths(struct interpreter *interpreter, const struct tree *tree, const bitset *types,
                 unsigned threads, branch_list *branches, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t node_count = graph_node_count(&heap->graph);
    SCOPED(merger_free)
    struct merger merger = {.interpreter = interpreter,
                            .heap = heap,
                            .types = types,
                            .turns = FIRST_TURN,
                            .error = error};
    if ((interpreter->language->has_module_scopes &&
         !interpreter_find_owners(interpreter, error)) ||
        !search_init_for_naming(&merger.search, interpreter, tree, error) ||
        !bitset_init(&merger.on_path, node_count, error) ||
        !bitset_init(&merger.leads_on, node_count, error) ||
        !search_only_for_trails(&merger.search, error))
        return false;
    merger.search.threads = threads;
    reach_instances(&merger, threads);
    return mark_paths(&merger) && label_paths(&merger, threads) && grow_branches(&merger, branches);
}
