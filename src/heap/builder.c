#include "heap/builder.h"

#include <string.h>

void builder_free(struct heap_builder *builder)
{
    map_free(&builder->shape_by_key);
    map_free(&builder->site_by_hash);
}

bool builder_new_shape(struct heap_builder *builder, uint32_t type, uint64_t size, uint32_t *shape,
                       struct error *error)
{
    *shape = (uint32_t)builder->heap->shapes.count;
    return array_push(&builder->heap->shapes, error, (struct shape){size, type, 0}) &&
           (size >= NONE ||
            map_put(&builder->shape_by_key, pair_key(type, (uint32_t)size), *shape, error));
}

/* Sites whose hashes collide take the following keys. */
bool builder_find_site(struct heap_builder *builder, struct site site, uint32_t *index,
                       struct error *error)
{
    struct heap *heap = builder->heap;
    uint64_t key = hash_number(pair_key(site.class_name, site.method));
    key = hash_number(key + pair_key(site.file, (uint32_t)site.line)) + site.location_plus_one;
    for (; (*index = map_get(&builder->site_by_hash, key)) != NONE; key++)
        if (memcmp(&heap->sites.at[*index], &site, sizeof site) == 0)
            return true;
    *index = (uint32_t)heap->sites.count;
    return map_put(&builder->site_by_hash, key, *index, error) &&
           array_push(&heap->sites, error, site);
}

bool builder_end_edges(struct heap_builder *builder, struct error *error)
{
    const struct heap *heap = builder->heap;
    if (builder->begun != heap->totals.object_count)
        return fail(error, "%s: the file changed while it was being read", heap->source->name);
    return builder_end_object(builder, error);
}
