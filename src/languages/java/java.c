#include "languages/java/java.h"

#include "languages/java/packages.h"

#include <string.h>

#define LONGEST_VERSION 40

uint32_t java_static(struct inspector *inspector, const char *class_name, const char *field)
{
    uint32_t type = heap_type_named(inspector->heap, class_name);
    return type == NONE ? NONE
                        : inspect_reference(inspector, inspector->heap->types.at[type].node, field);
}

static bool unbox(struct inspector *inspector, uint32_t node, struct field *inner)
{
    const char *name = heap_class_name(inspector->heap, node);
    if (java_box_width(name, strlen(name)) ||
        strcmp(name, "java.util.concurrent.atomic.AtomicInteger") == 0 ||
        strcmp(name, "java.util.concurrent.atomic.AtomicLong") == 0)
        return inspect_field(inspector, node, "value", inner);
    return java_extends(inspector->heap, heap_type_of(inspector->heap, node), "java.lang.Enum") &&
           inspect_declared_field(inspector, node, "java.lang.Enum", "name", inner);
}

uint32_t java_version_string(struct inspector *inspector)
{
    uint32_t node = java_static(inspector, "java.lang.VersionProps", "java_runtime_version");
    return node != NONE ? node : java_static(inspector, "sun.misc.Version", "java_runtime_version");
}

static void add_runtime(struct interpreter *interpreter, struct text *text)
{
    struct inspector *inspector = &interpreter->inspector;
    SCOPED_TEXT struct text version = {0};
    if (java_add_text(inspector, java_version_string(inspector), LONGEST_VERSION, &version))
        text_printf(text, "Java %s", text_string(&version));
}

static const char *caveat(const struct heap *heap)
{
    uint32_t chunk = heap_type_named(heap, "jdk.internal.vm.StackChunk");
    uint64_t parked = 0;
    for (size_t i = 0; i < heap->shapes.count; i++)
        parked += heap->shapes.at[i].type == chunk ? heap->shapes.at[i].count : 0;
    /* If the dump has their stacks, then each has a frame in which it yielded. */
    for (size_t i = 0; parked && i < heap->sites.count; i++)
        if (strcmp(heap_name(heap, heap->sites.at[i].class_name), "jdk.internal.vm.Continuation") ==
                0 &&
            starts_with(heap_name(heap, heap->sites.at[i].method), "yield"))
            return NULL;
    return parked ? "this dump has no roots for virtual threads, as before JDK 22, so what only "
                    "their stacks hold counts as garbage"
                  : NULL;
}

const struct language JAVA = {
    .name = "java",
    .redaction = &JAVA_REDACTION,
    .waste = &JAVA_WASTE,
    .findings = &JAVA_FINDINGS,
    .runtime = &JAVA_RUNTIME,
    .texts = &JAVA_TEXTS,
    .links = &JAVA_LINKS,
    .detectors = JAVA_DETECTORS,
    .refine_holder = java_refine_holder,
    .find_off_heap = java_find_off_heap,
    .builds_collections = true,
    .base_class = "java.lang.Object",
    .string_class = "java.lang.String",
    .role_of = java_role_of,
    .collection_code_of = java_collection_code_of,
    .is_runtime_class = java_is_runtime_class,
    .find_owners = java_find_owners,
    .namespace_length = java_namespace_length,
    .short_name = java_short_name,
    .add_lasting_name = java_add_lasting_name,
    .add_label = java_add_label,
    .read_holder = java_read_holder,
    .add_text = java_add_text,
    .describe_collection = java_describe_collection,
    .list_entries = java_list_entries,
    .unbox = unbox,
    .describe_thread = java_describe_thread,
    .read_thread = java_read_thread,
    .add_site = java_add_site,
    .add_runtime = add_runtime,
    .caveat = caveat,
};
