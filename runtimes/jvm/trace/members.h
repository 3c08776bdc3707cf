/* Asking the JVM about its classes, and which field or method an instruction really reaches. */
#pragma once

#include "jvm/trace/catalog.h"

/* As local references, in a frame of their own. */
struct loaded_classes {
    JNIEnv *jni;
    jclass *at;
    jint count;
};

struct loaded_classes loaded_classes(JNIEnv *jni);
void loaded_classes_free(struct loaded_classes *loaded);

/* Whether `test` is true of any that the class declares. Only a linked class has some. */
typedef bool name_test(void *context, const char *name);
bool any_field_name(jclass class, name_test *test, void *context);
bool any_method_name(jclass class, name_test *test, void *context);

/* Each may give NULL. */
struct known *known_class(jclass class);
struct known *known_method(JNIEnv *jni, jmethodID method);

/* `class` is the owner that the instruction names, or a subclass of that; NULL if unknown. */
struct known *declared_field(JNIEnv *jni, struct known *named, jclass class);

struct known *selected_method(JNIEnv *jni, struct called *called, jclass receiver,
                              const struct known *receiver_known);
