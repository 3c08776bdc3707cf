/* What tracing is measured beside: a bare native call with a timestamp, and as an agent, JVMTI's
 * own events with callbacks that do no more. Its option is `methods` or `field`. */
#include <jvmti.h>
#include <string.h>
#include <time.h>

static volatile unsigned long long last_time;

JNIEXPORT void JNICALL Java_Calls_stamp(JNIEnv *jni, jclass class)
{
    (void)jni, (void)class;
#ifdef __x86_64__
    last_time = __builtin_ia32_rdtsc();
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    last_time = (unsigned long long)now.tv_nsec;
#endif
}

/* Any event's callback: it reads none of its arguments. */
static void on_event(void)
{
    Java_Calls_stamp(NULL, NULL);
}

static void JNICALL on_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    (void)jni, (void)thread;
    char *name = NULL;
    jint count = 0;
    jfieldID *fields = NULL;
    (*jvmti)->GetClassSignature(jvmti, class, &name, NULL);
    if (strcmp(name, "LCalls$Chosen;") == 0 &&
        !(*jvmti)->GetClassFields(jvmti, class, &count, &fields))
        (*jvmti)->SetFieldModificationWatch(jvmti, class, fields[0]);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    jvmtiEnv *jvmti = NULL;
    unsigned methods = strcmp(options, "methods") == 0;
    jvmtiCapabilities wanted = {.can_generate_method_entry_events = methods & 1,
                                .can_generate_method_exit_events = methods & 1,
                                .can_generate_field_modification_events = !methods};
    jvmtiEventCallbacks callbacks = {.MethodEntry = (jvmtiEventMethodEntry)on_event,
                                     .MethodExit = (jvmtiEventMethodExit)on_event,
                                     .FieldModification = (jvmtiEventFieldModification)on_event,
                                     .ClassPrepare = on_prepare};
    jvmtiEvent first = methods ? JVMTI_EVENT_METHOD_ENTRY : JVMTI_EVENT_CLASS_PREPARE;
    jvmtiEvent second = methods ? JVMTI_EVENT_METHOD_EXIT : JVMTI_EVENT_FIELD_MODIFICATION;
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &wanted) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, first, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, second, NULL);
}
