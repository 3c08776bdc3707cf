#include "analysis/suspects/contents.h"

#include <string.h>

/* A payload has at least this fraction of the bytes, or else this many instances. */
#define PAYLOAD_DIVISOR 10
#define MANY_INSTANCES 1000
#define FEW_SHARED 256
#define FEWEST_LITERALS 16
#define LIBRARY_PAYLOAD_DIVISOR 4

/* Runs of one shape are common; with several counters each, an increment need not wait for the
 * one before. */
#define LANES 4

struct counting {
    const struct tree *tree;
    uint32_t *counts; /* by shape, then lane */
};

static void count_range(const struct counting *counting, uint32_t begin, uint32_t end)
{
    const struct tree *tree = counting->tree;
    uint32_t *counts = counting->counts;
    const struct tree local = *tree; /* which the stores to `counts` cannot change */
    for (uint32_t position = begin; position < end; position++)
        counts[(size_t)tree_shape_at(&local, position) * LANES + position % LANES]++;
}

static int largest_first(const void *left, const void *right)
{
    const struct type_amount *a = left;
    const struct type_amount *b = right;
    return a->amount.bytes != b->amount.bytes ? COMPARE(b->amount.bytes, a->amount.bytes)
                                              : COMPARE(a->type, b->type);
}

bool find_contents(const struct heap *heap, const struct tree *tree, const u32_array *members,
                   const bitset *excluded, struct contents *contents, struct error *error)
{
    SCOPED_ARRAY u32_array counts = {0};
    if (!array_resize(&counts, heap->shapes.count * LANES, error) ||
        !array_resize(&contents->by_type, heap->types.count, error))
        return false;
    struct counting counting = {tree, counts.at};
    for (size_t i = 0; i < members->count; i++) {
        uint32_t at = members->at[i];
        uint32_t end = tree_end(tree, at);
        for (uint32_t from = at + 1; at < end; from = at) {
            uint32_t stop = excluded ? bitset_next(excluded, from, end) : end;
            count_range(&counting, at, stop);
            at = stop < end ? tree_end(tree, stop) : end;
        }
    }

    for (size_t i = 0; i < counts.count; i++) {
        const struct shape *shape = &heap->shapes.at[i / LANES];
        struct type_amount *total = &contents->by_type.at[shape->type];
        total->type = shape->type;
        total->amount.count += shape_is_counted(shape) ? counts.at[i] : 0;
        total->amount.bytes += counts.at[i] * shape->size;
    }
    array_sort(&contents->by_type, largest_first);
    while (contents->by_type.count &&
           !contents->by_type.at[contents->by_type.count - 1].amount.bytes)
        contents->by_type.count--;
    return true;
}

uint64_t count_of_type(const struct contents *contents, uint32_t type)
{
    for (size_t i = 0; i < contents->by_type.count; i++)
        if (contents->by_type.at[i].type == type)
            return contents->by_type.at[i].amount.count;
    return 0;
}

void contents_free(struct contents *contents)
{
    array_free(&contents->by_type);
}

/* A lambda or a library's object says less than what it holds, so it is looked into, and its bytes
 * are divided by a discount. */
enum interest { NOT_OWN, LIBRARYS, GENERATED, WRITTEN };
static const unsigned DISCOUNT_BITS[] = {[LIBRARYS] = 6, [GENERATED] = 2, [WRITTEN] = 0};

static bool is_generated(const struct interpreter *interpreter, uint32_t type)
{
    const char *name = heap_type_name(interpreter->inspector.heap, type);
    SCOPED_TEXT struct text lasting = {0};
    add_lasting_name(interpreter->language, name, false, &lasting);
    const char *last = strrchr(name, '$'); /* an anonymous class has a number for a name */
    return strcmp(name, text_string(&lasting)) != 0 ||
           (last && last[1] && !last[1 + strspn(last + 1, "0123456789")]);
}

bool is_literal_type(const struct interpreter *interpreter, uint32_t type)
{
    const char *name = heap_type_name(interpreter->inspector.heap, type);
    SCOPED_TEXT struct text exact = {0};
    SCOPED_TEXT struct text loose = {0};
    add_lasting_name(interpreter->language, name, false, &exact);
    add_lasting_name(interpreter->language, name, true, &loose);
    return strcmp(text_string(&exact), text_string(&loose)) != 0;
}

struct tally {
    struct amount amount;
    uint64_t score;
    uint32_t first; /* positions */
    uint32_t last;
};

/* Only a key that the first and the last instance are both under says anything of them all. */
static bool find_payload_key(struct namer *namer, const struct tally *tally, uint32_t *key)
{
    struct interpreter *interpreter = namer->interpreter;
    uint64_t hashes[2] = {0};
    for (size_t i = 0; i < COUNT_OF(hashes) && (!i || *key != NONE); i++) {
        struct path path;
        SCOPED_TEXT struct text text = {0};
        if (!find_trail_to_position(&namer->paths, i ? tally->last : tally->first))
            return false;
        path_from_trail(interpreter, &namer->paths.trail, &path);
        *key = find_key_of_step(interpreter, &path, path.length - 1);
        add_quoted_text(interpreter, *key, &text);
        hashes[i] = hash_string(text_string(&text));
    }
    *key = hashes[0] == hashes[1] ? *key : NONE;
    return true;
}

