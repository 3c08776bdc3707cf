/* The JVM agent's entry points. The JVM loads it at start-up under `holdfast record`, which begins
 * a recording, or on an attach, which begins a session. */
#include "jvm/allocations.h"
#include "jvm/features.h"
#include "jvm/session.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    struct settings settings;
    if (!settings_parse(getenv(SETTINGS_VARIABLE), &settings) || !jvm_prepare())
        return;
    const char *failure = features_start(jni, &settings);
    if (failure)
        fprintf(stderr, "holdfast: nothing is recorded: %s\n", failure);
}

static void JNICALL on_end(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti;
    features_finish_at_exit(jni);
}

/* A later attach must load this very file, which may be gone by then. glibc knows it by its name,
 * if that is not a descriptor's. musl knows it only by its inode, so it is kept open. */
static void keep_own_file(void)
{
    Dl_info own;
    if (!dladdr((void *)keep_own_file, &own))
        return;
#ifdef __GLIBC__
    if (strncmp(own.dli_fname, "/proc/", strlen("/proc/")) != 0)
        return;
#endif
    (void)!open(own.dli_fname, O_RDONLY | O_CLOEXEC);
}

/* Later loads find the same statics. */
static bool prepare_environment(JavaVM *vm)
{
    if (jvm.jvmti)
        return true;
    if (!jvm.vm)
        keep_own_file();
    jvm.vm = vm;
    jvmtiEnv *jvmti = jvm_new_environment();
    jvmtiCapabilities wanted = {
        .can_tag_objects = 1, .can_get_line_numbers = 1, .can_get_source_file_name = 1};
    jvmtiEventCallbacks callbacks = {
        .VMInit = on_start, .VMDeath = on_end, .SampledObjectAlloc = allocations_on_sample};
    if (!jvmti || (*jvmti)->AddCapabilities(jvmti, &wanted) ||
        (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL))
        return false;
    jvm.jvmti = jvmti;
    return true;
}

/* A failure here would keep the program from starting, so there is none. */
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is JVMTI's
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    if (!prepare_environment(vm) ||
        (*jvm.jvmti)->SetEventNotificationMode(jvm.jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL))
        fputs("holdfast: nothing is recorded: this JVM lacks parts of JVMTI\n", stderr);
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    jvm.has_been_attached = true;
    return options && prepare_environment(vm) && jvm_prepare() && session_start(options) ? JNI_OK
                                                                                         : JNI_ERR;
}
