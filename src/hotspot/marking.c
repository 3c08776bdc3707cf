#include "hotspot/marking.h"

/* So many objects are being fetched into the cache while one is looked at. */
#define LOOKAHEAD 32
/* An array is followed a slice at a time, which bounds how much is pending. */
#define SLICE 1024
#define INSTANCE_HEAD_SIZE 25
#define IS_SLICE 1 /* in a pending address, below which is the index to go on from */

void marking_free(struct marking *marking)
{
    vm_classes_free(&marking->classes);
    vm_stacks_free(&marking->stacks);
    list_free(&marking->globals);
    list_free(&marking->guesses);
    list_free(&marking->marks);
    list_free(&marking->used_pages);
    list_free(&marking->pending);
    list_free(&marking->referents);
}

static void note_unsound(struct marking *marking, uint64_t address)
{
    marking->unsound_low = MIN(marking->unsound_low, address);
    marking->unsound_high = MAX(marking->unsound_high, address);
}

/* `pending` has room. */
HOT_INLINE void mark(struct marking *marking, uint64_t address)
{
    if (!is_in_heap(&marking->vm, address)) {
        if (UNLIKELY(address)) {
            marking->lost++;
            note_unsound(marking, address);
        }
        return;
    }
    uint64_t bit = (address - marking->vm.heap_start) / WORD;
    uint64_t *word = &marking->marks.at[bit / 64];
    if (*word >> bit % 64 & 1)
        return;
    *word |= (uint64_t)1 << bit % 64;
    marking->used_pages.at[bit / 64 / WORDS_A_PAGE] = true;
    marking->pending.at[marking->pending.count++] = address;
}

HOT_INLINE bool make_room(struct marking *marking, size_t count)
{
    return list_reserve(&marking->pending, marking->pending.count + count) ||
           hotspot_fail_memory(&marking->vm);
}

static bool mark_one(struct marking *marking, uint64_t address)
{
    return make_room(marking, 1) && (mark(marking, address), true);
}

/* A loader and its classes live and die together. */
static bool reach_loader_data(struct marking *marking, uint32_t index)
{
    const struct loader_data *data = &marking->classes.loader_data.at[index];
    struct vm_class *first = &marking->classes.all.at[data->first_class];
    if (first->is_reached)
        return true;
    for (struct vm_class *class = first; class < first + data->class_count; class ++) {
        class->is_reached = true;
        if (!mark_one(marking, class->mirror))
            return false;
    }
    return mark_one(marking, data->loader);
}

static bool follow_class(struct marking *marking, const struct vm_class *class)
{
    const struct vm_classes *classes = &marking->classes;
    for (uint32_t i = 0; i < class->field_count; i++) {
        const struct vm_field *field = &classes->fields.at[class->first_field + i];
        if (field->is_static && field->type == BASIC_OBJECT &&
            !mark_one(marking, oop_at(&marking->vm, class->mirror + field->offset)))
            return false;
    }
    return reach_loader_data(marking, class->loader_data) &&
           mark_one(marking, resolved_references(classes, class)) &&
           (class->super == NONE || mark_one(marking, classes->all.at[class->super].mirror));
}

/* Marks what the frames that have been added since the last call hold, and their classes. */
static bool mark_frames(struct marking *marking)
{
    const struct vm_stacks *stacks = &marking->stacks;
    for (; marking->marked_locals < stacks->locals.count; marking->marked_locals++)
        if (!mark_one(marking, stacks->locals.at[marking->marked_locals].object))
            return false;
    for (; marking->marked_sites < stacks->sites.count; marking->marked_sites++) {
        struct vm_method method;
        if (method_read(&marking->classes, stacks->sites.at[marking->marked_sites].method,
                        &method) &&
            !reach_loader_data(marking, method.class->loader_data))
            return false;
    }
    return true;
}

static bool follow_role(struct marking *marking, enum class_role role, uint64_t object)
{
    if (role == ROLE_MIRROR) {
        const struct vm_class *class = class_mirrored_by(&marking->classes, object);
        return !class || follow_class(marking, class);
    }
    if (role == ROLE_LOADER) {
        uint32_t data = lookup_get(&marking->classes.data_by_loader, object);
        return data == NONE || reach_loader_data(marking, data);
    }
    /* A dump makes a root of each thread, so one that the next collection would take is not listed.
     */
    if (role != ROLE_VIRTUAL_THREAD || marking->is_past_strong)
        return true;
    marking->unwalked_chunks += !add_virtual_thread(&marking->stacks, object);
    return !marking->vm.lacks_memory && mark_frames(marking);
}

