/* The life of a hub and of its listeners. */
#include "probe/hub.h"

#include "walk/sized.h"

#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t hubs_lock = PTHREAD_MUTEX_INITIALIZER;
static struct hub *hubs;

static bool kernel_barrier(int command)
{
    GUEST_VISIT(visit);
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

static void before_fork(void)
{
    pthread_mutex_lock(&hubs_lock);
    for (struct hub *hub = hubs; hub; hub = hub->next)
        pthread_mutex_lock(&hub->lock);
}

static void after_fork(void)
{
    for (struct hub *hub = hubs; hub; hub = hub->next)
        pthread_mutex_unlock(&hub->lock);
    pthread_mutex_unlock(&hubs_lock);
}

/* The threads that were inside are gone, and nobody must wait for them. */
static void forget_other_threads(struct hub *hub)
{
    pthread_mutex_init(&hub->sweeping, NULL);
    pthread_cond_init(&hub->changed, NULL);
    hub->levels.telling &= pthread_equal(hub->levels.teller, pthread_self()) != 0;
    for (hf_strand *strand = hub->strands; strand; strand = strand->next) {
        pthread_mutex_init(&strand->lock, NULL);
        if (atomic_exchange(&strand->inside, false))
            strand->depth = 0;
    }
}

static void after_fork_in_child(void)
{
    for (struct hub *hub = hubs; hub && !this_thread.listening; hub = hub->next)
        forget_other_threads(hub);
    after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

hf_status hf_hub_open(const struct hf_hub_options *options, hf_hub **hub_opened)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!hub_opened)
        return HF_BAD_ARGUMENT;
    *hub_opened = NULL;
    struct hf_hub_options ours = {.size = sizeof ours};
    hf_status status = sized_read_options(&ours, options);
    if (status != HF_OK)
        return status;
    if (!ours.set_exception_aside != !ours.restore_exception)
        return HF_BAD_ARGUMENT;
    struct hub *hub = calloc(1, sizeof *hub);
    if (!hub)
        return HF_NO_MEMORY;
    hub->runtime = ours;
    hub->version = 1;
    hub->fenced = !kernel_barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    pthread_mutex_init(&hub->sweeping, NULL);
    pthread_mutex_init(&hub->lock, NULL);
    pthread_cond_init(&hub->changed, NULL);
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&hubs_lock);
    hub->next = hubs;
    hubs = hub;
    pthread_mutex_unlock(&hubs_lock);
    *hub_opened = &hub->shared;
    return HF_OK;
}

hf_status hf_hub_close(hf_hub *hub_handle)
{
    struct hub *hub = hub_of(hub_handle);
    if (!hub)
        return HF_OK;
    if (this_thread.listening)
        return HF_BUSY;
    while (hub->strands)
        hf_strand_close(hub->strands);
    while (hub->active)
        hf_unlisten(&hub->listeners[__builtin_ctz(hub->active)]);
    pthread_mutex_lock(&hubs_lock);
    struct hub **link = &hubs;
    while (*link != hub)
        link = &(*link)->next;
    *link = hub->next;
    pthread_mutex_unlock(&hubs_lock);
    levels_free(&hub->levels);
    free(hub);
    return HF_OK;
}

/* Needs the lock. To balance any of the calls' kinds takes them all. */
static void publish(struct hub *hub, listener_set active)
{
    uint32_t wanted = 0;
    for (listener_set left = active; left; left &= left - 1)
        wanted |= hub->listeners[__builtin_ctz(left)].options.kinds;
    hub->active = active;
    hub->version++;
    __atomic_store_n(&hub->shared.wanted, wanted & HF_CALLS ? wanted | HF_CALLS : wanted,
                     __ATOMIC_RELAXED);
}

