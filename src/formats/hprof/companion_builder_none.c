/* For a build without the probe, in which a core's locals have no names. */
#include "formats/hprof/companion_builder.h"

bool companion_stream(const struct marking *marking, uint64_t fingerprint, byte_taker *take,
                      void *context, struct error *error)
{
    (void)marking, (void)fingerprint, (void)take, (void)context, (void)error;
    return true;
}