static void unmark(struct marking *marking, uint64_t address)
{
    uint64_t bit = (address - marking->vm.heap_start) / WORD;
    marking->marks.at[bit / 64] &= ~((uint64_t)1 << bit % 64);
    note_unsound(marking, address);
}

/* The archive of shared classes brings objects and mirrors of classes that are not loaded yet,
 * which the JVM's dump leaves out. Anything else that has no loaded class is damage. */
static bool is_dormant(const struct hotspot *vm, uint64_t object)
{
    uint64_t klass = klass_of(vm, object);
    return symbol_at(vm, word_at(vm, klass + vm->at.klass_name)).length &&
           !handle_at(vm, klass + vm->at.klass_mirror);
}

static bool is_dormant_mirror(const struct vm_classes *classes, uint64_t mirror)
{
    return word_at(classes->vm, mirror + classes->mirror_klass_offset) &&
           !class_mirrored_by(classes, mirror);
}

static bool follow_elements(struct marking *marking, uint64_t array, uint64_t header,
                            uint64_t first)
{
    const struct hotspot *vm = &marking->vm;
    uint64_t left = array_length(vm, array) - first;
    uint64_t count = MIN(left, SLICE);
    const uint8_t *elements =
        memory_at(&vm->memory, array + header + first * vm->oop_size, count * vm->oop_size);
    if (!make_room(marking, count + 2))
        return false;
    if (count < left) {
        marking->pending.at[marking->pending.count++] = first + count;
        marking->pending.at[marking->pending.count++] = array | IS_SLICE;
    }
    marking->lost += !elements && count;
    for (uint64_t i = elements ? count : 0; i--;)
        mark(marking, decode_oop(vm, elements + i * vm->oop_size));
    return true;
}

static bool follow_reference(struct marking *marking, const struct vm_class *class,
                             const uint8_t *bytes)
{
    for (uint32_t i = 0; i < class->reference_count; i++) {
        uint32_t offset = marking->classes.places.at[class->first_reference + i].offset;
        uint64_t target = decode_oop(&marking->vm, bytes + offset);
        if (offset == marking->referent && !marking->is_past_strong) {
            if (target && !is_marked(marking, target) && !list_push(&marking->referents, target))
                return hotspot_fail_memory(&marking->vm);
        } else if (!is_collectors_link(marking, bytes, offset)) {
            mark(marking, target);
        }
    }
    return true;
}

HOT_INLINE bool follow(struct marking *marking, uint64_t object)
{
    const struct hotspot *vm = &marking->vm;
    struct vm_class *class = class_with_klass(&marking->classes, klass_of(vm, object));
    const uint8_t *bytes = class ? memory_at(&vm->memory, object, class->size) : NULL;
    uint64_t size = bytes ? object_size(vm, class, object) : 0;
    bool is_sound = bytes && size <= vm->heap_start + vm->heap_size - object;
    if (UNLIKELY(!is_sound ||
                 (class->role == ROLE_MIRROR && is_dormant_mirror(&marking->classes, object)))) {
        marking->lost += !is_sound && !is_dormant(vm, object);
        unmark(marking, object);
        return true;
    }
    if (UNLIKELY(!class->is_planned) &&
        !(class_plan(&marking->classes, class) && reach_loader_data(marking, class->loader_data)))
        return false;
    marking->bytes += size;
    marking->dump_bytes += !class->element_type ? INSTANCE_HEAD_SIZE + class->dumped_bytes
                           : class->element_type == BASIC_OBJECT ? size * (WORD / vm->oop_size)
                                                                 : size;
    if (class->element_type)
        return class->element_type != BASIC_OBJECT ||
               follow_elements(marking, object, class->size, 0);
    if (!make_room(marking, class->reference_count))
        return false;
    const struct field_place *places = marking->classes.places.at;
    if (UNLIKELY(class->role == ROLE_REFERENCE))
        return follow_reference(marking, class, bytes);
    for (uint32_t i = 0; i < class->reference_count; i++)
        mark(marking, decode_oop(vm, bytes + places[class->first_reference + i].offset));
    return LIKELY(!class->role) || follow_role(marking, class->role, object);
}

