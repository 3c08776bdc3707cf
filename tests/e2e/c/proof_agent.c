/* HotSpot's side of proof.h: a JVMTI agent, and the native methods of Planted.java. */
#include "proof.h"

#include <jvmti.h>

#define MOST_LISTED 512

static jvmtiEnv *jvmti;
static jobject listed[MOST_LISTED]; /* by tag; weak, so that they are no roots */
static jint last_tag;

/* A callback may not call JVMTI, so methods are named afterwards. */
static jmethodID methods[4096];
static int method_count;

static void print_frame(jlong thread_id, jlong thread_tag, jint depth, jmethodID method)
{
    methods[method_count] = method;
    printf(" %" PRId64 " %" PRId64 " %d %d", thread_id, thread_tag, depth, method_count++);
}

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size, jlong *tag,
                                 jlong *referrer_tag, jint length, void *trial)
{
    if (print_reference((int)kind, *tag, class_tag, size, length, referrer_tag,
                        referrer_class_tag)) {
        if (kind == JVMTI_HEAP_REFERENCE_FIELD || kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD)
            printf(" %d", info->field.index);
        if (kind == JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT)
            printf(" %d", info->array.index);
        if (kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL)
            print_frame(info->stack_local.thread_id, info->stack_local.thread_tag,
                        info->stack_local.depth, info->stack_local.method);
        if (kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL)
            print_frame(info->jni_local.thread_id, info->jni_local.thread_tag,
                        info->jni_local.depth, info->jni_local.method);
        putchar('\n');
    }
    bool follow = count_reference(trial, tag, referrer_tag, kind == JVMTI_HEAP_REFERENCE_CLASS);
    return follow ? JVMTI_VISIT_OBJECTS : 0;
}

// NOLINTBEGIN(readability-non-const-parameter): JVMTI sets these signatures.
static jint JNICALL on_object(jlong class_tag, jlong size, jlong *tag, jint length, void *trial)
{
    (void)trial;
    if (is_planted(*tag, class_tag)) {
        print_object("object", *tag, class_tag);
        printf(" %" PRId64 " %d\n", size, length);
    }
    return 0;
}

static jint JNICALL on_field(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                             jlong class_tag, jlong *tag, jvalue value, jvmtiPrimitiveType type,
                             void *trial)
{
    (void)trial;
    if (!is_planted(*tag, class_tag))
        return 0;
    int64_t integer = type == 'Z'   ? value.z
                      : type == 'B' ? value.b
                      : type == 'C' ? value.c
                      : type == 'S' ? value.s
                      : type == 'I' ? value.i
                      : type == 'J' ? value.j
                                    : 0;
    double real = type == 'F' ? value.f : type == 'D' ? value.d : 0;
    print_object("field", *tag, class_tag);
    printf(" %d %c %" PRId64 " %a %d\n", kind, type, integer, real, info->field.index);
    return 0;
}

static jint JNICALL on_array(jlong class_tag, jlong size, jlong *tag, jint count,
                             jvmtiPrimitiveType type, const void *elements, void *trial)
{
    (void)size, (void)trial;
    print_array(*tag, class_tag, (int)type, elements, (size_t)count);
    return 0;
}

static jint JNICALL on_string(jlong class_tag, jlong size, jlong *tag, const jchar *text,
                              jint length, void *trial)
{
    (void)size, (void)trial;
    if (!*tag && (length < 2 || text[0] != 'p' || text[1] != 'l'))
        return 0;
    print_object("string", *tag, class_tag);
    printf(" x");
    for (jint i = 0; i < length; i++)
        printf("%04x", text[i]);
    putchar('\n');
    return 0;
}
// NOLINTEND(readability-non-const-parameter)

static jlong tag_of(jobject object)
{
    jlong tag = 0;
    (*jvmti)->GetTag(jvmti, object, &tag);
    return tag;
}

