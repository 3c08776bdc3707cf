#include <jni.h>

JNIEXPORT void JNICALL Java_Pairs_pair(JNIEnv *jni, jclass class, jobject object)
{
    (void)class;
    (*jni)->DeleteGlobalRef(jni, (*jni)->NewGlobalRef(jni, object));
    __asm__ volatile(""); /* so that the second call is no jump, and has a stack to unwind */
}
