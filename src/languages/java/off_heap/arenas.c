/* The foreign memory API. An arena's session has a list of what to do when it is closed, and each
 * allocation adds an action that has captured its address and size. All of them are freed together,
 * so the session is charged with them. The global arena keeps no list. */
#include "languages/java/off_heap/sources.h"

const struct off_heap_kind ARENA_MEMORY = {"arenas", "open arenas", .estimated = false};

enum { NEXT, ADDRESS, SIZE, FIELD_COUNT };

/* The captured variables were renamed after JDK 21. */
static const char *const FIELDS[FIELD_COUNT] = {"next", "val$allocationBase val$buf",
                                                "val$allocationSize val$alignedSize"};

/* `*steps` is how many more actions a sound dump could have. */
static bool add_actions(struct survey *survey, uint32_t session, uint32_t action, uint32_t *steps)
{
    struct field fields[FIELD_COUNT];
    for (; action != NONE && *steps; action = fields[NEXT].target, --*steps) {
        read_fields(survey->inspector, action, NONE, FIELD_COUNT, FIELDS, fields);
        struct extent extent = {(uint64_t)fields[ADDRESS].value,
                                EXTENT_ALLOCATION,
                                {session, &ARENA_MEMORY, size_in(&fields[SIZE])}};
        if (!add_extent(survey, extent))
            return false;
    }
    return true;
}

bool survey_arenas(struct survey *survey)
{
    struct inspector *inspector = survey->inspector;
    const u32_array *sessions = &survey->instances[KEEPER_SESSION];
    if (!sessions->count)
        return true;
    uint32_t steps = survey->heap->totals.object_count;
    uint32_t closed = java_static(
        inspector, "jdk.internal.foreign.MemorySessionImpl$ResourceList$ResourceCleanup",
        "CLOSED_LIST");
    for (size_t i = 0; i < sessions->count; i++) {
        uint32_t list = inspect_reference(inspector, sessions->at[i], "resourceList");
        uint32_t first = inspect_reference(inspector, list, "fst");
        /* A confined session keeps its first action apart, and still has it when it is closed. */
        if ((first == NONE || first != closed) &&
            (!add_actions(survey, sessions->at[i], first, &steps) ||
             !add_actions(survey, sessions->at[i], inspect_reference(inspector, list, "cache"),
                          &steps)))
            return false;
    }
    return true;
}
