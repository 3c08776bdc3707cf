#include "jvm/trace/installation.h"

#include "jvm/trace/catalog.h"
#include "jvm/trace/hooks.h"
#include "jvm/trace/state.h"

#include <string.h>

static atomic_bool are_linked;

/* Has the loader find the hooks' class; with none, it is initialised too. */
static bool find_hooks(JNIEnv *jni, jobject loader)
{
    jvm_allow_references(jni);
    if ((*jni)->PushLocalFrame(jni, 4) != JNI_OK)
        return !jvm_threw(jni);
    jclass class = (*jni)->FindClass(jni, "java/lang/Class");
    jmethodID for_name =
        class ? (*jni)->GetStaticMethodID(
                    jni, class, "forName",
                    "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;")
              : NULL;
    jstring name = for_name ? (*jni)->NewStringUTF(jni, catalog_name(span_of(HOOK_CLASS))) : NULL;
    if (name)
        (*jni)->CallStaticObjectMethod(jni, class, for_name, name, !loader, loader);
    bool finds = !jvm_threw(jni) && name;
    (*jni)->PopLocalFrame(jni, NULL);
    return finds;
}

/* HotSpot warns on the program's standard output if a class of its own gets native methods, unless
 * its own code is on the stack; as Class.forName is here. */
void JNICALL hooks_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    (void)thread;
    SCOPED(jvm_release) char *signature = NULL;
    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) ||
        strcmp(signature, "L" HOOK_CLASS ";") != 0)
        return;
    JNINativeMethod methods[HOOK_COUNT];
    for (size_t i = 0; i < HOOK_COUNT; i++)
        methods[i] = (JNINativeMethod){(char *)HOOKS[i].name, (char *)HOOKS[i].native_descriptor,
                                       HOOK_FUNCTIONS[i]};
    are_linked = (*jni)->RegisterNatives(jni, class, methods, HOOK_COUNT) == JNI_OK;
    jvm_threw(jni);
}

static void set_prepare_events(jvmtiEventMode mode)
{
    (*trace.jvmti)->SetEventNotificationMode(trace.jvmti, mode, JVMTI_EVENT_CLASS_PREPARE, NULL);
}

bool hooks_install(JNIEnv *jni)
{
    SCOPED_BYTES(bytes);
    hook_class_write(&bytes, jvm.version >= FIRST_WITH_VIRTUAL_THREADS);
    if (bytes.failed)
        return false;
    set_prepare_events(JVMTI_ENABLE);
    jclass class = (*jni)->DefineClass(jni, HOOK_CLASS, NULL, (jbyte *)bytes.at, (jsize)bytes.size);
    bool installed = !jvm_threw(jni) && find_hooks(jni, NULL) && are_linked;
    set_prepare_events(JVMTI_DISABLE);
    (*jni)->DeleteLocalRef(jni, class);
    return installed;
}

bool hooks_are_visible(JNIEnv *jni, jobject loader)
{
    enum { UNASKED, SEES, HIDES };
    jlong tag = loader ? UNASKED : SEES;
    if (loader && !(*trace.jvmti)->GetTag(trace.jvmti, loader, &tag) && tag == UNASKED) {
        tag = find_hooks(jni, loader) ? SEES : HIDES;
        (*trace.jvmti)->SetTag(trace.jvmti, loader, tag);
    }
    return tag == SEES;
}
