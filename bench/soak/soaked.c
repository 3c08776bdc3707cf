/* Takes one of each kind of reference that the ledger knows, and gives it back. */
#include <jni.h>

JNIEXPORT jint JNICALL Java_Soaked_borrow(JNIEnv *jni, jclass class, jobject object,
                                          jintArray numbers, jstring text)
{
    (void)class;
    (*jni)->DeleteGlobalRef(jni, (*jni)->NewGlobalRef(jni, object));
    (*jni)->DeleteWeakGlobalRef(jni, (*jni)->NewWeakGlobalRef(jni, object));
    jint *elements = (*jni)->GetIntArrayElements(jni, numbers, NULL);
    const char *chars = (*jni)->GetStringUTFChars(jni, text, NULL);
    jint *pinned = (*jni)->GetPrimitiveArrayCritical(jni, numbers, NULL);
    jint sum = elements[0] + pinned[1] + chars[0];
    (*jni)->ReleasePrimitiveArrayCritical(jni, numbers, pinned, JNI_ABORT);
    (*jni)->ReleaseStringUTFChars(jni, text, chars);
    (*jni)->ReleaseIntArrayElements(jni, numbers, elements, JNI_ABORT);
    return sum;
}
