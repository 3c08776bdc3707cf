#include "jvm/jni_ledger.h"

#include "jvm/quarantine.h"
#include "jvm/sites.h"

#include <pthread.h>

#define CALLER __builtin_return_address(0)

#define ID_BITS 40
#define ID_MASK (((jlong)1 << ID_BITS) - 1)
#define MOST_TAGGED_NAMES (1U << (63 - ID_BITS))

#define FOR_EACH_PRIMITIVE(DO) \
    DO(Boolean, boolean)       \
    DO(Byte, byte)             \
    DO(Char, char)             \
    DO(Short, short)           \
    DO(Int, int)               \
    DO(Long, long)             \
    DO(Float, float)           \
    DO(Double, double)

enum kind { GLOBAL, WEAK_GLOBAL, ARRAY_ELEMENTS, STRING_CHARS, CRITICAL, KINDS };

static const char *const KIND_NAMES[KINDS] = {"global", "weak-global", "array-elements",
                                              "string-chars", "critical"};

static hf_name kinds[KINDS];
static struct JNINativeInterface_ next; /* what the hooks call; only their members are set */
static bool installed;

/* An object's id is a number that its tag keeps, below its class's name. An identity hash would be
 * cheaper, but among 100,000 objects a few share one. The environment, and so the tags, go with the
 * recording. */
static jvmtiEnv *tags;
static _Atomic jlong last_id;
static pthread_mutex_t tagging = PTHREAD_MUTEX_INITIALIZER;

static struct quarantine quarantines[WEAK_GLOBAL + 1];

/* JNI allows no other call inside a critical region. A thread may have entered or left one while
 * the hooks were out, so after an attach its depth is unknown until it makes such another call. */
static _Atomic uint32_t attachments;
static QUICK_THREAD_LOCAL unsigned critical_depth;
static QUICK_THREAD_LOCAL uint32_t depth_known_in;

/* NULL if the thread may be in a critical region. */
static JNIEnv *if_allowed(JNIEnv *jni, enum kind kind)
{
    if (depth_known_in != attachments && kind != CRITICAL) {
        depth_known_in = attachments;
        critical_depth = 0;
    }
    return depth_known_in == attachments && !critical_depth ? jni : NULL;
}

static struct hf_ledger_entry entry_for(JNIEnv *jni, const struct recorder *recorder,
                                        const void *caller, enum kind kind)
{
    struct hf_ledger_entry entry = HF_LEDGER_ENTRY_INIT;
    entry.kind = kinds[kind];
    entry.stack = intern_own_stack(if_allowed(jni, kind), recorder, caller,
                                   recorder->settings.full_stacks ? MOST_JAVA_FRAMES : 1);
    return entry;
}

/* Gives the object the class's name, and an id unless it has one. `newest` is what `last_id` was
 * before the object was last seen to be untagged: another thread may have tagged it since. */
static jlong tag_object(jobject object, jlong tag, hf_name class_name, jlong newest)
{
    pthread_mutex_lock(&tagging);
    if (!tag && last_id != newest)
        (*tags)->GetTag(tags, object, &tag);
    jlong id = tag ? tag & ID_MASK : last_id + 1;
    tag = (jlong)(class_name < MOST_TAGGED_NAMES ? class_name : 0) << ID_BITS | id;
    (*tags)->SetTag(tags, object, tag);
    if (id > last_id)
        last_id = id;
    pthread_mutex_unlock(&tagging);
    return tag;
}

static struct hf_ledger_entry acquisition(JNIEnv *jni, const struct recorder *recorder,
                                          const void *caller, enum kind kind, jobject object)
{
    struct hf_ledger_entry entry = entry_for(jni, recorder, caller, kind);
    if (!recorder->settings.refs) /* hooks that could not be taken out */
        return entry;
    jobject strong = kind == WEAK_GLOBAL ? (*jni)->NewLocalRef(jni, object) : object;
    jlong newest = last_id;
    jlong tag = 0;
    (*tags)->GetTag(tags, strong, &tag);
    entry.class_name = (hf_name)(tag >> ID_BITS);
    if (!entry.class_name && strong && if_allowed(jni, kind)) {
        jclass class = (*jni)->GetObjectClass(jni, strong);
        entry.class_name = intern_class(recorder, class);
        (*jni)->DeleteLocalRef(jni, class);
    }
    if (!tag || entry.class_name != tag >> ID_BITS)
        tag = tag_object(strong, tag, entry.class_name, newest);
    entry.object = (uint64_t)(tag & ID_MASK);
    if (kind == WEAK_GLOBAL)
        (*jni)->DeleteLocalRef(jni, strong);
    return entry;
}

static void add(const struct recorder *recorder, struct hf_ledger_entry entry, uintptr_t handle)
{
    entry.handle = handle;
    if (recorder && handle)
        hf_ledger_add(recorder->recording, &entry);
}

