#include "hotspot/tables.h"

#include "hotspot/exports.h"

#include <stdio.h>

#define LONGEST_NAME 96
#define MOST_ENTRIES 10000
#define LATEST UINT8_MAX

/* The releases that the reader has been checked against. What the tables do not describe, such as
 * frames and compressed streams, may change in any other. */
static const unsigned RELEASES[] = {11, 17, 21, 25};

/* A field is "Class::member", a size "Class", and a constant has its own name. */
static const struct row {
    size_t member;
    const char *name;
    uint8_t since, until;
} ROWS[] = {
#define ROW(member, ...)                             \
    {                                                \
        offsetof(struct tables, member), __VA_ARGS__ \
    }
#define ALWAYS 0, LATEST
    ROW(flags, "JVMFlag::flags", ALWAYS),
    ROW(flag_count, "JVMFlag::numFlags", ALWAYS),
    ROW(flag_size, "JVMFlag", ALWAYS),
    ROW(flag_name, "JVMFlag::_name", ALWAYS),
    ROW(flag_address, "JVMFlag::_addr", ALWAYS),

    ROW(heap, "Universe::_collectedHeap", ALWAYS),
    ROW(heap_region, "CollectedHeap::_reserved", ALWAYS),
    ROW(heap_is_collecting, "CollectedHeap::_is_gc_active", ALWAYS),
    ROW(heap_is_collecting, "CollectedHeap::_is_stw_gc_active", ALWAYS),
    ROW(oop_base, "Universe::_narrow_oop._base", ALWAYS),
    ROW(oop_base, "CompressedOops::_narrow_oop._base", ALWAYS),
    ROW(oop_base, "CompressedOops::_base", ALWAYS),
    ROW(oop_shift, "Universe::_narrow_oop._shift", ALWAYS),
    ROW(oop_shift, "CompressedOops::_narrow_oop._shift", ALWAYS),
    ROW(oop_shift, "CompressedOops::_shift", ALWAYS),
    ROW(klass_base, "Universe::_narrow_klass._base", ALWAYS),
    ROW(klass_base, "CompressedKlassPointers::_narrow_klass._base", ALWAYS),
    ROW(klass_base, "CompressedKlassPointers::_base", ALWAYS),
    ROW(klass_shift, "Universe::_narrow_klass._shift", ALWAYS),
    ROW(klass_shift, "CompressedKlassPointers::_narrow_klass._shift", ALWAYS),
    ROW(klass_shift, "CompressedKlassPointers::_shift", ALWAYS),
    ROW(mark_klass_shift, "markWord::klass_shift", 25, LATEST),

    ROW(first_loader_data, "ClassLoaderDataGraph::_head", ALWAYS),
    ROW(loader_data_next, "ClassLoaderData::_next", ALWAYS),
    ROW(loader_data_loader, "ClassLoaderData::_class_loader", ALWAYS),
    ROW(loader_data_klasses, "ClassLoaderData::_klasses", ALWAYS),
    ROW(loader_data_is_hidden, "ClassLoaderData::_is_anonymous", ALWAYS),
    ROW(loader_data_is_hidden, "ClassLoaderData::_has_class_mirror_holder", ALWAYS),
    ROW(klass_next, "Klass::_next_link", ALWAYS),
    ROW(klass_name, "Klass::_name", ALWAYS),
    ROW(klass_super, "Klass::_super", ALWAYS),
    ROW(klass_mirror, "Klass::_java_mirror", ALWAYS),
    ROW(klass_layout, "Klass::_layout_helper", ALWAYS),
    ROW(klass_state, "InstanceKlass::_init_state", ALWAYS),
    ROW(klass_constants, "InstanceKlass::_constants", ALWAYS),
    ROW(klass_methods, "InstanceKlass::_methods", ALWAYS),
    ROW(klass_source_file, "InstanceKlass::_source_file_name_index", 0, 11),
    ROW(klass_fields, "InstanceKlass::_fields", 0, 17),
    ROW(klass_field_stream, "InstanceKlass::_fieldinfo_stream", 21, LATEST),
    ROW(mirror_klass, "java_lang_Class::_klass_offset", ALWAYS),
    ROW(pool_size, "ConstantPool", ALWAYS),
    ROW(pool_length, "ConstantPool::_length", ALWAYS),
    ROW(pool_holder, "ConstantPool::_pool_holder", ALWAYS),
    ROW(pool_cache, "ConstantPool::_cache", ALWAYS),
    ROW(pool_source_file, "ConstantPool::_source_file_name_index", 17, LATEST),
    ROW(cache_references, "ConstantPoolCache::_resolved_references", ALWAYS),
    ROW(symbol_length, "Symbol::_length", ALWAYS),
    ROW(symbol_body, "Symbol::_body", ALWAYS),
    ROW(vm_symbols, "vmSymbols::_symbols[0]", ALWAYS),
    ROW(vm_symbols, "Symbol::_vm_symbols[0]", ALWAYS),

    ROW(method_constant, "Method::_constMethod", ALWAYS),
    ROW(method_access, "Method::_access_flags", ALWAYS),
    ROW(method_code, "Method::_code", ALWAYS),
    ROW(constant_size, "ConstMethod", ALWAYS),
    ROW(constant_words, "ConstMethod::_constMethod_size", ALWAYS),
    ROW(constant_pool, "ConstMethod::_constants", ALWAYS),
    ROW(constant_flags, "ConstMethod::_flags", ALWAYS),
    ROW(constant_flags, "ConstMethod::_flags._flags", ALWAYS),
    ROW(constant_code_size, "ConstMethod::_code_size", ALWAYS),
    ROW(constant_name, "ConstMethod::_name_index", ALWAYS),
    ROW(constant_signature, "ConstMethod::_signature_index", ALWAYS),
    ROW(constant_locals, "ConstMethod::_max_locals", ALWAYS),
    ROW(constant_parameters, "ConstMethod::_size_of_parameters", ALWAYS),

    ROW(global_handles, "JNIHandles::_global_handles", ALWAYS),
    ROW(handle_block_top, "JNIHandleBlock::_top", ALWAYS),
    ROW(handle_block_next, "JNIHandleBlock::_next", ALWAYS),
    ROW(thread_list, "ThreadsSMRSupport::_java_thread_list", 17, LATEST),
    ROW(list_length, "ThreadsList::_length", 17, LATEST),
    ROW(list_threads, "ThreadsList::_threads", 17, LATEST),
    ROW(first_thread, "Threads::_thread_list", 0, 11),
    ROW(thread_next, "JavaThread::_next", 0, 11),
    ROW(thread_object, "JavaThread::_threadObj", ALWAYS),
    ROW(thread_anchor, "JavaThread::_anchor", ALWAYS),
    ROW(thread_state, "JavaThread::_thread_state", ALWAYS),
    ROW(thread_handles, "Thread::_active_handles", ALWAYS),
    ROW(thread_handles, "JavaThread::_active_handles", ALWAYS),
    ROW(thread_terminated, "JavaThread::_terminated", ALWAYS),
    ROW(thread_stack_base, "JavaThread::_stack_base", ALWAYS),
    ROW(thread_stack_size, "JavaThread::_stack_size", ALWAYS),
    ROW(not_terminated, "JavaThread::_not_terminated", ALWAYS),
    ROW(wrapper_anchor, "JavaCallWrapper::_anchor", ALWAYS),

    ROW(interpreter, "AbstractInterpreter::_code", ALWAYS),
    ROW(queue_buffer, "StubQueue::_stub_buffer", ALWAYS),
    ROW(queue_limit, "StubQueue::_buffer_limit", ALWAYS),
    ROW(call_stub_return, "StubRoutines::_call_stub_return_address", ALWAYS),
    ROW(code_heaps, "CodeCache::_heaps", ALWAYS),
    ROW(growable_data, "GrowableArray<int>::_data", ALWAYS),
    ROW(code_heap_memory, "CodeHeap::_memory", ALWAYS),
    ROW(code_heap_map, "CodeHeap::_segmap", ALWAYS),
    ROW(code_heap_shift, "CodeHeap::_log2_segment_size", ALWAYS),
    ROW(space_low, "VirtualSpace::_low", ALWAYS),
    ROW(space_high, "VirtualSpace::_high", ALWAYS),
    ROW(code_block_size, "HeapBlock", ALWAYS),
    ROW(blob_name, "CodeBlob::_name", ALWAYS),
    ROW(blob_frame_words, "CodeBlob::_frame_size", ALWAYS),
    ROW(blob_oop_maps, "CodeBlob::_oop_maps", ALWAYS),
    ROW(blob_code, "CodeBlob::_code_begin", 0, 21),
    ROW(blob_code_offset, "CodeBlob::_code_offset", 25, LATEST),
    ROW(blob_data_offset, "CodeBlob::_data_offset", 25, LATEST),
    ROW(blob_mutable_data, "CodeBlob::_mutable_data", 25, LATEST),
    ROW(blob_relocation_size, "CodeBlob::_relocation_size", 25, LATEST),
    ROW(upcall_frame_data, "UpcallStub::_frame_data_offset", 25, LATEST),
    ROW(nmethod_method, "CompiledMethod::_method", ALWAYS),
    ROW(nmethod_method, "nmethod::_method", ALWAYS),
    ROW(nmethod_original_pc, "nmethod::_orig_pc_offset", ALWAYS),
    ROW(nmethod_immutable_data, "nmethod::_immutable_data", 25, LATEST),
    ROW(nmethod_scopes, "CompiledMethod::_scopes_data_begin", 0, 21),
    ROW(nmethod_scopes, "nmethod::_scopes_data_offset", 25, LATEST),
    ROW(nmethod_pcs, "nmethod::_scopes_pcs_offset", ALWAYS),
    ROW(nmethod_pcs_end, "nmethod::_dependencies_offset", 0, 21),
    ROW(nmethod_oops, "nmethod::_oops_offset", 0, 21),
    ROW(nmethod_metadata, "nmethod::_metadata_offset", 0, 21),
    ROW(oop_map_size, "ImmutableOopMap", ALWAYS),
    ROW(register_count, "ConcreteRegisterImpl::number_of_registers", ALWAYS),
    ROW(location_narrow_oop, "Location::narrowoop", ALWAYS),
};

