/* A JVMTI agent that writes the JVM's own events for the package `subject` to the file that its
 * option names, one to a line. The program must have one thread there. */
#include <jvmti.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static FILE *out;

/* The JVM's strings are never freed: the program is short. */
static char *class_name(jvmtiEnv *jvmti, jclass class)
{
    char *name = NULL;
    (*jvmti)->GetClassSignature(jvmti, class, &name, NULL);
    return name;
}

static char *owner_of(jvmtiEnv *jvmti, jmethodID method)
{
    jclass class = NULL;
    (*jvmti)->GetMethodDeclaringClass(jvmti, method, &class);
    return class_name(jvmti, class);
}

static bool is_ours(const char *signature)
{
    return strncmp(signature, "Lsubject/", strlen("Lsubject/")) == 0 && !strstr(signature, "$$");
}

static void begin(jvmtiEnv *jvmti, const char *kind, jmethodID method, jlocation location)
{
    char *name = NULL;
    (*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL);
    fprintf(out, "\n%s %s %s %ld", kind, owner_of(jvmti, method), name, (long)location);
}

static void add_value(jvmtiEnv *jvmti, JNIEnv *jni, char letter, jvalue value)
{
    if (letter == 'L' || letter == '[')
        fprintf(out, " %s",
                value.l ? class_name(jvmti, (*jni)->GetObjectClass(jni, value.l)) : "null");
    else if (letter == 'F' || letter == 'D')
        fprintf(out, " %g", letter == 'F' ? value.f : value.d);
    else if (letter == 'J' || letter == 'I')
        fprintf(out, " %ld", letter == 'J' ? (long)value.j : value.i);
    else if (letter != 'V')
        fprintf(out, " %d", letter == 'C' ? value.c : letter == 'S' ? value.s : value.b);
}

static void JNICALL on_entry(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method)
{
    (void)jni;
    jmethodID caller = NULL;
    jlocation location = 0;
    if (!(*jvmti)->GetFrameLocation(jvmti, thread, 1, &caller, &location) &&
        is_ours(owner_of(jvmti, caller)))
        begin(jvmti, "callee", method, location);
    if (is_ours(owner_of(jvmti, method)))
        begin(jvmti, "enter", method, 0);
}

static void JNICALL on_leave(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                             jboolean unwound, jvalue result)
{
    (void)thread;
    char *descriptor = NULL;
    if (!is_ours(owner_of(jvmti, method)))
        return;
    (*jvmti)->GetMethodName(jvmti, method, NULL, &descriptor, NULL);
    begin(jvmti, unwound ? "unwind" : "exit", method, 0);
    if (!unwound)
        add_value(jvmti, jni, strchr(descriptor, ')')[1], result);
}

/* With its opcode, and its line if one begins there. */
static void JNICALL on_step(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                            jlocation location)
{
    (void)jni, (void)thread;
    unsigned char *code = NULL;
    jvmtiLineNumberEntry *rows = NULL;
    jint count = 0;
    char *owner = owner_of(jvmti, method);
    bool is_wanted = is_ours(owner);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)owner);
    if (!is_wanted)
        return;
    (*jvmti)->GetBytecodes(jvmti, method, &count, &code);
    begin(jvmti, "step", method, location);
    fprintf(out, " %d", code[location]);
    (*jvmti)->Deallocate(jvmti, code);
    (*jvmti)->GetLineNumberTable(jvmti, method, &count, &rows);
    for (jint i = 0; rows && i < count; i++)
        if (rows[i].start_location == location)
            fprintf(out, " %d", (int)rows[i].line_number);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)rows);
}

/* At the innermost frame that is ours. */
static void JNICALL on_throw(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                             jlocation location, jobject exception, jmethodID catcher,
                             jlocation handler)
{
    (void)catcher, (void)handler;
    for (jint depth = 0; !(*jvmti)->GetFrameLocation(jvmti, thread, depth, &method, &location);
         depth++) {
        if (!is_ours(owner_of(jvmti, method)))
            continue;
        begin(jvmti, "throw", method, location);
        add_value(jvmti, jni, 'L', (jvalue){.l = exception});
        return;
    }
}

static void JNICALL on_catch(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                             jlocation location, jobject exception)
{
    (void)thread;
    begin(jvmti, is_ours(owner_of(jvmti, method)) ? "catch" : "swallow", method, location);
    add_value(jvmti, jni, 'L', (jvalue){.l = exception});
}

static void add_field(jvmtiEnv *jvmti, jclass class, jfieldID field)
{
    char *name = NULL;
    jclass owner = NULL;
    (*jvmti)->GetFieldDeclaringClass(jvmti, class, field, &owner);
    (*jvmti)->GetFieldName(jvmti, class, field, &name, NULL, NULL);
    fprintf(out, " %s %s", class_name(jvmti, owner), name);
}

static void JNICALL on_read(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                            jlocation location, jclass class, jobject object, jfieldID field)
{
    (void)jni, (void)thread, (void)object;
    begin(jvmti, "read", method, location);
    add_field(jvmti, class, field);
}

static void JNICALL on_write(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                             jlocation location, jclass class, jobject object, jfieldID field,
                             char letter, jvalue value)
{
    (void)thread, (void)object;
    begin(jvmti, "write", method, location);
    add_field(jvmti, class, field);
    add_value(jvmti, jni, letter, value);
}

static void JNICALL on_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    static const jvmtiEvent EVENTS[] = {JVMTI_EVENT_METHOD_ENTRY,      JVMTI_EVENT_METHOD_EXIT,
                                        JVMTI_EVENT_SINGLE_STEP,       JVMTI_EVENT_EXCEPTION,
                                        JVMTI_EVENT_EXCEPTION_CATCH,   JVMTI_EVENT_FIELD_ACCESS,
                                        JVMTI_EVENT_FIELD_MODIFICATION};
    (void)jni;
    jfieldID *fields = NULL;
    jint count = 0;
    if (!is_ours(class_name(jvmti, class)))
        return;
    (*jvmti)->GetClassFields(jvmti, class, &count, &fields);
    for (jint i = 0; i < count; i++) {
        (*jvmti)->SetFieldAccessWatch(jvmti, class, fields[i]);
        (*jvmti)->SetFieldModificationWatch(jvmti, class, fields[i]);
    }
    for (size_t i = 0; i < sizeof EVENTS / sizeof *EVENTS; i++)
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, EVENTS[i], thread);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    jvmtiEnv *jvmti = NULL;
    jvmtiCapabilities wanted = {.can_generate_method_entry_events = 1,
                                .can_generate_method_exit_events = 1,
                                .can_generate_single_step_events = 1,
                                .can_generate_exception_events = 1,
                                .can_generate_field_access_events = 1,
                                .can_generate_field_modification_events = 1,
                                .can_get_bytecodes = 1,
                                .can_get_line_numbers = 1};
    jvmtiEventCallbacks callbacks = {.ClassPrepare = on_prepare,
                                     .MethodEntry = on_entry,
                                     .MethodExit = on_leave,
                                     .SingleStep = on_step,
                                     .Exception = on_throw,
                                     .ExceptionCatch = on_catch,
                                     .FieldAccess = on_read,
                                     .FieldModification = on_write};
    out = fopen(options, "w");
    return !out || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &wanted) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
}
