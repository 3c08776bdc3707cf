/* The mapping file of R8 or ProGuard, which gives obfuscated names their originals back. */
#pragma once

#include "base/text.h"
#include "heap/heap.h"

struct mapped_member {
    uint32_t original;   /* in the mapping's names */
    uint32_t moved_from; /* the class that it was written in, if that is another; or 0 */
    uint32_t next;       /* the next with the same obfuscated name, or NONE */
    uint32_t first_line; /* of a method's obfuscated lines; 0 if it has none */
    uint32_t last_line;
    uint32_t first_original_line;
    uint32_t last_original_line;
    bool has_original_lines;
};

struct mapping {
    struct names names;
    struct map original_class; /* both sides are names */
    struct map source_file;    /* by original class */
    struct map first_member; /* by pair_key(obfuscated class, obfuscated name); methods end in ( */
    ARRAY(struct mapped_member) members;
    struct text scratch;
};

bool mapping_read(struct mapping *mapping, const char *path, struct error *error);
void mapping_free(struct mapping *mapping);

/* Each replaces a name in the heap by its original, if it has one. Classes are given by their
 * obfuscated names, so they go last. */
bool mapping_rename_field(struct mapping *mapping, struct heap *heap, uint32_t class_name,
                          uint32_t *name, struct error *error);
bool mapping_rename_site(struct mapping *mapping, struct heap *heap, struct site *site,
                         struct error *error);
bool mapping_rename_class(struct mapping *mapping, struct heap *heap, uint32_t *name,
                          struct error *error);
