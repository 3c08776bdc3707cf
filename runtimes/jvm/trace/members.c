#include "jvm/trace/members.h"

#include "jvm/trace/state.h"

#include <string.h>

#define MOST_SUPERTYPES 256
#define CACHE_BITS 14

struct loaded_classes loaded_classes(JNIEnv *jni)
{
    struct loaded_classes loaded = {0};
    if ((*jni)->PushLocalFrame(jni, 16) != JNI_OK) {
        jvm_threw(jni);
        return loaded;
    }
    loaded.jni = jni;
    (*trace.jvmti)->GetLoadedClasses(trace.jvmti, &loaded.count, &loaded.at);
    jvm_allow_references(jni);
    return loaded;
}

void loaded_classes_free(struct loaded_classes *loaded)
{
    jvm_free(loaded->at);
    if (loaded->jni)
        (*loaded->jni)->PopLocalFrame(loaded->jni, NULL);
}

bool any_field_name(jclass class, name_test *test, void *context)
{
    jvmtiEnv *jvmti = trace.jvmti;
    SCOPED(jvm_release) jfieldID *fields = NULL;
    jint count = 0;
    (*jvmti)->GetClassFields(jvmti, class, &count, &fields);
    for (jint i = 0; i < count; i++) {
        SCOPED(jvm_release) char *name = NULL;
        if (!(*jvmti)->GetFieldName(jvmti, class, fields[i], &name, NULL, NULL) &&
            test(context, name))
            return true;
    }
    return false;
}

bool any_method_name(jclass class, name_test *test, void *context)
{
    jvmtiEnv *jvmti = trace.jvmti;
    SCOPED(jvm_release) jmethodID *methods = NULL;
    jint count = 0;
    (*jvmti)->GetClassMethods(jvmti, class, &count, &methods);
    for (jint i = 0; i < count; i++) {
        SCOPED(jvm_release) char *name = NULL;
        if (!(*jvmti)->GetMethodName(jvmti, methods[i], &name, NULL, NULL) && test(context, name))
            return true;
    }
    return false;
}

struct known *known_class(jclass class)
{
    jlong tag = 0;
    (*trace.jvmti)->GetTag(trace.jvmti, class, &tag);
    if (tag)
        return (struct known *)(intptr_t)tag;
    char name[LONGEST_CLASS_NAME];
    jvm_class_name(class, name);
    struct known *known = *name ? catalog_known(name, NULL, NULL) : NULL;
    (*trace.jvmti)->SetTag(trace.jvmti, class, (intptr_t)known);
    return known;
}

static struct known *look_up_method(JNIEnv *jni, jmethodID method)
{
    jvmtiEnv *jvmti = jvm.jvmti;
    jclass class = NULL;
    SCOPED(jvm_release) char *name = NULL;
    SCOPED(jvm_release) char *file = NULL;
    if ((*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) ||
        (*jvmti)->GetMethodDeclaringClass(jvmti, method, &class))
        return NULL;
    const struct known *owner = known_class(class);
    (*jvmti)->GetSourceFileName(jvmti, class, &file);
    (*jni)->DeleteLocalRef(jni, class);
    return owner ? catalog_known(owner->symbol.class_name, name, file) : NULL;
}

/* As with sites, a row whose halves do not match is merely a miss. */
struct known *known_method(JNIEnv *jni, jmethodID method)
{
    static struct {
        _Atomic uint64_t check;
        _Atomic(struct known *) known;
    } rows[1 << CACHE_BITS];
    uint64_t mixed = (uintptr_t)method * 0x9e3779b97f4a7c15U;
    __auto_type row = &rows[mixed >> (64 - CACHE_BITS)];
    struct known *known = row->known;
    if (row->check != mixed + (uintptr_t)known) {
        row->known = known = look_up_method(jni, method);
        row->check = mixed + (uintptr_t)known;
    }
    return known;
}

/* ---- Resolution, as in sections 5.4.3 to 5.4.6 of the JVM specification ---- */

/* A class and its superclasses, innermost first, and then their interfaces. */
struct supertypes {
    JNIEnv *jni; /* if it has a frame of references to pop */
    jclass at[MOST_SUPERTYPES];
    size_t class_count;
    size_t count;
};

static void add_interfaces(struct supertypes *types, jclass class)
{
    JNIEnv *jni = types->jni;
    SCOPED(jvm_release) jclass *interfaces = NULL;
    jint count = 0;
    (*trace.jvmti)->GetImplementedInterfaces(trace.jvmti, class, &count, &interfaces);
    for (jint i = 0; i < count; i++) {
        size_t same = types->class_count;
        while (same < types->count && !(*jni)->IsSameObject(jni, types->at[same], interfaces[i]))
            same++;
        if (same == types->count && same < MOST_SUPERTYPES)
            types->at[types->count++] = interfaces[i];
        else
            (*jni)->DeleteLocalRef(jni, interfaces[i]);
    }
}

static void find_supertypes(JNIEnv *jni, jclass class, struct supertypes *types)
{
    if ((*jni)->PushLocalFrame(jni, 2 * MOST_SUPERTYPES) != JNI_OK) {
        jvm_threw(jni);
        return;
    }
    types->jni = jni;
    for (; class && types->count < MOST_SUPERTYPES; class = (*jni)->GetSuperclass(jni, class))
        types->at[types->count++] = class;
    types->class_count = types->count;
    for (size_t i = 0; i < types->count; i++)
        add_interfaces(types, types->at[i]);
}

