#include "jvm/roots/stack_roots.h"

#include "common/monotonic.h"
#include "common/notes.h"
#include "jvm/class_bytes.h"
#include "jvm/headroom.h"
#include "jvm/sites.h"
#include "jvm/variables.h"

#define MOST_ROOTS 32768
#define MOST_TAGS 50000 /* since each costs every collection a little */
#define MOST_NEW_CLASSES 4096
#define KNOWN_NAMES 16384

/* A class's tag has its name above this bit, and every tag its object's number below. */
#define NAME_SHIFT 36
#define NUMBER_MASK (((jlong)1 << NAME_SHIFT) - 1)

struct stack_root {
    jvmtiHeapReferenceInfoStackLocal place;
    jlong tag;
    hf_name class_name;
};

/* A row of a cache, which a later one may take. */
struct known_name {
    uint64_t key;
    hf_name name;
};

/* HotSpot reports the stacks first, and to go past them would cost a pass over the heap. */
static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size,
                                 // NOLINTNEXTLINE(readability-non-const-parameter): JVMTI's
                                 jlong *tag, jlong *referrer_tag, jint length, void *context)
{
    (void)referrer_class_tag, (void)size, (void)referrer_tag, (void)length;
    struct stack_roots *roots = context;
    roots->collection = *roots->collection_count;
    if (kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL || kind == JVMTI_HEAP_REFERENCE_SYSTEM_CLASS)
        return JVMTI_VISIT_ABORT;
    if (kind != JVMTI_HEAP_REFERENCE_STACK_LOCAL)
        return 0;
    if (roots->count == MOST_ROOTS ||
        !make_room(&roots->at, roots->count, &roots->capacity, sizeof *roots->at)) {
        roots->unscanned++;
        return 0;
    }
    *tag = *tag ? *tag : ++roots->last_tag & NUMBER_MASK;
    roots->at[roots->count++] =
        (struct stack_root){info->stack_local, *tag, (hf_name)(class_tag >> NAME_SHIFT)};
    return 0;
}

static void dispose(jvmtiEnv **jvmti)
{
    if (*jvmti)
        (**jvmti)->DisposeEnvironment(*jvmti);
    *jvmti = NULL;
}

static bool has_tags(struct stack_roots *roots)
{
    if (roots->last_tag - roots->first_tag > MOST_TAGS)
        dispose(&roots->tags);
    if (roots->tags)
        return true;
    roots->first_tag = roots->last_tag;
    roots->tags = jvm_new_environment();
    if (roots->tags)
        jvm_add_virtual_thread_capability(roots->tags);
    return roots->tags &&
           !(*roots->tags)
                ->AddCapabilities(roots->tags, &(jvmtiCapabilities){.can_tag_objects = 1});
}

double stack_roots_read(struct stack_roots *roots, const _Atomic uint64_t *collection_count,
                        uint64_t *collection)
{
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    double start = monotonic_seconds();
    roots->count = roots->unscanned = 0;
    roots->collection_count = collection_count;
    roots->collection = *collection_count;
    uint64_t frames = 0;
    if (!heap_has_room_for_frames(roots->jni, &frames))
        roots->unscanned = frames;
    else if (has_tags(roots))
        (*roots->tags)->FollowReferences(roots->tags, 0, NULL, NULL, &callbacks, roots);
    *collection = roots->collection;
    return monotonic_seconds() - start;
}

static hf_name tag_class_of(struct stack_roots *roots, jobject object)
{
    JNIEnv *jni = roots->jni;
    jclass class = (*jni)->GetObjectClass(jni, object);
    jlong tag = 0;
    (*roots->tags)->GetTag(roots->tags, class, &tag);
    if (!(tag >> NAME_SHIFT)) {
        tag = (tag ? tag : ++roots->last_tag & NUMBER_MASK) |
              (jlong)intern_class(roots->recorder, class) << NAME_SHIFT;
        (*roots->tags)->SetTag(roots->tags, class, tag);
    }
    (*jni)->DeleteLocalRef(jni, class);
    return (hf_name)(tag >> NAME_SHIFT);
}

/* A class is known by its tag from the second time that one of its objects is a root. */
static void name_new_classes(struct stack_roots *roots)
{
    static jlong wanted[MOST_NEW_CLASSES];
    jint count = 0;
    for (size_t i = 0; i < roots->count && count < MOST_NEW_CLASSES; i++)
        if (!roots->at[i].class_name)
            wanted[count++] = roots->at[i].tag;
    SCOPED(jvm_release) jobject *objects = NULL;
    SCOPED(jvm_release) jlong *tags = NULL;
    if (!count ||
        (*roots->tags)->GetObjectsWithTags(roots->tags, count, wanted, &count, &objects, &tags))
        return;
    for (jint i = 0; i < count; i++) {
        hf_name name = i && tags[i] == tags[i - 1] ? 0 : tag_class_of(roots, objects[i]);
        for (size_t j = 0; name && j < roots->count; j++)
            roots->at[j].class_name = roots->at[j].tag == tags[i] ? name : roots->at[j].class_name;
        (*roots->jni)->DeleteLocalRef(roots->jni, objects[i]);
    }
}