hf_status hf_listen(hf_hub *hub_handle, const struct hf_listener_options *options,
                    hf_listener **listener)
{
    struct hub *hub = hub_of(hub_handle);
    if (listener)
        *listener = NULL;
    struct hf_listener_options ours = {.size = sizeof ours};
    hf_status status = hub && listener ? sized_read_options(&ours, options) : HF_BAD_ARGUMENT;
    if (status != HF_OK)
        return status;
    if (!ours.hear || !ours.kinds)
        return HF_BAD_ARGUMENT;
    if (ours.kinds & ~ALL_HAPPENINGS)
        return HF_UNSUPPORTED;
    pthread_mutex_lock(&hub->lock);
    unsigned place = 0;
    while (place < HF_MOST_LISTENERS && hub->listeners[place].in_use)
        place++;
    if (place < HF_MOST_LISTENERS) {
        *listener = &hub->listeners[place];
        **listener = (struct hf_listener){ours, hub, 1, true, (*listener)->releases};
        publish(hub, hub->active | 1U << place);
    }
    pthread_mutex_unlock(&hub->lock);
    return place < HF_MOST_LISTENERS ? HF_OK : HF_NO_MEMORY;
}

void hub_let_go(struct hub *hub, listener_set listeners)
{
    for (; listeners; listeners &= listeners - 1) {
        struct hf_listener *listener = &hub->listeners[__builtin_ctz(listeners)];
        pthread_mutex_lock(&hub->lock);
        bool was_last = --listener->holders == 0;
        pthread_mutex_unlock(&hub->lock);
        if (!was_last)
            continue;
        if (listener->options.release)
            listener->options.release(listener->options.context);
        pthread_mutex_lock(&hub->lock);
        listener->in_use = false;
        listener->releases++;
        pthread_cond_broadcast(&hub->changed);
        pthread_mutex_unlock(&hub->lock);
    }
}

/* A strand that is inside catches up as it leaves. */
static void sweep_strand(hf_strand *strand, uint64_t version)
{
    struct hub *hub = strand->hub;
    if (strand->inside)
        return;
    pthread_mutex_lock(&strand->lock);
    if (strand->version < version && !strand->inside) {
        pthread_mutex_lock(&hub->lock);
        listener_set active = hub->active;
        uint64_t era = hub->era;
        pthread_mutex_unlock(&hub->lock);
        strand_keep_only(strand, active, era);
    }
    pthread_mutex_unlock(&strand->lock);
}

void hub_sweep(struct hub *hub)
{
    hub->sweep_owed = true;
    if (this_thread.listening)
        return;
    pthread_mutex_lock(&hub->sweeping);
    this_thread.listening = true;
    while (atomic_exchange(&hub->sweep_owed, false)) {
        pthread_mutex_lock(&hub->lock);
        uint64_t version = hub->version;
        hf_strand *strand = hub->strands;
        pthread_mutex_unlock(&hub->lock);
        if (!hub->fenced)
            kernel_barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
        for (; strand; strand = strand->next)
            sweep_strand(strand, version);
    }
    this_thread.listening = false;
    pthread_mutex_unlock(&hub->sweeping);
}

void hub_begin_era(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    hub->era++;
    hub->version++;
    pthread_mutex_unlock(&hub->lock);
    hub_sweep(hub);
}

hf_status hf_unlisten(hf_listener *listener)
{
    if (!listener)
        return HF_BAD_ARGUMENT;
    struct hub *hub = listener->hub;
    listener_set itself = 1U << (listener - hub->listeners);
    pthread_mutex_lock(&hub->lock);
    uint64_t releases = listener->releases;
    bool was_active = hub->active & itself;
    if (was_active)
        publish(hub, hub->active & ~itself);
    pthread_mutex_unlock(&hub->lock);
    if (!was_active)
        return HF_BAD_ARGUMENT;

    bool was_listening = this_thread.listening;
    this_thread.listening = true;
    hub_let_go(hub, itself);
    this_thread.listening = was_listening;
    hub_sweep(hub);

    pthread_mutex_lock(&hub->lock);
    while (!was_listening && listener->releases == releases)
        pthread_cond_wait(&hub->changed, &hub->lock);
    pthread_mutex_unlock(&hub->lock);
    return HF_OK;
}
