#include "jvm/roots/gc_listener.h"

#include "common/monotonic.h"
#include "jvm/roots/stack_roots.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>

/* The pauses may take this share of the time, and so many seconds may be saved up. */
#define SHARE_OF_TIME 0.01
#define MOST_SAVED 0.2

#define COLLECTION_BYTES (1U << 20)

static jvmtiEnv *listener;
static sem_t has_news;
static sem_t has_ended;
static _Atomic uint64_t collection_count;
static atomic_bool is_running;

/* Inside the collector's pause, where nothing of the JVM may be used. */
static void JNICALL on_collection(jvmtiEnv *jvmti)
{
    (void)jvmti;
    collection_count++;
    sem_post(&has_news);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void follow(JNIEnv *jni, const struct recorder *recorder, hf_roots *ring)
{
    struct stack_roots roots = {.recorder = recorder, .jni = jni};
    hf_name kind = 0;
    uint64_t recorded = 0;
    double saved = MOST_SAVED;
    double then = monotonic_seconds();
    hf_intern_name(recorder->recording, "collection", &kind);
    for (bool is_last = false; !is_last;) {
        wait_for(&has_news);
        is_last = !is_running;
        double now = monotonic_seconds();
        saved += SHARE_OF_TIME * (now - then);
        saved = saved < MOST_SAVED ? saved : MOST_SAVED;
        then = now;
        if (recorded == collection_count || saved <= 0)
            continue;
        saved -= stack_roots_read(&roots, &collection_count, &recorded);
        if (hf_roots_begin(ring, recorded, kind, HF_ROOTS_AFTERWARDS) != HF_OK)
            break;
        stack_roots_record(&roots, ring);
    }
    stack_roots_free(&roots);
}

/* The recorder lasts until `gc_listener_stop` has returned. */
static void run(JNIEnv *jni, void *context)
{
    const struct recorder *recorder = context;
    hf_roots *ring = NULL;
    struct hf_roots_options options = {sizeof options, recorder->settings.roots, COLLECTION_BYTES};
    if (jni && hf_roots_open(recorder->recording, &options, &ring) == HF_OK)
        follow(jni, recorder, ring);
    hf_roots_close(ring);
    sem_post(&has_ended);
}

static jvmtiError set_event(jvmtiEventMode mode)
{
    return (*listener)->SetEventNotificationMode(listener, mode,
                                                 JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
}

const char *gc_listener_start(const struct recorder *recorder)
{
    jvmtiCapabilities wanted = {.can_generate_garbage_collection_events = 1};
    jvmtiEventCallbacks callbacks = {.GarbageCollectionFinish = on_collection};
    if (!listener) {
        sem_init(&has_news, 0, 0);
        sem_init(&has_ended, 0, 0);
        listener = jvm_new_environment();
    }
    collection_count = 0;
    if (!listener || (*listener)->AddCapabilities(listener, &wanted) ||
        (*listener)->SetEventCallbacks(listener, &callbacks, sizeof callbacks) ||
        set_event(JVMTI_ENABLE))
        return "this JVM does not tell agents of its collections";
    is_running = true;
    if (jvm_start_thread("Holdfast roots", run, (void *)recorder))
        return NULL;
    is_running = false;
    set_event(JVMTI_DISABLE);
    return "the JVM could not start a thread";
}

void gc_listener_stop(void)
{
    if (!atomic_exchange(&is_running, false))
        return;
    set_event(JVMTI_DISABLE);
    sem_post(&has_news);
    wait_for(&has_ended);
}
