#include "jvm/trace/transformer.h"

#include "jvm/headroom.h"
#include "jvm/trace/class_weaver.h"
#include "jvm/trace/members.h"
#include "jvm/trace/selection.h"
#include "jvm/trace/state.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Each batch stops the program once, and makes the JVM look through all its compiled code. */
#define BATCH_SIZE 512

static atomic_bool is_weaving;
static atomic_int weavers;

/* JDK 8 shows agents its lambdas' classes, which cannot refer to themselves by name. */
static bool is_anonymous(const char *name, const struct class_file *file)
{
    return jvm.version == 8 && !name &&
           memmem(file->name.at, file->name.size, "Lambda", strlen("Lambda"));
}

void JNICALL transformer_on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined,
                                       jobject loader, const char *name, jobject domain, jint size,
                                       const unsigned char *bytes, jint *new_size,
                                       unsigned char **new_bytes)
{
    (void)redefined, (void)domain;
    SCOPED(class_file_free) struct class_file file = {0};
    SCOPED_BYTES(woven);
    weavers++;
    if (is_weaving && class_file_open(&file, bytes, (size_t)size) && !is_anonymous(name, &file) &&
        weave_class(jni, loader, &file, &woven) &&
        !(*jvmti)->Allocate(jvmti, (jlong)woven.size, new_bytes)) {
        memcpy(*new_bytes, woven.at, woven.size);
        *new_size = (jint)woven.size;
    }
    weavers--;
}

static void report_refusal(const struct known *class, jvmtiError error)
{
    SCOPED(jvm_release) char *name = NULL;
    char reason[128];
    (*trace.jvmti)->GetErrorName(trace.jvmti, error, &name);
    snprintf(reason, sizeof reason, "the JVM would not change its class (%s)", name ? name : "");
    selection_note_caveat(class, reason, true);
}

static struct known *known_without_tag(jclass class)
{
    char name[LONGEST_CLASS_NAME];
    jvm_class_name(class, name);
    return catalog_known(name, NULL, NULL);
}

/* One class that fails spoils its batch, which is then tried in halves. */
/* Each new version of a class has its constants on the heap. With no room for them a class keeps
 * the code that it has; hooks that stay in it are silent. */
static void retransform(JNIEnv *jni, const jclass *classes, jint count)
{
    if (count && !heap_has_room())
        (*trace.jvmti)->ForceGarbageCollection(trace.jvmti);
    for (jint done = 0, size = BATCH_SIZE; done < count;) {
        size = size < count - done ? size : count - done;
        jvmtiError error =
            heap_has_room() ? (*trace.jvmti)->RetransformClasses(trace.jvmti, size, classes + done)
                            : JVMTI_ERROR_OUT_OF_MEMORY;
        jvm_threw(jni);
        if (error && size > 1) {
            size /= 2;
            continue;
        }
        if (error && is_weaving)
            report_refusal(known_without_tag(classes[done]), error);
        done += size;
        size = size < BATCH_SIZE / 2 ? 2 * size : BATCH_SIZE;
    }
}

typedef bool class_test(jclass class, struct known *known);

/* The test is asked only of classes that can be changed. */
static void retransform_where(JNIEnv *jni, class_test *test)
{
    SCOPED(loaded_classes_free) struct loaded_classes loaded = loaded_classes(jni);
    jint count = 0;
    for (jint i = 0; i < loaded.count; i++) {
        jboolean is_modifiable = false;
        (*trace.jvmti)->IsModifiableClass(trace.jvmti, loaded.at[i], &is_modifiable);
        struct known *known = is_modifiable ? known_without_tag(loaded.at[i]) : NULL;
        if (known && known->symbol.class_name && !strchr(known->symbol.class_name, '/') &&
            test(loaded.at[i], known))
            loaded.at[count++] = loaded.at[i];
    }
    retransform(jni, loaded.at, count);
}

static bool meet_field(void *class_name, const char *name)
{
    selection_meet_field(class_name, name);
    return false;
}

static bool meet_fields(jclass class, struct known *known)
{
    return any_field_name(class, meet_field, (char *)known->symbol.class_name);
}

static bool is_traced(void *class_name, const char *name)
{
    return selection_traces(class_name, span_of(name));
}

static bool is_linked(jclass class)
{
    jint status = 0;
    (*trace.jvmti)->GetClassStatus(trace.jvmti, class, &status);
    return status & JVMTI_CLASS_STATUS_PREPARED;
}

static bool may_use_watched_field(jclass class)
{
    SCOPED(jvm_release) unsigned char *bytes = NULL;
    SCOPED(class_file_free) struct class_file file = {0};
    jint count = 0;
    jint size = 0;
    return !(*trace.jvmti)->GetConstantPool(trace.jvmti, class, &count, &size, &bytes) &&
           class_file_open_constants(&file, bytes, (size_t)size, (uint32_t)count) &&
           mentions_watched_field(&file);
}

static bool needs_hooks(jclass class, struct known *known)
{
    char *name = (char *)known->symbol.class_name;
    known->seen_in = selection.generation;
    return (selection_may_trace(name) &&
            (!is_linked(class) || any_method_name(class, is_traced, name))) ||
           (selection.has_fields && may_use_watched_field(class));
}

/* One that was part of the way through loading when the hook was set. */
static bool slipped_through(jclass class, struct known *known)
{
    return known->seen_in != selection.generation && needs_hooks(class, known);
}

static bool is_stale(jclass class, struct known *known)
{
    (void)class;
    return atomic_exchange(&known->is_stale, false);
}

static bool has_hooks(jclass class, struct known *known)
{
    (void)class;
    return known->rewritten_in == selection.generation;
}

static jvmtiError set_hook(jvmtiEventMode mode)
{
    return (*trace.jvmti)
        ->SetEventNotificationMode(trace.jvmti, mode, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}

bool transformer_start(JNIEnv *jni)
{
    is_weaving = true;
    if (set_hook(JVMTI_ENABLE))
        return false;
    if (selection.has_fields)
        retransform_where(jni, meet_fields);
    retransform_where(jni, needs_hooks);
    retransform_where(jni, slipped_through);
    return true;
}

void transformer_refresh(JNIEnv *jni)
{
    retransform_where(jni, is_stale);
}

void transformer_stop(JNIEnv *jni)
{
    is_weaving = false;
    set_hook(JVMTI_DISABLE);
    while (weavers)
        usleep(1000);
    if (selection.method_count)
        retransform_where(jni, has_hooks);
    selection.count = 0;
    selection.method_count = 0;
}
