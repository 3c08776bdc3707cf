#include "jvm/virtual_threads.h"

#include <string.h>

#define CONTAINERS "Ljdk/internal/vm/ThreadContainers"

enum tag {
    ON_ROUTE = 1, /* a class whose instances are followed */
    THREAD,       /* likewise */
    REGISTRY,     /* a class whose static fields are */
    MOUNTED,      /* a virtual thread that a carrier's stack has covered */
};

/* By how their signatures begin. Subclasses of StackableScope, the containers, are on it too. */
static const struct {
    const char *signature;
    enum tag tag;
} ROUTE[] = {
    {CONTAINERS ";", REGISTRY},
    {CONTAINERS "$RootContainer$TrackingRootContainer;", REGISTRY},
    {"Ljava/lang/VirtualThread;", THREAD},
    {"Ljava/lang/ref/WeakReference;", ON_ROUTE},
    {"Ljava/util/concurrent/ConcurrentHashMap", ON_ROUTE},
    {"[Ljava/util/concurrent/ConcurrentHashMap$Node;", ON_ROUTE},
    {"Ljdk/internal/misc/ThreadFlock;", ON_ROUTE},
};

static bool is_initialised(jvmtiEnv *jvmti, jclass class)
{
    jint status = 0;
    return !(*jvmti)->GetClassStatus(jvmti, class, &status) &&
           status & JVMTI_CLASS_STATUS_INITIALIZED;
}

/* Classes are picked from the loaded ones, since FindClass would run a class loader. */
bool virtual_threads_mark_route(jvmtiEnv *jvmti, JNIEnv *jni, bool *all_tracked)
{
    SCOPED(jvm_release) jclass *classes = NULL;
    jint count = 0;
    jclass scope = NULL;
    bool in_use = false;
    bool only_counted = false;
    if ((*jni)->PushLocalFrame(jni, 8) != JNI_OK)
        return false;
    if ((*jvmti)->GetClassLoaderClasses(jvmti, NULL, &count, &classes))
        count = 0;
    jvm_allow_references(jni);
    for (jint i = 0; i < count; i++) {
        SCOPED(jvm_release) char *name = NULL;
        if ((*jvmti)->GetClassSignature(jvmti, classes[i], &name, NULL))
            continue;
        for (size_t row = 0; row < COUNT_OF(ROUTE); row++) {
            if (strncmp(name, ROUTE[row].signature, strlen(ROUTE[row].signature)) != 0)
                continue;
            (*jvmti)->SetTag(jvmti, classes[i], ROUTE[row].tag);
            in_use |= ROUTE[row].tag == THREAD && is_initialised(jvmti, classes[i]);
        }
        if (strcmp(name, "Ljdk/internal/vm/StackableScope;") == 0)
            scope = classes[i];
        if (strcmp(name, CONTAINERS "$RootContainer$CountingRootContainer;") == 0)
            only_counted = is_initialised(jvmti, classes[i]);
    }
    for (jint i = 0; in_use && scope && i < count; i++) {
        jlong tag = 0;
        if ((*jni)->IsAssignableFrom(jni, classes[i], scope) &&
            !(*jvmti)->GetTag(jvmti, classes[i], &tag) && !tag)
            (*jvmti)->SetTag(jvmti, classes[i], ON_ROUTE);
    }
    (*jni)->PopLocalFrame(jni, NULL);
    *all_tracked = !in_use || !only_counted;
    return in_use;
}

bool virtual_threads_follow(jvmtiHeapReferenceKind kind, jlong class_tag, jlong *tag)
{
    if (kind == JVMTI_HEAP_REFERENCE_OTHER && class_tag == THREAD) /* how a mounted one comes */
        *tag = MOUNTED;
    if (*tag == REGISTRY || *tag == MOUNTED || kind == JVMTI_HEAP_REFERENCE_THREAD)
        return true; /* a thread may own a scope, which is in no registry */
    bool from_object = kind == JVMTI_HEAP_REFERENCE_FIELD ||
                       kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD ||
                       kind == JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT;
    return from_object && (class_tag == ON_ROUTE || class_tag == THREAD);
}

bool virtual_threads_is_mounted(jlong thread_tag)
{
    return thread_tag == MOUNTED;
}