/* Some releases have an offset of 0 that others lack, so what was found is kept apart. */
struct search {
    const struct memory *memory;
    uint64_t library;
    struct tables *tables;
    bool found[sizeof(struct tables) / sizeof(uint64_t)];
};

/* The tables describe their own entries too, in variables such as gHotSpotVMTypeEntrySizeOffset. */
static uint64_t exported(const struct search *search, const char *table, const char *suffix)
{
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, suffix);
    return peek_word(search->memory, exported_address(search->memory, search->library, name));
}

static void take(struct search *search, const char *name, uint64_t value)
{
    if (strcmp(name, "Abstract_VM_Version::_vm_major_version") == 0)
        search->tables->version = peek_u32(search->memory, value);
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        if (strcmp(ROWS[i].name, name) == 0) {
            memcpy((char *)search->tables + ROWS[i].member, &value, sizeof value);
            search->found[ROWS[i].member / sizeof value] = true;
        }
}

static void read_fields(struct search *search)
{
    const struct memory *memory = search->memory;
    uint64_t entry = exported(search, "Struct", "s");
    uint64_t stride = exported(search, "Struct", "EntryArrayStride");
    uint64_t type = exported(search, "Struct", "EntryTypeNameOffset");
    uint64_t field = exported(search, "Struct", "EntryFieldNameOffset");
    uint64_t is_static = exported(search, "Struct", "EntryIsStaticOffset");
    uint64_t offset = exported(search, "Struct", "EntryOffsetOffset");
    uint64_t address = exported(search, "Struct", "EntryAddressOffset");
    for (int i = 0; i < MOST_ENTRIES && peek_word(memory, entry + type); i++, entry += stride) {
        char name[2 * LONGEST_NAME];
        peek_string(memory, peek_word(memory, entry + type), name, LONGEST_NAME - 2);
        peek_string(memory, peek_word(memory, entry + field), stpcpy(name + strlen(name), "::"),
                    LONGEST_NAME);
        take(search, name,
             peek_word(memory, entry + (peek_u32(memory, entry + is_static) ? address : offset)));
    }
}

