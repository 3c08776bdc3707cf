/* Leads a walk of the heap to the virtual threads, and nowhere else.
 *
 * JVMTI cannot list them, and reports an unmounted one's stack only if a walk from the roots visits
 * it. The JDK keeps them in its thread containers. Listing those through Java would put an array of
 * them all on the heap, so instead the few classes that lie on the way are tagged, and the walk
 * follows only their instances. */
#pragma once

#include "jvm/jvm.h"

/* Tags the classes in `jvmti`, and says whether there can be any virtual thread to walk to.
 * `*all_tracked` is false if the JDK keeps only a count of those that have no executor. */
bool virtual_threads_mark_route(jvmtiEnv *jvmti, JNIEnv *jni, bool *all_tracked);

/* For each reference of the walk that is not a stack's: whether to visit its target. */
bool virtual_threads_follow(jvmtiHeapReferenceKind kind, jlong class_tag, jlong *tag);

/* Such a thread's stack is among the roots, and a visit reports part of it again. */
bool virtual_threads_is_mounted(jlong thread_tag);
