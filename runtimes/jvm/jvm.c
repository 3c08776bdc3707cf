#include "jvm/jvm.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define LEAST_STACK ((size_t)2 << 20)

/* Places in JVMTI's and JNI's tables, from 0, and in jvmtiCapabilities, as of JDK 21. */
#define SUSPEND_ALL_VIRTUAL_THREADS 117
#define RESUME_ALL_VIRTUAL_THREADS 118
#define IS_VIRTUAL_THREAD 234
#define CAN_SUPPORT_VIRTUAL_THREADS 44

#define MOST_LOCAL_CAPACITY 65536 /* that HotSpot grants */

typedef jvmtiError (*on_virtual_threads)(jvmtiEnv *, jint except_count, const jthread *except);

struct jvm jvm;

jvmtiEnv *jvm_new_environment(void)
{
    void *jvmti = NULL;
    return (*jvm.vm)->GetEnv(jvm.vm, &jvmti, JVMTI_VERSION_1_2) == JNI_OK ? jvmti : NULL;
}

bool jvm_prepare(void)
{
    jint version = 0;
    jniNativeInterface *table = NULL;
    if (jvm.plain)
        return true;
    if ((*jvm.jvmti)->GetVersionNumber(jvm.jvmti, &version) ||
        (*jvm.jvmti)->GetJNIFunctionTable(jvm.jvmti, &table))
        return false;
    int major = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    jvm.version = major == 1 ? 8 : major;
    jvm.plain = table;
    return true;
}

struct thread_start {
    JavaVMAttachArgs attaching;
    void (*work)(JNIEnv *jni, void *argument);
    void *argument;
};

static void *run_attached(void *context)
{
    struct thread_start *start = context;
    void *jni = NULL;
    if ((*jvm.vm)->AttachCurrentThreadAsDaemon(jvm.vm, &jni, &start->attaching) != JNI_OK)
        jni = NULL;
    start->work(jni, start->argument);
    if (jni)
        (*jvm.vm)->DetachCurrentThread(jvm.vm);
    free(start);
    return NULL;
}

/* In the main group, a thread would count among those that some programs wait for. */
static jobject top_thread_group(void)
{
    static jobject group;
    jint count = 0;
    void *jni = NULL;
    SCOPED(jvm_release) jthreadGroup *groups = NULL;
    if (!group && (*jvm.vm)->GetEnv(jvm.vm, &jni, JNI_VERSION_1_6) == JNI_OK &&
        !(*jvm.jvmti)->GetTopThreadGroups(jvm.jvmti, &count, &groups) && count)
        group = jvm.plain->NewGlobalRef(jni, groups[0]);
    return group;
}

