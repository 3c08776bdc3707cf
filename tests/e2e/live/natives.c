/* Live.java's native methods, with their bugs. Tests find lines by the comments at their ends. */
#include <dlfcn.h>
#include <jni.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static jobject volatile kept;

static void remember(JNIEnv *jni, jobject object)
{
    kept = (*jni)->NewGlobalRef(jni, object); /* leaks */
}

JNIEXPORT void JNICALL Java_Natives_keep(JNIEnv *jni, jclass class, jobject object)
{
    remember(jni, object); /* calls the leak */
}

/* The optimiser makes this call a jump. */
JNIEXPORT void JNICALL Java_Natives_keep_1last(JNIEnv *jni, jclass class, jobject object)
{
    (*jni)->NewWeakGlobalRef(jni, object);
}

JNIEXPORT void JNICALL Java_Natives_borrow(JNIEnv *jni, jclass class, jobject object,
                                           jintArray numbers, jstring text)
{
    (*jni)->DeleteGlobalRef(jni, (*jni)->NewGlobalRef(jni, object));
    (*jni)->DeleteWeakGlobalRef(jni, (*jni)->NewWeakGlobalRef(jni, object));
    jint *elements = (*jni)->GetIntArrayElements(jni, numbers, NULL);
    (*jni)->ReleaseIntArrayElements(jni, numbers, elements, JNI_COMMIT);
    (*jni)->ReleaseIntArrayElements(jni, numbers, elements, 0);
    (*jni)->ReleaseStringUTFChars(jni, text, (*jni)->GetStringUTFChars(jni, text, NULL));
    (*jni)->ReleaseStringChars(jni, text, (*jni)->GetStringChars(jni, text, NULL));
    const jchar *chars = (*jni)->GetStringCritical(jni, text, NULL);
    void *pinned = (*jni)->GetPrimitiveArrayCritical(jni, numbers, NULL);
    (*jni)->ReleasePrimitiveArrayCritical(jni, numbers, pinned, 0);
    (*jni)->ReleaseStringCritical(jni, text, chars);
}

JNIEXPORT void JNICALL Java_Natives_pin(JNIEnv *jni, jclass class, jintArray numbers, jstring text)
{
    jint *elements = (*jni)->GetIntArrayElements(jni, numbers, NULL); /* only commits */
    (*jni)->GetStringUTFChars(jni, text, NULL);                       /* drops the text */
    (*jni)->ReleaseIntArrayElements(jni, numbers, elements, JNI_COMMIT);
}

JNIEXPORT void JNICALL Java_Natives_share(JNIEnv *jni, jclass class, jobject object)
{
    jobject first = (*jni)->NewGlobalRef(jni, object);
    jobject second = (*jni)->NewGlobalRef(jni, object);
    (*jni)->DeleteGlobalRef(jni, first);
    (*jni)->DeleteGlobalRef(jni, second);
    kept = NULL;
}

JNIEXPORT void JNICALL Java_Natives_deleteTwice(JNIEnv *jni, jclass class, jobject object)
{
    jobject handle = (*jni)->NewGlobalRef(jni, object);
    (*jni)->DeleteGlobalRef(jni, handle); /* the first delete */
    (*jni)->DeleteGlobalRef(jni, handle); /* the second delete */
    kept = NULL;
}

JNIEXPORT jboolean JNICALL Java_Natives_deleteStale(JNIEnv *jni, jclass class, jobject first,
                                                    jobject second)
{
    jobject old = (*jni)->NewGlobalRef(jni, first);
    (*jni)->DeleteGlobalRef(jni, old);
    jobject victim = (*jni)->NewGlobalRef(jni, second); /* the victim */
    (*jni)->DeleteGlobalRef(jni, old);                  /* the stale delete */
    jboolean survived = (*jni)->IsSameObject(jni, victim, second);
    if (survived)
        (*jni)->DeleteGlobalRef(jni, victim);
    return survived;
}

static _Atomic int wanted_depth;
static _Atomic int depth;

/* Enters and leaves critical regions, to stay as deep as is wanted. */
JNIEXPORT void JNICALL Java_Natives_followDepth(JNIEnv *jni, jclass class, jintArray numbers)
{
    for (void *pinned[2] = {0};; usleep(1000)) {
        for (; depth < wanted_depth; depth++)
            pinned[depth] = (*jni)->GetPrimitiveArrayCritical(jni, numbers, NULL);
        for (; depth > wanted_depth; depth--)
            (*jni)->ReleasePrimitiveArrayCritical(jni, numbers, pinned[depth - 1], 0);
    }
}

JNIEXPORT void JNICALL Java_Natives_goToDepth(JNIEnv *jni, jclass class, jint wanted)
{
    for (wanted_depth = wanted; depth != wanted;)
        usleep(1000);
}

JNIEXPORT void JNICALL Java_Natives_throwAndRelease(JNIEnv *jni, jclass class, jthrowable failure)
{
    (*jni)->Throw(jni, failure);
    (*jni)->DeleteGlobalRef(jni, kept);
}

JNIEXPORT jboolean JNICALL Java_Natives_isHooked(JNIEnv *jni, jclass class)
{
    Dl_info found;
    return dladdr(*(void *const *)&(*jni)->NewGlobalRef, &found) &&
           !strstr(found.dli_fname, "/libjvm.so");
}
// NOLINTEND(misc-unused-parameters)
