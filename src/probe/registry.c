#include "probe/registry.h"

#include "probe/events.h"
#include "probe/modules.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hf_recording *first;
static pthread_key_t thread_key;
static bool prepared;

static void on_thread_end(void *unused)
{
    (void)unused;
    GUEST_VISIT(visit);
    if (visit.nested)
        return;
    this_thread.ticket = NO_TICKET;
    pthread_mutex_lock(&lock);
    for (hf_recording *recording = first; recording; recording = recording->next)
        if (!recorder_is_foreign(recording))
            events_end_thread(recording);
    pthread_mutex_unlock(&lock);
}

/* A signal handler that forks may have interrupted the holder of any lock, so it takes none. */
static void before_fork(void)
{
    if (this_thread.busy)
        return;
    guest_set_busy(true);
    this_thread.forking = true;
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&modules_lock);
    for (hf_recording *recording = first; recording; recording = recording->next) {
        pthread_mutex_lock(&recording->lock);
        pthread_mutex_lock(&recording->output.lock);
    }
}

static void after_fork(void)
{
    if (!this_thread.forking)
        return;
    for (hf_recording *recording = first; recording; recording = recording->next) {
        pthread_mutex_unlock(&recording->output.lock);
        pthread_mutex_unlock(&recording->lock);
    }
    pthread_mutex_unlock(&modules_lock);
    pthread_mutex_unlock(&lock);
    this_thread.forking = false;
    guest_set_busy(false);
}

static void after_fork_in_child(void)
{
    {
        GUEST_VISIT(visit);
        for (hf_recording *recording = first; recording; recording = recording->next)
            if (this_thread.forking)
                recorder_leave_parent(recording);
            else
                *recording->ticket = 0;
    }
    after_fork();
}

static void install_handlers(void)
{
    prepared = pthread_key_create(&thread_key, on_thread_end) == 0 &&
               pthread_atfork(before_fork, after_fork, after_fork_in_child) == 0;
}

/* After dlclose, a thread that ends must not call into code that is gone. */
__attribute__((destructor)) static void remove_handlers(void)
{
    if (prepared)
        pthread_key_delete(thread_key);
}

bool registry_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    return prepared;
}

void registry_add(hf_recording *recording)
{
    pthread_mutex_lock(&lock);
    recording->next = first;
    first = recording;
    pthread_mutex_unlock(&lock);
}

void registry_remove(hf_recording *recording)
{
    pthread_mutex_lock(&lock);
    hf_recording **link = &first;
    while (*link != recording)
        link = &(*link)->next;
    *link = recording->next;
    pthread_mutex_unlock(&lock);
}

void registry_watch_thread(void)
{
    static _Atomic uint64_t last_serial;
    if (!this_thread.serial)
        this_thread.serial = ++last_serial;
    pthread_setspecific(thread_key, &this_thread);
}