/* musl gives a thread 128 KiB, nearly all of which the JVM would keep as its guard and shadow. */
static bool start_with_stack(pthread_t *thread, struct thread_start *start)
{
    pthread_attr_t attributes;
    size_t size = 0;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    if (pthread_attr_getstacksize(&attributes, &size) == 0 && size < LEAST_STACK)
        pthread_attr_setstacksize(&attributes, LEAST_STACK);
    bool started = pthread_create(thread, &attributes, run_attached, start) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

bool jvm_start_thread(const char *name, void (*work)(JNIEnv *jni, void *argument), void *argument)
{
    struct thread_start *start = malloc(sizeof *start);
    pthread_t thread;
    if (start)
        *start = (struct thread_start){
            {JNI_VERSION_1_6, (char *)name, top_thread_group()}, work, argument};
    if (!start || !start_with_stack(&thread, start)) {
        free(start);
        return false;
    }
    pthread_detach(thread);
    return true;
}

bool jvm_threw(JNIEnv *jni)
{
    bool threw = (*jni)->ExceptionCheck(jni);
    if (threw)
        (*jni)->ExceptionClear(jni);
    return threw;
}

/* The check adds the references that there are, but only to a request that is above its plan. */
void jvm_allow_references(JNIEnv *jni)
{
    (*jni)->EnsureLocalCapacity(jni, MOST_LOCAL_CAPACITY);
}

void jvm_free(void *memory)
{
    if (memory)
        (*jvm.jvmti)->Deallocate(jvm.jvmti, memory);
}

void jvm_release(void *address_of_pointer)
{
    jvm_free(*(void **)address_of_pointer);
}

void jvm_class_name(jclass class, char name[LONGEST_CLASS_NAME])
{
    static const char LETTERS[] = "ZBCSIJFD";
    static const char *const PRIMITIVES[] = {"boolean", "byte", "char",  "short",
                                             "int",     "long", "float", "double"};
    SCOPED(jvm_release) char *signature = NULL;
    *name = '\0';
    if ((*jvm.jvmti)->GetClassSignature(jvm.jvmti, class, &signature, NULL))
        return;
    size_t dimensions = strspn(signature, "[");
    char *element = signature + dimensions;
    const char *primitive = strchr(LETTERS, *element);
    /* A hidden class has the two the other way round. */
    for (char *at = element; *at; at++)
        *at = (char)(*at == '/' ? '.' : *at == '.' ? '/' : *at == ';' ? '\0' : *at);
    snprintf(name, LONGEST_CLASS_NAME, "%s",
             primitive && *primitive ? PRIMITIVES[primitive - LETTERS] : element + 1);
    for (size_t length = strlen(name); dimensions-- && length + 2 < LONGEST_CLASS_NAME; length += 2)
        memcpy(name + length, "[]", sizeof "[]");
}

/* Of rows that start at the same place, HotSpot takes the first if that is the place itself, and
 * otherwise the last. */
int32_t jvm_line_at(jmethodID method, jlocation location)
{
    SCOPED(jvm_release) jvmtiLineNumberEntry *rows = NULL;
    jint count = 0;
    if (location < 0)
        return HF_LINE_NATIVE;
    if ((*jvm.jvmti)->GetLineNumberTable(jvm.jvmti, method, &count, &rows))
        return HF_UNKNOWN;
    jvmtiLineNumberEntry best = {-1, HF_UNKNOWN};
    for (jint i = 0; i < count && best.start_location != location; i++)
        if (rows[i].start_location <= location && rows[i].start_location >= best.start_location)
            best = rows[i];
    return best.line_number;
}

static any_function entry_of(const void *table, size_t index)
{
    return ((const any_function *)table)[index];
}

bool jvm_add_virtual_thread_capability(jvmtiEnv *jvmti)
{
    jvmtiCapabilities wanted = {0};
    ((uint8_t *)&wanted)[CAN_SUPPORT_VIRTUAL_THREADS / 8] = 1 << CAN_SUPPORT_VIRTUAL_THREADS % 8;
    return jvm.version >= FIRST_WITH_VIRTUAL_THREADS && !(*jvmti)->AddCapabilities(jvmti, &wanted);
}

bool jvm_may_be_on_virtual_thread(JNIEnv *jni)
{
    jthread thread = NULL;
    if (jvm.version < FIRST_WITH_VIRTUAL_THREADS)
        return false;
    if (!jni || (*jni)->ExceptionCheck(jni) || (*jvm.jvmti)->GetCurrentThread(jvm.jvmti, &thread))
        return true;
    bool is_virtual =
        ((jboolean(*)(JNIEnv *, jobject))entry_of(*jni, IS_VIRTUAL_THREAD))(jni, thread);
    (*jni)->DeleteLocalRef(jni, thread);
    return is_virtual;
}

bool jvm_suspend_virtual_threads(jvmtiEnv *jvmti)
{
    return !((on_virtual_threads)entry_of(*jvmti, SUSPEND_ALL_VIRTUAL_THREADS))(jvmti, 0, NULL);
}

void jvm_resume_virtual_threads(jvmtiEnv *jvmti)
{
    ((on_virtual_threads)entry_of(*jvmti, RESUME_ALL_VIRTUAL_THREADS))(jvmti, 0, NULL);
}

bool make_room(void *address_of_items, size_t count, size_t *capacity, size_t item_size)
{
    void **items = address_of_items;
    if (count < *capacity)
        return true;
    void *larger = reallocarray(*items, 2 * count + 64, item_size);
    if (larger) {
        *items = larger;
        *capacity = 2 * count + 64;
    }
    return larger;
}