static void add_release(JNIEnv *jni, const struct recorder *recorder, const void *caller,
                        enum kind kind, uintptr_t handle)
{
    if (!recorder)
        return;
    struct hf_ledger_entry entry = entry_for(jni, recorder, caller, kind);
    entry.change = HF_DECREMENTED;
    add(recorder, entry, handle);
}

static jobject create(JNIEnv *jni, const void *caller, enum kind kind, jobject object)
{
    USING_RECORDER(recorder);
    if (!recorder || !recorder->settings.refs)
        return quarantines[kind].real.create(jni, object);
    jobject handle = quarantine_create(&quarantines[kind], jni, object);
    if (handle)
        add(recorder, acquisition(jni, recorder, caller, kind, handle), (uintptr_t)handle);
    return handle;
}

static void destroy(JNIEnv *jni, const void *caller, enum kind kind, jobject handle)
{
    USING_RECORDER(recorder);
    if (!recorder || !recorder->settings.refs || !handle) {
        quarantines[kind].real.destroy(jni, handle);
        return;
    }
    add_release(jni, recorder, caller, kind, (uintptr_t)handle);
    quarantine_destroy(&quarantines[kind], jni, handle);
}

static jobject JNICALL hook_NewGlobalRef(JNIEnv *jni, jobject object)
{
    return create(jni, CALLER, GLOBAL, object);
}

static jweak JNICALL hook_NewWeakGlobalRef(JNIEnv *jni, jobject object)
{
    return create(jni, CALLER, WEAK_GLOBAL, object);
}

static void JNICALL hook_DeleteGlobalRef(JNIEnv *jni, jobject handle)
{
    destroy(jni, CALLER, GLOBAL, handle);
}

static void JNICALL hook_DeleteWeakGlobalRef(JNIEnv *jni, jweak handle)
{
    destroy(jni, CALLER, WEAK_GLOBAL, handle);
}

/* Several threads may pin one array, and each must release its own pin. */
static uintptr_t handle_of(JNIEnv *jni, enum kind kind, const void *buffer)
{
    return buffer && kind == CRITICAL ? (uintptr_t)buffer ^ (uintptr_t)jni << 16
                                      : (uintptr_t)buffer;
}

/* The entry is worked out first, while JNI may still be called. */
#define HOOK_GET(Function, result_type, object_type, kind)                                        \
    static result_type JNICALL hook_##Function(JNIEnv *jni, object_type object, jboolean *copied) \
    {                                                                                             \
        USING_RECORDER(recorder);                                                                 \
        struct hf_ledger_entry entry = {0};                                                       \
        if (recorder && object)                                                                   \
            entry = acquisition(jni, recorder, CALLER, kind, object);                             \
        result_type buffer = next.Function(jni, object, copied);                                  \
        critical_depth += (kind) == CRITICAL && buffer;                                           \
        add(recorder, entry, handle_of(jni, kind, buffer));                                       \
        return buffer;                                                                            \
    }

/* A copy's address can be given out again as soon as it is freed, so it is noted before. */
static void note_release(JNIEnv *jni, const void *caller, enum kind kind, const void *buffer)
{
    USING_RECORDER(recorder);
    critical_depth -= kind == CRITICAL && critical_depth;
    add_release(jni, recorder, caller, kind, handle_of(jni, kind, buffer));
}

