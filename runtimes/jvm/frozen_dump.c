#include "jvm/frozen_dump.h"

#include "common/frozen_copy.h"
#include "common/monotonic.h"
#include "jvm/frozen_writer.h"
#include "jvm/recording_marks.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

struct frozen_dump {
    struct channel *channel;
    int lifeline, stream;
    struct hotspot vm;
    pid_t copy;
    int refusal; /* why the fork failed, as an errno */
    uint64_t pause;
    struct recording_marks marks;
};

static bool open_own_jvm(struct hotspot *vm)
{
    Dl_info library = {0};
    dladdr(*jvm.vm, &library);
    if (!hotspot_open(vm, OWN_MEMORY, (uintptr_t)library.dli_fbase))
        return false;
    return vm->has_private_heap ||
           hotspot_fail(
               vm,
               "its heap is in a file or in reserved huge pages, which a copy cannot share safely");
}

/* This runs on the JVM's own thread, with the world stopped. */
static jint JNICALL freeze(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                           jlong class_tag, jlong referrer_class_tag, jlong size,
                           // NOLINTNEXTLINE(readability-non-const-parameter): JVMTI's
                           jlong *tag, jlong *referrer_tag, jint length, void *context)
{
    (void)kind, (void)info, (void)class_tag, (void)referrer_class_tag, (void)size, (void)tag;
    (void)referrer_tag, (void)length;
    struct frozen_dump *dump = context;
    if (dump->copy)
        return JVMTI_VISIT_ABORT;
    if (!(dump->copy = frozen_copy_fork(dump->lifeline, dump->stream)))
        frozen_copy_exit(!write_frozen_heap(&dump->vm, dump->stream));
    dump->refusal = dump->copy < 0 ? errno : 0;
    return JVMTI_VISIT_ABORT;
}

/* A walk of the heap is the one way into a safepoint that JVMTI gives. Its first root is the first
 * thread, where it can be given up at no cost. Asking only for tagged objects keeps the JVM from
 * deoptimizing frames to allocate what the compiler had optimised away. */
static void fork_at_safepoint(struct frozen_dump *dump, JNIEnv *jni)
{
    static const jvmtiHeapCallbacks CALLBACKS = {.heap_reference_callback = freeze};
    jvmtiEnv *jvmti = jvm_new_environment();
    jthread *threads = NULL;
    jthread current = NULL;
    jint count = 0;
    if (!jvmti)
        return;
    if (!(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_tag_objects = 1}) &&
        (*jni)->PushLocalFrame(jni, 8) == JNI_OK) {
        if (!(*jvmti)->GetAllThreads(jvmti, &count, &threads) && count)
            (*jvmti)->SetTag(jvmti, threads[0], 1);
        if (!(*jvmti)->GetCurrentThread(jvmti, &current))
            (*jvmti)->SetTag(jvmti, current, 1);
        jvm_allow_references(jni);
        (*jni)->PopLocalFrame(jni, NULL);
        jvm_free(threads);
        uint64_t start = monotonic_nanoseconds();
        (*jvmti)->FollowReferences(jvmti, JVMTI_HEAP_FILTER_UNTAGGED, NULL, NULL, &CALLBACKS, dump);
        dump->pause = monotonic_nanoseconds() - start;
    }
    (*jvmti)->DisposeEnvironment(jvmti);
}

static void frozen_dump_free(struct frozen_dump *dump)
{
    close(dump->channel->fd);
    free(dump->channel);
    recording_marks_free(&dump->marks);
    free(dump);
}

/* Holdfast reads this only after the dump, so it is sent from a thread that the JVM does not know.
 */
static void *see_off(void *context)
{
    struct frozen_dump *dump = context;
    CHANNEL_ADD(dump->channel, "paused", decimal((int64_t)dump->pause).text);
    recording_marks_send(&dump->marks, dump->channel);
    CHANNEL_SEND(dump->channel, "end");
    frozen_copy_reap(dump->copy);
    frozen_dump_free(dump);
    return NULL;
}

/* The thread that will reap the copy is made first, and waits, so that no copy can be without one.
 */
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;

static void *wait_for_fork(void *context)
{
    struct frozen_dump *dump = context;
    pthread_mutex_lock(&forking);
    pthread_mutex_unlock(&forking);
    if (dump->copy > 0)
        return see_off(dump);
    frozen_dump_free(dump);
    return NULL;
}

static void freeze_and_tell(struct frozen_dump *dump, JNIEnv *jni)
{
    if (!open_own_jvm(&dump->vm)) {
        CHANNEL_SEND(dump->channel, "unknown", dump->vm.failure);
        return;
    }
    recording_marks_begin(&dump->marks, jni);
    fork_at_safepoint(dump, jni);
    recording_marks_end(&dump->marks, jni);
    if (dump->copy > 0)
        CHANNEL_SEND(dump->channel, "frozen");
    else if (dump->refusal)
        CHANNEL_SEND(dump->channel, "refused", strerror(dump->refusal));
    else
        CHANNEL_SEND(dump->channel, "unknown", "it would not let an agent stop it");
}

void frozen_dump_start(JNIEnv *jni, struct channel *channel, int lifeline, int stream)
{
    struct frozen_dump *dump = calloc(1, sizeof *dump);
    pthread_t reaper;
    pthread_mutex_lock(&forking);
    int failure = ENOMEM;
    if (dump) {
        *dump = (struct frozen_dump){channel, lifeline, .stream = stream};
        failure = pthread_create(&reaper, NULL, wait_for_fork, dump);
    }
    if (failure) {
        CHANNEL_SEND(channel, "refused", strerror(failure));
        close(channel->fd);
        free(channel);
        free(dump);
    } else {
        pthread_detach(reaper);
        freeze_and_tell(dump, jni);
    }
    close(lifeline);
    close(stream);
    pthread_mutex_unlock(&forking);
}
