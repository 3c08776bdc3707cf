#include "jvm/suspension.h"

#define MOST_ROUNDS 16
#define DEEPEST_CONTAINER 64

struct lister {
    JNIEnv *jni;
    jmethodID threads;
    jmethodID children;
    jmethodID to_array;
    jmethodID add;
    jobject list;
};

static jobjectArray call_for_array(const struct lister *lister, jobject container, jmethodID method)
{
    JNIEnv *jni = lister->jni;
    jobject stream = (*jni)->CallObjectMethod(jni, container, method);
    jobjectArray array =
        jvm_threw(jni) ? NULL : (*jni)->CallObjectMethod(jni, stream, lister->to_array);
    return jvm_threw(jni) ? NULL : array;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static void add_container(const struct lister *lister, jobject container, unsigned depth)
{
    JNIEnv *jni = lister->jni;
    if (depth > DEEPEST_CONTAINER || (*jni)->PushLocalFrame(jni, 8) != JNI_OK)
        return;
    jobjectArray threads = call_for_array(lister, container, lister->threads);
    (*jni)->CallBooleanMethod(jni, lister->list, lister->add, threads);
    jobjectArray children =
        jvm_threw(jni) ? NULL : call_for_array(lister, container, lister->children);
    for (jsize i = children ? (*jni)->GetArrayLength(jni, children) : 0; i--;) {
        jobject child = (*jni)->GetObjectArrayElement(jni, children, i);
        add_container(lister, child, depth + 1);
        (*jni)->DeleteLocalRef(jni, child);
    }
    (*jni)->PopLocalFrame(jni, NULL);
}

static jmethodID find_method(JNIEnv *jni, const char *class_name, const char *name,
                             const char *descriptor)
{
    jclass class = (*jni)->FindClass(jni, class_name);
    jmethodID method = jvm_threw(jni) ? NULL : (*jni)->GetMethodID(jni, class, name, descriptor);
    return jvm_threw(jni) ? NULL : method;
}

static jobject call_static(JNIEnv *jni, const char *class_name, const char *name,
                           const char *descriptor)
{
    jclass class = (*jni)->FindClass(jni, class_name);
    jmethodID method =
        jvm_threw(jni) ? NULL : (*jni)->GetStaticMethodID(jni, class, name, descriptor);
    jobject result =
        jvm_threw(jni) || !method ? NULL : (*jni)->CallStaticObjectMethod(jni, class, method);
    return jvm_threw(jni) ? NULL : result;
}

/* JVMTI cannot list them. This is how the JDK's own thread dumps do. */
static jobject list_containers(JNIEnv *jni)
{
    static const char CONTAINER[] = "jdk/internal/vm/ThreadContainer";
    static const char LIST[] = "java/util/ArrayList";
    struct lister lister = {
        jni, find_method(jni, CONTAINER, "threads", "()Ljava/util/stream/Stream;"),
        find_method(jni, CONTAINER, "children", "()Ljava/util/stream/Stream;"),
        find_method(jni, "java/util/stream/Stream", "toArray", "()[Ljava/lang/Object;"),
        .add = find_method(jni, LIST, "add", "(Ljava/lang/Object;)Z")};
    jmethodID make = find_method(jni, LIST, "<init>", "()V");
    jmethodID finish = find_method(jni, LIST, "toArray", "()[Ljava/lang/Object;");
    jobject root = call_static(jni, "jdk/internal/vm/ThreadContainers", "root",
                               "()Ljdk/internal/vm/ThreadContainer;");
    if (!root || !lister.threads || !lister.children || !lister.to_array || !lister.add || !make ||
        !finish)
        return NULL;
    lister.list = (*jni)->NewObject(jni, (*jni)->FindClass(jni, LIST), make);
    if (jvm_threw(jni))
        return NULL;
    add_container(&lister, root, 0);
    jobject arrays = jvm_threw(jni) ? NULL : (*jni)->CallObjectMethod(jni, lister.list, finish);
    return jvm_threw(jni) ? NULL : arrays;
}

jobject list_virtual_threads(JNIEnv *jni)
{
    if (jvm.version < FIRST_WITH_VIRTUAL_THREADS || (*jni)->PushLocalFrame(jni, 32) != JNI_OK)
        return NULL;
    return (*jni)->PopLocalFrame(jni, list_containers(jni));
}

static bool is_suspended(const struct suspension *suspension, jthread thread)
{
    jint state = 0;
    (*suspension->jvmti)->GetThreadState(suspension->jvmti, thread, &state);
    return state & JVMTI_THREAD_STATE_SUSPENDED;
}

/* Returns how many it suspended, or -1. */
static int suspend_round(struct suspension *suspension, jobject spared)
{
    jvmtiEnv *jvmti = suspension->jvmti;
    JNIEnv *jni = suspension->jni;
    SCOPED(jvm_release) jthread *threads = NULL;
    jthread current = NULL;
    jint count = 0;
    if ((*jvmti)->GetCurrentThread(jvmti, &current) ||
        (*jvmti)->GetAllThreads(jvmti, &count, &threads))
        return -1;
    jvm_allow_references(jni);
    jint wanted = 0;
    for (jint i = 0; i < count; i++)
        if (!(*jni)->IsSameObject(jni, threads[i], current) &&
            !(*jni)->IsSameObject(jni, threads[i], spared) && !is_suspended(suspension, threads[i]))
            threads[wanted++] = threads[i];
    jvmtiError *results = calloc((size_t)wanted + 1, sizeof *results);
    if (!results ||
        !make_room(&suspension->threads, suspension->count + (size_t)wanted, &suspension->capacity,
                   sizeof(jweak)) ||
        (wanted && (*jvmti)->SuspendThreadList(jvmti, wanted, threads, results)))
        wanted = -1;
    int suspended = wanted < 0 ? -1 : 0;
    for (jint i = 0; i < wanted; i++) {
        jweak weak = results[i] ? NULL : jvm.plain->NewWeakGlobalRef(jni, threads[i]);
        if (weak)
            suspension->threads[suspension->count++] = weak;
        else if (!results[i])
            (*jvmti)->ResumeThread(jvmti, threads[i]);
        suspended += !results[i];
    }
    free(results);
    return suspended;
}

/* A thread may start another just before it is suspended. */
bool suspension_begin(struct suspension *suspension, jobject spared, bool with_virtual)
{
    JNIEnv *jni = suspension->jni;
    suspension->has_virtual = with_virtual && jvm_suspend_virtual_threads(suspension->jvmti);
    int suspended = with_virtual == suspension->has_virtual ? 1 : -1;
    for (int round = 0; round < MOST_ROUNDS && suspended > 0; round++) {
        if ((*jni)->PushLocalFrame(jni, 8) != JNI_OK)
            return false;
        suspended = suspend_round(suspension, spared);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    return suspended == 0;
}

static void resume(struct suspension *suspension, size_t index)
{
    (*suspension->jvmti)->ResumeThread(suspension->jvmti, suspension->threads[index]);
    jvm.plain->DeleteWeakGlobalRef(suspension->jni, suspension->threads[index]);
    suspension->threads[index] = NULL;
}

void suspension_resume_native(struct suspension *suspension, struct locals *locals)
{
    jvmtiEnv *jvmti = suspension->jvmti;
    JNIEnv *jni = suspension->jni;
    for (size_t i = 0; i < suspension->count; i++) {
        jthread thread = (*jni)->NewLocalRef(jni, suspension->threads[i]);
        jvmtiFrameInfo top = {.location = -1};
        jint state = 0;
        (*jvmti)->GetThreadState(jvmti, thread, &state);
        (*jvmti)->GetFrameLocation(jvmti, thread, 0, &top.method, &top.location);
        if (state & JVMTI_THREAD_STATE_RUNNABLE && top.location < 0) {
            jclass class = (*jni)->GetObjectClass(jni, thread);
            jfieldID id = (*jni)->GetFieldID(jni, class, "tid", "J");
            if (!jvm_threw(jni)) {
                locals_forget_thread(locals, (*jni)->GetLongField(jni, thread, id));
                resume(suspension, i);
            }
            (*jni)->DeleteLocalRef(jni, class);
        }
        (*jni)->DeleteLocalRef(jni, thread);
    }
}

void suspension_end(struct suspension *suspension)
{
    for (size_t i = 0; i < suspension->count; i++)
        if (suspension->threads[i])
            resume(suspension, i);
    if (suspension->has_virtual)
        jvm_resume_virtual_threads(suspension->jvmti);
    free(suspension->threads);
}
