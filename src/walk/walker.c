#include "walk/walker.h"

#include "walk/sink.h"
#include "walk/sized.h"

#define KNOWN_SKIPS \
    (HF_SKIP_TAGGED | HF_SKIP_UNTAGGED | HF_SKIP_CLASS_TAGGED | HF_SKIP_CLASS_UNTAGGED)

hf_status walker_begin(struct walker *walker, hf_heap *heap, const struct hf_walk *walk)
{
    *walker = (struct walker){heap, .walk.size = sizeof walker->walk};
    hf_status status = heap ? sized_read_options(&walker->walk, walk) : HF_BAD_ARGUMENT;
    if (status != HF_OK)
        return status;
    if (walker->walk.tags && walker->walk.tags->heap != heap)
        return HF_BAD_ARGUMENT;
    return walker->walk.skip & ~(uint64_t)KNOWN_SKIPS ? HF_UNSUPPORTED : heap_stop(heap);
}

hf_status walker_end(struct walker *walker)
{
    heap_resume(walker->heap);
    return walker->status;
}

struct contents {
    hf_sink sink;
    struct walker *walker;
    uint64_t key;
    hf_id id;
    struct hf_visit visit;
};

/* Asked anew for each report, as the callback before may have changed a tag, or have described
 * another object and so ended the life of this one's text. */
static bool is_wanted(struct contents *contents)
{
    return walker_describe(contents->walker, contents->id) &&
           walker_admits(contents->walker, contents->key, &contents->visit);
}

static bool take_field(hf_sink *sink, const struct hf_field *field)
{
    struct contents *contents = (struct contents *)sink;
    const struct hf_walk *walk = &contents->walker->walk;
    return is_wanted(contents) &&
           walker_obey(contents->walker, walk->on_field(walk->context, &contents->visit, field));
}

static bool take_array(hf_sink *sink, hf_type type, const void *elements, size_t count)
{
    struct contents *contents = (struct contents *)sink;
    const struct hf_walk *walk = &contents->walker->walk;
    return is_wanted(contents) &&
           walker_obey(contents->walker,
                       walk->on_array(walk->context, &contents->visit, type, elements, count));
}

static bool take_string(hf_sink *sink, const char *text, size_t bytes, bool whole)
{
    struct contents *contents = (struct contents *)sink;
    const struct hf_walk *walk = &contents->walker->walk;
    return is_wanted(contents) &&
           walker_obey(contents->walker,
                       walk->on_string(walk->context, &contents->visit, text, bytes, whole));
}

void walker_report_contents(struct walker *walker, uint64_t key, hf_id id)
{
    const hf_heap *heap = walker->heap;
    const struct hf_walk *walk = &walker->walk;
    bool wants_values =
        heap->binding.values && (walk->on_field || walk->on_array || walk->on_string);
    if (!wants_values && !walk->on_object)
        return;
    struct receivers receivers = {.field = walk->on_field ? take_field : NULL,
                                  .array = walk->on_array ? take_array : NULL,
                                  .string = walk->on_string ? take_string : NULL};
    struct contents contents = {
        {&receivers, false}, walker, key, id, {sizeof contents.visit, .object = &walker->object}};
    if (walk->on_object && !(is_wanted(&contents) &&
                             walker_obey(walker, walk->on_object(walk->context, &contents.visit))))
        return;
    if (wants_values && is_wanted(&contents))
        walker_check(walker, heap->binding.values(heap->context, id, &contents.sink));
}
