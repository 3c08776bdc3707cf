#include "formats/format.h"

#include "formats/foreign.h"
#include "formats/hprof/hprof.h"

#define HEAD_SIZE 4096

static const struct format *const FORMATS[] = {&HPROF_FORMAT};

bool format_recognise(const struct source *source, const struct format **format,
                      struct error *error)
{
    uint8_t head[HEAD_SIZE];
    size_t size = MIN(source->size, sizeof head);
    if (!source_read(source, 0, head, size, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        *format = FORMATS[i];
        if (FORMATS[i]->recognises(head, size))
            return true;
    }
    return fail(error, "%s: %s", source->name, foreign_file_advice(head, size));
}
