/* Arrays and hashes, and what is built on one: a Set (before Ruby 4), a Queue, and an array that
 * shares the elements of another. */
#include "languages/ruby/ruby.h"

struct store_search {
    const struct heap *heap;
    uint32_t store;
};

static bool note_store(void *context, const struct field *field)
{
    struct store_search *search = context;
    const struct heap *heap = search->heap;
    if (field->kind == FIELD_ELEMENT)
        return false;
    bool is_store = ruby_is_a(heap, field->target, "Array") ||
                    ruby_is_a(heap, field->target, "Hash") ||
                    ruby_is_a(heap, field->target, "(hidden Array)");
    search->store = is_store ? field->target : search->store;
    return !is_store;
}

/* The object that refers to the collection's elements, which is most often itself. */
static uint32_t store_of(struct inspector *inspector, uint32_t node)
{
    /* A Queue's array may itself be shared. */
    for (int depth = 0; depth < 2 && !ruby_is_a(inspector->heap, node, "Hash"); depth++) {
        struct store_search search = {inspector->heap, node};
        inspect_fields(inspector, node, note_store, &search);
        node = search.store;
    }
    return node;
}

struct collection ruby_describe_collection(struct interpreter *interpreter, uint32_t node,
                                           bool sample)
{
    struct inspector *inspector = &interpreter->inspector;
    int64_t length = generic_length(inspector, node);
    uint32_t store = sample || length < 0 ? store_of(inspector, node) : node;
    if (length < 0 && ruby_is_a(inspector->heap, node, "Set"))
        length = generic_length(inspector, store);
    return generic_sample_entries(inspector, store, length,
                                  ruby_is_a(inspector->heap, node, "Hash"), sample);
}

struct entry_listing {
    struct entries *entries;
    uint32_t key;
};

static bool note_entry(void *context, const struct field *field)
{
    struct entry_listing *listing = context;
    struct entries *entries = listing->entries;
    if (field->reported_kind == HF_REF_KEY) {
        entries->is_map = true;
        listing->key = field->target == NONE ? UNRECORDED : field->target;
    } else if (field->kind == FIELD_ELEMENT) {
        entries->incomplete |= field->index == NONE;
        entries_add(entries, listing->key, field->target == NONE ? UNRECORDED : field->target);
    }
    return !entries->more;
}

/* A hash is listed as a map only if all its keys and values are objects. Otherwise the dump does
 * not tell which is which. */
bool ruby_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries)
{
    const struct heap *heap = inspector->heap;
    if (!ruby_is_a(heap, node, "Array") && !ruby_is_a(heap, node, "Hash") &&
        !ruby_is_a(heap, node, "Set") && !ruby_is_a(heap, node, "Thread::Queue"))
        return false;
    uint32_t store = store_of(inspector, node);
    inspect_fields(inspector, store, note_entry, &(struct entry_listing){entries, NONE});
    entries->incomplete |= store != node || (!entries->more && (int64_t)entries->next_index <
                                                                   generic_length(inspector, node));
    return true;
}
