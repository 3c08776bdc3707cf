/* The state that zlib keeps for each Inflater and Deflater until end(). The heap has only its
 * address, so the sizes are what zlib allocates at the settings that Java always asks for. */
#include "languages/java/off_heap/sources.h"

const struct off_heap_kind ZLIB_MEMORY = {"zlib", "zlib streams", .estimated = true};

/* Its tables, and a window from its first output on. */
#define INFLATER_BYTES (7 * KIB + 32 * KIB)

/* Its tables; and a window, a hash table, hash chains and pending output of one size. */
#define DEFLATER_BYTES (6 * KIB + 4 * (64 * KIB))

static bool add_streams(struct survey *survey, enum keeper keeper, uint64_t bytes)
{
    const u32_array *streams = &survey->instances[keeper];
    for (size_t i = 0; i < streams->count; i++) {
        uint32_t reference = inspect_reference(survey->inspector, streams->at[i], "zsRef");
        int64_t address = 0;
        inspect_integer(survey->inspector, reference, "address", &address);
        if (address &&
            !add_block(survey, (struct off_heap_block){streams->at[i], &ZLIB_MEMORY, bytes}))
            return false;
    }
    return true;
}

bool survey_zlib(struct survey *survey)
{
    return add_streams(survey, KEEPER_INFLATER, INFLATER_BYTES) &&
           add_streams(survey, KEEPER_DEFLATER, DEFLATER_BYTES);
}
