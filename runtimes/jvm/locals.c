#include "jvm/locals.h"

#include "jvm/class_bytes.h"
#include "jvm/headroom.h"
#include "jvm/variables.h"
#include "jvm/virtual_threads.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define FORGOTTEN (-1)

struct gathering {
    struct locals *locals;
    bool has_virtual;
    bool past_stacks; /* of the platform threads */
};

/* HotSpot reports the stacks first, and before JDK 19 going past them costs a pass over the whole
 * heap. So it goes on only for the sake of virtual threads. */
static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size,
                                 // NOLINTNEXTLINE(readability-non-const-parameter): JVMTI's
                                 jlong *tag, jlong *referrer_tag, jint length, void *context)
{
    (void)referrer_class_tag, (void)referrer_tag, (void)length;
    struct gathering *gathering = context;
    struct locals *locals = gathering->locals;
    gathering->past_stacks |=
        kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL || kind == JVMTI_HEAP_REFERENCE_SYSTEM_CLASS;
    if (gathering->past_stacks && !gathering->has_virtual)
        return JVMTI_VISIT_ABORT;
    if (kind != JVMTI_HEAP_REFERENCE_STACK_LOCAL)
        return gathering->has_virtual && virtual_threads_follow(kind, class_tag, tag)
                   ? JVMTI_VISIT_OBJECTS
                   : 0;
    if (gathering->past_stacks && virtual_threads_is_mounted(info->stack_local.thread_tag))
        return 0;
    locals->failed = !make_room(&locals->at, locals->count, &locals->capacity, sizeof *locals->at);
    if (locals->failed)
        return JVMTI_VISIT_ABORT;
    const jvmtiHeapReferenceInfoStackLocal *place = &info->stack_local;
    locals->at[locals->count++] =
        (struct local){place->method, place->thread_id,          size,
                       place->depth,  (uint16_t)place->location, place->slot};
    return 0;
}

static bool follow(struct locals *locals, jvmtiEnv *jvmti, bool with_virtual)
{
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    struct gathering gathering = {locals, .has_virtual = with_virtual};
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

bool locals_gather(struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni, bool with_virtual)
{
    if (!follow(locals, jvmti, with_virtual) || !locals->count)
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

bool locals_send(const struct locals *locals, jvmtiEnv *jvmti, JNIEnv *jni, struct channel *channel)
{
    struct open_class class = {0};
    /* Fetching a class file ends in an exception, which is on the heap. */
    bool has_files = heap_has_room() && class_bytes_prepare(jvmti);
    for (size_t i = 0; i < locals->method_count && !channel->broken; i++)
        if (open_class(&class, has_files ? jvmti : NULL, jni, locals->methods[i].class))
            send_method(locals, &locals->methods[i], &class, channel);
    close_class(&class, jni);
    return has_files;
}

void locals_free(struct locals *locals, JNIEnv *jni)
{
    for (size_t i = 0; i < locals->method_count; i++)
        jvm.plain->DeleteWeakGlobalRef(jni, locals->methods[i].class);
    free(locals->methods);
    free(locals->at);
}
