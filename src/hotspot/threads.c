#include "hotspot/threads.h"

#define THREAD_IN_JAVA 8
#define MOST_THREADS 1000000
#define RED_ZONE 128
#define LARGEST_STACK GIB
#define MOST_TRIALS 64

/* In the context that the kernel saves for a signal handler, in words from the program counter. */
enum { CONTEXT_SP = 1, CONTEXT_FP = 6 };

struct listing {
    struct vm_stacks *stacks;
    struct hotspot *vm;
    const struct thread_search *search;
    guess_list *guesses;
    uint32_t name_field, value_field;
};

/* The JVM's own dump leaves these out. A compiler's JNI locals would seem to hold the program's
 * objects. Only a virtual call tells them apart exactly, so this goes by name. */
static bool is_hidden(const struct listing *listing, uint64_t object)
{
    static const char *const NAMES[] = {
        "C1 CompilerThread", "C2 CompilerThread", "JVMCI-native CompilerThread",
        "Service Thread",    "Sweeper thread",    "Monitor Deflation Thread",
        "StringDedupThread"};
    const struct hotspot *vm = listing->vm;
    uint64_t string = oop_at(vm, object + listing->name_field);
    uint64_t bytes = string ? oop_at(vm, string + listing->value_field) : 0;
    const struct vm_class *array = class_of(listing->stacks->classes, bytes);
    for (size_t i = 0; array && i < COUNT_OF(NAMES); i++) {
        size_t length = strlen(NAMES[i]);
        const uint8_t *text = array_length(vm, bytes) >= length
                                  ? memory_at(&vm->memory, bytes + array->size, length)
                                  : NULL;
        if (text && memcmp(text, NAMES[i], length) == 0)
            return true;
    }
    return false;
}

static bool guess_at(const struct listing *listing, uint32_t thread, uint64_t word)
{
    const struct hotspot *vm = listing->vm;
    const uint64_t readings[] = {word, widen_oop(vm, word & UINT32_MAX), widen_oop(vm, word >> 32)};
    for (size_t i = 0; i < (vm->oop_size == 4 ? COUNT_OF(readings) : 1); i++)
        if (looks_like_object(listing->stacks->classes, readings[i]) &&
            !list_push(listing->guesses, (struct guess){readings[i], thread}))
            return hotspot_fail_memory(listing->vm);
    return true;
}

/* Tries the registers, and then each word that is an address of code: as the program counter that
 * a signal interrupted, and as a return address. Gives where the unread part of the stack ends. */
static uint64_t find_first_frame(const struct listing *listing,
                                 const struct platform_thread *thread, struct machine_frame top)
{
    const struct hotspot *vm = listing->vm;
    struct vm_stacks *stacks = listing->stacks;
    uint64_t end = 0;
    if (is_java_code(stacks, top.pc) && walk_platform_thread(stacks, thread, top, true, &end))
        return end;
    int trials = 0;
    for (uint64_t at = top.sp; at < thread->stack_high && trials < MOST_TRIALS; at += WORD) {
        uint64_t pc = word_at(vm, at);
        if (!is_java_code(stacks, pc))
            continue;
        trials++;
        struct machine_frame interrupted = {pc, word_at(vm, at - WORD * CONTEXT_SP),
                                            word_at(vm, at - WORD * CONTEXT_FP)};
        struct machine_frame caller = {pc, at + WORD, word_at(vm, at - WORD)};
        struct machine_frame leaf_caller = {pc, at + WORD, top.fp};
        if ((interrupted.sp > at &&
             walk_platform_thread(stacks, thread, interrupted, true, &end)) ||
            walk_platform_thread(stacks, thread, caller, true, &end) ||
            walk_platform_thread(stacks, thread, leaf_caller, true, &end))
            return MAX(end, at);
    }
    walk_platform_thread(stacks, thread, (struct machine_frame){0}, false, NULL);
    return thread->stack_high;
}

