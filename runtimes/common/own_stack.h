/* Where the calling thread's stack lies in memory. */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct stack_extent {
    uintptr_t low;
    size_t size;
};

/* Of the calling thread; empty if it is unknown. It is slow, so callers remember it. */
static inline struct stack_extent own_stack_extent(void)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (struct stack_extent){(uintptr_t)low, size};
}
