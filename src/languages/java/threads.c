/* What a Thread object and its stack say about a thread. */
#include "heap/mask.h"
#include "languages/java/java.h"

#include <string.h>

#define LONGEST_THREAD_NAME 80

/* The bits of JVMTI's thread state, which Thread.threadStatus holds. */
static const struct {
    int64_t bit;
    const char *state;
} STATES[] = {
    {0x4, "runnable"},       {0x400, "blocked"},  {0x10, "waiting"},
    {0x20, "timed waiting"}, {0x2, "terminated"},
};

static bool is_virtual(const struct heap *heap, const struct thread *thread)
{
    return thread->suspended ||
           (thread->node != NONE &&
            java_extends(heap, heap_type_of(heap, thread->node), "java.lang.BaseVirtualThread"));
}

/* HotSpot puts a false frame on top of the thread whose error caused the dump. */
static bool ran_out_of_memory(const struct heap *heap, uint32_t thread)
{
    const struct site *top = heap_frame_site(heap, &(struct frame){thread, 0});
    return top && strcmp(heap_name(heap, top->class_name), "java.lang.OutOfMemoryError") == 0 &&
           strcmp(heap_name(heap, top->method), "<init>") == 0;
}

struct thread_facts java_describe_thread(const struct heap *heap, uint32_t thread)
{
    return (struct thread_facts){is_virtual(heap, &heap->threads.at[thread]),
                                 .out_of_memory = ran_out_of_memory(heap, thread)};
}

/* From JDK 19 these are in an object of their own. */
static int64_t read_setting(struct inspector *inspector, uint32_t node, const char *name)
{
    struct field field = {0};
    if (inspect_declared_field(inspector, node, "java.lang.Thread", "holder", &field))
        return inspect_field(inspector, field.target, name, &field) ? field.value : 0;
    inspect_declared_field(inspector, node, "java.lang.Thread", name, &field);
    return field.value;
}

struct thread_status java_read_thread(struct inspector *inspector, uint32_t thread,
                                      struct text *name)
{
    const struct thread *record = &inspector->heap->threads.at[thread];
    struct field field = {.target = NONE};
    inspect_declared_field(inspector, record->node, "java.lang.Thread", "name", &field);
    if (java_add_text(inspector, field.target, LONGEST_THREAD_NAME, name) == PARTIAL_TEXT)
        text_add(name, "...");
    /* A redacted copy has zeros for a name that it left out, which read as U+FFFD. */
    if (starts_with(text_string(name), "\xef\xbf\xbd"))
        text_clear(name);
    mask_thread_name(inspector->heap, name);
    if (!name->chars.count)
        text_add(name, heap_name(inspector->heap, record->name));

    struct thread_status status = {
        .state = record->state ? heap_name(inspector->heap, record->state) : NULL,
        .daemon = record->daemon || read_setting(inspector, record->node, "daemon")};
    status.has_id =
        inspect_declared_field(inspector, record->node, "java.lang.Thread", "tid", &field);
    status.id = field.value;
    int64_t bits = read_setting(inspector, record->node, "threadStatus");
    for (size_t i = 0; i < COUNT_OF(STATES) && !status.state; i++)
        status.state = bits & STATES[i].bit ? STATES[i].state : NULL;
    return status;
}
