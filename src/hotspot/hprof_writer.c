#include "hotspot/hprof_writer.h"

#include <stdio.h>
#include <time.h>

#define BUFFER_SIZE MIB
#define LARGEST_RECORD (2 * MIB) /* but for arrays: a class with 65,535 statics and a long name */
#define EMPTY_TRACE 1            /* the serial of the trace that every object has */
#define LINE_NATIVE (-3)

/* The names that no symbol has. HotSpot's dump makes up the same statics. */
enum made_up_name { NAME_RESOLVED = 1, NAME_INIT_LOCK, NAME_END };
static const char *const MADE_UP[NAME_END] = {
    [NAME_RESOLVED] = "<resolved_references>", [NAME_INIT_LOCK] = "<init_lock>"};

struct writer {
    struct marking *marking;
    const struct hotspot *vm;
    const struct hprof_output *output;
    LIST(uint8_t) buffer;
    uint8_t *at;
    uint8_t *segment; /* the header of the one that is open in the buffer, or NULL */
    bool failed;
    struct lookup written_symbols;
    uint32_t signers, protection_domain, init_lock, component; /* in a mirror */
};

HOT_INLINE uint8_t *put(uint8_t *at, uint64_t value, size_t size)
{
    uint64_t swapped = __builtin_bswap64(value << (64 - 8 * size));
    memcpy(at, &swapped, sizeof swapped); /* the buffer has slack */
    return at + size;
}

static void add(struct writer *writer, uint64_t value, size_t size)
{
    writer->at = put(writer->at, value, size);
}

static void close_segment(struct writer *writer)
{
    if (!writer->segment)
        return;
    uint32_t size =
        __builtin_bswap32((uint32_t)(writer->at - writer->segment - RECORD_HEADER_SIZE));
    memcpy(writer->segment + RECORD_HEADER_SIZE - sizeof size, &size, sizeof size);
    writer->segment = NULL;
}

static void flush(struct writer *writer)
{
    close_segment(writer);
    size_t size = (size_t)(writer->at - writer->buffer.at);
    writer->failed = writer->failed || (size && !writer->output->write(writer->output->context,
                                                                       writer->buffer.at, size));
    writer->at = writer->buffer.at;
}

HOT_INLINE bool is_full(const struct writer *writer)
{
    return (size_t)(writer->at - writer->buffer.at) >= BUFFER_SIZE;
}

static void begin_record(struct writer *writer, enum top_tag tag, uint64_t size)
{
    close_segment(writer);
    if (is_full(writer))
        flush(writer);
    add(writer, tag, 1);
    add(writer, 0, 4);
    add(writer, size, 4);
}

/* There is then room for LARGEST_RECORD. */
HOT_INLINE void begin_subrecord(struct writer *writer, enum record_tag tag, uint64_t id)
{
    if (UNLIKELY(!writer->segment || is_full(writer))) {
        begin_record(writer, TOP_SEGMENT, 0);
        writer->segment = writer->at - RECORD_HEADER_SIZE;
    }
    writer->at = put(put(writer->at, tag, 1), id, WORD);
}

static void write_string(struct writer *writer, uint64_t id, struct symbol text)
{
    begin_record(writer, TOP_STRING, WORD + text.length);
    add(writer, id, WORD);
    if (text.length)
        writer->at = (uint8_t *)memcpy(writer->at, text.at, text.length) + text.length;
}

static void write_text(struct writer *writer, uint64_t id, const char *text)
{
    write_string(writer, id, (struct symbol){text, strlen(text)});
}

static void write_symbol(struct writer *writer, uint64_t address)
{
    if (!address || lookup_get(&writer->written_symbols, address) != NONE)
        return;
    if (!lookup_put(&writer->written_symbols, address, 0))
        writer->failed = !hotspot_fail_memory(&writer->marking->vm);
    write_string(writer, address, symbol_at(writer->vm, address));
}

HOT_INLINE uint64_t sound(const struct marking *marking, uint64_t object)
{
    return UNLIKELY(object >= marking->unsound_low && object <= marking->unsound_high) &&
                   !is_marked(marking, object)
               ? 0
               : object;
}

