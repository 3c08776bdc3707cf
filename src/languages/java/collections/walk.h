/* Walking a collection's logical entries, in the order in which the program would mostly meet them.
 *
 * A row's walker reads the collection's storage and calls `add` for each entry. A view's walker
 * walks the collection behind it instead, so views of views need no code of their own. An inner
 * walk has a mapper, which turns its entries into those of the walk around it. */
#pragma once

#include "heap/elements.h"
#include "languages/java/collections/layout.h"

/* What all the walks for one question share. */
struct inquiry {
    struct inspector *inspector;
    uint64_t steps_left; /* a damaged list may be a ring */
    bool unsure;         /* something was met whose entries the heap does not tell */
};

struct range;

struct walk {
    struct inquiry *inquiry;
    struct entries *entries; /* where they all end up */
    struct walk *outer;      /* with `map`; NULL if entries are added as they are */
    mapper *map;
    void *context;       /* the mapper's */
    struct range *range; /* the keys that are wanted of a sorted map, or NULL for all */
    unsigned depth;
    bool filtered; /* a mapper may drop or multiply entries, so none can be skipped unseen */
    bool shifted;  /* other entries come first, so the collection's bookmarks do not apply */
    bool ended;    /* the mapper wants no more */
};

/* A collection, with the fields that its row names. One that is absent has no name. */
struct instance {
    const struct layout *layout;
    uint32_t node;
    uint32_t base;
    struct field store;
    struct field value;
    struct field first;
    struct field end;
    struct field size; /* if it is one of its own fields */
};

/* False if the node has no row, or none for this version of its class. */
bool open_instance(struct walk *walk, uint32_t node, struct instance *instance);

/* Reads several fields in one pass. Those of classes below `base` are passed over. */
void read_fields(struct inspector *inspector, uint32_t node, uint32_t base, size_t count,
                 const char *const names[], struct field fields[]);
struct field field_of(struct walk *walk, uint32_t node, const char *names);
struct field own_field(struct walk *walk, const struct instance *instance, const char *names);
/* By the first word of a list or a path. */
struct field first_named(struct walk *walk, const struct instance *instance, const char *names);
struct field element_of(struct walk *walk, const struct array_info *array, uint64_t index);
struct array_info array_of(struct walk *walk, uint32_t node); /* empty if it is none */
bool class_ends_with(const struct walk *walk, uint32_t node, const char *ending);

/* Null in place of the marker that some collections store for it, in a static field. */
struct field unmask(struct walk *walk, struct field field, const char *class_name,
                    const char *marker);

/* Whether the dump's numbers and text are real. In a redacted copy they are not. */
bool has_data(struct walk *walk);

/* For a walker that finds its entries by such numbers: without them, the walk is unsure. */
bool needs_data(struct walk *walk);

bool is_over(const struct walk *walk);
bool take_step(struct walk *walk); /* false if the walk is over */

/* Passes over as many of the next `count` entries as are not wanted, and says how many. */
uint64_t skip(struct walk *walk, uint64_t count);

void add(struct walk *walk, struct entry entry);
void add_pair(struct walk *walk, struct field key, struct field value);
void add_element(struct walk *walk, struct field element);

struct walk inner_walk(struct walk *outer, mapper *map, bool filters);
void walk_collection(struct walk *walk, uint32_t node);

/* For one of several collections whose entries follow each other. */
void walk_piece(struct walk *walk, uint32_t node);

/* False if the heap does not tell. */
bool size_of(struct walk *walk, uint32_t node, uint64_t *size);

/* Fills in the stretch that `entries` asks for. */
void fetch_entries(struct walk *walk, uint32_t node, struct entries *entries);

/* How many of `count` entries, all of them wanted, are worth fetching. */
uint64_t room_for(const struct walk *walk, uint64_t count);

/* storage.c: the usual ways to keep elements. */
walker walk_empty;
walker walk_fields;   /* `store` lists fields that are elements, or keys with those in `value` */
walker walk_array;    /* from `first`, round the end if need be; `value` has any values */
walker walk_slots;    /* those that are not null, going round from `first` */
walker walk_pairs;    /* keys and values in turn */
walker walk_children; /* an array of collections, as in a trie */
walker walk_bins;     /* a hash table of nodes linked by `next` */
walker walk_segments; /* an array of objects that each have such a table */
walker walk_chain;    /* nodes linked by `next`, from `store` or else the collection itself */
walker walk_queue;    /* the nodes of a concurrent queue */
walker walk_tree;     /* nodes with a left and a right */
walker walk_probed_pairs;   /* keys and values in turn, with gaps; in jdk.c */
walker walk_guava_segments; /* in caches.c */

/* views.c: collections that show another's entries. */
walker walk_view;   /* all of `store`, backwards if the row or its field in `numbers` says so */
walker walk_slice;  /* `size` elements of `store` from `first`, or up to `end` */
walker walk_range;  /* the keys of the sorted map in `store` that lie between two bounds */
walker walk_nested; /* a map of collections, as a multimap or a table */
mapper map_keys;
mapper map_values;
mapper map_inverse;
mapper map_entry_objects; /* elements that each have a key and a value */

void walk_stretch(struct walk *walk, uint32_t node, uint64_t first, uint64_t count, bool reversed);
void walk_backwards(struct walk *walk, uint32_t node);

/* Whether `walk->range` is known to begin after this key. */
bool is_below_range(struct walk *walk, uint32_t key);
