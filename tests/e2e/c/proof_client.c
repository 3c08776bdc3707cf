/* Holdfast's side of proof.h: the same walks, of the dump. */
#include "proof.h"

#include <holdfast/heap.h>

#define MOST_LISTED 512

static hf_heap *heap;
static hf_id listed[MOST_LISTED]; /* by tag */
static int last_tag;

static void print_field_name(hf_id declared_in, const char *name)
{
    int tag = last_tag;
    while (tag && listed[tag] != declared_in)
        tag--;
    printf(" %d.%s", tag, name);
}

static void print_frame(const struct hf_visit *visit)
{
    const struct hf_frame *frame = visit->frame;
    printf(" %" PRId64 " %" PRId64 " %d %s.%s", visit->thread->id, visit->thread_tag,
           frame ? frame->depth : HF_UNKNOWN, frame ? frame->class_name : "?",
           frame ? frame->method : "?");
}

static hf_action on_reference(void *trial, const struct hf_visit *visit)
{
    const struct hf_edge *edge = visit->edge;
    if (print_reference((int)edge->kind, *visit->tag, visit->class_tag, visit->object->bytes,
                        visit->object->length, visit->referrer_tag, visit->referrer_class_tag)) {
        if (edge->kind == HF_REF_FIELD || edge->kind == HF_REF_STATIC_FIELD)
            print_field_name(edge->declared_in, edge->name);
        if (edge->index != HF_UNKNOWN)
            printf(" %" PRId64, edge->index);
        if (visit->thread)
            print_frame(visit);
        putchar('\n');
    }
    bool follow =
        count_reference(trial, visit->tag, visit->referrer_tag, edge->kind == HF_REF_CLASS);
    return follow ? HF_FOLLOW : HF_CONTINUE;
}

static hf_action on_object(void *trial, const struct hf_visit *visit)
{
    (void)trial;
    if (is_planted(*visit->tag, visit->class_tag)) {
        print_object("object", *visit->tag, visit->class_tag);
        printf(" %" PRId64 " %" PRId64 "\n", visit->object->bytes, visit->object->length);
    }
    return HF_CONTINUE;
}

static hf_action on_field(void *trial, const struct hf_visit *visit, const struct hf_field *field)
{
    (void)trial;
    if (is_planted(*visit->tag, visit->class_tag)) {
        print_object("field", *visit->tag, visit->class_tag);
        printf(" %d %c %" PRId64 " %a", field->kind, field->type, field->integer, field->real);
        print_field_name(field->declared_in, field->name);
        putchar('\n');
    }
    return HF_CONTINUE;
}

static hf_action on_array(void *trial, const struct hf_visit *visit, hf_type type,
                          const void *elements, size_t count)
{
    (void)trial;
    print_array(*visit->tag, visit->class_tag, (int)type, elements, count);
    return HF_CONTINUE;
}

static hf_action on_string(void *trial, const struct hf_visit *visit, const char *text,
                           size_t bytes, bool whole)
{
    (void)trial;
    if (!*visit->tag && (bytes < 2 || text[0] != 'p' || text[1] != 'l'))
        return HF_CONTINUE;
    print_object("string", *visit->tag, visit->class_tag);
    printf(" x");
    for (size_t i = 0; i < bytes; i++)
        printf("%02x", (uint8_t)text[i]);
    puts(whole ? "" : " partial");
    return HF_CONTINUE;
}

static void run(const struct trial *trial)
{
    struct hf_walk walk = {.size = sizeof walk,
                           .skip = (uint64_t)trial->skip,
                           .class_id = listed[trial->class_tag],
                           .context = (void *)trial,
                           .on_reference = on_reference,
                           .on_object = on_object,
                           .on_field = on_field,
                           .on_array = on_array,
                           .on_string = on_string};
    hf_tags_create(heap, NULL, &walk.tags);
    for (int tag = 1; tag <= last_tag; tag++)
        hf_tag_set(walk.tags, listed[tag], first_tag(trial, tag));
    hf_id start = trial->manner == COUNTING_FROM_START ? listed[START_TAG] : 0;
    printf("status %d\n",
           trial->manner == ITERATING ? hf_iterate(heap, &walk) : hf_follow(heap, start, &walk));
    for (int tag = 1; start && tag <= last_tag; tag++) {
        hf_tag counts = 0;
        hf_tag_get(walk.tags, listed[tag], &counts);
        printf("count %" PRId64 "\n", counts);
    }
    hf_tags_destroy(walk.tags);
}

static hf_action list_element(void *context, const struct hf_visit *visit)
{
    (void)context;
    if (visit->edge->kind == HF_REF_ARRAY_ELEMENT)
        listed[last_tag = (int)visit->edge->index + 1] = visit->object->id;
    return HF_CONTINUE;
}

int main(int argc, char **argv)
{
    hf_id all = 0;
    struct hf_walk listing = {.size = sizeof listing, .on_reference = list_element};
    if (hf_open(argv[argc - 1], NULL, &heap) || hf_find(heap, "Planted.ALL", &all) ||
        hf_follow(heap, all, &listing)) {
        fprintf(stderr, "%s\n", hf_message());
        return 1;
    }
    run_trials(run);
    return hf_close(heap) != HF_OK;
}
