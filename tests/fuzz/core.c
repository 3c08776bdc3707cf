/* A JVM's core is far too large to be an input. So an input is a list of changes to the memory of a
 * sound one, which HOLDFAST_CORE names, at places that reading it looks at. */
#include "formats/core/elf_core.h"
#include "formats/core/jvm_files.h"
#include "formats/core/stopped_jvm.h"
#include "hotspot/named_locals.h"
#include "targets.h"

#define MOST_CHANGES 64

struct change {
    uint32_t place; /* the top byte says how the value is made */
    uint32_t value;
};

static struct source source;
static struct elf_core core;
static struct jvm_files files;
static struct stopped_jvm jvm = STOPPED_JVM_EMPTY;
static struct memory memory;
static struct hotspot sound;
static struct error error;

/* Outside the heap and in it. The first are far fewer, and matter more. */
static u64_array places[2];
static struct lookup seen;

static const uint8_t *view_noting(void *context, uint64_t address, uint64_t size)
{
    const uint8_t *bytes = memory.view(context, address, size);
    if (bytes && memory.view(context, address, WORD) && lookup_get(&seen, address) == NONE)
        REQUIRE(lookup_put(&seen, address, 0) &&
                array_push(&places[address - sound.heap_start < sound.heap_size], &error, address));
    return bytes;
}

static bool discard(void *context, const uint8_t *bytes, size_t size)
{
    (void)context, (void)bytes;
    return size;
}

static void discard_local(void *context, const struct named_local *local)
{
    (void)context;
    REQUIRE(strlen(local->variable) < sizeof local->variable);
}

static bool read_heap(struct hotspot vm, uint64_t views)
{
    jvm.marking = (struct marking){.vm = vm};
    jvm.paged.views_left = views;
    bool read = stopped_jvm_mark(&jvm, core.threads.at, core.threads.count, &error) &&
                stopped_jvm_write(&jvm, (struct hprof_output){.write = discard}, &error);
    if (read)
        visit_named_locals(&jvm.marking, discard_local, NULL);
    marking_free(&jvm.marking);
    return read;
}

/* Gives how many views reading it takes. */
static uint64_t open_sound_core(void)
{
    REQUIRE(getenv("HOLDFAST_CORE") && source_open(&source, getenv("HOLDFAST_CORE"), &error) &&
            elf_core_read(&core, &source, &error) &&
            array_append(&jvm.paged.pieces, core.pieces.at, core.pieces.count, &error) &&
            jvm_files_open(&files, &core, NULL, &jvm.paged, &error) &&
            stopped_jvm_open(&jvm, files.library, &error));
    struct hotspot noting = sound = jvm.marking.vm;
    memory = sound.memory;
    noting.memory.view = view_noting;
    REQUIRE(read_heap(noting, UINT64_MAX));
    return UINT64_MAX - jvm.paged.views_left;
}

static uint8_t *place_of(uint32_t choice)
{
    const u64_array *list = &places[choice % 8 == 0];
    const uint8_t *place =
        memory_at(&memory, list->at[(choice & 0xffffff) / 8 % list->count], WORD);
    REQUIRE(place);
    return (uint8_t *)place;
}

void fuzz_core(struct input input)
{
    static uint64_t views;
    views = views ? views : open_sound_core();
    struct change changes[MOST_CHANGES];
    uint64_t before[MOST_CHANGES];
    uint8_t *changed[MOST_CHANGES];
    size_t count = MIN(input.size / sizeof *changes, MOST_CHANGES);
    jvm.paged.views_left = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        struct change *change =
            memcpy(&changes[i], input.bytes + i * sizeof *changes, sizeof *changes);
        uint64_t value = before[i] = native_number(changed[i] = place_of(change->place), WORD);
        const uint64_t values[] = {native_number(place_of(change->value), WORD),
                                   (uint64_t)(int32_t)change->value, value ^ (uint8_t)change->value,
                                   value + WORD * (uint64_t)(int8_t)change->value,
                                   value ^ change->value};
        memcpy(changed[i], &values[(change->place >> 24) % COUNT_OF(values)], WORD);
    }
    read_heap(sound, 2 * views);
    while (count--)
        memcpy(changed[count], &before[count], WORD);
}
