/* Nothing that may wait is called under the lock: its holder may be inside any library's malloc. */
#include "python/allocs/samples.h"

#include "common/notes.h"
#include "python/names.h"
#include "python/recorder.h"
#include "python/table.h"

#include <pthread.h>
#include <stdatomic.h>

#define RESIZE_DIVISOR 8

uint8_t samples_filter[FILTER_SIZE];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    hf_recording *recording;
    struct allocation_events events;
    _Atomic uint64_t count;
    struct table by_block;
    struct table origins;      /* by stack */
    struct table texts;        /* by their names in the recording */
    struct table module_names; /* by the module's globals */
    struct pointers deaths;    /* numbers that are still to be recorded */
} samples;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void *get(const struct table *table, uintptr_t key)
{
    take_lock();
    void *value = (void *)table_get(table, key);
    drop_lock();
    return value;
}

/* Takes over `value`, and returns the table's own, which another thread may have put there. */
static void *keep(struct table *table, uintptr_t key, void *value)
{
    take_lock();
    uintptr_t *place = value ? table_place(table, key) : NULL;
    if (place && !*place)
        *place = (uintptr_t)value;
    void *kept = place ? (void *)*place : NULL;
    drop_lock();
    if (kept != value)
        free(value);
    return kept;
}

static const char *lasting_text(const char *text)
{
    hf_name name = noted_name(samples.recording, text);
    const char *known = name ? get(&samples.texts, name) : NULL;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the table has it, as a number */
    return known || !name ? known : keep(&samples.texts, name, strdup(text));
}

/* Without the GIL no dict may be read, so the name is the one that those globals last had. */
static const char *name_of_module(PyObject *globals)
{
    name_buffer buffer;
    if (!running_thread())
        return get(&samples.module_names, (uintptr_t)globals);
    const char *name = lasting_text(text_of(module_name(globals), buffer));
    take_lock();
    uintptr_t *place = table_place(&samples.module_names, (uintptr_t)globals);
    if (place)
        *place = (uintptr_t)name;
    drop_lock();
    return name;
}

/* Its own frames hold still while a thread is in native code, with the GIL or without. */
const struct origin *origin_here(void)
{
    const PyThreadState *thread = PyGILState_GetThisThreadState();
    frame_t *top = thread ? top_frame(thread) : NULL;
    struct hf_site sites[FULL_DEPTH];
    size_t depth = intern_sites(top, name_of_module, sites);
    hf_stack stack = 0;
    hf_intern_stack(samples.recording, NULL, 0, sites, depth, &stack);
    struct origin *origin = get(&samples.origins, stack + 1);
    depth = stack ? depth : 0;
    if (origin || !(origin = malloc(sizeof *origin + depth * sizeof *origin->frames)))
        return origin;
    *origin = (struct origin){stack, depth};
    frame_t *frame = top;
    for (size_t i = 0; frame && i < depth; i++, frame = whole_frame(frame->previous)) {
        name_buffer buffer;
        origin->frames[i] =
            (struct hf_frame){sizeof(struct hf_frame), (int32_t)i, sites[i].line, sites[i].location,
                              .class_name = name_of_module(frame->f_globals)};
        origin->frames[i].method = lasting_text(text_of(frame_code(frame)->co_qualname, buffer));
        origin->frames[i].file = lasting_text(text_of(frame_code(frame)->co_filename, buffer));
    }
    return keep(&samples.origins, stack + 1, origin);
}

void samples_expect(const void *block, int change)
{
    take_lock();
    filter_change(samples_filter, block, change);
    drop_lock();
}

static struct sample *take_out(const void *block)
{
    if (!table_get(&samples.by_block, (uintptr_t)block))
        return NULL;
    filter_change(samples_filter, block, -1);
    return (struct sample *)table_take(&samples.by_block, (uintptr_t)block);
}

static void note_death(struct sample *sample)
{
    if (sample)
        pointers_push(&samples.deaths, (void *)(uintptr_t)sample->number);
    free(sample);
}

static void put_in(struct sample *sample)
{
    note_death(take_out(sample->block));
    uintptr_t *place = table_place(&samples.by_block, (uintptr_t)sample->block);
    if (!place) {
        note_death(sample);
        return;
    }
    *place = (uintptr_t)sample;
    filter_change(samples_filter, sample->block, 1);
}

void samples_flush(void)
{
    for (;;) {
        take_lock();
        uint64_t number =
            samples.deaths.count ? (uintptr_t)samples.deaths.at[--samples.deaths.count] : 0;
        drop_lock();
        if (!number)
            return;
        hf_record(samples.recording, samples.events.death, &number, 1);
    }
}

void samples_add(struct sample sample, const char *class_name)
{
    struct sample *kept = sample.origin ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return;
    sample.number = atomic_fetch_add(&samples.count, 1) + 1;
    *kept = sample;
    take_lock();
    put_in(kept);
    drop_lock();
    hf_record(samples.recording, samples.events.allocation,
              (uint64_t[]){sample.origin->stack, noted_name(samples.recording, class_name),
                           sample.size, sample.bytes, sample.bytes, sample.number},
              6);
    /* Most objects die when their counts fall, so none waits for a collection to be judged. */
    hf_record(samples.recording, samples.events.collection,
              &(uint64_t){atomic_load(&samples.count)}, 1);
    samples_flush();
}

/* A thread that Python does not know may be ending, and would never give back a buffer. */
void samples_end(const void *block)
{
    take_lock();
    struct sample *sample = take_out(block);
    bool was_sample = sample;
    note_death(sample);
    drop_lock();
    if (was_sample && PyGILState_GetThisThreadState())
        samples_flush();
}

bool samples_resize(const void *old, char *block, size_t size)
{
    take_lock();
    struct sample *sample = (struct sample *)table_get(&samples.by_block, (uintptr_t)old);
    bool stays = sample && sample->bytes == sample->size && size >= sample->size &&
                 size - sample->size < sample->size / RESIZE_DIVISOR;
    if (stays) {
        take_out(old);
        sample->block = block;
        put_in(sample);
    }
    drop_lock();
    return stays;
}

static int by_origin(const void *left, const void *right)
{
    hf_stack a = ((const struct sample *)left)->origin->stack;
    hf_stack b = ((const struct sample *)right)->origin->stack;
    return (a > b) - (a < b);
}

bool samples_list(struct sample **list, size_t *count)
{
    take_lock();
    *count = 0;
    *list = calloc(samples.by_block.count + 1, sizeof **list);
    for (size_t i = 0; *list && i < samples.by_block.capacity; i++)
        if (samples.by_block.rows[i].key)
            (*list)[(*count)++] = *(struct sample *)samples.by_block.rows[i].value;
    drop_lock();
    if (*list)
        qsort(*list, *count, sizeof **list, by_origin);
    return *list;
}

bool samples_freeze(void)
{
    samples.recording = NULL;
    return pthread_mutex_trylock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0;
}

void samples_start(hf_recording *recording)
{
    samples.recording = recording;
    samples.events = define_allocation_events(recording);
    pthread_atfork(take_lock, drop_lock, drop_lock);
    PyObject *main = PyImport_AddModule("__main__");
    if (main)
        name_of_module(PyModule_GetDict(main));
    PyErr_Clear();
}
