/* Gives each finding its place, by way of its shortest path. The nodes on those paths are marked,
 * the fields between them are read in the file's order, and places are then worked out downward. */
#include "languages/links.h"
#include "waste/audit.h"

#include <pthread.h>

#define MOVE_CACHE_SIZE 64

struct blame {
    struct audit *audit;
    bitset on_path;
    bitset to_read;
    /* By rank in `on_path`: the move that arrives there, and once in `placed`, the place. */
    u32_array arrival;
    bitset placed;
    u32_array pending;
    struct map row_by_key[WASTE_KIND_COUNT];
    u64_array example_weight; /* by row */
    pthread_mutex_t lock;     /* over the table of moves */
};

static void blame_free(struct blame *blame)
{
    array_free(&blame->on_path);
    array_free(&blame->to_read);
    array_free(&blame->arrival);
    array_free(&blame->placed);
    array_free(&blame->pending);
    for (size_t kind = 0; kind < WASTE_KIND_COUNT; kind++)
        map_free(&blame->row_by_key[kind]);
    array_free(&blame->example_weight);
}

/* MOVE_INSIDE or MOVE_ELEMENT where the two classes say it all; otherwise NONE. */
HOT_INLINE uint32_t evident_move(const struct blame *blame, uint32_t from_type, uint32_t to)
{
    enum link_kind link = classify_edge(blame->audit->interpreter, from_type, false,
                                        heap_type_of(blame->audit->heap, to), NULL);
    return link == LINK_INSIDE ? MOVE_INSIDE : link == LINK_ELEMENT ? MOVE_ELEMENT : NONE;
}

/* Whether every reference from such an object begins a place. */
static bool ends_paths(const struct blame *blame, uint32_t type)
{
    enum role role = blame->audit->interpreter->roles.at[type];
    return role == ROLE_CLASS || (owner_of_type(blame->audit->interpreter, type) != OWNER_RUNTIME &&
                                  role != ROLE_COLLECTION);
}

static void mark_path(struct blame *blame, uint32_t node)
{
    const struct audit *audit = blame->audit;
    while (!bitset_has(&blame->on_path, node)) {
        bitset_add(&blame->on_path, node);
        uint32_t parent = audit_parent(audit, node);
        if (parent == NONE)
            return;
        uint32_t type = heap_type_of(audit->heap, parent);
        if (evident_move(blame, type, node) == NONE) {
            bitset_add(&blame->to_read, parent);
            if (ends_paths(blame, type))
                return;
        }
        node = parent;
    }
}

static struct move move_from_root(const struct heap *heap, uint32_t from, const struct field *field)
{
    const struct frame *frame = heap_frame(heap, from);
    if (!frame)
        return (struct move){MOVE_ROOT, 0, field->root_kind};
    const struct site *site = heap_frame_site(heap, frame);
    return (struct move){MOVE_LOCAL, site ? (uint32_t)(site - heap->sites.at) : NONE, NULL};
}

static struct move move_through(const struct blame *blame, uint32_t from, const struct field *field)
{
    const struct audit *audit = blame->audit;
    uint32_t type = heap_type_of(audit->heap, from);
    enum role role = audit->interpreter->roles.at[type];
    bool from_table = role == ROLE_HIDDEN && field->kind == FIELD_ELEMENT;
    enum link_kind link = classify_edge(audit->interpreter, type, from_table,
                                        heap_type_of(audit->heap, field->target), field);
    if (link == LINK_ROOT)
        return move_from_root(audit->heap, from, field);
    if (link == LINK_STATIC)
        return (struct move){MOVE_STATIC, field->declared_in, field->name};
    if (link == LINK_VARIABLE)
        return (struct move){MOVE_VARIABLE, 0, field->name};
    if (link == LINK_FIELD &&
        owner_of_type(audit->interpreter, field->declared_in) != OWNER_RUNTIME)
        return (struct move){MOVE_FIELD, field->declared_in, field->name};
    if (link != LINK_FIELD && (role == ROLE_CLASS || role == ROLE_STACK))
        return (struct move){MOVE_LABEL, from, NULL};
    if (ends_paths(blame, type))
        return (struct move){MOVE_FIELD, type, is_element_link(link) ? NULL : field->name};
    if (link == LINK_FIELD)
        return (struct move){MOVE_LINK, field->declared_in, field->name};
    return (struct move){is_element_link(link) ? MOVE_ELEMENT : MOVE_INSIDE, 0, NULL};
}

struct holder_reader {
    struct blame *blame;
    uint32_t from;
    struct {
        struct move move;
        uint32_t number;
    } recent[MOVE_CACHE_SIZE];
    struct error *error;
    bool failed;
};

static uint32_t number_recent_move(struct holder_reader *reader, struct move move)
{
    if (move.kind < FIRST_NAMED_MOVE)
        return move.kind;
    struct blame *blame = reader->blame;
    size_t slot = move_hash(move) % MOVE_CACHE_SIZE;
    if (!moves_equal(reader->recent[slot].move, move)) {
        reader->recent[slot].move = move;
        pthread_mutex_lock(&blame->lock);
        reader->failed |= !number_move(&blame->audit->waste->places, move,
                                       &reader->recent[slot].number, reader->error);
        pthread_mutex_unlock(&blame->lock);
    }
    return reader->recent[slot].number;
}

