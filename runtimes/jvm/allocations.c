#include "jvm/allocations.h"

#include "common/notes.h"
#include "jvm/headroom.h"
#include "jvm/sample_thinning.h"
#include "jvm/sites.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define USUAL_INTERVAL (512 << 10) /* the JVM's own */
#define USUAL_DEPTH 16
#define MOST_SAMPLES (1 << 18)
#define MOST_IN_DUMP 8192 /* whose WeakReferences take half of what headroom.h allows */
#define MOST_WITNESSES 64
#define TICK_MICROSECONDS 20000

struct sample {
    jweak object;
    uint64_t number;
    uint64_t bytes; /* that it stands for */
    uint64_t size;
    hf_stack stack;
};

/* An object that nothing holds. Its death shows that a collection has judged all older samples,
 * which the JVM's own events do not: some collectors clear weak references only now and then. */
struct witness {
    jweak object;
    uint64_t last_sample;
};

static struct allocation_events events;

/* Hooks only append, and never call the JVM with the lock held: it may suspend them there. */
static pthread_mutex_t appending = PTHREAD_MUTEX_INITIALIZER;
static struct sample *samples;
static size_t sample_count;
static uint64_t last_sample;

/* For the witnesses, and the samples that were there when it was taken. */
static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER;
static struct witness witnesses[MOST_WITNESSES];
static size_t witness_count;
static uint64_t last_witnessed;

static QUICK_THREAD_LOCAL bool allocating_for_us;

static const jvmtiCapabilities SAMPLING = {.can_generate_sampled_object_alloc_events = 1};

const char *allocations_claim(void)
{
    if (jvm.version < 11)
        return "sampling allocations needs JDK 11 or later";
    return (*jvm.jvmti)->AddCapabilities(jvm.jvmti, &SAMPLING)
               ? "another agent, such as a profiler, is sampling this JVM's allocations; stop it"
               : NULL;
}

/* Gives it its number, unless there is no room. */
static void append(struct sample *sample)
{
    pthread_mutex_lock(&appending);
    if (sample_count < MOST_SAMPLES) {
        sample->number = ++last_sample;
        samples[sample_count++] = *sample;
    }
    pthread_mutex_unlock(&appending);
}

void JNICALL allocations_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                   jclass class, jlong size)
{
    (void)jvmti, (void)thread;
    USING_RECORDER(recorder);
    if (!recorder || !recorder->settings.allocs || allocating_for_us)
        return;
    jint depth = recorder->settings.full_stacks ? MOST_JAVA_FRAMES : USUAL_DEPTH;
    struct sample sample = {.size = (uint64_t)size,
                            .stack = intern_own_stack(jni, recorder, NULL, depth)};
    uint64_t bytes = bytes_per_sample(sample.size, recorder->settings.interval);
    sample.bytes = bytes * thinning_admit(sample.stack, sample.size);
    hf_name class_name = intern_class(recorder, class);
    if (sample.bytes && (sample.object = jvm.plain->NewWeakGlobalRef(jni, object)))
        append(&sample);
    if (sample.bytes && !sample.number) {
        thinning_forget(sample.stack, sample.size);
        jvm.plain->DeleteWeakGlobalRef(jni, sample.object);
    }
    const uint64_t values[] = {sample.stack, class_name,   sample.size,
                               bytes,        sample.bytes, sample.number};
    hf_record(recorder->recording, events.allocation, values, COUNT_OF(values));
}

static size_t count_samples(uint64_t *last)
{
    pthread_mutex_lock(&appending);
    size_t count = sample_count;
    *last = last_sample;
    pthread_mutex_unlock(&appending);
    return count;
}

static void sweep(JNIEnv *jni, hf_recording *recording, uint64_t judged)
{
    size_t count = count_samples(&(uint64_t){0});
    size_t kept = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        if (!(*jni)->IsSameObject(jni, sample->object, NULL)) {
            samples[kept++] = *sample;
            continue;
        }
        hf_record(recording, events.death, &sample->number, 1);
        thinning_forget(sample->stack, sample->size);
        jvm.plain->DeleteWeakGlobalRef(jni, sample->object);
    }
    pthread_mutex_lock(&appending);
    memmove(samples + kept, samples + count, (sample_count - count) * sizeof *samples);
    sample_count -= count - kept;
    pthread_mutex_unlock(&appending);
    hf_record(recording, events.collection, &judged, 1);
}

/* Drops the first few, and of the rest all but one in `step`. */
static void drop_witnesses(JNIEnv *jni, size_t first_kept, size_t step)
{
    size_t kept = 0;
    for (size_t i = 0; i < witness_count; i++)
        if (i >= first_kept && i % step == 0)
            witnesses[kept++] = witnesses[i];
        else
            jvm.plain->DeleteWeakGlobalRef(jni, witnesses[i].object);
    witness_count = kept;
}

/* With no room for a new object, the newest sample stands in: if it dies, it shows the same. */
static jobject new_witness(JNIEnv *jni, size_t count)
{
    if (!heap_has_room())
        return count ? (*jni)->NewLocalRef(jni, samples[count - 1].object) : NULL;
    jobject object = (*jni)->NewByteArray(jni, 0);
    return jvm_threw(jni) ? NULL : object;
}

static void add_witness(JNIEnv *jni)
{
    uint64_t last = 0;
    size_t count = count_samples(&last);
    /* Even with no new samples, a collection may free old ones. */
    if (witness_count && last == last_witnessed)
        return;
    if (witness_count == MOST_WITNESSES)
        drop_witnesses(jni, 0, 2);
    jobject object = new_witness(jni, count);
    if (!object)
        return;
    jweak weak = jvm.plain->NewWeakGlobalRef(jni, object);
    (*jni)->DeleteLocalRef(jni, object);
    if (weak)
        witnesses[witness_count++] = (struct witness){weak, last_witnessed = last};
}

