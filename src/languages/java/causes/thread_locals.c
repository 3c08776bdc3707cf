/* A value in a ThreadLocal hangs from its thread, by a path that says nothing of which ThreadLocal
 * it is. That is the entry's weak key, and the user knows it by the field that holds it. */
#include "languages/java/causes/detectors.h"

#define MAP "java.lang.ThreadLocal$ThreadLocalMap"
#define ENTRY MAP "$Entry"

static const struct cause THREAD_LOCAL = {
    "thread-local",
    "A ThreadLocal's value stays for as long as its thread lives, which in a pool is for good.",
    "Call remove() on the ThreadLocal in a finally block when the work is done.",
};

/* The entry that the suspect is in, or else the largest of the map that it is mostly made of. */
static uint32_t entry_of(const struct namer *namer, const struct suspect *suspect)
{
    const struct step *value = step_through(namer->heap, &suspect->path, ENTRY, "value");
    if (value)
        return value->from;
    uint32_t position = position_of_bulk(namer, suspect, MAP);
    for (unsigned depth = 0; depth < 2 && position != NONE; depth++) /* the table, and an entry */
        position = tree_heaviest_child(namer->tree, position, UINT32_MAX);
    uint32_t node = position == NONE ? NONE : namer->tree->node.at[position];
    return java_is_a(namer->heap, node, ENTRY) ? node : NONE;
}

/* NONE if nothing holds the ThreadLocal any more. */
static uint32_t live_key(const struct namer *namer, uint32_t entry)
{
    uint32_t key = inspect_reference(&namer->interpreter->inspector, entry, "referent");
    return key != NONE && strength_of(&namer->tree->strength, key) == STRONG ? key : NONE;
}

static bool passes(const struct path *path, uint32_t node)
{
    for (size_t i = 0; i < path->length; i++)
        if (path->steps[i].node == node)
            return true;
    return false;
}

static const struct phrase DISCARDED = {ANCHOR_ROOT, "a discarded ThreadLocal", NULL};
static const struct phrase IS_THREAD_LOCAL = {TERM_CLAUSE, ", a ThreadLocal", NULL};
static const struct phrase OF_THREAD = {TERM_CLAUSE, " of $thread", NULL};

/* `path` leads to or through a thread that has the entry. */
static bool read_holder_of_entry(struct namer *namer, const struct path *path, uint32_t entry,
                                 struct holder *holder)
{
    const struct step *value = step_through(namer->heap, path, ENTRY, "value");
    const struct step *thread = value ? value : path->steps + path->length - 1;
    uint32_t key = live_key(namer, entry);
    struct path by_key;
    if (key == NONE) {
        holder->count = 0;
        holder_add(holder, &DISCARDED, NONE)->owner = OWNER_LIBRARY;
    } else if (find_path_to_node(&namer->paths, key, &by_key)) {
        if (value && !passes(&by_key, entry))
            path_extend(&by_key, path, (size_t)(value - path->steps) + 1);
        read_holder(namer->interpreter, &by_key, holder);
        holder_add(holder, &IS_THREAD_LOCAL, NONE);
    } else {
        return false;
    }
    /* The terms were read off another path. */
    for (size_t i = 0; i < holder->count; i++)
        holder->terms[i].step = (uint32_t)(thread - path->steps);
    while (thread > path->steps && heap_thread_of_object(namer->heap, thread->node) == NONE)
        thread--;
    if (heap_thread_of_object(namer->heap, thread->node) != NONE)
        holder_add(holder, &OF_THREAD, thread->node);
    return true;
}

/* Past a static field, a ThreadLocal is only how the path came to the class. */
bool java_refine_holder(struct namer *namer, const struct path *path, struct holder *holder)
{
    const struct step *value = step_through(namer->heap, path, ENTRY, "value");
    return !value ||
           value < path->steps + holder_anchor(holder)->step -
                       (holder_anchor(holder)->phrase == &FIELD_ANCHOR) ||
           read_holder_of_entry(namer, path, value->from, holder);
}

bool explain_thread_local(struct namer *namer, struct suspect *suspect)
{
    const struct path *path = &suspect->path;
    uint32_t entry = entry_of(namer, suspect);
    bool is_named = holder_find(&suspect->holder, &IS_THREAD_LOCAL) ||
                    holder_find(&suspect->holder, &DISCARDED);
    if (entry == NONE || (!is_named && step_through(namer->heap, path, ENTRY, "value")))
        return true;
    /* Clearing the field would leave the values in their threads. */
    suspect->references.count = 0;
    suspect->cause = &THREAD_LOCAL;
    if (live_key(namer, entry) == NONE)
        text_add(&suspect->evidence, "Nothing refers to this ThreadLocal any more, and a thread "
                                     "drops such values only by chance.");
    suspect->one_holder = suspect->count == 1;
    return is_named || read_holder_of_entry(namer, path, entry, &suspect->holder);
}

/* pair_key(key, position of the value), in order. */
static bool find_values(const struct namer *namer, u64_array *values)
{
    const struct tree *tree = namer->tree;
    uint32_t type = heap_type_named(namer->heap, ENTRY);
    for (uint32_t position = 0; position < tree->node.count; position++) {
        if (tree_type_at(tree, namer->heap, position) != type)
            continue;
        uint32_t value = tree_heaviest_child(tree, position, UINT32_MAX);
        uint32_t key = value == NONE ? NONE : live_key(namer, tree->node.at[position]);
        if (key != NONE && !array_push(values, namer->error, pair_key(key, value)))
            return false;
    }
    array_sort(values, compare_u64);
    return true;
}

/* The search for accumulations goes by class, so it takes the values of two ThreadLocals together.
 * Each that is big enough is searched again alone. */
bool split_thread_locals(struct namer *namer, struct suspects *suspects)
{
    bool involved = false;
    for (size_t i = 0; i < suspects->list.count; i++)
        involved |= entry_of(namer, &suspects->list.at[i]) != NONE;
    SCOPED_ARRAY u64_array values = {0};
    SCOPED_ARRAY u32_array group = {0};
    if (involved && !find_values(namer, &values))
        return false;
    uint64_t bytes = 0;
    for (size_t i = 0; i < values.count; i++) {
        bytes += tree_retained(namer->tree, (uint32_t)values.at[i]);
        if (!array_push(&group, namer->error, (uint32_t)values.at[i]))
            return false;
        if (i + 1 < values.count && values.at[i + 1] >> 32 == values.at[i] >> 32)
            continue;
        keep_outermost(namer->tree, &group);
        if (bytes >= suspects->threshold && (!suspects_disclaim(namer, suspects, &group) ||
                                             !suspects_gather(namer, suspects, &group)))
            return false;
        bytes = group.count = 0;
    }
    return true;
}
