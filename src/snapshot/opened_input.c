#include "snapshot/opened_input.h"

static bool open_events(struct opened_input *input, struct error *error)
{
    struct recording_input *recording = &input->recording;
    const struct recorded_process *process = &recording->outline.process;
    recording->source = &input->file.source;
    if (!recording_open(&recording->outline, recording->source, error))
        return false;
    recording->language = language_of_file(input->file.format, text_string(&process->language));
    recording->bare_evidence =
        (struct evidence){recording->language->redaction, .is_copy = process->redacted};
    return true;
}

bool input_open(struct opened_input *input, const char *path, unsigned wanted,
                const struct open_options *options, struct work *work, struct error *error)
{
    struct input_file *file = &input->file;
    if (!input_file_open(file, path, options->read.symbols, options->use_cache, work, error))
        return false;
    const struct format *format = file->format;
    input->holds = format->has_heap ? HOLDS_EVENTS : HOLDS_HEAP;
    if (wanted & HOLDS_HEAP || (wanted & HOLDS_STACKS && format->traces_every_object)) {
        if (!snapshot_open(&input->snapshot, file, &options->read, work, error))
            return false;
        if (format->has_heap && format->has_heap(input->snapshot.heap.reader_state))
            input->holds |= HOLDS_HEAP;
        if (format->traces_every_object && input->snapshot.heap.samples.count)
            input->holds |= HOLDS_STACKS;
    } else if (input->holds & HOLDS_EVENTS &&
               !(source_unpack_to_scratch(&file->source, format_role_of, work, error) &&
                 format_trim(format, &file->source, error)))
        return false;
    return !(wanted & input->holds & HOLDS_EVENTS) || open_events(input, error);
}

void input_close(struct opened_input *input)
{
    recording_free(&input->recording.outline);
    snapshot_close(&input->snapshot);
    input_file_close(&input->file);
}

bool input_check_holds(const struct opened_input *input, unsigned contents, struct error *error)
{
    if (input->holds & contents)
        return true;
    if (!(contents & HOLDS_HEAP))
        return fail(error, "%s: this is a heap dump, not a recording from holdfast record",
                    input->file.source.name);
    return fail(error,
                "%s: the recording holds no heap snapshot; holdfast summary says what it has, "
                "and refs, allocs, roots and trace read its events",
                input->file.source.name);
}

bool input_hide_data(struct opened_input *input, struct error *error)
{
    /* A dump that was opened only for events holds a heap, but has not read it. */
    if (input->holds & HOLDS_HEAP && input->snapshot.interpreter.language &&
        !snapshot_hide_data(&input->snapshot, NULL, error))
        return false;
    const struct mask *mask = input->snapshot.heap.mask;
    input->recording.evidence = mask ? mask->evidence : &input->recording.bare_evidence;
    return true;
}

void input_show_data(struct opened_input *input)
{
    snapshot_show_data(&input->snapshot);
    const struct mask *lenders = input->snapshot.heap.mask;
    input->recording.evidence = lenders ? lenders->evidence : NULL;
}

bool input_borrow(struct opened_input *borrowed, const struct opened_input *lender,
                  struct error *error)
{
    struct snapshot *snapshot = &borrowed->snapshot;
    *borrowed = *lender;
    snapshot->interpreter = (struct interpreter){0};
    return interpreter_init(&snapshot->interpreter, &snapshot->heap,
                            lender->snapshot.interpreter.language, error);
}

void input_give_back(struct opened_input *borrowed)
{
    input_show_data(borrowed);
    interpreter_free(&borrowed->snapshot.interpreter);
}

bool input_check(const struct opened_input *input, struct error *error)
{
    return source_check_unchanged(&input->file.source, error) &&
           inspector_check(&input->snapshot.interpreter.inspector, error);
}
