#include "jvm/class_bytes.h"

#include <pthread.h>
#include <string.h>

#define REFUSAL_SIZE 16

struct request {
    jclass class;
    const char *name;
    unsigned char *refusal; /* allocated beforehand, so that giving it cannot fail */
    uint8_t *bytes;
    size_t size;
};

static _Thread_local struct request *request;

static void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint size,
                                  const unsigned char *bytes, jint *new_size,
                                  unsigned char **new_bytes)
{
    (void)jvmti, (void)loader, (void)domain;
    /* Classes that the JVM loads on the way come with the same `redefined`, and must be spared. */
    if (!request || !request->refusal || !name || strcmp(name, request->name) != 0 ||
        !(*jni)->IsSameObject(jni, redefined, request->class))
        return;
    if ((request->bytes = malloc((size_t)size)))
        memcpy(request->bytes, bytes, request->size = (size_t)size);
    *new_bytes = memset(request->refusal, 0, REFUSAL_SIZE);
    *new_size = REFUSAL_SIZE;
    request->refusal = NULL;
}

bool class_bytes_prepare(jvmtiEnv *jvmti)
{
    jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = on_class_file};
    return !(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_retransform_classes = 1}) &&
           !(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) &&
           !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                               JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}

static uint8_t *fetch(jvmtiEnv *jvmti, jclass class, size_t *size)
{
    struct request own = {.class = class};
    jboolean modifiable = false;
    SCOPED(jvm_release) char *signature = NULL;
    if ((*jvmti)->IsModifiableClass(jvmti, class, &modifiable) || !modifiable ||
        (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) ||
        (*jvmti)->Allocate(jvmti, REFUSAL_SIZE, &own.refusal))
        return NULL;
    signature[strlen(signature) - 1] = '\0';
    own.name = signature + strlen("L");
    request = &own;
    (*jvmti)->RetransformClasses(jvmti, 1, &class);
    request = NULL;
    jvm_free(own.refusal);
    *size = own.size;
    return own.bytes;
}

/* HotSpot never frees its copy of a class file whose retransformation has failed. So each is
 * fetched once, and kept here until its class is redefined or unloaded. */
struct kept_file {
    jweak class;
    jint hash;
    jint redefinitions;
    uint8_t *bytes;
    size_t size;
};

/* A snapshot may suspend the holder, and takes it only once the threads are running again. */
static pthread_mutex_t keeping = PTHREAD_MUTEX_INITIALIZER;
static struct kept_file *kept;
static size_t kept_count;
static size_t kept_capacity;

/* -1 if the JVM does not count them. */
static jint count_redefinitions(JNIEnv *jni, jclass class)
{
    jclass class_class = (*jni)->GetObjectClass(jni, class);
    jfieldID field = (*jni)->GetFieldID(jni, class_class, "classRedefinedCount", "I");
    (*jni)->DeleteLocalRef(jni, class_class);
    return jvm_threw(jni) ? -1 : (*jni)->GetIntField(jni, class, field);
}

static void forget_unloaded(JNIEnv *jni)
{
    for (size_t i = kept_count; i--;) {
        if (!(*jni)->IsSameObject(jni, kept[i].class, NULL))
            continue;
        jvm.plain->DeleteWeakGlobalRef(jni, kept[i].class);
        free(kept[i].bytes);
        kept[i] = kept[--kept_count];
    }
}

/* NULL without memory. */
static struct kept_file *place_for(JNIEnv *jni, jclass class)
{
    struct kept_file file = {0};
    (*jvm.jvmti)->GetObjectHashCode(jvm.jvmti, class, &file.hash);
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].hash == file.hash && (*jni)->IsSameObject(jni, kept[i].class, class))
            return &kept[i];
    if (kept_count == kept_capacity)
        forget_unloaded(jni);
    if (!make_room(&kept, kept_count, &kept_capacity, sizeof file) ||
        !(file.class = jvm.plain->NewWeakGlobalRef(jni, class)))
        return NULL;
    kept[kept_count] = file;
    return &kept[kept_count++];
}

uint8_t *class_bytes_of(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, size_t *size)
{
    jint redefinitions = count_redefinitions(jni, class);
    pthread_mutex_lock(&keeping);
    struct kept_file *file = place_for(jni, class);
    if (file && (!file->bytes || redefinitions < 0 || file->redefinitions != redefinitions)) {
        free(file->bytes);
        file->bytes = fetch(jvmti, class, &file->size);
        file->redefinitions = redefinitions;
    }
    uint8_t *copy = file && file->bytes ? malloc(file->size) : NULL;
    if (copy)
        memcpy(copy, file->bytes, *size = file->size);
    pthread_mutex_unlock(&keeping);
    return copy;
}
