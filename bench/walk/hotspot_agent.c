/* A JVMTI agent that times FollowReferences tagging every object, as the JVM is about to exit. */
#include "tally.h"

#include <jvmti.h>

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size, jlong *tag,
                                 jlong *referrer_tag, // NOLINT(readability-non-const-parameter)
                                 jint length, void *tally)
{
    (void)kind, (void)info, (void)class_tag, (void)referrer_class_tag, (void)size;
    (void)referrer_tag, (void)length;
    tally_reference(tally, tag);
    return JVMTI_VISIT_OBJECTS;
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jni;
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    struct tally tally = tally_start();
    if ((*jvmti)->FollowReferences(jvmti, 0, NULL, NULL, &callbacks, &tally) == JVMTI_ERROR_NONE)
        tally_print(&tally);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm,
                                    char *options, // NOLINT(readability-non-const-parameter)
                                    void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti = NULL;
    jvmtiCapabilities capabilities = {.can_tag_objects = 1};
    jvmtiEventCallbacks events = {.VMDeath = on_death};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &events, sizeof events) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}