static uint64_t serial_of(const struct vm_classes *classes, const struct vm_class *class)
{
    return (uint64_t)(class - classes->all.at) + 1;
}

static void write_names(struct writer *writer)
{
    const struct vm_classes *classes = &writer->marking->classes;
    const struct vm_stacks *stacks = &writer->marking->stacks;
    for (size_t i = 0; i < classes->all.count; i++) {
        const struct vm_class *class = &classes->all.at[i];
        if (class->is_reached)
            write_symbol(writer, class->name);
        for (uint32_t k = 0; class->is_reached && k < class->field_count; k++)
            write_symbol(writer, classes->fields.at[class->first_field + k].name);
    }
    for (size_t i = 0; i < stacks->sites.count; i++) {
        struct vm_method method;
        if (!method_read(classes, stacks->sites.at[i].method, &method))
            continue;
        write_symbol(writer, method.name);
        write_symbol(writer, method.signature);
        write_symbol(writer, method_source_file(writer->vm, &method));
    }
    for (enum made_up_name id = NAME_RESOLVED; id < NAME_END; id++)
        write_text(writer, id, MADE_UP[id]);
}

static void write_notes(struct writer *writer)
{
    const guess_list *guessed = &writer->marking->guesses;
    size_t threads = 0;
    for (size_t i = 0; i < guessed->count; i++)
        threads += !i || guessed->at[i].thread != guessed->at[i - 1].thread;
    char text[256];
    snprintf(
        text, sizeof text,
        "%zu %s running Java code, so %zu of the roots in %s innermost frame%s %s guessed from "
        "what looks like a reference",
        threads, threads == 1 ? "thread was" : "threads were", guessed->count,
        threads == 1 ? "its" : "their", threads == 1 ? "" : "s",
        guessed->count == 1 ? "is" : "are");
    if (threads)
        write_text(writer, NOTE_GUESSES, text);
    if (writer->output->origin)
        write_text(writer, NOTE_ORIGIN, writer->output->origin);
    if (writer->output->partial)
        write_text(writer, NOTE_PARTIAL, writer->output->partial);
}

static void write_loaded_classes(struct writer *writer)
{
    const struct vm_classes *classes = &writer->marking->classes;
    for (size_t i = 0; i < classes->all.count; i++) {
        const struct vm_class *class = &classes->all.at[i];
        if (!class->is_reached)
            continue;
        begin_record(writer, TOP_LOAD_CLASS, 2 * WORD + 8);
        add(writer, serial_of(classes, class), 4);
        add(writer, class->mirror, WORD);
        add(writer, EMPTY_TRACE, 4);
        add(writer, class->name, WORD);
    }
}

static int32_t line_of(const struct hotspot *vm, const struct vm_method *method, uint32_t location)
{
    return method->is_native ? LINE_NATIVE : method_line(vm, method, location);
}

/* A thread's serial is its index and 1, and that of its trace the next number. */
static void write_traces(struct writer *writer)
{
    const struct vm_classes *classes = &writer->marking->classes;
    const struct vm_stacks *stacks = &writer->marking->stacks;
    for (size_t i = 0; i < stacks->sites.count; i++) {
        struct vm_method method;
        if (!method_read(classes, stacks->sites.at[i].method, &method))
            continue;
        begin_record(writer, TOP_FRAME, 4 * WORD + 8);
        add(writer, i + 1, WORD);
        add(writer, method.name, WORD);
        add(writer, method.signature, WORD);
        add(writer, method_source_file(writer->vm, &method), WORD);
        add(writer, serial_of(classes, method.class), 4);
        add(writer, (uint32_t)line_of(writer->vm, &method, stacks->sites.at[i].location), 4);
    }
    for (size_t serial = 0; serial <= stacks->threads.count; serial++) {
        struct vm_thread thread = serial ? stacks->threads.at[serial - 1] : (struct vm_thread){0};
        begin_record(writer, TOP_TRACE, 12 + WORD * thread.frame_count);
        add(writer, EMPTY_TRACE + serial, 4);
        add(writer, serial, 4);
        add(writer, thread.frame_count, 4);
        for (uint32_t depth = 0; depth < thread.frame_count; depth++) {
            if (is_full(writer))
                flush(writer);
            add(writer, stacks->frames.at[thread.first_frame + depth] + 1U, WORD);
        }
    }
}

