#include "jvm/locals.h"

#include "jvm/class_bytes.h"
#include "jvm/variables.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define FORGOTTEN (-1)

enum tag { LIST = 1, MOUNTED };

struct gathering {
    struct locals *locals;
    bool has_virtual;
};

/* HotSpot reports the stacks first, and before JDK 19 going past them costs a pass over the whole
 * heap. It reports an unmounted virtual thread's stack only if a walk from the roots visits it, so
 * the tagged list of those is followed. */
static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size,
                                 // NOLINTNEXTLINE(readability-non-const-parameter): JVMTI's
                                 jlong *tag, jlong *referrer_tag, jint length, void *context)
{
    (void)class_tag, (void)referrer_class_tag, (void)referrer_tag, (void)length;
    const struct gathering *gathering = context;
    struct locals *locals = gathering->locals;
    if (!gathering->has_virtual &&
        (kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL || kind == JVMTI_HEAP_REFERENCE_SYSTEM_CLASS))
        return JVMTI_VISIT_ABORT;
    /* That is how a mounted one comes. A visit would report part of its stack again, from depth 0.
     */
    if (gathering->has_virtual && kind == JVMTI_HEAP_REFERENCE_OTHER)
        *tag = MOUNTED;
    if (kind != JVMTI_HEAP_REFERENCE_STACK_LOCAL)
        return *tag == LIST || (!*tag && kind == JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT)
                   ? JVMTI_VISIT_OBJECTS
                   : 0;
    locals->failed = !make_room(&locals->at, locals->count, &locals->capacity, sizeof *locals->at);
    if (locals->failed)
        return JVMTI_VISIT_ABORT;
    const jvmtiHeapReferenceInfoStackLocal *place = &info->stack_local;
    locals->at[locals->count++] =
        (struct local){place->method, place->thread_id,          size,
                       place->depth,  (uint16_t)place->location, place->slot};
    return 0;
}

static bool follow(struct locals *locals, jvmtiEnv *jvmti, jobject virtual_threads)
{
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    struct gathering gathering = {locals, virtual_threads &&
                                              !(*jvmti)->SetTag(jvmti, virtual_threads, LIST)};
    return !(*jvmti)->FollowReferences(jvmti, 0, NULL, NULL, &callbacks, &gathering) &&
           !locals->failed;
}

static int by_place(const void *left, const void *right)
{
    const struct local *a = left;
    const struct local *b = right;
    if (a->method != b->method)
        return COMPARE((uintptr_t)a->method, (uintptr_t)b->method);
    return a->location != b->location ? COMPARE(a->location, b->location)
                                      : COMPARE(a->slot, b->slot);
}

static int by_class(const void *left, const void *right)
{
    return COMPARE(((const struct used_method *)left)->class_hash,
                   ((const struct used_method *)right)->class_hash);
}

bool locals_gather(struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni, jobject virtual_threads)
{
    if (!follow(locals, jvmti, virtual_threads) || !locals->count)
        return false;
    qsort(locals->at, locals->count, sizeof *locals->at, by_place);
    size_t capacity = 0;
    for (size_t i = 0; i < locals->count; i++) {
        struct used_method method = {locals->at[i].method, .first_local = i};
        jclass class = NULL;
        if ((i && method.id == locals->at[i - 1].method) ||
            (*jvmti)->GetMethodDeclaringClass(jvmti, method.id, &class))
            continue;
        if (!make_room(&locals->methods, locals->method_count, &capacity, sizeof method))
            return false;
        (*jvmti)->GetObjectHashCode(jvmti, class, &method.class_hash);
        method.class = jvm.plain->NewWeakGlobalRef(jni, class);
        locals->methods[locals->method_count++] = method;
        (*jni)->DeleteLocalRef(jni, class);
    }
    if (locals->methods)
        qsort(locals->methods, locals->method_count, sizeof *locals->methods, by_class);
    return true;
}

void locals_forget_thread(struct locals *locals, jlong thread)
{
    for (size_t i = 0; i < locals->count; i++)
        if (locals->at[i].thread == thread)
            locals->at[i].thread = FORGOTTEN;
}

static void send_method(const struct locals *locals, const struct used_method *method,
                        const struct open_class *class, struct channel *channel)
{
    SCOPED(jvm_release) char *name = NULL;
    if ((*jvm.jvmti)->GetMethodName(jvm.jvmti, method->id, &name, NULL, NULL))
        return;
    struct span code = running_code(class, method->id);
    CHANNEL_ADD(channel, "method", class->name, name);
    const struct local *first = &locals->at[method->first_local];
    for (const struct local *local = first;
         local < locals->at + locals->count && local->method == method->id; local++) {
        if (local == first || by_place(local - 1, local)) {
            char variable[HF_LONGEST_NAME];
            name_variable(class, code, local->location, local->slot, variable);
            CHANNEL_ADD(channel, "place", decimal(jvm_line_at(method->id, local->location)).text,
                        decimal(local->location).text, decimal(local->slot).text, variable);
        }
        if (local->thread != FORGOTTEN)
            CHANNEL_ADD(channel, "local", decimal(local->thread).text, decimal(local->depth).text,
                        decimal(local->size).text);
    }
}

void locals_send(const struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni, struct channel *channel)
{
    struct open_class class = {0};
    bool has_files = class_bytes_prepare(jvmti);
    for (size_t i = 0; i < locals->method_count && !channel->broken; i++)
        if (open_class(&class, has_files ? jvmti : NULL, jni, locals->methods[i].class))
            send_method(locals, &locals->methods[i], &class, channel);
    close_class(&class, jni);
}

void locals_free(struct locals *locals, JNIEnv *jni)
{
    for (size_t i = 0; i < locals->method_count; i++)
        jvm.plain->DeleteWeakGlobalRef(jni, locals->methods[i].class);
    free(locals->methods);
    free(locals->at);
}
