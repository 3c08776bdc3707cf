#include "live/injection.h"

bool inject(const struct process *process, const struct process_image *image,
            const struct injection *injection, struct injected *injected, struct error *error)
{
    (void)image, (void)injection, (void)injected;
    return fail(error,
                "only on x86-64 can Holdfast attach to process %d; start it under holdfast record",
                process->pid);
}
