/* The roots that follow from loaders and threads. A javacore is written at another moment than
 * the dump, and objects may have moved between the two, so each of its addresses is checked. */
#include "formats/phd/reading.h"

#include "formats/phd/javacore.h"
#include "heap/rooting.h"

/* Where a loader's node is expected. */
#define BOOT MAX_NODES

struct rooter {
    struct phd_reading *reading;
    struct javacore javacore; /* empty if there is none to use */
    struct map listed;        /* pair_key(class name, loader) for each class in the javacore */
    struct map sole_loader;   /* by class name; BOOT if several loaders define one */
    bool all_name_loaders;
};

static void rooter_free(struct rooter *rooter)
{
    javacore_free(&rooter->javacore);
    map_free(&rooter->listed);
    map_free(&rooter->sole_loader);
}

static uint32_t node_at(const struct phd_reading *reading, uint64_t address)
{
    return address ? id_map_get(&reading->state->ids, address) : NONE;
}

/* NONE unless the object at the address has the class that is named, or else the trait. An object
 * whose class was lost cannot be checked, and passes. */
static uint32_t confirm(const struct phd_reading *reading, struct javacore_object object,
                        enum phd_trait trait)
{
    const struct heap *heap = reading->heap;
    uint32_t node = node_at(reading, object.address);
    if (node == NONE)
        return NONE;
    const struct type *type = &heap->types.at[heap_type_of(heap, node)];
    bool lost = heap->totals.truncated && type->node == NONE && type->kind == TYPE_INSTANCE;
    bool fits =
        object.class_name ? type->name == object.class_name : phd_has_trait(reading, node, trait);
    return lost || fits ? node : NONE;
}

static uint32_t confirm_thread(const struct rooter *rooter, size_t thread)
{
    struct javacore_object object = {.address = rooter->javacore.threads.at[thread].address};
    return confirm(rooter->reading, object, TRAIT_THREAD);
}

/* An address that leads nowhere says nothing against a javacore if part of the dump is lost. */
static int vote(const struct phd_reading *reading, uint64_t address, uint32_t confirmed)
{
    if (confirmed != NONE)
        return 1;
    return !address || (reading->heap->totals.truncated && node_at(reading, address) == NONE) ? 0
                                                                                              : -1;
}

static bool javacore_belongs(const struct rooter *rooter)
{
    const struct phd_reading *reading = rooter->reading;
    const struct javacore *javacore = &rooter->javacore;
    int64_t votes = 0;
    for (size_t i = 0; i < javacore->threads.count; i++)
        votes += vote(reading, javacore->threads.at[i].address, confirm_thread(rooter, i));
    for (size_t i = 0; i < javacore->loaders.count; i++) {
        struct javacore_object loader = javacore->loaders.at[i].object;
        votes += vote(reading, loader.address, confirm(reading, loader, TRAIT_LOADER));
    }
    return votes > 0;
}

static bool add_fact(struct heap *heap, const char *key, const struct text *text,
                     struct error *error)
{
    return !text->chars.count || heap_add_fact(heap, key, text_string(text), 0, error);
}

static bool load_javacore(struct rooter *rooter, struct error *error)
{
    struct heap *heap = rooter->reading->heap;
    struct neighbour file = {0};
    struct error trouble;
    if (!javacore_find(heap->source, &file))
        return true;
    const char *file_name = file_name_of(file.path);
    bool read = javacore_read(&rooter->javacore, &file, &heap->names, &trouble);
    if (read && javacore_belongs(rooter))
        return names_intern(&heap->names, file_name, &rooter->reading->javacore, error) &&
               add_fact(heap, "runtime", &rooter->javacore.version, error) &&
               add_fact(heap, "command_line", &rooter->javacore.command_line, error);
    javacore_free(&rooter->javacore);
    return heap_warn(heap, error, "%s was ignored: %s", file_name,
                     read ? "the threads and class loaders that it lists are not in this dump"
                          : "it is empty or cannot be read");
}

static bool index_javacore_classes(struct rooter *rooter, struct error *error)
{
    const struct javacore *javacore = &rooter->javacore;
    for (size_t i = 0; i < javacore->classes.count; i++) {
        struct javacore_class class = javacore->classes.at[i];
        const struct javacore_loader *listed = &javacore->loaders.at[class.loader];
        uint32_t loader =
            listed->boot ? BOOT : confirm(rooter->reading, listed->object, TRAIT_LOADER);
        if (loader == NONE)
            continue;
        bool first = map_get(&rooter->sole_loader, class.name) == NONE;
        if (!map_put(&rooter->listed, pair_key(class.name, loader), 0, error) ||
            !map_put(&rooter->sole_loader, class.name, first ? loader : BOOT, error))
            return false;
    }
    return true;
}

/* A class's first reference is to its loader, except that Java 6 leaves it out for arrays and for
 * the earliest boot classes. NONE if that reference is to anything else. */
static uint32_t own_loader(const struct phd_reading *reading, uint32_t type)
{
    uint32_t first = node_at(reading, reading->facts.at[type].first_reference);
    return phd_has_trait(reading, first, TRAIT_LOADER) ? first : NONE;
}

