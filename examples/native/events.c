/* The native half of Events.java. */
#include <jni.h>

static jobject last_event;

static void remember(JNIEnv *env, jobject event)
{
    /* The leak: the reference that this replaces needs a DeleteGlobalRef. */
    last_event = (*env)->NewGlobalRef(env, event);
}

JNIEXPORT void JNICALL Java_Events_send(JNIEnv *env, jclass events, jobject event);

JNIEXPORT void JNICALL Java_Events_send(JNIEnv *env, jclass events, jobject event)
{
    (void)events;
    remember(env, event);
}
