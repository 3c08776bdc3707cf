/* The names of a method's variables, from its class's file. */
#pragma once

#include "jvm/bytecode/class_file.h"
#include "jvm/jvm.h"

/* It starts zeroed, and may be opened on one class after another. */
struct open_class {
    jclass class;
    char name[LONGEST_CLASS_NAME];
    uint8_t *bytes;
    struct class_file file;
};

/* `jvmti` is as `class_bytes_prepare` left it, or NULL if no class files are to be had. */
bool open_class(struct open_class *open, jvmtiEnv *jvmti, JNIEnv *jni, jweak class);
void close_class(struct open_class *open, JNIEnv *jni);

/* Empty if the file does not have the code that the method is running. */
struct span running_code(const struct open_class *class, jmethodID method);

/* Empty if it has none. */
void name_variable(const struct open_class *class, struct span code, jlocation location, jint slot,
                   char name[HF_LONGEST_NAME]);
