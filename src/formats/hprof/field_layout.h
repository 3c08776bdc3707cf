/* How many bytes HotSpot gives an object. HPROF records neither the JVM's layout nor the fields
 * and padding that HotSpot adds to some of the JDK's classes, so this models both. */
#pragma once

#include "formats/hprof/reading.h"

/* The ways in which HotSpot has placed fields, told apart by the fields of the JDK's classes. */
enum era {
    ERA_JDK7 = 1, /* and earlier */
    ERA_JDK8 = 2,
    ERA_JDK9 = 4,   /* modules */
    ERA_JDK15 = 8,  /* a subclass's fields fill the gaps in its superclass */
    ERA_JDK19 = 16, /* virtual threads */
    ERA_JDK24 = 32,
};

struct vm_layout {
    uint32_t pointer;
    uint32_t header;
    uint32_t reference;
    uint32_t array_header; /* before any padding that the elements need */
    uint32_t alignment;
    enum era era;
};

/* Where a class's fields end, its superclasses' included. */
struct class_extent {
    uint64_t end;
    uint64_t last_field_end; /* before any padding */
    bool padded;
};

enum era hotspot_era(const struct reading *reading);

/* `super` is NULL for a class with no superclass. */
struct class_extent hotspot_class_extent(const struct reading *reading,
                                         const struct vm_layout *layout, uint32_t type,
                                         const struct class_extent *super);

/* Static fields lie in the class object, after the fields of java.lang.Class. */
uint64_t hotspot_static_bytes(const struct reading *reading, const struct vm_layout *layout,
                              uint32_t type);

/* What follows the fields of a StackChunk with that many words of stack. */
uint64_t hotspot_stack_bytes(const struct vm_layout *layout, uint64_t words);

uint64_t hotspot_array_size(const struct vm_layout *layout, uint64_t element_size, uint64_t length);