static bool drain(struct marking *marking)
{
    const struct hotspot *vm = &marking->vm;
    /* Objects do not overlap, so they cannot be larger than all the memory. A cut core lacks some.
     */
    uint64_t most_bytes = vm->memory.size ? MIN(vm->memory.size, vm->heap_size) : vm->heap_size;
    uint64_t ring[LOOKAHEAD];
    for (size_t taken = 0, followed = 0; followed < taken || marking->pending.count;) {
        if (!marking->pending.count || taken - followed == LOOKAHEAD) {
            if (!follow(marking, ring[followed++ % LOOKAHEAD]))
                return false;
            if (UNLIKELY(marking->bytes > 2 * most_bytes))
                return hotspot_fail(&marking->vm, "its heap is damaged: the objects overlap");
            continue;
        }
        uint64_t address = marking->pending.at[--marking->pending.count];
        if (UNLIKELY(address & IS_SLICE)) {
            const struct vm_class *class = class_of(&marking->classes, address - IS_SLICE);
            uint64_t first = marking->pending.at[--marking->pending.count];
            if (class && !follow_elements(marking, address - IS_SLICE, class->size, first))
                return false;
            continue;
        }
        __builtin_prefetch((const void *)(uintptr_t)address);
        ring[taken++ % LOOKAHEAD] = address;
    }
    return true;
}

static bool mark_roots(struct marking *marking)
{
    const struct vm_classes *classes = &marking->classes;
    for (uint32_t i = 0; i < classes->loader_data.count; i++)
        if (!classes->loader_data.at[i].loader && !classes->loader_data.at[i].is_hidden &&
            !reach_loader_data(marking, i))
            return false;
    for (size_t i = 0; i < marking->stacks.threads.count; i++)
        if (!mark_one(marking, marking->stacks.threads.at[i].object))
            return false;
    if (!global_roots_read(&marking->globals, &marking->vm))
        return false;
    for (size_t i = 0; i < marking->globals.count; i++)
        if (!mark_one(marking, marking->globals.at[i].object))
            return false;
    return mark_frames(marking) && drain(marking);
}

/* Only a guess at what nothing else holds is kept, so that none seems to share another's memory.
 * It may be of a dead object, whose stale references are no sign of damage. */
static bool mark_guesses(struct marking *marking)
{
    uint64_t lost = marking->lost;
    size_t kept = 0;
    for (size_t i = 0; i < marking->guesses.count; i++) {
        struct guess guess = marking->guesses.at[i];
        if (is_marked(marking, guess.object))
            continue;
        if (!mark_one(marking, guess.object) || !drain(marking))
            return false;
        if (is_marked(marking, guess.object))
            marking->guesses.at[kept++] = guess;
    }
    marking->guesses.count = kept;
    marking->lost = lost;
    return true;
}

static bool mark_referents(struct marking *marking)
{
    marking->is_past_strong = true;
    for (size_t i = 0; i < marking->referents.count; i++)
        if (!mark_one(marking, marking->referents.at[i]))
            return false;
    return drain(marking);
}

bool mark_heap(struct marking *marking, const struct thread_search *search)
{
    struct vm_classes *classes = &marking->classes;
    if (!vm_classes_read(classes, &marking->vm))
        return false;
    const struct vm_class *reference = boot_class(classes, "java/lang/ref/Reference");
    marking->referent = field_offset(classes, reference, "referent");
    marking->next = field_offset(classes, reference, "next");
    marking->discovered = field_offset(classes, reference, "discovered");
    if (!reference ||
        MAX(marking->referent, marking->next) + marking->vm.oop_size > reference->size)
        return hotspot_fail(&marking->vm, "its classes are damaged");
    marking->unsound_low = UINT64_MAX;
    marking->used_pages.count = marking->vm.heap_size / WORD / 64 / WORDS_A_PAGE + 1;
    if (!list_reserve(&marking->used_pages, marking->used_pages.count) ||
        !list_reserve(&marking->marks, marking->used_pages.count * WORDS_A_PAGE))
        return hotspot_fail_memory(&marking->vm);
    vm_stacks_init(&marking->stacks, classes);
    return threads_read(&marking->stacks, search, &marking->guesses) && mark_roots(marking) &&
           mark_guesses(marking) && mark_referents(marking);
}
