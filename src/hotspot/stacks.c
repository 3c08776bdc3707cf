#include "hotspot/stacks.h"

/* An interpreted frame, in words from its frame pointer. */
enum {
    AT_RETURN = 1,
    AT_SENDER_SP = -1,
    AT_LAST_SP = -2,
    AT_METHOD = -3,
    AT_LOCALS = -7,
    AT_BYTECODE = -8,
    AT_OPERANDS = -9,
};

#define CALL_WRAPPER_AT (-6) /* in the frame by which the JVM calls Java */
#define WRAPPER_HANDLES WORD
#define HANDLES_IN_BLOCK 32
#define LARGEST_RELATIVE (1 << 24)
#define CHUNK_HAS_BITMAP 0x10
#define STACK_ALIGNMENT 16
#define MOST_ARGUMENT_WORDS 512
#define MOST_FRAMES (1 << 24) /* of one thread */

struct walk {
    struct vm_stacks *stacks;
    const struct hotspot *vm;
    struct vm_thread thread; /* being added */
    struct vm_method method; /* of the last frame */
    uint64_t handles;        /* the JNI locals of the next frame, if that is native */
    bool has_saved_registers;
    uint64_t callee_arguments_end; /* if the last frame was interpreted */
    uint32_t callee_parameters;    /* if it was compiled */
    uint64_t chunk_start, chunk_bitmap;
};

void vm_stacks_init(struct vm_stacks *stacks, struct vm_classes *classes)
{
    const struct hotspot *vm = classes->vm;
    const struct vm_class *continuation = boot_class(classes, "jdk/internal/vm/Continuation");
    const struct vm_class *chunk = boot_class(classes, "jdk/internal/vm/StackChunk");
    uint64_t queue = word_at(vm, vm->at.interpreter);
    *stacks = (struct vm_stacks){
        .classes = classes,
        .interpreter = word_at(vm, queue + vm->at.queue_buffer),
        .interpreter_size = peek_u32(&vm->memory, queue + vm->at.queue_limit),
        .call_stub_return = word_at(vm, vm->at.call_stub_return),
        .enter_special = method_named(classes, continuation, "enterSpecial"),
        .fields = {field_offset(classes, boot_class(classes, "java/lang/Thread"), "cont"),
                   field_offset(classes, boot_class(classes, "java/lang/VirtualThread"), "cont"),
                   field_offset(classes, continuation, "tail"),
                   field_offset(classes, chunk, "parent"), field_offset(classes, chunk, "size"),
                   field_offset(classes, chunk, "sp"), field_offset(classes, chunk, "bottom"),
                   field_offset(classes, chunk, "argsize"), field_offset(classes, chunk, "flags")}};
}

void vm_stacks_free(struct vm_stacks *stacks)
{
    list_free(&stacks->threads);
    list_free(&stacks->frames);
    list_free(&stacks->locals);
    list_free(&stacks->sites);
    list_free(&stacks->site_by_place.slots);
    list_free(&stacks->thread_by_continuation.slots);
    local_types_free(&stacks->local_types);
}

static bool is_interpreted(const struct vm_stacks *stacks, uint64_t pc)
{
    return pc - stacks->interpreter < stacks->interpreter_size;
}

bool is_java_code(const struct vm_stacks *stacks, uint64_t pc)
{
    return is_interpreted(stacks, pc) || blob_find(stacks->classes->vm, pc, &(struct blob){0});
}

bool looks_like_object(const struct vm_classes *classes, uint64_t word)
{
    const struct hotspot *vm = classes->vm;
    return is_in_heap(vm, word) && word % vm->alignment == 0 && is_readable(&vm->memory, word) &&
           class_of(classes, word);
}

static bool no_memory(const struct walk *walk)
{
    return hotspot_fail_memory(walk->stacks->classes->vm);
}

static void begin_thread(struct walk *walk)
{
    walk->thread = (struct vm_thread){.first_frame = (uint32_t)walk->stacks->frames.count,
                                      .first_local = (uint32_t)walk->stacks->locals.count};
}

static bool end_thread(struct walk *walk, uint64_t object)
{
    walk->thread.object = object;
    bool added = list_push(&walk->stacks->threads, walk->thread) || no_memory(walk);
    begin_thread(walk);
    return added;
}

