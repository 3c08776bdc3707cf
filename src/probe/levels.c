/* What clients ask the runtime to report. Changes queue up, and one thread at a time tells them. */
#include "probe/hub.h"

#include <stdlib.h>

struct level_change {
    struct level_change *next;
    bool is_of_allocations;
    struct hf_symbol *method;
    hf_level level;
};

void levels_free(struct levels *levels)
{
    free(levels->requests);
}

static void tell(struct hub *hub, const struct level_change *change)
{
    const struct hf_hub_options *runtime = &hub->runtime;
    bool on = change->level != HF_LEVEL_NONE;
    if (change->is_of_allocations) {
        if (runtime->set_allocation_hooks)
            runtime->set_allocation_hooks(runtime->context, on);
    } else if (change->method) {
        if (runtime->set_method_full)
            runtime->set_method_full(runtime->context, change->method, on);
    } else {
        if (hub->levels.told == HF_LEVEL_NONE)
            hub_begin_era(hub);
        if (runtime->set_level)
            runtime->set_level(runtime->context, change->level);
        if (!on)
            hub_begin_era(hub);
        hub->levels.told = change->level;
    }
}

/* Needs the lock, and releases it. Takes the change, which is told only if it is one. */
static void finish(struct hub *hub, struct level_change *change, bool is_change)
{
    struct levels *levels = &hub->levels;
    if (is_change) {
        *(levels->first_untold ? &levels->last_untold->next : &levels->first_untold) = change;
        levels->last_untold = change;
    } else {
        free(change);
    }
    while (levels->telling && !this_thread.listening &&
           !pthread_equal(levels->teller, pthread_self()))
        pthread_cond_wait(&hub->changed, &hub->lock);
    if (!levels->telling) {
        levels->telling = true;
        levels->teller = pthread_self();
        while ((change = levels->first_untold)) {
            levels->first_untold = change->next;
            pthread_mutex_unlock(&hub->lock);
            tell(hub, change);
            free(change);
            pthread_mutex_lock(&hub->lock);
        }
        levels->telling = false;
        pthread_cond_broadcast(&hub->changed);
    }
    pthread_mutex_unlock(&hub->lock);
}

static hf_level highest(const struct levels *levels, const struct hf_symbol *method)
{
    hf_level level = HF_LEVEL_NONE;
    for (size_t i = 0; i < levels->count; i++)
        if (levels->requests[i].method == method)
            level = MAX(level, levels->requests[i].level);
    return level;
}

static bool store(struct levels *levels, struct level_request request)
{
    for (size_t i = 0; i < levels->count; i++)
        if (levels->requests[i].key == request.key && levels->requests[i].method == request.method)
            levels->requests[i] = levels->requests[--levels->count];
    if (request.level == HF_LEVEL_NONE)
        return true;
    if (levels->count == levels->capacity) {
        void *larger = reallocarray(levels->requests, 2 * levels->count + 8, sizeof request);
        if (!larger)
            return false;
        levels->requests = larger;
        levels->capacity = 2 * levels->count + 8;
    }
    levels->requests[levels->count++] = request;
    return true;
}

static hf_status ask(struct hub *hub, struct level_request request)
{
    struct level_change *change = calloc(1, sizeof *change);
    if (!change)
        return HF_NO_MEMORY;
    pthread_mutex_lock(&hub->lock);
    hf_level before = highest(&hub->levels, request.method);
    bool stored = store(&hub->levels, request);
    change->method = request.method;
    change->level = highest(&hub->levels, request.method);
    finish(hub, change, change->level != before);
    return stored ? HF_OK : HF_NO_MEMORY;
}

hf_status hf_request_level(hf_hub *hub, const void *key, hf_level level)
{
    if (!hub || (unsigned)level > HF_LEVEL_FULL)
        return HF_BAD_ARGUMENT;
    return ask(hub_of(hub), (struct level_request){key, NULL, level});
}

hf_status hf_request_method(hf_hub *hub, const void *key, struct hf_symbol *method, bool full)
{
    if (!hub || !method)
        return HF_BAD_ARGUMENT;
    return ask(hub_of(hub),
               (struct level_request){key, method, full ? HF_LEVEL_FULL : HF_LEVEL_NONE});
}

hf_status hf_request_allocations(hf_hub *hub_handle, bool wanted)
{
    struct hub *hub = hub_of(hub_handle);
    if (!hub)
        return HF_BAD_ARGUMENT;
    struct level_change *change = calloc(1, sizeof *change);
    if (!change)
        return HF_NO_MEMORY;
    change->is_of_allocations = true;
    change->level = wanted ? HF_LEVEL_FULL : HF_LEVEL_NONE;
    pthread_mutex_lock(&hub->lock);
    size_t before = hub->levels.allocation_clients;
    bool is_possible = wanted || before;
    if (is_possible)
        hub->levels.allocation_clients = wanted ? before + 1 : before - 1;
    finish(hub, change, is_possible && before == !wanted);
    return is_possible ? HF_OK : HF_BAD_ARGUMENT;
}