/* BOOT, a node, or NONE if it cannot be told. */
static uint32_t loader_of(const struct rooter *rooter, uint32_t type)
{
    const struct phd_reading *reading = rooter->reading;
    const struct heap *heap = reading->heap;
    uint32_t name = heap->types.at[type].name;
    uint32_t own = own_loader(reading, type);
    if (own != NONE && own == reading->state->boot_loader)
        return BOOT;
    if (own != NONE && rooter->all_name_loaders)
        return own;

    /* In a class that names no loader, what looks like one is a static field. */
    if (own != NONE && map_get(&rooter->listed, pair_key(name, own)) != NONE)
        return own;
    uint32_t sole = map_get(&rooter->sole_loader, name);
    if (sole != NONE)
        return sole;
    if (starts_with(heap_name(heap, name), "java."))
        return BOOT;
    return own != NONE || heap->totals.truncated ? own : BOOT;
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void find_boot_loader(struct rooter *rooter)
{
    const struct heap *heap = rooter->reading->heap;
    uint32_t object = heap_type_named(heap, "java.lang.Object");
    uint32_t boot = object == NONE ? NONE : own_loader(rooter->reading, object);
    rooter->all_name_loaders = boot != NONE;
    uint32_t boot_type = heap_type_named(heap, "com.ibm.oti.vm.BootstrapClassLoader");
    for (uint32_t type = 0; boot == NONE && type < heap->types.count; type++) {
        uint32_t own = own_loader(rooter->reading, type);
        boot = own != NONE && heap_type_of(heap, own) == boot_type ? own : NONE;
    }
    rooter->reading->state->boot_loader = boot;
}

/* Boot classes are never unloaded, and any other class lives as long as its loader. */
static bool add_classes(struct rooter *rooter, struct error *error)
{
    struct heap *heap = rooter->reading->heap;
    struct phd_state *state = rooter->reading->state;
    find_boot_loader(rooter);
    for (uint32_t i = 0; i < heap->types.count && heap->types.at[i].node != NONE; i++) {
        struct type *type = &heap->types.at[i];
        uint32_t loader = loader_of(rooter, i);
        type->loader = loader == BOOT ? NONE : loader;
        if (loader == BOOT && !heap_add_root(heap, type->node, ROOT_CLASS, "boot-class", error))
            return false;
        if (type->loader != NONE &&
            !array_push(&state->definitions, error, pair_key(loader, type->node)))
            return false;
    }
    array_sort(&state->definitions, by_number);
    return true;
}

/* A thread's serial is its place in the javacore, from 1. */
static bool add_threads(struct rooter *rooter, struct error *error)
{
    struct heap *heap = rooter->reading->heap;
    struct javacore *javacore = &rooter->javacore;
    SCOPED(map_free) struct map taken = {0};
    array_move(&heap->sites, &javacore->sites);
    array_move(&heap->stacks, &javacore->stacks);
    for (uint32_t i = 0; i < javacore->threads.count; i++) {
        const struct javacore_thread *listed = &javacore->threads.at[i];
        uint32_t node = confirm_thread(rooter, i);
        struct thread thread = {.node = map_get(&taken, node) == NONE ? node : NONE,
                                .serial = i + 1,
                                .first_site = listed->first_site,
                                .depth = listed->depth,
                                .name = listed->name,
                                .state = listed->state,
                                .daemon = listed->is_daemon,
                                .suspended = listed->is_virtual};
        if (!map_put(&taken, node, 0, error) || !array_push(&heap->threads, error, thread) ||
            (thread.node != NONE && !heap_add_root(heap, node, ROOT_THREAD, NULL, error)))
            return false;
    }
    heap_sort_threads(heap);
    return true;
}

static int by_frame(const void *left, const void *right)
{
    const struct javacore_lock *a = left;
    const struct javacore_lock *b = right;
    return COMPARE(pair_key(a->thread, a->depth), pair_key(b->thread, b->depth));
}

/* The objects that a frame has locked are the only ones known to be among its locals. */
static bool add_frames(struct rooter *rooter, struct error *error)
{
    struct heap *heap = rooter->reading->heap;
    struct javacore *javacore = &rooter->javacore;
    SCOPED_ARRAY u32_array thread_by_place = {0};
    if (!array_resize(&thread_by_place, heap->threads.count, error))
        return false;
    for (uint32_t i = 0; i < heap->threads.count; i++)
        thread_by_place.at[heap->threads.at[i].serial - 1] = i;
    for (size_t i = 0; i < javacore->locks.count; i++)
        javacore->locks.at[i].thread = thread_by_place.at[javacore->locks.at[i].thread];
    array_sort(&javacore->locks, by_frame);

    for (size_t i = 0; i < javacore->locks.count; i++) {
        const struct javacore_lock *lock = &javacore->locks.at[i];
        uint32_t node = confirm(rooter->reading, lock->object, TRAIT_THREAD);
        if (node != NONE &&
            !heap_add_local(heap, (struct frame){lock->thread, lock->depth},
                            (struct root){.node = node, .category = ROOT_STACK_LOCAL}, error))
            return false;
    }
    return true;
}

bool phd_find_roots(struct phd_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(rooter_free) struct rooter rooter = {.reading = reading};
    progress_begin(&reading->work->progress, "finding roots", 0);
    if (!load_javacore(&rooter, error) || !index_javacore_classes(&rooter, error) ||
        !add_classes(&rooter, error) || !add_threads(&rooter, error) || !add_frames(&rooter, error))
        return false;
    heap_number_root(heap);
    return true;
}
