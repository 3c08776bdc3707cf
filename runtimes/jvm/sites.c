#include "jvm/sites.h"

#include <stdatomic.h>
#include <sys/prctl.h>

#define CACHE_BITS 15
#define MOST_NATIVE_FRAMES 32

/* HotSpot never gives a jmethodID to another method, even after a class is unloaded. Threads share
 * the rows without a lock, as a row whose halves do not match is merely a miss. */
struct site_cache {
    struct {
        _Atomic uint64_t check;
        _Atomic uint64_t method_and_line;
    } rows[1 << CACHE_BITS];
};

struct site_cache *site_cache_create(void)
{
    return calloc(1, sizeof(struct site_cache));
}

void site_cache_clear(struct site_cache *cache)
{
    for (size_t i = 0; i < COUNT_OF(cache->rows); i++)
        cache->rows[i].check = 0;
}

/* Without JNI, it lasts until the native method returns. */
static void drop_reference(JNIEnv *jni, jobject reference)
{
    if (jni)
        (*jni)->DeleteLocalRef(jni, reference);
}

static hf_method intern_method(JNIEnv *jni, hf_recording *recording, jmethodID id)
{
    jvmtiEnv *jvmti = jvm.jvmti;
    jclass class = NULL;
    SCOPED(jvm_release) char *name = NULL;
    SCOPED(jvm_release) char *file = NULL;
    char class_name[LONGEST_CLASS_NAME];
    hf_method method = 0;
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, id, &class))
        return 0;
    jvm_class_name(class, class_name);
    (*jvmti)->GetMethodName(jvmti, id, &name, NULL, NULL);
    (*jvmti)->GetSourceFileName(jvmti, class, &file);
    drop_reference(jni, class);
    hf_intern_method(recording, class_name, name, file, &method);
    return method;
}

struct hf_site site_of(JNIEnv *jni, const struct recorder *recorder, jvmtiFrameInfo frame)
{
    uint64_t key = (uintptr_t)frame.method << 16 | (uint16_t)frame.location;
    uint64_t mixed = key * 0x9e3779b97f4a7c15U;
    __auto_type row = &recorder->sites->rows[mixed >> (64 - CACHE_BITS)];
    uint64_t found = atomic_load_explicit(&row->method_and_line, memory_order_relaxed);
    if (atomic_load_explicit(&row->check, memory_order_relaxed) != mixed + found) {
        found = (uint64_t)intern_method(jni, recorder->recording, frame.method) << 32 |
                (uint32_t)jvm_line_at(frame.method, frame.location);
        row->method_and_line = found;
        row->check = mixed + found;
    }
    return (struct hf_site){(hf_method)(found >> 32), (int32_t)found, frame.location};
}

/* A recording's threads are the kernel's, so a virtual one goes by its carrier's name. */
static void name_own_thread(JNIEnv *jni, hf_recording *recording)
{
    jvmtiThreadInfo info = {0};
    char system_name[17] = "";
    if (jni && !jvm_may_be_on_virtual_thread(jni))
        (*jvm.jvmti)->GetThreadInfo(jvm.jvmti, NULL, &info);
    prctl(PR_GET_NAME, system_name);
    hf_record_thread_name(recording, info.name ? info.name : system_name);
    jvm_free(info.name);
    drop_reference(jni, info.thread_group);
    drop_reference(jni, info.context_class_loader);
}

static hf_stack intern_frames(JNIEnv *jni, const struct recorder *recorder, void *const *addresses,
                              size_t address_count, const jvmtiFrameInfo *frames, jint count)
{
    struct hf_site sites[MOST_JAVA_FRAMES];
    for (jint i = 0; i < count; i++)
        sites[i] = site_of(jni, recorder, frames[i]);
    hf_stack stack = 0;
    hf_intern_stack(recorder->recording, addresses, address_count, sites, (size_t)count, &stack);
    return stack;
}

/* Before giving any thread's frames. In a critical region that is a deadlock, since one that is
 * being unmounted may be waiting for a collection. */
static bool waits_for_virtual_threads(void)
{
    return jvm.version >= 19 && jvm.version < 25;
}

hf_stack intern_own_stack(JNIEnv *jni, const struct recorder *recorder, const void *caller,
                          jint depth)
{
    static QUICK_THREAD_LOCAL uint32_t named_in;
    if (named_in != recorder->generation) {
        named_in = recorder->generation;
        name_own_thread(jni, recorder->recording);
    }
    void *addresses[MOST_NATIVE_FRAMES];
    const void *rest = NULL;
    size_t address_count =
        caller ? hf_native_stack(caller, addresses, MOST_NATIVE_FRAMES, &rest) : 0;
    if (!jni && waits_for_virtual_threads())
        return intern_frames(jni, recorder, addresses, address_count, NULL, 0);
    jvmtiFrameInfo top;
    const jvmtiFrameInfo *frames = &top;
    jint count =
        depth == 1 ? !(*jvm.jvmti)->GetFrameLocation(jvm.jvmti, NULL, 0, &top.method, &top.location)
                   : own_java_frames(jni, depth, rest, &frames);
    return intern_frames(jni, recorder, addresses, address_count, frames, count);
}

hf_stack intern_callers(JNIEnv *jni, const struct recorder *recorder, jthread thread, jint skipped,
                        jint depth)
{
    jvmtiFrameInfo frames[MOST_JAVA_FRAMES];
    jint count = 0;
    (*jvm.jvmti)->GetStackTrace(jvm.jvmti, thread, skipped, depth, frames, &count);
    return intern_frames(jni, recorder, NULL, 0, frames, count);
}

/* A class's tag has the generation, and its name in that recording. */
hf_name intern_class(const struct recorder *recorder, jclass class)
{
    jlong tag = 0;
    (*jvm.jvmti)->GetTag(jvm.jvmti, class, &tag);
    if (tag >> 32 == recorder->generation)
        return (hf_name)tag;
    char text[LONGEST_CLASS_NAME];
    hf_name name = 0;
    jvm_class_name(class, text);
    hf_intern_name(recorder->recording, text, &name);
    (*jvm.jvmti)->SetTag(jvm.jvmti, class, (jlong)recorder->generation << 32 | name);
    return name;
}