HOT_INLINE uint8_t *put_value(uint8_t *at, const struct marking *marking, const uint8_t *from,
                              uint32_t type)
{
    switch (type) {
    case BASIC_OBJECT:
        return put(at, sound(marking, decode_oop(&marking->vm, from)), WORD);
    case BASIC_INT:
    case BASIC_FLOAT:
        return put(at, native_number(from, 4), 4);
    case BASIC_LONG:
    case BASIC_DOUBLE:
        return put(at, native_number(from, 8), 8);
    case BASIC_CHAR:
    case BASIC_SHORT:
        return put(at, native_number(from, 2), 2);
    default:
        return put(at, *from, 1);
    }
}

static uint64_t mirror_field(const struct writer *writer, const struct vm_class *class,
                             uint32_t offset)
{
    return offset && !class->element_type
               ? sound(writer->marking, oop_at(writer->vm, class->mirror + offset))
               : 0;
}

/* An array has the protection domain of that class. */
static const struct vm_class *innermost_element(const struct writer *writer,
                                                const struct vm_class *class)
{
    for (int dimension = 0; class->element_type == BASIC_OBJECT && dimension < UINT8_MAX;
         dimension++) {
        const struct vm_class *element = class_mirrored_by(
            &writer->marking->classes, oop_at(writer->vm, class->mirror + writer->component));
        class = element ? element : class;
    }
    return class;
}

static void add_made_up_static(struct writer *writer, enum made_up_name name, uint64_t object)
{
    if (object)
        writer->at = put(put(put(writer->at, name, WORD), BASIC_OBJECT, 1), object, WORD);
}

static void add_fields(struct writer *writer, const struct vm_class *class, bool statics,
                       unsigned more)
{
    static const uint8_t ZEROS[WORD];
    const struct vm_field *fields = writer->marking->classes.fields.at + class->first_field;
    uint8_t *count_at = writer->at;
    unsigned count = 0;
    writer->at += 2;
    for (const struct vm_field *field = fields; field < fields + class->field_count; field++) {
        if (field->is_static != statics || field->is_injected || count + more == UINT16_MAX)
            continue;
        count++;
        add(writer, field->name, WORD);
        add(writer, field->type, 1);
        const uint8_t *value = statics
                                   ? memory_at(&writer->vm->memory, class->mirror + field->offset,
                                               value_size(field->type, writer->vm->oop_size))
                                   : NULL;
        if (statics)
            writer->at = put_value(writer->at, writer->marking, value ? value : ZEROS, field->type);
    }
    count_at[0] = (uint8_t)((count + more) >> 8);
    count_at[1] = (uint8_t)(count + more);
}

static void write_class(struct writer *writer, struct vm_class *class)
{
    struct vm_classes *classes = &writer->marking->classes;
    const struct vm_class *super = class->super == NONE ? NULL : &classes->all.at[class->super];
    uint64_t resolved = sound(writer->marking, resolved_references(classes, class));
    uint64_t lock = mirror_field(writer, class, writer->init_lock);
    writer->failed |= !class->is_planned && !class_plan(classes, class);
    /* In the JVM an array's superclass is the array of its elements' superclass. */
    for (int depth = 0; super && super->element_type && depth < UINT16_MAX; depth++)
        super = super->super == NONE ? NULL : &classes->all.at[super->super];
    begin_subrecord(writer, TAG_CLASS, class->mirror);
    add(writer, EMPTY_TRACE, 4);
    add(writer, super ? super->mirror : 0, WORD);
    add(writer, sound(writer->marking, classes->loader_data.at[class->loader_data].loader), WORD);
    add(writer, mirror_field(writer, class, writer->signers), WORD);
    add(writer, mirror_field(writer, innermost_element(writer, class), writer->protection_domain),
        WORD);
    add(writer, EXACT_SIZE_MARK, WORD);
    add(writer, class->element_type ? 0 : class->size, WORD);
    add(writer, class->dumped_bytes, 4);
    add(writer, 0, 2); /* constants */
    add_fields(writer, class, true, (unsigned)!!resolved + !!lock);
    add_made_up_static(writer, NAME_RESOLVED, resolved);
    add_made_up_static(writer, NAME_INIT_LOCK, lock);
    add_fields(writer, class, false, 0);
}