static bool add_local(struct walk *walk, uint64_t object, uint32_t slot, enum local_kind kind)
{
    struct vm_local local = {object, walk->thread.frame_count - 1, (uint16_t)slot, (uint8_t)kind};
    walk->thread.local_count++;
    return list_push(&walk->stacks->locals, local) || no_memory(walk);
}

/* A block's unused handles are null, or tagged links of a free list. */
static bool add_jni_locals(struct walk *walk)
{
    const struct hotspot *vm = walk->vm;
    for (uint64_t block = walk->handles; block;
         block = word_at(vm, block + vm->at.handle_block_next)) {
        uint32_t used = peek_u32(&vm->memory, block + vm->at.handle_block_top);
        for (uint32_t i = 0; i < MIN(used, HANDLES_IN_BLOCK); i++) {
            uint64_t object = word_at(vm, block + WORD * i);
            if (class_of(walk->stacks->classes, object) && !add_local(walk, object, 0, LOCAL_JNI))
                return false;
        }
        if (used < HANDLES_IN_BLOCK)
            break;
    }
    return true;
}

static bool add_frame(void *context, uint64_t method, uint32_t location)
{
    struct walk *walk = context;
    struct vm_stacks *stacks = walk->stacks;
    if (!method_read(stacks->classes, method, &walk->method) ||
        location >= MAX(walk->method.code_size, 1) || ++walk->thread.frame_count > MOST_FRAMES)
        return false;
    uint64_t place = method << 16 | location;
    uint32_t site = lookup_get(&stacks->site_by_place, place);
    if (site == NONE) {
        site = (uint32_t)stacks->sites.count;
        if (!lookup_put(&stacks->site_by_place, place, site) ||
            !list_push(&stacks->sites, (struct vm_site){method, .location = location}))
            return no_memory(walk);
    }
    bool added = (list_push(&stacks->frames, site) || no_memory(walk)) &&
                 (!walk->method.is_native || add_jni_locals(walk));
    walk->handles = 0;
    return added;
}

/* The compiler's word is exact, so anything but an object means that the frame was misread. */
static bool add_compiled_reference(void *context, uint64_t object, uint32_t slot, bool is_field)
{
    struct walk *walk = context;
    return class_of(walk->stacks->classes, object) &&
           add_local(walk, object, slot, is_field ? LOCAL_IN_FIELD : LOCAL_IN_SLOT);
}

/* Later JDKs, and all in a chunk, keep some of a frame's addresses as words from its pointer. */
static uint64_t frame_address(const struct hotspot *vm, uint64_t fp, int index)
{
    uint64_t value = word_at(vm, fp + WORD * (uint64_t)index);
    return value && value + LARGEST_RELATIVE < 2 * LARGEST_RELATIVE ? fp + WORD * value : value;
}

/* Once the collector has met a chunk, a bitmap says exactly which slots are references. Otherwise
 * nothing does for the operand stack. All that is on it is in use, so a word there that points to
 * an object is taken for a reference. */
static bool add_slot(struct walk *walk, uint64_t address, uint32_t slot, bool may_be_reference)
{
    const struct hotspot *vm = walk->vm;
    uint64_t object = may_be_reference ? word_at(vm, address) : 0;
    if (walk->chunk_bitmap) {
        uint64_t bit = (address - walk->chunk_start) / vm->oop_size;
        object = peek_u8(&vm->memory, walk->chunk_bitmap + bit / 8) >> bit % 8 & 1
                     ? oop_at(vm, address)
                     : 0;
    }
    const struct vm_classes *classes = walk->stacks->classes;
    bool is_sure = walk->chunk_bitmap || slot < walk->method.local_count;
    return !(is_sure ? class_of(classes, object) != NULL : looks_like_object(classes, object)) ||
           add_local(walk, object, slot, LOCAL_IN_SLOT);
}

static bool add_variables(struct walk *walk, uint64_t locals)
{
    struct vm_stacks *stacks = walk->stacks;
    struct vm_site *site = &stacks->sites.at[stacks->frames.at[stacks->frames.count - 1]];
    uint64_t references = site->references;
    for (uint32_t slot = 0; slot < walk->method.local_count; slot++) {
        if (slot % 64 == 0 && (slot || !site->has_references) &&
            !find_reference_locals(&stacks->local_types, stacks->classes->vm, &walk->method,
                                   site->location, slot, &references))
            return false;
        if (!slot)
            *site = (struct vm_site){site->method, site->location, true, references};
        if (!add_slot(walk, locals - WORD * slot, slot, references >> slot % 64 & 1))
            return false;
    }
    return true;
}

