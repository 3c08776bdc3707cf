#include "formats/format.h"

#include "formats/foreign.h"
#include "formats/hprof/hprof.h"
#include "formats/phd/phd.h"
#include "formats/v8/v8.h"

static const struct format *const FORMATS[] = {&HPROF_FORMAT, &V8_FORMAT, &PHD_FORMAT};

static bool check_options(const struct source *source, const struct read_options *options,
                          struct error *error)
{
    const char *option = options->mapping    ? "--mapping"
                         : options->dump > 1 ? "--dump"
                         : options->space == SPACE_ZYGOTE || options->space == SPACE_IMAGE
                             ? "--heap"
                         : options->all_references ? "--references"
                                                   : NULL;
    return !option || fail(error, "%s: %s applies only to HPROF files", source->name, option);
}

bool format_recognise(const struct source *source, const struct read_options *options,
                      const struct format **format, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        *format = FORMATS[i];
        if (FORMATS[i]->recognises(source->head, source->head_size))
            return FORMATS[i]->takes_options || check_options(source, options, error);
    }
    return fail(error, "%s: %s", source->name, foreign_file_advice(source));
}
