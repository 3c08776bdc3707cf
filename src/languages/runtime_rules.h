/* What a heap tells of the runtime that it was in: how that was started, and its class loaders. */
#pragma once

#include "languages/language.h"

/* A number that the heap does not tell is 0. */
struct runtime_settings {
    struct text name;      /* of the virtual machine */
    struct text system;    /* the operating system and the processor */
    struct text command;   /* the main class or archive, and its arguments */
    struct text arguments; /* the runtime's own, each ended by a NUL */
    bool has_arguments;
    uint64_t heap_limit;
    uint64_t direct_limit;
    uint64_t metaspace_limit;
    uint64_t processors;
};

static inline void runtime_settings_free(struct runtime_settings *settings)
{
    text_free(&settings->name);
    text_free(&settings->system);
    text_free(&settings->command);
    text_free(&settings->arguments);
}

struct loader_facts {
    uint32_t parent; /* NONE for the boot loader */
    uint32_t name;   /* a string, or NONE */
    bool is_stopped; /* or closed */
};

/* Whether the node is the loader, one of its classes, or an instance of one. */
static inline bool belongs_to_loader(const struct heap *heap, uint32_t node, uint32_t loader)
{
    uint32_t class = heap_type_of_class_object(heap, node);
    return node == loader ||
           heap->types.at[class == NONE ? heap_type_of(heap, node) : class].loader == loader;
}

struct runtime_rules {
    void (*read_settings)(struct inspector *inspector, struct runtime_settings *settings);
    struct loader_facts (*describe_loader)(struct inspector *inspector, uint32_t node);

    /* Whether `record --watch` could watch the fields of this class, by its name. */
    bool (*can_watch)(const struct heap *heap, uint32_t type);
};