#define HOOK_ELEMENTS(Type, type)                                                            \
    HOOK_GET(Get##Type##ArrayElements, j##type *, j##type##Array, ARRAY_ELEMENTS)            \
    static void JNICALL hook_Release##Type##ArrayElements(JNIEnv *jni, j##type##Array array, \
                                                          j##type *elements, jint mode)      \
    {                                                                                        \
        if (mode != JNI_COMMIT)                                                              \
            note_release(jni, CALLER, ARRAY_ELEMENTS, elements);                             \
        next.Release##Type##ArrayElements(jni, array, elements, mode);                       \
    }

FOR_EACH_PRIMITIVE(HOOK_ELEMENTS)
HOOK_GET(GetStringChars, const jchar *, jstring, STRING_CHARS)
HOOK_GET(GetStringUTFChars, const char *, jstring, STRING_CHARS)
HOOK_GET(GetStringCritical, const jchar *, jstring, CRITICAL)
HOOK_GET(GetPrimitiveArrayCritical, void *, jarray, CRITICAL)

static void JNICALL hook_ReleaseStringChars(JNIEnv *jni, jstring string, const jchar *chars)
{
    note_release(jni, CALLER, STRING_CHARS, chars);
    next.ReleaseStringChars(jni, string, chars);
}

static void JNICALL hook_ReleaseStringUTFChars(JNIEnv *jni, jstring string, const char *chars)
{
    note_release(jni, CALLER, STRING_CHARS, chars);
    next.ReleaseStringUTFChars(jni, string, chars);
}

static void JNICALL hook_ReleaseStringCritical(JNIEnv *jni, jstring string, const jchar *chars)
{
    next.ReleaseStringCritical(jni, string, chars);
    note_release(jni, CALLER, CRITICAL, chars);
}

/* HotSpot unpins in every mode, even JNI_COMMIT. */
static void JNICALL hook_ReleasePrimitiveArrayCritical(JNIEnv *jni, jarray array, void *elements,
                                                       jint mode)
{
    next.ReleasePrimitiveArrayCritical(jni, array, elements, mode);
    note_release(jni, CALLER, CRITICAL, elements);
}

#define HOOK(Function) \
    {offsetof(struct JNINativeInterface_, Function), (any_function)hook_##Function},
#define HOOK_PAIR(Name) HOOK(Get##Name) HOOK(Release##Name)
#define HOOK_ARRAY(Type, type) HOOK_PAIR(Type##ArrayElements)

// clang-format off
static const struct hook {
    size_t offset;
    any_function function;
} HOOKS[] = {
    HOOK(NewGlobalRef) HOOK(DeleteGlobalRef) HOOK(NewWeakGlobalRef) HOOK(DeleteWeakGlobalRef)
    HOOK_PAIR(StringChars) HOOK_PAIR(StringUTFChars) HOOK_PAIR(StringCritical)
    HOOK_PAIR(PrimitiveArrayCritical) FOR_EACH_PRIMITIVE(HOOK_ARRAY)
};
// clang-format on

static any_function *member_of(struct JNINativeInterface_ *table, const struct hook *hook)
{
    return (any_function *)((char *)table + hook->offset);
}

static bool install(void)
{
    SCOPED(jvm_release) jniNativeInterface *table = NULL;
    if ((*jvm.jvmti)->GetJNIFunctionTable(jvm.jvmti, &table))
        return false;
    for (const struct hook *hook = HOOKS; hook < HOOKS + COUNT_OF(HOOKS); hook++) {
        *member_of(&next, hook) = *member_of(table, hook);
        *member_of(table, hook) = hook->function;
    }
    quarantines[GLOBAL].real =
        (struct reference_functions){next.NewGlobalRef, next.DeleteGlobalRef};
    quarantines[WEAK_GLOBAL].real =
        (struct reference_functions){next.NewWeakGlobalRef, next.DeleteWeakGlobalRef};
    return !(*jvm.jvmti)->SetJNIFunctionTable(jvm.jvmti, table);
}

/* If another agent has put its hooks over ours they call ours, which must then stay. */
static bool uninstall(void)
{
    SCOPED(jvm_release) jniNativeInterface *table = NULL;
    if ((*jvm.jvmti)->GetJNIFunctionTable(jvm.jvmti, &table))
        return false;
    for (const struct hook *hook = HOOKS; hook < HOOKS + COUNT_OF(HOOKS); hook++) {
        if (*member_of(table, hook) != hook->function)
            return false;
        *member_of(table, hook) = *member_of(&next, hook);
    }
    return !(*jvm.jvmti)->SetJNIFunctionTable(jvm.jvmti, table);
}

const char *jni_ledger_start(JNIEnv *jni, const struct recorder *recorder)
{
    for (size_t i = 0; i < KINDS; i++)
        hf_intern_name(recorder->recording, KIND_NAMES[i], &kinds[i]);
    last_id = 0;
    if (!(tags = jvm_new_environment()) ||
        (*tags)->AddCapabilities(tags, &(jvmtiCapabilities){.can_tag_objects = 1}))
        return "this JVM does not let agents tag its objects";
    hf_ledger_switch(recorder->recording, true);
    jclass class = (*jni)->FindClass(jni, "java/lang/Void");
    jobject filler = jvm_threw(jni) ? NULL : jvm.plain->NewGlobalRef(jni, class);
    quarantines[GLOBAL].filler = quarantines[WEAK_GLOBAL].filler = filler;
    attachments += !installed && jvm.has_been_attached;
    installed = installed || (filler && install());
    return installed && filler ? NULL : "the JVM does not let its JNI functions be replaced";
}

void jni_ledger_stop(JNIEnv *jni)
{
    installed = installed && !uninstall();
    for (size_t i = 0; i < COUNT_OF(quarantines); i++)
        quarantine_empty(&quarantines[i], jni);
    jvm.plain->DeleteGlobalRef(jni, quarantines[GLOBAL].filler);
    quarantines[GLOBAL].filler = NULL;
    if (tags)
        (*tags)->DisposeEnvironment(tags);
    tags = NULL;
}
