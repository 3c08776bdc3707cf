#include "languages/java/runtime.h"

#include "base/quantity.h"
#include "languages/java/java.h"
#include "languages/runtime_rules.h"

#include <stdlib.h>
#include <string.h>

#define URL_LOADER "java.net.URLClassLoader"
#define TOMCAT_LOADER "org.apache.catalina.loader.WebappClassLoaderBase"

#define MOST_PROPERTIES 5000
#define MOST_ARGUMENTS 1000
#define LONGEST_VALUE 4096

/* Appends the value, if the map has the key. */
static bool add_property(struct inspector *inspector, uint32_t map, const char *name,
                         struct text *value)
{
    SCOPED(entries_free) struct entries entries = {.most = MOST_PROPERTIES};
    SCOPED_TEXT struct text key = {0};
    if (map == NONE || !java_list_entries(inspector, map, &entries))
        return false;
    for (const struct entry *entry = entries.list.at; entry < array_end(&entries.list); entry++) {
        text_clear(&key);
        if (java_add_text(inspector, entry->key, strlen(name), &key) == WHOLE_TEXT &&
            strcmp(text_string(&key), name) == 0)
            return java_add_text(inspector, entry->value, LONGEST_VALUE, value);
    }
    return false;
}

static uint32_t class_object(const struct heap *heap, const char *name, const char *older_name)
{
    uint32_t type = heap_type_named(heap, name);
    type = type != NONE ? type : heap_type_named(heap, older_name);
    return type == NONE ? NONE : heap->types.at[type].node;
}

static uint32_t vm_class(const struct heap *heap)
{
    return class_object(heap, "jdk.internal.misc.VM", "sun.misc.VM");
}

/* Before JDK 7 the field keeps its first value until a direct buffer is made. */
static uint64_t direct_limit(struct inspector *inspector)
{
    uint32_t vm = vm_class(inspector->heap);
    int64_t limit = 0;
    if (inspect_reference(inspector, vm, "savedProps") != NONE)
        inspect_integer(inspector, vm, "directMemory", &limit);
    return (uint64_t)MAX(limit, 0);
}

/* The limit on direct memory is the heap's, unless the command line sets one. */
uint64_t java_heap_limit(struct inspector *inspector)
{
    uint32_t properties = inspect_reference(inspector, vm_class(inspector->heap), "savedProps");
    SCOPED_TEXT struct text chosen = {0};
    if (properties == NONE || !java_list_entries(inspector, properties, &(struct entries){0}) ||
        (add_property(inspector, properties, "sun.nio.MaxDirectMemorySize", &chosen) &&
         strcmp(text_string(&chosen), "-1") != 0))
        return 0;
    return direct_limit(inspector);
}

/* The JVM keeps its arguments outside the heap. They are in it once the program has asked for them,
 * as a logging framework, a metrics library or a JMX client does. */
static uint32_t find_arguments(struct inspector *inspector)
{
    uint32_t management = java_static(inspector, "sun.management.ManagementFactoryHelper", "jvm");
    management = management != NONE
                     ? management
                     : java_static(inspector, "sun.management.ManagementFactory", "jvm");
    return inspect_reference(inspector, management, "vmArgs");
}

static void take_limit(const char *argument, const char *option, uint64_t *limit)
{
    uint64_t bytes = 0;
    if (starts_with(argument, option) && parse_size(argument + strlen(option), &bytes))
        *limit = bytes;
}

static void read_arguments(struct inspector *inspector, struct runtime_settings *settings)
{
    SCOPED(entries_free) struct entries entries = {.most = MOST_ARGUMENTS};
    uint32_t list = find_arguments(inspector);
    settings->has_arguments = list != NONE && java_list_entries(inspector, list, &entries);
    for (const struct entry *entry = entries.list.at; entry < array_end(&entries.list); entry++) {
        size_t first = settings->arguments.chars.count;
        java_add_text(inspector, entry->value, LONGEST_VALUE, &settings->arguments);
        const char *argument = text_string(&settings->arguments) + first;
        take_limit(argument, "-Xmx", &settings->heap_limit);
        take_limit(argument, "-XX:MaxHeapSize=", &settings->heap_limit);
        take_limit(argument, "-XX:MaxMetaspaceSize=", &settings->metaspace_limit);
        text_add_bytes(&settings->arguments, "", 1);
    }
}

static void add_properties(struct inspector *inspector, const char *first, const char *between,
                           const char *second, struct text *text)
{
    uint32_t properties = java_static(inspector, "java.lang.System", "props");
    SCOPED_TEXT struct text more = {0};
    if (add_property(inspector, properties, first, text) && second &&
        add_property(inspector, properties, second, &more))
        text_printf(text, "%s%s", between, text_string(&more));
}

static void read_settings(struct inspector *inspector, struct runtime_settings *settings)
{
    int64_t processors = 0;
    add_properties(inspector, "java.vm.name", ", by ", "java.vm.vendor", &settings->name);
    add_properties(inspector, "os.name", " on ", "os.arch", &settings->system);
    add_properties(inspector, "sun.java.command", NULL, NULL, &settings->command);
    settings->heap_limit = java_heap_limit(inspector);
    settings->direct_limit = direct_limit(inspector);
    read_arguments(inspector, settings);
    inspect_integer(inspector,
                    class_object(inspector->heap, "java.util.concurrent.ConcurrentHashMap", ""),
                    "NCPU", &processors);
    settings->processors = (uint64_t)MAX(processors, 0);
}

bool java_loader_is_stopped(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    struct field field;
    int64_t closed = 0;
    if (inspect_declared_field(inspector, node, TOMCAT_LOADER, "state", &field) &&
        field.target != NONE) {
        uint32_t states = heap->types.at[heap_type_of(heap, field.target)].node;
        return field.target == inspect_reference(inspector, states, "STOPPED") ||
               field.target == inspect_reference(inspector, states, "DESTROYED");
    }
    return inspect_declared_field(inspector, node, URL_LOADER, "ucp", &field) &&
           inspect_integer(inspector, field.target, "closed", &closed) && closed;
}

static uint32_t declared_reference(struct inspector *inspector, uint32_t node,
                                   const char *class_name, const char *name)
{
    struct field field;
    return inspect_declared_field(inspector, node, class_name, name, &field) ? field.target : NONE;
}

static struct loader_facts describe_loader(struct inspector *inspector, uint32_t node)
{
    uint32_t name = declared_reference(inspector, node, "java.lang.ClassLoader", "name");
    /* Tomcat's loaders have no name, but their application has. */
    uint32_t resources = declared_reference(inspector, node, TOMCAT_LOADER, "resources");
    if (name == NONE)
        name = inspect_reference(inspector, inspect_reference(inspector, resources, "context"),
                                 "name");
    return (struct loader_facts){
        declared_reference(inspector, node, "java.lang.ClassLoader", "parent"), name,
        java_loader_is_stopped(inspector, node)};
}

/* The agent does not run on Android, and cannot rewrite a hidden class, such as a lambda's. */
static bool can_watch(const struct heap *heap, uint32_t type)
{
    const char *name = heap_type_name(heap, type);
    return !heap->reader->lacks_fields && !heap_has_fact(heap, "objects_in_other_heaps") &&
           !java_is_runtime_class(name) && !strstr(name, "$$Lambda") && !strpbrk(name, "/+ ,=*?");
}

const struct runtime_rules JAVA_RUNTIME = {read_settings, describe_loader, can_watch};
