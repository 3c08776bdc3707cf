/* One object's story. An address is used again once its object has moved, so the story begins at
 * the last collection that saw an object there, and follows the moves from it in both directions.
 */
#include "views/recording/roots/parts.h"

#include <inttypes.h>

struct story {
    struct flight *flight;
    u64_array addresses; /* by collection: where it was before that one; 0 if it was not yet */
    struct map former;   /* addresses that it has left */
};

static void story_free(struct story *story)
{
    array_free(&story->addresses);
    map_free(&story->former);
}

/* NULL if no valid root had it. */
static const struct scanned_root *find_last_mention(const struct scans *scans, uint64_t address)
{
    for (size_t i = scans->roots.count; i--;) {
        const struct scanned_root *root = &scans->roots.at[i];
        if (!root->invalid && (root->value == address || root->new_value == address ||
                               object_before(root) == address || object_after(root) == address))
            return root;
    }
    return NULL;
}

/* A stale pointer's object is the last that was there before it was found. */
static const struct scanned_root *find_anchor(const struct scans *scans, uint64_t address)
{
    struct scans earlier = *scans;
    for (size_t i = scans->roots.count; i--;)
        if (scans->roots.at[i].invalid && scans->roots.at[i].value == address)
            earlier.roots.count = i;
    return find_last_mention(&earlier, address);
}

static void trace_back(struct story *story, const struct scanned_root *anchor)
{
    const struct scans *scans = &story->flight->scans;
    uint64_t *addresses = story->addresses.at;
    const struct scanned_root *root = anchor;
    for (uint32_t collection = collection_of(scans, anchor);
         collection-- && addresses[collection + 1];) {
        uint64_t later = addresses[collection + 1];
        uint64_t moved_from = 0;
        bool was_anothers = false;
        for (; root > scans->roots.at && collection_of(scans, root - 1) >= collection; root--) {
            if (collection_of(scans, root - 1) > collection || !has_moved(root - 1) ||
                root[-1].invalid)
                continue;
            moved_from = object_after(root - 1) == later ? object_before(root - 1) : moved_from;
            was_anothers |= object_before(root - 1) == later;
        }
        addresses[collection] = moved_from ? moved_from : was_anothers ? 0 : later;
    }
}

static void trace_on(struct story *story, uint32_t first)
{
    const struct scans *scans = &story->flight->scans;
    uint64_t *addresses = story->addresses.at;
    const struct scanned_root *root = scans->roots.at;
    for (uint32_t collection = first; collection < scans->collections.count; collection++) {
        addresses[collection + 1] = addresses[collection];
        for (; root < array_end(&scans->roots) && collection_of(scans, root) <= collection; root++)
            if (collection_of(scans, root) == collection && has_moved(root) && !root->invalid &&
                object_before(root) == addresses[collection])
                addresses[collection + 1] = object_after(root);
    }
}

/* NULL if the root has no part in the story. */
static const char *event_of(const struct story *story, const struct scanned_root *root)
{
    if (root->invalid)
        return map_get(&story->former, object_before(root)) != NONE ? "stale" : NULL;
    if (object_before(root) != story->addresses.at[collection_of(&story->flight->scans, root)])
        return NULL;
    return root->missed ? "unfixed" : has_moved(root) ? "moved" : "held";
}

bool add_story(struct flight *flight)
{
    struct answer *answer = flight->answer;
    const struct scans *scans = &flight->scans;
    uint64_t address = roots_options(answer->request)->followed;
    SCOPED(story_free) struct story story = {.flight = flight};
    const struct scanned_root *anchor = find_anchor(scans, address);
    json_t *list = answer_new_list(answer, answer->result, "story");
    if (!list || !answer_set(answer, answer->result, "address", pack_address(address)) ||
        !array_resize(&story.addresses, scans->collections.count + 1, answer->error) ||
        !map_put(&story.former, address, 0, answer->error))
        return false;
    if (anchor) {
        story.addresses.at[collection_of(scans, anchor)] = object_before(anchor);
        trace_back(&story, anchor);
        trace_on(&story, collection_of(scans, anchor));
    }
    bool is_mentioned = false;
    for (size_t i = 0; i < scans->roots.count; i++) {
        const struct scanned_root *root = &scans->roots.at[i];
        const char *event = root->value ? event_of(&story, root) : NULL;
        is_mentioned |= event != NULL;
        if (event && has_moved(root) &&
            !map_put(&story.former, object_before(root), 0, answer->error))
            return false;
        if (!event || !is_frame_wanted(flight, &scans->frames.at[root->frame]))
            continue;
        json_t *row = answer_new_row(answer, list);
        if (!row || !answer_set(answer, row, "event", json_string(event)) ||
            !describe_scanned_in_full(flight, row, root))
            return false;
    }
    return is_mentioned ||
           fail(answer->error,
                "no root in the recording had the address 0x%" PRIx64 "; holdfast roots lists them",
                address);
}