static void run(const struct trial *trial)
{
    static const jvmtiHeapCallbacks CALLBACKS = {.heap_iteration_callback = on_object,
                                                 .heap_reference_callback = on_reference,
                                                 .primitive_field_callback = on_field,
                                                 .array_primitive_value_callback = on_array,
                                                 .string_primitive_value_callback = on_string};
    for (jint tag = 1; tag <= last_tag; tag++)
        (*jvmti)->SetTag(jvmti, listed[tag], first_tag(trial, tag));
    jclass class = listed[trial->class_tag];
    jobject start = trial->manner == COUNTING_FROM_START ? listed[START_TAG] : NULL;
    jvmtiError error =
        trial->manner == ITERATING
            ? (*jvmti)->IterateThroughHeap(jvmti, trial->skip, class, &CALLBACKS, trial)
            : (*jvmti)->FollowReferences(jvmti, trial->skip, class, start, &CALLBACKS, trial);
    printf("status %d\n", error);
    for (jint tag = 1; start && tag <= last_tag; tag++)
        printf("count %" PRId64 "\n", tag_of(listed[tag]));
}

/* What is needed to turn JVMTI's index of a field into its class and name. */
static void print_class(JNIEnv *jni, jclass class)
{
    jint count = 0;
    jclass *interfaces = NULL;
    jfieldID *fields = NULL;
    (*jni)->PushLocalFrame(jni, 64);
    jclass super = (*jni)->GetSuperclass(jni, class);
    printf("class %" PRId64 " %" PRId64 " 0", tag_of(class), super ? tag_of(super) : 0);
    (*jvmti)->GetImplementedInterfaces(jvmti, class, &count, &interfaces);
    for (jint i = 0; i < count; i++)
        printf(",%" PRId64, tag_of(interfaces[i]));
    (*jvmti)->GetClassFields(jvmti, class, &count, &fields);
    for (jint i = 0; i < count; i++) {
        char *name = NULL;
        (*jvmti)->GetFieldName(jvmti, class, fields[i], &name, NULL, NULL);
        printf(" %s", name);
    }
    putchar('\n');
    (*jni)->PopLocalFrame(jni, NULL);
}

static void print_method(int number)
{
    char *name = "?";
    char *signature = "L?;";
    jclass class = NULL;
    (*jvmti)->GetMethodName(jvmti, methods[number], &name, NULL, NULL);
    (*jvmti)->GetMethodDeclaringClass(jvmti, methods[number], &class);
    (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    printf("method %d %s %s\n", number, signature, name);
}

JNIEXPORT void JNICALL Java_Planted_walk(JNIEnv *jni, jclass planted, jobjectArray all)
{
    (void)planted;
    last_tag = (*jni)->GetArrayLength(jni, all);
    for (jint tag = 1; tag <= last_tag; tag++) {
        jobject object = (*jni)->GetObjectArrayElement(jni, all, tag - 1);
        listed[tag] = (*jni)->NewWeakGlobalRef(jni, object);
        (*jvmti)->SetTag(jvmti, object, tag);
        (*jni)->DeleteLocalRef(jni, object);
    }
    jclass class_class = (*jni)->FindClass(jni, "java/lang/Class");
    for (jint tag = 1; tag <= last_tag; tag++)
        if ((*jni)->IsInstanceOf(jni, listed[tag], class_class))
            print_class(jni, listed[tag]);
    run_trials(run);
    for (int i = 0; i < method_count; i++)
        print_method(i);
    fflush(stdout);
}

JNIEXPORT void JNICALL Java_Planted_pin(JNIEnv *jni, jclass planted, jobject object)
{
    (void)planted;
    (*jni)->NewGlobalRef(jni, object);
}

JNIEXPORT void JNICALL Java_Planted_holdNatively(JNIEnv *jni, jclass planted, jobjectArray box)
{
    (*jni)->GetObjectArrayElement(jni, box, 0);
    (*jni)->CallStaticVoidMethod(jni, planted,
                                 (*jni)->GetStaticMethodID(jni, planted, "rest", "()V"));
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm,
                                    char *options, // NOLINT(readability-non-const-parameter)
                                    void *reserved)
{
    (void)options, (void)reserved;
    jvmtiCapabilities capabilities = {.can_tag_objects = 1};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &capabilities);
}