static bool guess_thread(const struct listing *listing, const struct platform_thread *thread,
                         struct machine_frame anchored)
{
    struct thread_registers registers = {anchored, {0}};
    for (size_t i = 0; i < listing->search->count; i++) {
        const struct thread_registers *other = &listing->search->registers[i];
        if (other->frame.sp >= thread->stack_low && other->frame.sp < thread->stack_high)
            registers = *other;
    }
    if (registers.frame.sp < thread->stack_low || registers.frame.sp > thread->stack_high)
        registers.frame.sp = thread->stack_high;
    registers.frame.sp -= registers.frame.sp % WORD;
    uint32_t index = (uint32_t)listing->stacks->threads.count;
    uint64_t end = find_first_frame(listing, thread, registers.frame);
    if (listing->vm->lacks_memory)
        return false;
    for (size_t i = 0; i < COUNT_OF(registers.general); i++)
        if (!guess_at(listing, index, registers.general[i]))
            return false;
    for (uint64_t at = registers.frame.sp - RED_ZONE; at < MIN(end, thread->stack_high); at += WORD)
        if (!guess_at(listing, index, word_at(listing->vm, at)))
            return false;
    return true;
}

static bool add_thread(const struct listing *listing, uint64_t address)
{
    struct hotspot *vm = listing->vm;
    const struct tables *at = &vm->at;
    struct platform_thread thread = {address,
                                     at->thread_list ? handle_at(vm, address + at->thread_object)
                                                     : word_at(vm, address + at->thread_object),
                                     .stack_high = word_at(vm, address + at->thread_stack_base)};
    uint64_t stack_size = MIN(word_at(vm, address + at->thread_stack_size), LARGEST_STACK);
    thread.stack_low = thread.stack_high - MIN(stack_size, thread.stack_high);
    struct machine_frame top = anchored_frame(vm, address + at->thread_anchor);
    bool is_in_java = peek_u32(&vm->memory, address + at->thread_state) == THREAD_IN_JAVA;
    if (!class_of(listing->stacks->classes, thread.object) ||
        peek_u32(&vm->memory, address + at->thread_terminated) != at->not_terminated ||
        (!top.sp && !is_in_java && is_hidden(listing, thread.object)))
        return true;
    /* So does the JVM's own dump say which thread it was. */
    const struct thread_search *search = listing->search;
    if (search->first_lacked_memory && search->count &&
        search->registers->frame.sp - thread.stack_low < stack_size)
        thread.made_up_frame = method_named(
            listing->stacks->classes,
            boot_class(listing->stacks->classes, "java/lang/OutOfMemoryError"), "<init>");
    if (!is_in_java && walk_platform_thread(listing->stacks, &thread, top, false, NULL))
        return true;
    return listing->search->may_guess
               ? guess_thread(listing, &thread, top)
               : hotspot_fail(vm, "a thread has a kind of frame that Holdfast cannot read");
}

bool threads_read(struct vm_stacks *stacks, const struct thread_search *search, guess_list *guesses)
{
    const struct vm_classes *classes = stacks->classes;
    struct hotspot *vm = classes->vm;
    const struct tables *at = &vm->at;
    const struct listing listing = {
        stacks,
        vm,
        search,
        guesses,
        field_offset(classes, boot_class(classes, "java/lang/Thread"), "name"),
        field_offset(classes, boot_class(classes, "java/lang/String"), "value")};
    uint64_t list = word_at(vm, at->thread_list);
    uint64_t threads = word_at(vm, list + at->list_threads);
    for (uint64_t i = 0; i < MIN(peek_u32(&vm->memory, list + at->list_length), MOST_THREADS); i++)
        if (!add_thread(&listing, word_at(vm, threads + WORD * i)))
            return false;
    /* JDK 11 exports only a linked list. */
    uint64_t thread = word_at(vm, at->first_thread);
    for (int i = 0; thread && i < MOST_THREADS; i++, thread = word_at(vm, thread + at->thread_next))
        if (!add_thread(&listing, thread))
            return false;
    return true;
}