static void judge(JNIEnv *jni, hf_recording *recording)
{
    size_t dead = witness_count;
    while (dead && !(*jni)->IsSameObject(jni, witnesses[dead - 1].object, NULL))
        dead--;
    if (dead) {
        sweep(jni, recording, witnesses[dead - 1].last_sample);
        drop_witnesses(jni, dead, 1);
    }
}

void allocations_settle(JNIEnv *jni, const struct recorder *recorder)
{
    pthread_mutex_lock(&sweeping);
    judge(jni, recorder->recording);
    pthread_mutex_unlock(&sweeping);
}

static void watch(JNIEnv *jni, void *generation)
{
    allocating_for_us = true;
    for (; jni; usleep(TICK_MICROSECONDS)) {
        USING_RECORDER(recorder);
        if (!recorder || recorder->generation != (uintptr_t)generation)
            return;
        pthread_mutex_lock(&sweeping);
        judge(jni, recorder->recording);
        add_witness(jni);
        pthread_mutex_unlock(&sweeping);
    }
}

static jvmtiError set_sampling(jvmtiEventMode mode, jint interval)
{
    jvmtiEnv *jvmti = jvm.jvmti;
    (*jvmti)->SetHeapSamplingInterval(jvmti, interval);
    return (*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL);
}

const char *allocations_start(const struct recorder *recorder)
{
    events = define_allocation_events(recorder->recording);
    thinning_start();
    samples = malloc(MOST_SAMPLES * sizeof *samples);
    bool started =
        samples &&
        jvm_start_thread("Holdfast allocations", watch, (void *)(uintptr_t)recorder->generation) &&
        !set_sampling(JVMTI_ENABLE, (jint)recorder->settings.interval);
    return started ? NULL : "the JVM could not begin to sample allocations";
}

void allocations_stop(JNIEnv *jni)
{
    jvmtiCapabilities held;
    if (!(*jvm.jvmti)->GetCapabilities(jvm.jvmti, &held) &&
        held.can_generate_sampled_object_alloc_events) {
        set_sampling(JVMTI_DISABLE, USUAL_INTERVAL);
        (*jvm.jvmti)->RelinquishCapabilities(jvm.jvmti, &SAMPLING);
    }
    drop_witnesses(jni, witness_count, 1);
    while (sample_count)
        jvm.plain->DeleteWeakGlobalRef(jni, samples[--sample_count].object);
    free(samples);
    samples = NULL;
    last_sample = 0;
}

/* Of many samples it takes one in `step`, which stands for the others too. */
static bool fill_sample_array(JNIEnv *jni, struct sample_array *listed, size_t followed)
{
    size_t step = (followed + MOST_IN_DUMP - 1) / MOST_IN_DUMP;
    size_t count = (followed + step - 1) / step;
    jclass class = (*jni)->FindClass(jni, "java/lang/ref/WeakReference");
    jmethodID make =
        class ? (*jni)->GetMethodID(jni, class, "<init>", "(Ljava/lang/Object;)V") : NULL;
    jobjectArray array = make ? (*jni)->NewObjectArray(jni, (jsize)count, class, NULL) : NULL;
    if (jvm_threw(jni) || !(listed->samples = calloc(count, sizeof *listed->samples)))
        return false;
    for (size_t i = 0; i < followed; i += step) {
        const struct sample *sample = &samples[i];
        jobject object = (*jni)->NewLocalRef(jni, sample->object);
        jobject reference = object ? (*jni)->NewObject(jni, class, make, object) : NULL;
        if (jvm_threw(jni))
            return false;
        if (reference) {
            (*jni)->SetObjectArrayElement(jni, array, (jsize)listed->count, reference);
            listed->samples[listed->count++] =
                (struct listed_sample){sample->stack, sample->bytes * step};
        }
        (*jni)->DeleteLocalRef(jni, object);
        (*jni)->DeleteLocalRef(jni, reference);
    }
    return !jvm_threw(jni) && (listed->array = jvm.plain->NewGlobalRef(jni, array));
}

void sample_array_make(JNIEnv *jni, struct sample_array *listed)
{
    USING_RECORDER(recorder);
    if (!recorder || !recorder->settings.allocs || (*jni)->PushLocalFrame(jni, 8) != JNI_OK)
        return;
    allocating_for_us = true;
    pthread_mutex_lock(&sweeping);
    size_t count = count_samples(&(uint64_t){0});
    if (count && !(heap_has_room() && fill_sample_array(jni, listed, count))) {
        free(listed->samples);
        *listed = (struct sample_array){.failed = true};
    }
    pthread_mutex_unlock(&sweeping);
    (*jni)->PopLocalFrame(jni, NULL);
}

void sample_array_send(const struct sample_array *listed, struct channel *channel)
{
    if (listed->failed)
        CHANNEL_ADD(channel, "lacks", "where objects were made, since the heap is too nearly full");
    if (listed->array)
        CHANNEL_ADD(channel, "samples", decimal((intptr_t)listed->array).text);
    for (size_t i = 0; i < listed->count; i++)
        CHANNEL_ADD(channel, "sample", decimal(listed->samples[i].stack).text,
                    decimal((int64_t)listed->samples[i].bytes).text);
}

void sample_array_release(JNIEnv *jni, const struct sample_array *listed)
{
    if (listed->array)
        jvm.plain->DeleteGlobalRef(jni, listed->array);
}
