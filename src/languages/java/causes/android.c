/* Objects that an app has itself marked as due to be gone. */
#include "analysis/dominators/locator.h"
#include "languages/java/causes/detectors.h"

/* Each costs a search. */
#define MOST_NAMED 200

static const struct cause DESTROYED_ACTIVITY = {
    "destroyed-activity",
    "This activity has been destroyed, but the holder keeps it and its whole view tree.",
    "Clear the reference in onDestroy(), or hold the application's context instead.",
};

static const struct cause WATCHED = {
    "watched-object",
    "LeakCanary watches this object, which should have been collected.",
    "Clear the reference when the object's life ends.",
};

static bool is_certain(const struct suspects *suspects, uint32_t position)
{
    for (size_t i = 0; i < suspects->list.count; i++) {
        const struct suspect *suspect = &suspects->list.at[i];
        for (size_t j = 0; suspect->certain && j < suspect->accumulation.members.count; j++)
            if (suspect->accumulation.members.at[j] == position)
                return true;
    }
    return false;
}

static bool add_each(struct namer *namer, struct suspects *suspects, u32_array *nodes,
                     const struct cause *cause)
{
    nodes->count = MIN(nodes->count, MOST_NAMED);
    if (nodes->count && !locate_all(namer->heap, namer->tree, namer->threads, nodes->at,
                                    nodes->count, namer->error))
        return false;
    for (size_t i = 0; i < nodes->count; i++) {
        SCOPED_ARRAY u32_array one = {0};
        SCOPED(suspect_free) struct suspect suspect = {0};
        if (!is_certain(suspects, nodes->at[i]) &&
            (!array_push(&one, namer->error, nodes->at[i]) ||
             !name_certain_suspect(namer, suspects, &one, cause, &suspect) ||
             !suspects_add(namer, suspects, &suspect)))
            return false;
    }
    return true;
}

bool find_destroyed_activities(struct namer *namer, struct suspects *suspects)
{
    static const char ACTIVITY[] = "android.app.Activity";
    SCOPED_ARRAY u32_array nodes = {0};
    if (!find_instances(namer, ACTIVITY, &nodes))
        return false;
    size_t kept = 0;
    struct field destroyed;
    for (size_t i = 0; i < nodes.count; i++)
        if (inspect_declared_field(&namer->interpreter->inspector, nodes.at[i], ACTIVITY,
                                   "mDestroyed", &destroyed) &&
            destroyed.value)
            nodes.at[kept++] = nodes.at[i];
    nodes.count = kept;
    return add_each(namer, suspects, &nodes, &DESTROYED_ACTIVITY);
}

/* LeakCanary keeps a KeyedWeakReference to each object that it expects to be collected. */
bool find_watched_objects(struct namer *namer, struct suspects *suspects)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    SCOPED_ARRAY u32_array nodes = {0};
    if (!find_instances(namer, "leakcanary.KeyedWeakReference", &nodes) ||
        !find_instances(namer, "com.squareup.leakcanary.KeyedWeakReference", &nodes))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        /* From version 2, this is -1 while the object still has time to go. */
        int64_t retained_at = 0;
        inspect_integer(inspector, nodes.at[i], "retainedUptimeMillis", &retained_at);
        uint32_t referent = inspect_reference(inspector, nodes.at[i], "referent");
        if (referent != NONE && retained_at != -1 &&
            strength_of(&namer->tree->strength, referent) == STRONG)
            nodes.at[kept++] = referent;
    }
    nodes.count = kept;
    return add_each(namer, suspects, &nodes, &WATCHED);
}
