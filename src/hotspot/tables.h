/* Where HotSpot keeps things, from the tables that libjvm exports for debuggers. */
#pragma once

#include "hotspot/memory.h"

/* A member is an offset in its C++ class, the address of a static, a size or a constant. One that
 * this release of the JVM lacks is 0. */
struct tables {
    unsigned version; /* 11, 17, 21 or 25 */

    uint64_t flags, flag_count, flag_size, flag_name, flag_address;

    uint64_t heap, heap_region, heap_is_collecting;
    uint64_t oop_base, oop_shift, klass_base, klass_shift, mark_klass_shift;

    uint64_t first_loader_data, loader_data_next, loader_data_loader, loader_data_klasses;
    uint64_t loader_data_is_hidden;
    uint64_t klass_next, klass_name, klass_super, klass_mirror, klass_layout;
    uint64_t klass_state, klass_constants, klass_methods, klass_source_file;
    uint64_t klass_fields, klass_field_stream, mirror_klass;
    uint64_t pool_size, pool_length, pool_holder, pool_cache, pool_source_file, cache_references;
    uint64_t symbol_length, symbol_body, vm_symbols;

    uint64_t method_constant, method_access, method_code;
    uint64_t constant_size, constant_words, constant_pool, constant_flags, constant_code_size;
    uint64_t constant_name, constant_signature, constant_locals, constant_parameters;

    uint64_t global_handles, handle_block_top, handle_block_next;
    uint64_t thread_list, list_length, list_threads, first_thread, thread_next;
    uint64_t thread_object, thread_anchor, thread_state, thread_handles, thread_terminated;
    uint64_t thread_stack_base, thread_stack_size, not_terminated, wrapper_anchor;

    uint64_t interpreter, queue_buffer, queue_limit, call_stub_return;
    uint64_t code_heaps, growable_data, code_heap_memory, code_heap_map, code_heap_shift;
    uint64_t space_low, space_high, code_block_size;
    uint64_t blob_name, blob_frame_words, blob_oop_maps, blob_code, blob_code_offset;
    uint64_t blob_data_offset, blob_mutable_data, blob_relocation_size, upcall_frame_data;
    uint64_t nmethod_method, nmethod_original_pc, nmethod_immutable_data;
    uint64_t nmethod_scopes, nmethod_pcs, nmethod_pcs_end, nmethod_oops, nmethod_metadata;
    uint64_t oop_map_size, register_count, location_narrow_oop;
};

enum tables_result { TABLES_READ, TABLES_ABSENT, TABLES_OTHER_RELEASE, TABLES_INCOMPLETE };

/* `library` is where libjvm's ELF header is mapped. For TABLES_INCOMPLETE, `*lacking` names a row.
 */
enum tables_result tables_read(struct tables *tables, const struct memory *memory, uint64_t library,
                               const char **lacking);
