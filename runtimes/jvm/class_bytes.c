#include "jvm/class_bytes.h"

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

uint8_t *class_bytes_of(jvmtiEnv *jvmti, jclass class, size_t *size)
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
