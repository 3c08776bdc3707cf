/* Maps with weak keys, of any library, and why their entries stay.
 *
 * A weak key is known by its structure. It is a subclass of WeakReference that remembers a hash
 * code, as it must for its entry to be found once the key has gone. The last container on the way
 * to it is the map. If the way to the key itself goes through that map too, a value holds the key;
 * otherwise that way names what does. */
#include "base/quantity.h"
#include "languages/java/causes/detectors.h"

#include <string.h>

/* Each costs two paths. */
#define KEYS_FOLLOWED 9

static const struct cause VALUES_HOLD_KEYS = {
    "weak-map",
    "A map with weak keys holds its values strongly, and these values refer to their keys, so no "
    "entry can ever go.",
    "Take the reference to the key out of the value, or wrap the value in a WeakReference.",
};

static const struct cause HELD_KEYS = {
    "held-keys",
    "A map with weak keys keeps each value for as long as something else holds its key.",
    "Let go of the keys there, or remove each entry when it is no longer needed.",
};

static const struct cause STALE_ENTRIES = {
    "stale-entries",
    "These weak keys have been collected, but a map drops their values only when it is next used.",
    "Remove entries explicitly, or call the map's size() or cleanUp() now and then.",
};

static bool find_hash(void *found, const struct field *field)
{
    *(bool *)found = field->kind == FIELD_INSTANCE && value_is(field->type, VALUE_INTEGER) &&
                     strcasestr(field->name, "hash");
    return !*(bool *)found;
}

static bool is_weak_key(struct inspector *inspector, uint32_t node)
{
    bool has_hash = false;
    if (is_instance_of(inspector, node, "java.lang.ref.WeakReference"))
        inspect_fields(inspector, node, find_hash, &has_hash);
    return has_hash;
}

/* Estimates the maps' bytes from one of them: what dominates a typical key, up to its table, or up
 * to the map itself where the entries are also linked in order. */
static bool are_most_of(const struct namer *namer, const struct sample *keys, uint64_t bytes,
                        bool *are_most)
{
    const struct tree *tree = namer->tree;
    SCOPED_ARRAY u32_array above = {0};
    struct sample within;
    if (!tree_ancestors(tree, keys->positions[keys->taken / 2], &above, namer->error))
        return false;
    uint32_t top = 0;
    while (above.count) {
        top = above.at[--above.count];
        enum role role = role_of_node(namer->interpreter, tree->node.at[top]);
        size_t sampled = 0;
        for (size_t i = 0; i < keys->taken; i++)
            sampled += keys->positions[i] >= top && keys->positions[i] < tree_end(tree, top);
        if (role == ROLE_ARRAY || role == ROLE_COLLECTION || sampled * 2 > keys->taken + 1)
            break;
    }
    if (!sample_instances(namer, &(u32_array){.at = &top, .count = 1}, is_weak_key, &within))
        return false;
    *are_most =
        (double)tree_retained(tree, top) * share_of(keys->count, within.count) * 2 >= (double)bytes;
    return true;
}

/* The way to one key. */
struct key_path {
    struct path path;
    struct holder holder;
    uint64_t pattern; /* the same for all that are held by values, and for one holder */
    bool is_held_by_value;
};

/* The last collection on a trail, with any that wrap it; for an unknown library, the table. */
static uint32_t find_map(const struct interpreter *interpreter, const u32_array *trail)
{
    uint32_t map = NONE;
    bool is_collection = false;
    for (size_t i = trail->count; i-- > 0;) {
        enum role role = role_of_node(interpreter, trail->at[i]);
        if (role == ROLE_COLLECTION ||
            (!is_collection && (role == ROLE_ARRAY || role == ROLE_PART)))
            map = trail->at[i];
        else if (map != NONE)
            break;
        is_collection |= role == ROLE_COLLECTION;
    }
    return map;
}

static bool follow_key(struct namer *namer, uint32_t reference, uint32_t key, struct key_path *way)
{
    const u32_array *trail = &namer->paths.trail;
    if (!find_trail_to_node(&namer->paths, reference))
        return false;
    uint32_t map = find_map(namer->interpreter, trail);
    if (!find_path_to_node(&namer->paths, key, &way->path) ||
        !namer_read_holder(namer, &way->path, &way->holder))
        return false;
    way->is_held_by_value = false;
    for (size_t i = 0; i < trail->count; i++)
        way->is_held_by_value |= trail->at[i] == map;
    way->pattern =
        way->is_held_by_value ? 0 : holder_hash(namer->interpreter, &way->holder, HOLDER_PATTERN);
    return true;
}

static void tell_holder(struct namer *namer, const struct key_path *way, struct suspect *suspect)
{
    suspect->cause = way->is_held_by_value ? &VALUES_HOLD_KEYS : &HELD_KEYS;
    if (!way->is_held_by_value) {
        text_add(&suspect->evidence, "The keys are held by ");
        add_holder(namer->interpreter, &way->holder, HOLDER_EXAMPLE, &suspect->evidence);
        text_add(&suspect->evidence, ".");
        return;
    }
    const struct step *link = way->path.steps + way->path.length - 1;
    while (link > way->path.steps && link->link != LINK_FIELD && link->link != LINK_ELEMENT)
        link--;
    if (link->link == LINK_FIELD && link->via.kind == FIELD_INSTANCE)
        text_printf(&suspect->evidence, "The key is held by %s.%s.",
                    heap_type_name(namer->heap, link->via.declared_in), link->via.name);
}

bool explain_weak_map(struct namer *namer, struct suspect *suspect)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    const uint32_t *nodes = namer->tree->node.at;
    struct sample keys;
    bool are_most = false;
    if (!sample_instances(namer, &suspect->charged, is_weak_key, &keys) ||
        (keys.count && !are_most_of(namer, &keys, suspect->weight.strong, &are_most)))
        return false;
    if (!are_most)
        return true;
    size_t collected = 0;
    for (size_t i = 0; i < keys.taken; i++)
        collected += inspect_reference(inspector, nodes[keys.positions[i]], "referent") == NONE;
    if (collected * 2 > keys.taken) {
        suspect->cause = &STALE_ENTRIES;
        add_share_of_sample(&keys, collected, "keys", &suspect->evidence);
        text_add(&suspect->evidence, " are gone.");
        return true;
    }

    size_t count = MIN(keys.taken, KEYS_FOLLOWED);
    uint64_t patterns[KEYS_FOLLOWED];
    for (size_t i = 0, followed = 0; i < count; i++) {
        uint32_t reference = nodes[keys.positions[(2 * i + 1) * keys.taken / (2 * count)]];
        uint32_t key = inspect_reference(inspector, reference, "referent");
        struct key_path way;
        if (key == NONE || strength_of(&namer->tree->strength, key) != STRONG)
            continue;
        if (!follow_key(namer, reference, key, &way))
            return false;
        patterns[followed++] = way.pattern;
        size_t votes = 0;
        for (size_t j = 0; j < followed; j++)
            votes += patterns[j] == way.pattern;
        if (votes * 2 > count) {
            tell_holder(namer, &way, suspect);
            break;
        }
    }
    return true;
}