/* A node has one parent, so only one task writes its arrival. */
static bool note_field(void *context, const struct field *field)
{
    struct holder_reader *reader = context;
    struct blame *blame = reader->blame;
    if (field->target == NONE || !bitset_has(&blame->on_path, field->target) ||
        audit_parent(blame->audit, field->target) != reader->from)
        return true;
    uint32_t *arrival = &blame->arrival.at[bitset_rank(&blame->on_path, field->target)];
    if (*arrival == MOVE_INSIDE)
        *arrival = number_recent_move(reader, move_through(blame, reader->from, field));
    return !reader->failed;
}

static bool read_holders(void *context, unsigned worker, size_t index, struct error *error)
{
    struct blame *blame = context;
    struct audit *audit = blame->audit;
    struct inspector *inspector = &audit->auditors.at[worker].interpreter.inspector;
    struct holder_reader reader = {.blame = blame, .error = error};
    size_t begin = index * TASK_LENGTH;
    size_t end = MIN(begin + TASK_LENGTH, graph_node_count(&audit->heap->graph));
    for (reader.from = (uint32_t)begin; reader.from < end && !reader.failed; reader.from++)
        if (bitset_has(&blame->to_read, reader.from))
            inspect_references(inspector, reader.from, true, note_field, &reader);
    progress_advance(&audit->work->progress, end - begin);
    return !reader.failed && inspector_check(inspector, error);
}

static bool find_place(struct blame *blame, uint32_t node, uint32_t *place, struct error *error)
{
    const struct audit *audit = blame->audit;
    struct places *places = &audit->waste->places;
    uint32_t *arrival = blame->arrival.at;
    for (*place = NONE;;) {
        uint32_t rank = bitset_rank(&blame->on_path, node);
        if (bitset_has(&blame->placed, rank)) {
            *place = arrival[rank];
            break;
        }
        uint32_t parent = audit_parent(audit, node);
        if (!array_push(&blame->pending, error, rank))
            return false;
        if (begins_place(places->moves.at[arrival[rank]].kind))
            break;
        if (parent == NONE || !bitset_has(&blame->on_path, parent)) {
            if (!number_move(places, (struct move){MOVE_ROOT, 0, root_category_name(ROOT_OTHER)},
                             &arrival[rank], error))
                return false;
            break;
        }
        uint32_t evident = evident_move(blame, heap_type_of(audit->heap, parent), node);
        arrival[rank] = evident == NONE ? arrival[rank] : evident;
        node = parent;
    }
    while (blame->pending.count) {
        uint32_t rank = blame->pending.at[--blame->pending.count];
        if (!follow_move(places, arrival[rank], place, error))
            return false;
        arrival[rank] = *place;
        bitset_add(&blame->placed, rank);
    }
    return true;
}

static bool add_to_row(struct blame *blame, enum waste_kind kind, const struct finding *finding,
                       struct error *error)
{
    struct waste *waste = blame->audit->waste;
    struct waste_row first = {.kind = kind,
                              .type = heap_type_of(blame->audit->heap, finding->node)};
    if (!find_place(blame, finding->node, &first.place, error))
        return false;
    uint64_t key = pair_key(first.place, first.type);
    uint32_t index = map_get(&blame->row_by_key[kind], key);
    if (index == NONE) {
        index = (uint32_t)waste->rows.count;
        if (!map_put(&blame->row_by_key[kind], key, index, error) ||
            !array_push(&waste->rows, error, first) ||
            !array_push(&blame->example_weight, error, 0))
            return false;
    }
    struct waste_row *row = &waste->rows.at[index];
    uint64_t weight =
        finding->value == NONE ? finding->saving : waste->values.at[finding->value].saving;
    if (!row->saving.count || weight > blame->example_weight.at[index]) {
        blame->example_weight.at[index] = weight;
        row->example = finding->node;
        row->value = finding->value;
    }
    row->saving.count++;
    row->saving.bytes += finding->saving;
    return true;
}

bool assign_blame(struct audit *audit, struct error *error)
{
    const struct heap *heap = audit->heap;
    uint32_t node_count = graph_node_count(&heap->graph);
    SCOPED(blame_free) struct blame blame = {.audit = audit, .lock = PTHREAD_MUTEX_INITIALIZER};
    progress_begin(&audit->work->progress, "finding the fields responsible", node_count);
    if (!places_init(&audit->waste->places, error) ||
        !bitset_init(&blame.on_path, node_count, error) ||
        !bitset_init(&blame.to_read, node_count, error))
        return false;

    for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++)
        for (size_t i = 0; i < audit->found[kind].count; i++)
            mark_path(&blame, audit->found[kind].at[i].node);
    uint32_t marked = bitset_count(&blame.on_path);
    if (!array_resize(&blame.arrival, marked, error) ||
        !bitset_init(&blame.placed, marked, error) ||
        !parallel_for(audit->work->threads, task_count(node_count), read_holders, &blame, error))
        return false;

    for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++)
        for (size_t i = 0; i < audit->found[kind].count; i++)
            if (!add_to_row(&blame, kind, &audit->found[kind].at[i], error))
                return false;
    return true;
}