static void supertypes_free(struct supertypes *types)
{
    if (types->jni)
        (*types->jni)->PopLocalFrame(types->jni, NULL);
}

static const char *name_of(jclass class)
{
    const struct known *known = known_class(class);
    return known ? known->symbol.class_name : "";
}

/* `count` if it is not there. */
static size_t place_of(const struct supertypes *types, const char *name)
{
    size_t place = 0;
    while (place < types->count && strcmp(name_of(types->at[place]), name) != 0)
        place++;
    return place;
}

static bool is_named(void *wanted, const char *name)
{
    return strcmp(wanted, name) == 0;
}

struct known *declared_field(JNIEnv *jni, struct known *named, jclass class)
{
    struct known *field = named->declared_as;
    if (field || !class)
        return field ? field : named;
    SCOPED(supertypes_free) struct supertypes types = {0};
    find_supertypes(jni, class, &types);
    size_t place = place_of(&types, named->symbol.class_name);
    while (place < types.count &&
           !any_field_name(types.at[place], is_named, (char *)named->symbol.name))
        place++;
    if (place < types.count)
        field = catalog_known(name_of(types.at[place]), named->symbol.name, NULL);
    field = field ? field : named;
    named->declared_as = field;
    return field;
}

struct declared {
    jmethodID id; /* NULL if there is none */
    jint access;
    jclass class;
};

static struct declared instance_method(jclass class, const struct called *called)
{
    jvmtiEnv *jvmti = trace.jvmti;
    SCOPED(jvm_release) jmethodID *methods = NULL;
    jint count = 0;
    (*jvmti)->GetClassMethods(jvmti, class, &count, &methods);
    for (jint i = 0; i < count; i++) {
        SCOPED(jvm_release) char *name = NULL;
        SCOPED(jvm_release) char *descriptor = NULL;
        jint access = 0;
        if (!(*jvmti)->GetMethodName(jvmti, methods[i], &name, &descriptor, NULL) &&
            strcmp(name, called->name) == 0 && strcmp(descriptor, called->descriptor) == 0 &&
            !(*jvmti)->GetMethodModifiers(jvmti, methods[i], &access) && !(access & ACCESS_STATIC))
            return (struct declared){methods[i], access, class};
    }
    return (struct declared){0};
}

static bool share_a_package(jclass first, jclass second)
{
    const char *name = name_of(first);
    const char *other = name_of(second);
    const char *dot = strrchr(name, '.');
    size_t length = dot ? (size_t)(dot + 1 - name) : 0;
    return strncmp(name, other, length) == 0 && !strchr(other + length, '.');
}

/* The last to override the one that is resolved, going down from the class at `place`. */
static struct declared find_overrider(const struct supertypes *types, size_t place,
                                      struct declared best, const struct called *called)
{
    bool is_open = !best.id || best.access & (ACCESS_PUBLIC | ACCESS_PROTECTED);
    while (!(best.access & ACCESS_PRIVATE) && place--) {
        struct declared next = instance_method(types->at[place], called);
        if (!next.id || next.access & ACCESS_PRIVATE ||
            !(is_open || share_a_package(best.class, next.class)))
            continue;
        best = next;
        is_open |= (next.access & (ACCESS_PUBLIC | ACCESS_PROTECTED)) != 0;
    }
    return best;
}

static struct declared find_default(const struct supertypes *types, const struct called *called)
{
    struct declared best = {0};
    for (size_t i = types->class_count; i < types->count; i++) {
        struct declared next = instance_method(types->at[i], called);
        if (next.id && !(next.access & (ACCESS_PRIVATE | ACCESS_ABSTRACT)) &&
            (!best.id || (*types->jni)->IsAssignableFrom(types->jni, next.class, best.class)))
            best = next;
    }
    return best;
}

static jmethodID select_method(JNIEnv *jni, const struct called *called, jclass receiver)
{
    SCOPED(supertypes_free) struct supertypes types = {0};
    find_supertypes(jni, receiver, &types);
    size_t place = place_of(&types, called->owner);
    struct declared best = {0};
    if (place >= types.class_count && place < types.count) {
        struct declared own = instance_method(types.at[place], called);
        if (own.access & ACCESS_PRIVATE)
            return own.id;
    }
    while (place < types.class_count && !(best = instance_method(types.at[place], called)).id)
        place++;
    best = find_overrider(&types, best.id ? place : types.class_count, best, called);
    return best.id ? best.id : find_default(&types, called).id;
}

struct callee {
    const struct known *receiver;
    struct known *method;
    struct callee *next;
};

/* A method handle's invoke() matches no declaration, and goes by the name that it was called. */
struct known *selected_method(JNIEnv *jni, struct called *called, jclass receiver,
                              const struct known *receiver_known)
{
    for (const struct callee *callee = called->callees; callee; callee = callee->next)
        if (callee->receiver == receiver_known)
            return callee->method;
    jmethodID id = select_method(jni, called, receiver);
    struct known *method =
        id ? known_method(jni, id) : catalog_known(called->owner, called->name, NULL);
    struct callee *callee = malloc(sizeof *callee);
    if (callee) {
        *callee = (struct callee){receiver_known, method, called->callees};
        while (!atomic_compare_exchange_weak(&called->callees, &callee->next, callee))
            continue;
    }
    return method;
}