static struct known_name *row_for(struct known_name *cache, uint64_t key)
{
    return &cache[(key * 0x9e3779b97f4a7c15U >> 32) % KNOWN_NAMES];
}

static hf_name variable_of(struct stack_roots *roots, struct open_class *class,
                           const jvmtiHeapReferenceInfoStackLocal *place)
{
    uint64_t key = ((uintptr_t)place->method << 16 | (uint16_t)place->location) * 65599 +
                   (uint32_t)place->slot;
    struct known_name *known = row_for(roots->variables, key);
    jclass owner = NULL;
    if (known->key == key)
        return known->name;
    char name[HF_LONGEST_NAME] = "";
    if (!(*jvm.jvmti)->GetMethodDeclaringClass(jvm.jvmti, place->method, &owner) &&
        open_class(class, roots->class_files, roots->jni, owner))
        name_variable(class, running_code(class, place->method), place->location, place->slot,
                      name);
    (*roots->jni)->DeleteLocalRef(roots->jni, owner);
    *known = (struct known_name){key, noted_name(roots->recorder->recording, name)};
    return known->name;
}

static void name_threads(struct stack_roots *roots)
{
    JNIEnv *jni = roots->jni;
    SCOPED(jvm_release) jthread *threads = NULL;
    jint count = 0;
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    jfieldID field = class ? (*jni)->GetFieldID(jni, class, "tid", "J") : NULL;
    if (jvm_threw(jni) || (*jvm.jvmti)->GetAllThreads(jvm.jvmti, &count, &threads))
        return;
    jvm_allow_references(jni);
    for (jint i = 0; i < count; i++) {
        uint64_t id = (uint64_t)(*jni)->GetLongField(jni, threads[i], field);
        struct known_name *known = row_for(roots->threads, id);
        jvmtiThreadInfo info = {0};
        if (known->key != id && !(*jvm.jvmti)->GetThreadInfo(jvm.jvmti, threads[i], &info))
            *known = (struct known_name){id, noted_name(roots->recorder->recording, info.name)};
        jvm_free(info.name);
        (*jni)->DeleteLocalRef(jni, info.thread_group);
        (*jni)->DeleteLocalRef(jni, info.context_class_loader);
        (*jni)->DeleteLocalRef(jni, threads[i]);
    }
}

static void record_all(struct stack_roots *roots, hf_roots *ring)
{
    struct open_class class = {0};
    bool has_looked = false;
    for (const struct stack_root *root = roots->at; root < roots->at + roots->count; root++) {
        const jvmtiHeapReferenceInfoStackLocal *place = &root->place;
        bool is_new_thread = root == roots->at || place->thread_id != root[-1].place.thread_id;
        const struct known_name *thread = row_for(roots->threads, (uint64_t)place->thread_id);
        if (thread->key != (uint64_t)place->thread_id && !has_looked) {
            name_threads(roots);
            has_looked = true;
        }
        if (is_new_thread)
            hf_roots_thread(ring, place->thread_id,
                            thread->key == (uint64_t)place->thread_id ? thread->name : 0);
        if (is_new_thread || place->depth != root[-1].place.depth)
            hf_roots_frame(ring,
                           &(struct hf_root_frame){
                               sizeof(struct hf_root_frame), (uint32_t)place->depth,
                               .site = site_of(roots->jni, roots->recorder,
                                               (jvmtiFrameInfo){place->method, place->location})});
        hf_roots_add(ring, &(struct hf_root){sizeof(struct hf_root), HF_IN_LOCAL, place->slot,
                                             (uint64_t)(root->tag & NUMBER_MASK),
                                             .variable = variable_of(roots, &class, place),
                                             .class_name = root->class_name});
    }
    close_class(&class, roots->jni);
}

void stack_roots_record(struct stack_roots *roots, hf_roots *ring)
{
    JNIEnv *jni = roots->jni;
    if (!roots->variables &&
        (roots->variables = calloc((size_t)2 * KNOWN_NAMES, sizeof *roots->variables))) {
        roots->threads = roots->variables + KNOWN_NAMES;
        if ((roots->class_files = jvm_new_environment()) &&
            !class_bytes_prepare(roots->class_files))
            dispose(&roots->class_files);
    }
    if (roots->variables && (*jni)->PushLocalFrame(jni, MOST_NEW_CLASSES) == JNI_OK) {
        name_new_classes(roots);
        record_all(roots, ring);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    jvm_threw(jni);
    hf_roots_end(ring, roots->unscanned);
}

void stack_roots_free(struct stack_roots *roots)
{
    dispose(&roots->tags);
    dispose(&roots->class_files);
    free(roots->at);
    free(roots->variables);
}