/* The arguments of a call are the callee's, and the collector does not update the caller's copies.
 * A method handle's linker takes one more than its target does. */
static uint64_t operands_end(const struct walk *walk, const struct machine_frame *frame)
{
    static const char LINKERS[] = "java/lang/invoke/";
    uint64_t last_sp = frame_address(walk->vm, frame->fp, AT_LAST_SP);
    struct symbol class = symbol_at(walk->vm, walk->method.class->name);
    bool may_link =
        class.length > strlen(LINKERS) && memcmp(class.at, LINKERS, strlen(LINKERS)) == 0;
    if (walk->callee_arguments_end)
        return walk->callee_arguments_end;
    return last_sp ? last_sp + WORD * (walk->callee_parameters + may_link) : frame->sp;
}

static bool visit_interpreted(struct walk *walk, struct machine_frame *frame, bool is_running)
{
    const struct hotspot *vm = walk->vm;
    uint64_t fp = frame->fp;
    uint64_t method = word_at(vm, fp + WORD * (uint64_t)AT_METHOD);
    uint64_t bytecode = word_at(vm, fp + WORD * (uint64_t)AT_BYTECODE);
    uint64_t locals = frame_address(vm, fp, AT_LOCALS);
    if (fp < frame->sp || !method_read(walk->stacks->classes, method, &walk->method) ||
        !add_frame(walk, method,
                   walk->method.is_native ? 0 : (uint32_t)MIN(bytecode - walk->method.code, NONE)))
        return false;
    if (!is_running && !walk->method.is_native) {
        uint64_t end = operands_end(walk, frame);
        uint32_t slot = walk->method.local_count;
        if (!add_variables(walk, locals))
            return false;
        for (uint64_t above = frame_address(vm, fp, AT_OPERANDS); above > end && slot < UINT16_MAX;
             above -= WORD)
            if (!add_slot(walk, above - WORD, slot++, true))
                return false;
    }
    walk->callee_arguments_end = locals + WORD;
    frame->sp = frame_address(vm, fp, AT_SENDER_SP);
    return true;
}

static bool visit_blob(struct walk *walk, const struct blob *blob, struct machine_frame *frame,
                       bool is_running)
{
    struct frame_values *values = &walk->stacks->values;
    const struct scope_visitor visitor = {walk, add_frame, add_compiled_reference};
    values->sp = frame->sp;
    if (!blob->frame_size ||
        (blob->kind == BLOB_METHOD &&
         !visit_scopes(walk->vm, blob, frame->pc, is_running ? NULL : values, &visitor)) ||
        (blob->kind == BLOB_NATIVE_METHOD &&
         !add_frame(walk, word_at(walk->vm, blob->address + walk->vm->at.nmethod_method), 0)))
        return false;
    if (walk->has_saved_registers)
        memset(values->registers, 0, sizeof values->registers);
    if ((walk->has_saved_registers = blob->kind == BLOB_STUB))
        find_saved_registers(walk->vm, blob, frame->pc, values);
    walk->callee_arguments_end = 0;
    walk->callee_parameters = blob->kind == BLOB_STUB ? 0 : walk->method.parameter_count;
    frame->sp += blob->frame_size;
    return true;
}

/* Every frame saves its caller's frame pointer just below the return address. Compiled code uses
 * that register for anything, references too. */
static void follow_link(struct walk *walk, uint64_t link, struct machine_frame *frame)
{
    walk->stacks->values.registers[FRAME_POINTER_REGISTER] = link;
    frame->pc = word_at(walk->vm, link + WORD * AT_RETURN);
    frame->fp = walk->chunk_start && is_interpreted(walk->stacks, frame->pc)
                    ? frame_address(walk->vm, link, 0)
                    : word_at(walk->vm, link);
}

/* Visits a frame, and makes `frame` its caller's. */
static bool step(struct walk *walk, const struct blob *blob, struct machine_frame *frame,
                 bool is_running)
{
    uint64_t link = blob ? frame->sp + blob->frame_size - 2 * WORD : frame->fp;
    uint64_t sp = frame->sp;
    if (!(blob ? visit_blob(walk, blob, frame, is_running)
               : visit_interpreted(walk, frame, is_running)))
        return false;
    follow_link(walk, link, frame);
    return frame->sp > sp;
}