/* An element that a thread is working on is in the container, though the container does not retain
 * it. The references are read only if the heap has a few more instances than were counted. */
static bool count_shared_too(const struct namer *namer, const u32_array *positions,
                             struct payload *payload)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    uint64_t in_heap = 0;
    for (size_t i = 0; i < heap->shapes.count; i++)
        in_heap += heap->shapes.at[i].type == payload->type ? heap->shapes.at[i].count : 0;
    if (in_heap == payload->amount.count || in_heap - payload->amount.count > FEW_SHARED)
        return true;
    SCOPED_ARRAY bitset elements = {0};
    if (!bitset_init(&elements, graph_node_count(&heap->graph), namer->error))
        return false;
    for (size_t i = 0; i < positions->count; i++) {
        for (uint32_t at = positions->at[i], end = tree_end(tree, at); at < end; at++) {
            struct edge_range edges = graph_edges(&heap->graph, tree->node.at[at]);
            if (tree_type_at(tree, heap, at) == payload->type) {
                edges.end = edges.begin;
                at = tree_end(tree, at) - 1;
            }
            for (const uint32_t *edge = edges.begin; edge < edges.end; edge++)
                if (heap_type_of(heap, *edge) == payload->type)
                    bitset_add(&elements, *edge);
        }
    }
    uint64_t referred_to = bitset_count(&elements);
    payload->amount.count = MAX(payload->amount.count, referred_to);
    return true;
}

bool find_payload(struct namer *namer, const struct weights *weights, const u32_array *positions,
                  uint32_t container, bool is_linked, struct payload *payload)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    struct interpreter *interpreter = namer->interpreter;
    uint32_t outer = heap_type_of(heap, container);
    SCOPED_ARRAY u8_array interest = {0}; /* by shape */
    SCOPED_ARRAY ARRAY(struct tally) tallies = {0};
    *payload = (struct payload){.key = NONE};
    /* Where the container says that it has the application's objects, they need no looking for. */
    uint32_t element =
        interpreter->roles.at[outer] != ROLE_COLLECTION
            ? container
            : interpreter->language->describe_collection(interpreter, container, true).element.node;
    uint32_t inner = element == NONE ? outer : heap_type_of(heap, element);
    enum owner inner_owner = element == NONE ? OWNER_RUNTIME : owner_of_type(interpreter, inner);
    if (inner_owner == OWNER_APPLICATION && !is_generated(interpreter, inner))
        return true;
    if (!array_resize(&interest, heap->shapes.count, namer->error) ||
        !array_resize(&tallies, heap->types.count, namer->error))
        return false;
    for (size_t shape = 0; shape < heap->shapes.count; shape++) {
        uint32_t type = heap->shapes.at[shape].type;
        enum owner owner = owner_of_type(interpreter, type);
        if (type == outer || type == inner || interpreter->roles.at[type] != ROLE_PLAIN ||
            owner == OWNER_RUNTIME)
            continue;
        if (owner == OWNER_APPLICATION)
            interest.at[shape] = is_generated(interpreter, type) ? GENERATED : WRITTEN;
        else if (is_linked ||
                 (inner_owner == OWNER_LIBRARY &&
                  (element != container || interpreter->roles.at[outer] == ROLE_ARRAY)))
            interest.at[shape] = LIBRARYS;
    }
    for (size_t i = 0; i < positions->count; i++) {
        for (uint32_t at = positions->at[i], end = tree_end(tree, at); at < end; at++) {
            enum interest kind = interest.at[tree_shape_at(tree, at)];
            if (LIKELY(kind == NOT_OWN))
                continue;
            struct tally *tally = &tallies.at[tree_type_at(tree, heap, at)];
            bool is_nested =
                kind == LIBRARYS && tally->amount.count && at < tree_end(tree, tally->last);
            tally->first = tally->amount.count++ ? tally->first : at;
            if (is_nested)
                continue;
            tally->last = at;
            uint64_t weight = weight_at(weights, at);
            tally->amount.bytes += weight;
            tally->score += weight >> DISCOUNT_BITS[kind];
            at = kind == WRITTEN ? tree_end(tree, at) - 1 : at;
        }
    }
    const struct tally *best = tallies.at;
    for (const struct tally *tally = best; tally < array_end(&tallies); tally++)
        if (tally->amount.count > 1 && (best->amount.count < 2 || tally->score > best->score))
            best = tally;
    uint64_t bytes = weight_of_all(weights, positions);
    /* Nothing tells whose code made a literal. */
    bool is_literal = is_literal_type(interpreter, (uint32_t)(best - tallies.at));
    bool is_own = !is_literal &&
                  owner_of_type(interpreter, (uint32_t)(best - tallies.at)) == OWNER_APPLICATION;
    if (best->amount.count < (is_literal ? FEWEST_LITERALS : 2) ||
        (is_own
             ? best->amount.count < MANY_INSTANCES && best->amount.bytes < bytes / PAYLOAD_DIVISOR
             : best->amount.bytes < bytes / LIBRARY_PAYLOAD_DIVISOR))
        return true;
    *payload = (struct payload){(uint32_t)(best - tallies.at), best->amount, NONE};
    return (!is_own || count_shared_too(namer, positions, payload)) &&
           find_payload_key(namer, best, &payload->key);
}
