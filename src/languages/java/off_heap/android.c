/* What Android's NativeAllocationRegistry has been told of, such as a bitmap's pixels. Each owner
 * is the referent of a Cleaner, whose thunk has the pointer and a registry with the size. */
#include "languages/java/off_heap/sources.h"

static const struct off_heap_kind REGISTERED_MEMORY = {
    "native-allocations", "registered native allocations", .estimated = false};

/* From Android 10 this bit of the size says whether the memory came from malloc. */
#define IS_MALLOCED UINT64_C(1)

bool survey_native_allocations(struct survey *survey)
{
    enum { OWNER, THUNK, NEXT, COUNT };
    static const char *const NAMES[COUNT] = {"referent", "thunk", "next"};
    struct inspector *inspector = survey->inspector;
    const u32_array *cleaners = &survey->instances[KEEPER_CLEANER];
    for (size_t i = 0; i < cleaners->count; i++) {
        struct field fields[COUNT];
        struct field size = {0};
        read_fields(inspector, cleaners->at[i], NONE, COUNT, NAMES, fields);
        /* A Cleaner that has run is linked to itself. */
        if (fields[NEXT].target == cleaners->at[i] ||
            !java_is_a(survey->heap, fields[THUNK].target,
                       "libcore.util.NativeAllocationRegistry$CleanerThunk"))
            continue;
        inspect_field(inspector, inspect_reference(inspector, fields[THUNK].target, "this$0"),
                      "size", &size);
        if (!add_block(survey, (struct off_heap_block){fields[OWNER].target, &REGISTERED_MEMORY,
                                                       size_in(&size) & ~IS_MALLOCED}))
            return false;
    }
    return true;
}