static void forget_callee(struct walk *walk)
{
    memset(walk->stacks->values.registers, 0, sizeof walk->stacks->values.registers);
    walk->callee_arguments_end = 0;
    walk->callee_parameters = 0;
}

/* A chunk's fields count words from the start of its stack, which follows them. */
static bool walk_chunk(struct walk *walk, uint64_t chunk)
{
    struct vm_stacks *stacks = walk->stacks;
    const struct memory *memory = &walk->vm->memory;
    const struct vm_class *class = class_of(stacks->classes, chunk);
    if (!class || !stacks->fields.flags)
        return false;
    uint64_t start = walk->chunk_start = chunk + class->size;
    uint64_t size = peek_u32(memory, chunk + stacks->fields.size);
    uint64_t end =
        start + WORD * (stacks->fields.bottom
                            ? peek_u32(memory, chunk + stacks->fields.bottom)
                            : size - peek_u32(memory, chunk + stacks->fields.argument_size));
    bool has_bitmap = peek_u8(memory, chunk + stacks->fields.flags) & CHUNK_HAS_BITMAP;
    walk->chunk_bitmap = has_bitmap ? start + WORD * size : 0;
    stacks->values.are_narrow = has_bitmap && walk->vm->oop_size == 4;
    struct machine_frame frame = {.sp = start + WORD * peek_u32(memory, chunk + stacks->fields.sp)};
    walk->callee_arguments_end = 0;
    walk->callee_parameters = 0;
    if (frame.sp >= end)
        return true;
    follow_link(walk, frame.sp - 2 * WORD, &frame);
    for (bool is_last = false; !is_last;) {
        struct blob blob;
        bool is_compiled = !is_interpreted(stacks, frame.pc);
        if ((is_compiled && !blob_find(walk->vm, frame.pc, &blob)) ||
            !step(walk, is_compiled ? &blob : NULL, &frame, false))
            return false;
        is_last = is_compiled ? frame.sp >= end - 2 * WORD : walk->callee_arguments_end >= end;
    }
    return true;
}

static bool walk_chunks(struct walk *walk, uint64_t continuation)
{
    struct vm_stacks *stacks = walk->stacks;
    bool walked = true;
    walk->handles = 0;
    for (uint64_t chunk = oop_at(walk->vm, continuation + stacks->fields.tail); walked && chunk;
         chunk = oop_at(walk->vm, chunk + stacks->fields.parent))
        walked = walk_chunk(walk, chunk);
    walk->chunk_start = walk->chunk_bitmap = 0;
    stacks->values.are_narrow = false;
    return walked;
}

/* The frames so far were a virtual thread's, and the rest of them are in its chunks. The carrier's
 * begin with that of enterSpecial, a ContinuationEntry, which lies just past the arguments of the
 * last frame. The tables lack it, but it is aligned, and begins with a null parent and the
 * continuation. */
static bool leave_continuation(struct walk *walk, uint64_t carrier, struct machine_frame *frame,
                               uint64_t *continuation)
{
    const struct hotspot *vm = walk->vm;
    struct vm_stacks *stacks = walk->stacks;
    uint64_t code = word_at(vm, stacks->enter_special + vm->at.method_code);
    struct blob entry;
    *continuation = stacks->fields.carried ? oop_at(vm, carrier + stacks->fields.carried) : 0;
    for (int i = 0; word_at(vm, frame->sp + WORD) != *continuation || word_at(vm, frame->sp);
         i++, frame->sp += WORD)
        if (i == MOST_ARGUMENT_WORDS)
            return false;
    if (!*continuation || !blob_find(vm, code, &entry) || !walk_chunks(walk, *continuation) ||
        !end_thread(walk, 0))
        return false;
    frame->sp -= frame->sp % STACK_ALIGNMENT;
    forget_callee(walk);
    return step(walk, &entry, frame, false);
}

struct machine_frame anchored_frame(const struct hotspot *vm, uint64_t anchor)
{
    struct machine_frame frame = {.sp = word_at(vm, anchor),
                                  .pc = word_at(vm, anchor + WORD),
                                  .fp = word_at(vm, anchor + 2 * WORD)};
    frame.pc = frame.pc || !frame.sp ? frame.pc : word_at(vm, frame.sp - WORD);
    return frame;
}

