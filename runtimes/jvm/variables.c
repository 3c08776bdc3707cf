#include "jvm/variables.h"

#include "jvm/class_bytes.h"

#include <stdio.h>

void close_class(struct open_class *open, JNIEnv *jni)
{
    (*jni)->DeleteLocalRef(jni, open->class);
    class_file_free(&open->file);
    free(open->bytes);
    *open = (struct open_class){0};
}

bool open_class(struct open_class *open, jvmtiEnv *jvmti, JNIEnv *jni, jweak class)
{
    if (open->class && (*jni)->IsSameObject(jni, open->class, class))
        return true;
    close_class(open, jni);
    if (!(open->class = (*jni)->NewLocalRef(jni, class)))
        return false;
    size_t size = 0;
    jvm_class_name(open->class, open->name);
    open->bytes = jvmti ? class_bytes_of(jvmti, jni, open->class, &size) : NULL;
    if (open->bytes && !class_file_open(&open->file, open->bytes, size))
        class_file_free(&open->file);
    return true;
}

/* After a redefinition, a frame may be running code that is not the file's. */
static bool is_running(struct span code, jmethodID method)
{
    jboolean obsolete = true;
    jlocation first = 0;
    jlocation last = 0;
    return !(*jvm.jvmti)->IsMethodObsolete(jvm.jvmti, method, &obsolete) && !obsolete &&
           !(*jvm.jvmti)->GetMethodLocation(jvm.jvmti, method, &first, &last) &&
           (size_t)last + 1 == code_length(code);
}

struct span running_code(const struct open_class *class, jmethodID method)
{
    SCOPED(jvm_release) char *name = NULL;
    SCOPED(jvm_release) char *descriptor = NULL;
    if ((*jvm.jvmti)->GetMethodName(jvm.jvmti, method, &name, &descriptor, NULL))
        return (struct span){0};
    struct span code = class_file_code(&class->file, name, descriptor);
    return is_running(code, method) ? code : (struct span){0};
}

void name_variable(const struct open_class *class, struct span code, jlocation location, jint slot,
                   char name[HF_LONGEST_NAME])
{
    struct span found = code_variable(&class->file, code, (uint16_t)location, (uint32_t)slot);
    snprintf(name, HF_LONGEST_NAME, "%.*s", (int)found.size,
             found.at ? (const char *)found.at : "");
}
