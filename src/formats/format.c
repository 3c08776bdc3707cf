#include "formats/format.h"

#include "formats/foreign.h"
#include "formats/hprof/hprof.h"
#include "formats/phd/phd.h"
#include "formats/recording/hfr.h"
#include "formats/v8/v8.h"

static const struct format *const FORMATS[] = {&HPROF_FORMAT, &V8_FORMAT, &PHD_FORMAT, &HFR_FORMAT};

bool format_recognise(const struct source *source, const struct format **format,
                      struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        *format = FORMATS[i];
        if (FORMATS[i]->recognises(source->head, source->head_size))
            return true;
    }
    return fail(error, "%s: %s", source->name, foreign_file_advice(source));
}

bool format_read(const struct format *format, struct heap *heap, const struct read_options *options,
                 struct work *work, struct error *error)
{
    const struct {
        enum read_option option;
        bool given;
        const char *name;
    } OPTIONS[] = {
        {READ_REFERENCES, options->all_references, "references"},
        {READ_SPACE, options->space == SPACE_ZYGOTE || options->space == SPACE_IMAGE, "heap"},
        {READ_MAPPING, options->mapping, "mapping"},
    };
    if (options->dump > 1 && !(format->takes & READ_DUMP))
        return fail(error, "%s: there is no dump %u; the file holds 1", heap->source->name,
                    options->dump);
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        if (OPTIONS[i].given && !(format->takes & OPTIONS[i].option) &&
            !heap_warn(heap, error, "--%s does not apply to this format, and was ignored",
                       OPTIONS[i].name))
            return false;
    return format->read(heap, options, work, error);
}