static void write_local(struct writer *writer, enum record_tag tag, uint64_t object, size_t thread,
                        uint32_t depth)
{
    begin_subrecord(writer, tag, object);
    add(writer, thread + 1, 4);
    add(writer, depth, 4);
}

static void write_roots(struct writer *writer)
{
    const struct marking *marking = writer->marking;
    const struct vm_stacks *stacks = &marking->stacks;
    for (size_t i = 0; i < stacks->threads.count; i++) {
        const struct vm_thread *thread = &stacks->threads.at[i];
        write_local(writer, TAG_THREAD, thread->object, i, (uint32_t)(EMPTY_TRACE + i + 1));
        for (uint32_t k = 0; k < thread->local_count; k++) {
            const struct vm_local *local = &stacks->locals.at[thread->first_local + k];
            write_local(writer, local->kind == LOCAL_JNI ? TAG_JNI_LOCAL : TAG_STACK_LOCAL,
                        local->object, i, local->depth);
        }
    }
    for (size_t i = 0; i < marking->guesses.count; i++) {
        const struct guess *guess = &marking->guesses.at[i];
        write_local(writer, TAG_STACK_LOCAL, guess->object, guess->thread,
                    stacks->threads.at[guess->thread].frame_count ? 0 : NONE);
    }
    for (size_t i = 0; i < marking->globals.count; i++) {
        if (!sound(marking, marking->globals.at[i].object))
            continue;
        begin_subrecord(writer, TAG_JNI_GLOBAL, marking->globals.at[i].object);
        add(writer, marking->globals.at[i].handle, WORD);
    }
    for (size_t i = 0; i < marking->classes.all.count; i++) {
        const struct vm_class *class = &marking->classes.all.at[i];
        const struct loader_data *data = &marking->classes.loader_data.at[class->loader_data];
        if (!data->loader && !data->is_hidden && !class->element_type)
            begin_subrecord(writer, TAG_SYSTEM_CLASS, class->mirror);
    }
}

HOT_INLINE void add_elements(struct writer *writer, const struct vm_class *class, uint64_t address,
                             uint64_t count)
{
    const struct marking *marking = writer->marking;
    size_t size = count << class->element_shift;
    const uint8_t *from = memory_at(&writer->vm->memory, address, size);
    uint8_t *at = writer->at;
    writer->at += count * value_size(class->element_type, WORD);
    if (UNLIKELY(!from))
        memset(at, 0, (size_t)(writer->at - at));
    else if (!class->element_shift)
        memcpy(at, from, size);
    else
        for (size_t i = 0; i < size; i += (size_t)1 << class->element_shift)
            at = put_value(at, marking, from + i, class->element_type);
}

/* A large one has a segment to itself. As in the JVM's dump, what would not fit in that is dropped.
 */
HOT_INLINE void write_array(struct writer *writer, const struct vm_class *class, uint64_t array)
{
    bool of_objects = class->element_type == BASIC_OBJECT;
    enum record_tag tag = of_objects ? TAG_OBJECT_ARRAY : TAG_PRIMITIVE_ARRAY;
    uint64_t head_size = 1 + WORD + 8 + (of_objects ? WORD : 1);
    uint64_t element_size = value_size(class->element_type, WORD);
    uint64_t length = array_length(writer->vm, array);
    bool is_large = length * element_size > BUFFER_SIZE;
    if (UNLIKELY(is_large)) {
        length = MIN(length, (UINT32_MAX - head_size) / element_size);
        begin_record(writer, TOP_SEGMENT, head_size + length * element_size);
        writer->at = put(put(writer->at, tag, 1), array, WORD);
    } else {
        begin_subrecord(writer, tag, array);
    }
    add(writer, (uint64_t)EMPTY_TRACE << 32 | length, 8);
    writer->at =
        of_objects ? put(writer->at, class->mirror, WORD) : put(writer->at, class->element_type, 1);
    if (LIKELY(!is_large))
        add_elements(writer, class, array + class->size, length);
    for (uint64_t done = 0, count; is_large && done < length && !writer->failed; done += count) {
        count = MIN(length - done, BUFFER_SIZE / element_size);
        add_elements(writer, class, array + class->size + (done << class->element_shift), count);
        flush(writer);
    }
}