static void read_numbers(struct search *search, const char *table, const char *name_suffix,
                         const char *value_suffix, size_t value_size)
{
    const struct memory *memory = search->memory;
    uint64_t entry = exported(search, table, "s");
    uint64_t stride = exported(search, table, "EntryArrayStride");
    uint64_t name_at = exported(search, table, name_suffix);
    uint64_t value_at = exported(search, table, value_suffix);
    for (int i = 0; i < MOST_ENTRIES && peek_word(memory, entry + name_at); i++, entry += stride) {
        char name[LONGEST_NAME];
        take(search, peek_string(memory, peek_word(memory, entry + name_at), name, sizeof name),
             peek(memory, entry + value_at, value_size));
    }
}

enum tables_result tables_read(struct tables *tables, const struct memory *memory, uint64_t library,
                               const char **lacking)
{
    struct search search = {memory, library, tables, {0}};
    *tables = (struct tables){0};
    read_fields(&search);
    read_numbers(&search, "Type", "EntryTypeNameOffset", "EntrySizeOffset", 8);
    read_numbers(&search, "IntConstant", "EntryNameOffset", "EntryValueOffset", 4);
    read_numbers(&search, "LongConstant", "EntryNameOffset", "EntryValueOffset", 8);
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(RELEASES); i++)
        is_known |= RELEASES[i] == tables->version;
    if (!is_known)
        return tables->flags || tables->heap ? TABLES_OTHER_RELEASE : TABLES_ABSENT;
    for (const struct row *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++)
        if (tables->version >= row->since && tables->version <= row->until &&
            !search.found[row->member / sizeof(uint64_t)]) {
            *lacking = row->name;
            return TABLES_INCOMPLETE;
        }
    return TABLES_READ;
}