/* Native code called Java here. The anchor has the Java frame that called that code. */
static bool cross_native_code(struct walk *walk, uint64_t anchor, struct machine_frame *frame)
{
    uint64_t sp = frame->sp;
    forget_callee(walk);
    *frame = anchored_frame(walk->vm, anchor);
    return !frame->sp || frame->sp > sp;
}

/* A stub with no frame is the barrier to which a continuation's last frame on the stack returns. */
static bool ends_continuation(const struct walk *walk, const struct blob *blob)
{
    uint64_t enter_special = walk->stacks->enter_special;
    return enter_special &&
           (blob->kind == BLOB_NATIVE_METHOD
                ? word_at(walk->vm, blob->address + walk->vm->at.nmethod_method) == enter_special
                : blob->kind == BLOB_STUB && !blob->frame_size);
}

static bool walk_stack(struct walk *walk, const struct platform_thread *thread,
                       struct machine_frame frame, bool is_running, uint64_t *unread_end,
                       uint64_t *continuation)
{
    const struct hotspot *vm = walk->vm;
    for (bool walked = true; frame.sp; is_running = false) {
        struct blob blob;
        if (frame.sp < thread->stack_low || frame.sp >= thread->stack_high)
            return false;
        if (frame.pc == walk->stacks->call_stub_return) {
            uint64_t wrapper = word_at(vm, frame.fp + WORD * (uint64_t)CALL_WRAPPER_AT);
            walk->handles = word_at(vm, wrapper + WRAPPER_HANDLES);
            walked = word_at(vm, wrapper) == thread->address &&
                     cross_native_code(walk, wrapper + vm->at.wrapper_anchor, &frame);
        } else if (is_interpreted(walk->stacks, frame.pc)) {
            walked = step(walk, NULL, &frame, is_running);
        } else if (!blob_find(vm, frame.pc, &blob)) {
            return false;
        } else if (blob.kind == BLOB_UPCALL) {
            walked =
                vm->at.upcall_frame_data &&
                cross_native_code(
                    walk, frame.sp + peek_int(&vm->memory, blob.address + vm->at.upcall_frame_data),
                    &frame);
        } else if (ends_continuation(walk, &blob)) {
            walked =
                !*continuation && leave_continuation(walk, thread->object, &frame, continuation);
        } else {
            walked = step(walk, &blob, &frame, is_running);
        }
        if (!walked)
            return false;
        if (is_running)
            *unread_end = MAX(frame.sp, walk->callee_arguments_end);
    }
    return true;
}

bool walk_platform_thread(struct vm_stacks *stacks, const struct platform_thread *thread,
                          struct machine_frame top, bool top_is_running, uint64_t *unread_end)
{
    const struct hotspot *vm = stacks->classes->vm;
    struct walk walk = {stacks, vm,
                        .handles = word_at(vm, thread->address + vm->at.thread_handles)};
    size_t thread_count = stacks->threads.count;
    uint64_t continuation = 0;
    begin_thread(&walk);
    forget_callee(&walk);
    struct vm_thread before = walk.thread;
    if ((!thread->made_up_frame || add_frame(&walk, thread->made_up_frame, 0)) &&
        (top.sp ? walk_stack(&walk, thread, top, top_is_running, unread_end, &continuation)
                : add_jni_locals(&walk)) &&
        end_thread(&walk, thread->object))
        return !continuation ||
               lookup_put(&stacks->thread_by_continuation, continuation, thread_count) ||
               no_memory(&walk);
    stacks->threads.count = thread_count;
    stacks->frames.count = before.first_frame;
    stacks->locals.count = before.first_local;
    return false;
}

bool add_virtual_thread(struct vm_stacks *stacks, uint64_t object)
{
    struct walk walk = {.stacks = stacks, .vm = stacks->classes->vm};
    uint64_t continuation = oop_at(walk.vm, object + stacks->fields.of_virtual_thread);
    uint32_t mounted = lookup_get(&stacks->thread_by_continuation, continuation);
    if (mounted != NONE)
        stacks->threads.at[mounted].object = object;
    if (mounted != NONE || !continuation)
        return true;
    begin_thread(&walk);
    bool walked = walk_chunks(&walk, continuation);
    return (!walk.thread.frame_count || end_thread(&walk, object)) && walked;
}
