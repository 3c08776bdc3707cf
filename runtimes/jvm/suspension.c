#include "jvm/suspension.h"

#define MOST_ROUNDS 16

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

size_t suspension_resume_native(struct suspension *suspension, struct locals *locals)
{
    size_t resumed = 0;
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
                resumed++;
            }
            (*jni)->DeleteLocalRef(jni, class);
        }
        (*jni)->DeleteLocalRef(jni, thread);
    }
    return resumed;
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