HOT_INLINE void write_object(struct writer *writer, uint64_t object)
{
    const struct marking *marking = writer->marking;
    const struct vm_class *class =
        class_with_klass(&marking->classes, klass_of(writer->vm, object));
    const uint8_t *bytes = class ? memory_at(&writer->vm->memory, object, class->size) : NULL;
    if (UNLIKELY(!bytes ||
                 (class->role == ROLE_MIRROR && class_mirrored_by(&marking->classes, object))))
        return;
    if (class->element_type) {
        write_array(writer, class, object);
        return;
    }
    begin_subrecord(writer, TAG_INSTANCE, object);
    uint8_t *at =
        put(put(put(writer->at, EMPTY_TRACE, 4), class->mirror, WORD), class->dumped_bytes, 4);
    const struct field_place *place = marking->classes.places.at + class->first_dumped;
    bool is_reference = class->role == ROLE_REFERENCE;
    for (uint32_t left = class->dumped_count; left--; place++)
        at = UNLIKELY(is_reference) && place->type == BASIC_OBJECT &&
                     is_collectors_link(marking, bytes, place->offset)
                 ? put(at, 0, WORD)
                 : put_value(at, marking, bytes + place->offset, place->type);
    writer->at = at;
}

static void write_objects(struct writer *writer)
{
    const struct marking *marking = writer->marking;
    for (size_t page = 0; page < marking->used_pages.count && !writer->failed; page++)
        for (size_t i = page * WORDS_A_PAGE;
             marking->used_pages.at[page] && i < (page + 1) * WORDS_A_PAGE; i++)
            for (uint64_t bits = marking->marks.at[i]; bits; bits &= bits - 1)
                write_object(writer, writer->vm->heap_start +
                                         WORD * (64 * i + (unsigned)__builtin_ctzll(bits)));
}

/* The JVM injects these into java.lang.Class, or declares them, by release. */
static uint32_t mirror_offset(const struct vm_classes *classes, const char *name,
                              const char *other_name)
{
    const struct vm_class *mirror = boot_class(classes, "java/lang/Class");
    uint32_t offset = field_offset(classes, mirror, name);
    return offset ? offset : field_offset(classes, mirror, other_name);
}

uint64_t hprof_time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool write_hprof(struct marking *marking, const struct hprof_output *output)
{
    static const char MAGIC[] = "JAVA PROFILE 1.0.2";
    struct vm_classes *classes = &marking->classes;
    struct writer writer = {marking,
                            &marking->vm,
                            output,
                            .signers = mirror_offset(classes, "signers", "signers_name"),
                            .protection_domain =
                                mirror_offset(classes, "protection_domain", "protectionDomain"),
                            .init_lock = mirror_offset(classes, "<init_lock>", "componentType"),
                            .component = mirror_offset(classes, "componentType", "componentType")};
    if (!list_reserve(&writer.buffer, BUFFER_SIZE + LARGEST_RECORD))
        return hotspot_fail_memory(&marking->vm);
    writer.at = (uint8_t *)memcpy(writer.buffer.at, MAGIC, sizeof MAGIC) + sizeof MAGIC;
    add(&writer, WORD, 4);
    add(&writer, output->time, 8);
    write_names(&writer);
    write_notes(&writer);
    write_loaded_classes(&writer);
    write_traces(&writer);
    for (size_t i = 0; i < classes->all.count && !writer.failed; i++)
        if (classes->all.at[i].is_reached)
            write_class(&writer, &classes->all.at[i]);
    write_roots(&writer);
    write_objects(&writer);
    begin_record(&writer, TOP_DUMP_END, 0);
    flush(&writer);
    list_free(&writer.buffer);
    list_free(&writer.written_symbols.slots);
    return !writer.failed;
}
