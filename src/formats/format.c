#include "formats/format.h"

#include "formats/core/core.h"
#include "formats/foreign.h"
#include "formats/hprof/hprof.h"
#include "formats/phd/phd.h"
#include "formats/recording/hfr.h"
#include "formats/ruby/ruby.h"
#include "formats/v8/v8.h"

#include <string.h>

static const struct format *const FORMATS[] = {&HPROF_FORMAT, &V8_FORMAT, &PHD_FORMAT, &HFR_FORMAT,
                                               &RUBY_FORMAT};

/* Fewer bytes than this may be a dump that was cut, but are more likely something else. */
#define SHORTEST_SURE_HEAD 16

static const struct format *format_at(const uint8_t *head, size_t size, bool surely)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS) && (!surely || size >= SHORTEST_SURE_HEAD); i++) {
        const char *mark = surely ? FORMATS[i]->mark : NULL;
        if (FORMATS[i]->recognises(head, size) && (!mark || memmem(head, size, mark, strlen(mark))))
            return FORMATS[i];
    }
    return NULL;
}

static const struct format *format_after_text(const uint8_t *head, size_t size, size_t *start)
{
    const struct format *format = NULL;
    *start = 0;
    while (!(format = format_at(head + *start, size - *start, true)))
        if (!skip_stray_line(head, size, start))
            return NULL;
    return format;
}

static bool fail_unknown(const struct source *source, struct error *error)
{
    const char *advice = foreign_file_advice(source);
    if (advice)
        return fail(error, "%s: %s", source->name, advice);
    SCOPED_TEXT struct text titles = {0};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        text_printf(&titles, "%s%s", i ? ", " : "", FORMATS[i]->title);
    return text_check(&titles, error) &&
           fail(error, "%s: not a heap dump in a format that Holdfast reads (%s)", source->name,
                text_string(&titles));
}

bool format_recognise(struct source *source, const struct format **format, struct error *error)
{
    size_t start = 0;
    if ((*format = format_after_text(source->head, source->head_size, &start)))
        source_skip(source, start);
    else
        *format = format_at(source->head, source->head_size, false);
    return *format || fail_unknown(source, error);
}

bool format_is_dump(struct source *source, struct work *work, bool *is_dump, struct error *error)
{
    if (source->is_archive)
        return fail(error, "it is an archive");
    size_t start = 0;
    const struct format *format = format_after_text(source->head, source->head_size, &start);
    *is_dump = format || foreign_file_is_dump(source);
    /* A format's mark may lie beyond the head. */
    if (!*is_dump && source->head_size == sizeof source->head &&
        format_at(source->head, source->head_size, false))
        return fail(error, "it begins as one might");
    if (!format || !format->is_dump)
        return true;
    source_skip(source, start);
    return source_unpack_to_scratch(source, NULL, work, error) &&
           format->is_dump(source, is_dump, error);
}

enum file_role format_role_of(const char *file_name, const uint8_t *head, size_t size)
{
    bool is_dump = format_after_text(head, size, &(size_t){0}) || is_elf_core(head, size);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (FORMATS[i]->may_be_companion && FORMATS[i]->may_be_companion(file_name))
            return is_dump ? FILE_DUMP_OR_COMPANION : FILE_COMPANION;
    return is_dump ? FILE_DUMP : FILE_OTHER;
}

bool format_trim(const struct format *format, struct source *source, struct error *error)
{
    uint64_t end = 0;
    if (!(format->find_end ? format->find_end(source, &end, error)
                           : source_find_tail(source, TAIL_ZEROS, &end, error)))
        return false;
    source->size = end;
    return true;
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
    return format->read(heap, options, work, error) &&
           (!heap->source->trouble[0] || heap->totals.truncated ||
            heap_warn(heap, error, "not all of the archive could be read: %s",
                      heap->source->trouble));
}
