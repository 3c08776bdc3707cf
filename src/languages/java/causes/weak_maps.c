/* A key that is strongly reachable, but only through its own map, is held by a value. */
#include "analysis/dominators/locator.h"
#include "languages/java/causes/detectors.h"

#define MAP "java.util.WeakHashMap"

static const struct cause WEAK_MAP = {
    "weak-map",
    "A WeakHashMap holds its values strongly, and these values refer to their keys, so no entry "
    "can ever go.",
    "Take the reference to the key out of the value, or wrap the value in a WeakReference.",
};

static uint32_t map_of(const struct namer *namer, const struct suspect *suspect)
{
    const struct path *path = &suspect->path;
    const struct step *table = step_through(namer->heap, path, MAP, "table");
    if (table && table >= path->steps + holder_anchor(&suspect->holder)->step)
        return table->from;
    uint32_t position = position_of_bulk(namer, suspect, MAP);
    return position == NONE ? NONE : namer->tree->node.at[position];
}

static bool add_evidence(struct namer *namer, uint32_t key, struct text *evidence)
{
    struct path path;
    if (!find_trail_to_position(&namer->paths, key))
        return false;
    path_from_trail(namer->interpreter, &namer->paths.trail, &path);
    const struct step *link = path.steps + path.length - 1;
    while (link > path.steps && link->link != LINK_FIELD)
        link--;
    const char *owner =
        link->via.kind == FIELD_INSTANCE ? heap_type_name(namer->heap, link->via.declared_in) : MAP;
    if (!starts_with(owner, MAP))
        text_printf(evidence, "The key is held by %s.%s.", owner, link->via.name);
    return true;
}

bool explain_weak_map(struct namer *namer, struct suspect *suspect)
{
    uint32_t nodes[1 + COLLECTION_SAMPLE] = {map_of(namer, suspect)};
    SCOPED(entries_free) struct entries entries = {.most = COLLECTION_SAMPLE};
    if (nodes[0] == NONE || !java_list_entries(&namer->interpreter->inspector, nodes[0], &entries))
        return true;
    size_t count = 1;
    for (size_t i = 0; i < entries.list.count; i++)
        if (entries.list.at[i].key < UNRECORDED &&
            namer->tree->strength.at[entries.list.at[i].key] == STRONG)
            nodes[count++] = entries.list.at[i].key;
    if (!locate_all(namer->heap, namer->tree, namer->threads, nodes, count, namer->error))
        return false;
    size_t held = 0;
    uint32_t example = NONE;
    for (size_t i = 1; i < count; i++) {
        if (nodes[i] > nodes[0] && nodes[i] < tree_end(namer->tree, nodes[0])) {
            held++;
            example = nodes[i];
        }
    }
    if (!held || held * 2 < entries.list.count)
        return true;
    suspect->cause = &WEAK_MAP;
    return add_evidence(namer, example, &suspect->evidence);
}
