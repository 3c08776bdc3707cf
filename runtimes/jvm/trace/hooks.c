/* Any Java code can call a hook with any numbers, so each is checked. */
#include "jvm/trace/hooks.h"

#include "common/notes.h"
#include "jvm/sites.h"
#include "jvm/trace/frame_sync.h"
#include "jvm/trace/members.h"
#include "jvm/trace/state.h"

#include <string.h>

#define HOT static inline __attribute__((always_inline))
#define WATCH_DEPTH 32
#define LONGEST_TEXT 100 /* in chars, of up to three bytes each */

/* Who is reporting. All are NULL if nothing should be. */
struct caller {
    struct woven_method *method;
    struct java_strand *own;
    const struct site *site;
};

HOT struct caller find_caller(JNIEnv *jni, jint number, jlong thread)
{
    struct woven_method *method = woven_methods[(uint32_t)number % MOST_WOVEN_METHODS];
    uint32_t generation = trace.generation;
    if (!method || method->generation != generation || !generation)
        return (struct caller){0};
    struct java_strand *own = own_strand(jni, thread, generation);
    if (thread && own)
        own->is_mounting = atomic_load_explicit(&method->may_be_mounting, memory_order_relaxed);
    return (struct caller){own ? method : NULL, own, NULL};
}

static const struct site *site_at(const struct woven_method *method, jint place)
{
    return method && (uint32_t)place < method->site_count ? &method->sites[place] : NULL;
}

HOT struct caller find_site(JNIEnv *jni, jint number, jint place, jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    caller.site = site_at(caller.method, place);
    return caller.site ? caller : (struct caller){0};
}

HOT struct hf_notice notice_of(struct caller caller, hf_happening kind)
{
    struct hf_notice notice = HF_NOTICE_INIT(kind, &caller.method->known->symbol);
    if (caller.site) {
        notice.location = caller.site->location;
        notice.line = caller.site->line;
    }
    return notice;
}

/* An untraced method may run inside a constructor's call of another, and is no sign of its end. */
HOT void dispatch(struct caller caller, const struct hf_notice *notice)
{
    if (caller.own->may_be_stale && caller.method->traced)
        frame_sync_before_event(caller.own, NULL);
    hf_dispatch(caller.own->strand, notice);
}

/* The number that Object.toString() shows. Unlike a tag, it costs the collector nothing. */
static hf_id identity_of(jobject object)
{
    jint hash = 0;
    if (object)
        (*trace.jvmti)->GetObjectHashCode(trace.jvmti, object, &hash);
    return object && !hash ? UNIDENTIFIED : (uint32_t)hash;
}

static struct hf_value describe(JNIEnv *jni, jobject object)
{
    struct known *class = object ? known_class((*jni)->GetObjectClass(jni, object)) : NULL;
    return (struct hf_value){HF_OBJECT, .object = identity_of(object),
                             class ? &class->symbol : NULL, NULL};
}

static bool is_of_class(const struct hf_value *value, const char *name)
{
    return value->class_of && strcmp(value->class_of->class_name, name) == 0;
}

/* ---- Calls ---- */

static void JNICALL enter(JNIEnv *jni, UNUSED jclass hooks, jint number, jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    if (!caller.method)
        return;
    if (caller.own->may_be_stale)
        frame_sync_before_entry(caller.own, caller.method->known);
    hf_dispatch_entry(caller.own->strand, &caller.method->known->symbol);
}

HOT void report_exit(struct caller caller, struct hf_value result)
{
    if (caller.own->may_be_stale)
        frame_sync_before_event(caller.own, NULL);
    hf_dispatch_exit(caller.own->strand, &caller.method->known->symbol, result.type, result.object);
}

static void JNICALL exit_plainly(JNIEnv *jni, UNUSED jclass hooks, jint number, jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    if (caller.method)
        report_exit(caller, (struct hf_value){.type = HF_NO_VALUE});
}

static void JNICALL exit_integer(JNIEnv *jni, UNUSED jclass hooks, jlong result, jint number,
                                 jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    if (caller.method)
        report_exit(caller, (struct hf_value){caller.method->result, .integer = result});
}

static void JNICALL exit_real(JNIEnv *jni, UNUSED jclass hooks, jdouble result, jint number,
                              jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    if (caller.method)
        report_exit(caller, (struct hf_value){caller.method->result, .real = result});
}

/* To say which object it is would take longer than all the rest. */
static void JNICALL exit_object(JNIEnv *jni, UNUSED jclass hooks, jobject result, jint number,
                                jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    if (caller.method && caller.method->traced & TRACE_FIELDS) {
        struct hf_notice notice = notice_of(caller, HF_EXITED);
        notice.value = describe(jni, result);
        dispatch(caller, &notice);
    } else if (caller.method) {
        report_exit(caller, (struct hf_value){HF_OBJECT, .object = result ? UNIDENTIFIED : 0});
    }
}

static void JNICALL delegate(JNIEnv *jni, UNUSED jclass hooks, jint number, jint place,
                             jlong thread)
{
    struct caller caller = find_site(jni, number, place, thread);
    if (!caller.site || caller.site->opcode != OP_INVOKESPECIAL || !caller.site->called)
        return;
    if (caller.own->may_be_stale)
        frame_sync_before_event(caller.own, NULL);
    frame_sync_before_delegation(caller.own, caller.site->called);
}

static void JNICALL delegated(JNIEnv *jni, UNUSED jclass hooks, jint number, jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    if (caller.method)
        frame_sync_after_delegation(caller.own);
}

/* ---- Exceptions ---- */

/* An exception is first seen in a handler. Unless it has just come out of a traced callee, it was
 * thrown at the site, or by untraced code that the site called. */
static struct hf_value meet_exception(JNIEnv *jni, struct caller caller, jobject object)
{
    struct hf_value exception = describe(jni, object);
    bool is_new = exception.object != caller.own->in_flight ||
                  (caller.site && caller.site->opcode == OP_ATHROW);
    caller.own->must_sync |= is_of_class(&exception, "java.lang.StackOverflowError") && is_new;
    frame_sync_before_event(caller.own, &exception);
    if (is_new && caller.method->traced & TRACE_EXCEPTIONS) {
        struct hf_notice notice = notice_of(caller, HF_THROWN);
        notice.value = exception;
        hf_dispatch(caller.own->strand, &notice);
    }
    return exception;
}

static void JNICALL unwind(JNIEnv *jni, UNUSED jclass hooks, jobject exception, jint thrown_at,
                           jint number, jlong thread)
{
    struct caller caller = find_caller(jni, number, thread);
    if (!caller.method)
        return;
    caller.site = site_at(caller.method, thrown_at);
    struct hf_notice notice = notice_of(caller, HF_UNWOUND);
    notice.value = meet_exception(jni, caller, exception);
    hf_dispatch(caller.own->strand, &notice);
    frame_sync_after_unwind(caller.own, &notice.value);
}

static void JNICALL caught(JNIEnv *jni, UNUSED jclass hooks, jobject exception, jint thrown_at,
                           jint number, jint place, jlong thread)
{
    struct caller caller = find_site(jni, number, place, thread);
    if (!caller.site)
        return;
    struct hf_notice notice = notice_of(caller, HF_CAUGHT);
    caller.site = site_at(caller.method, thrown_at);
    notice.value = meet_exception(jni, caller, exception);
    hf_dispatch(caller.own->strand, &notice);
}

/* ---- Lines, branches and callees ---- */

static void JNICALL move(JNIEnv *jni, UNUSED jclass hooks, jint number, jint place, jlong thread)
{
    struct caller caller = find_site(jni, number, place, thread);
    if (!caller.site)
        return;
    struct hf_notice notice = notice_of(caller, HF_MOVED);
    dispatch(caller, &notice);
}

static int compare_keys(const void *key, const void *row)
{
    int32_t other = ((const struct switch_case *)row)->key;
    return (*(const jint *)key > other) - (*(const jint *)key < other);
}

static int64_t offset_followed(const struct site *site, jint left, jint right)
{
    unsigned opcode = site->opcode;
    if (is_switch(opcode) && site->table) {
        const struct switch_case *found =
            bsearch(&left, site->table->cases, site->table->count, sizeof *found, compare_keys);
        return found ? found->offset : site->table->otherwise;
    }
    if (!is_conditional(opcode))
        return is_jump(opcode) ? site->offset : 0;
    /* They come as eq, ne, lt, ge, gt, le, and round again. */
    unsigned condition = opcode >= OP_IFNULL ? opcode - OP_IFNULL : (opcode - OP_IFEQ) % 6;
    const bool holds[] = {left == right, (left < right), (left > right)};
    return holds[condition / 2] != condition % 2 ? site->offset : 0;
}

static void JNICALL test(JNIEnv *jni, UNUSED jclass hooks, jint left, jint right, jint number,
                         jint place, jlong thread)
{
    struct caller caller = find_site(jni, number, place, thread);
    if (!caller.site)
        return;
    struct hf_notice notice = notice_of(caller, HF_BRANCHED);
    notice.offset = offset_followed(caller.site, left, right);
    dispatch(caller, &notice);
}

static void JNICALL compare(JNIEnv *jni, jclass hooks, jobject left, jobject right, jint number,
                            jint place, jlong thread)
{
    bool are_same = left && right ? (*jni)->IsSameObject(jni, left, right) : left == right;
    test(jni, hooks, are_same, true, number, place, thread);
}

static void JNICALL invoke(JNIEnv *jni, UNUSED jclass hooks, jobject receiver, jint number,
                           jint place, jlong thread)
{
    struct caller caller = find_site(jni, number, place, thread);
    if (!caller.site || !receiver ||
        !op_in(caller.site->opcode, OP_INVOKEVIRTUAL, OP_INVOKEINTERFACE) || !caller.site->called)
        return;
    jclass class = (*jni)->GetObjectClass(jni, receiver);
    struct known *known = known_class(class);
    struct known *callee = selected_method(jni, caller.site->called, class, known);
    struct hf_notice notice = notice_of(caller, HF_INVOKED);
    notice.member = callee ? &callee->symbol : NULL;
    notice.value =
        (struct hf_value){HF_OBJECT, .object = UNIDENTIFIED, known ? &known->symbol : NULL, NULL};
    dispatch(caller, &notice);
}

/* ---- Fields ---- */

static void mark_stale(const struct woven_method *method)
{
    struct known *class = catalog_known(method->known->symbol.class_name, NULL, NULL);
    if (class && !atomic_exchange(&class->is_stale, true))
        trace.has_stale_classes = true;
}

/* False if the access is not to be reported: its field only shares a watched one's name. */
static bool find_field(JNIEnv *jni, struct caller caller, jobject holder, struct known **field)
{
    const struct site *site = caller.site;
    if (!site || !is_field_access(site->opcode) || !site->field)
        return false;
    if (!(*field = site->field->declared_as)) {
        bool is_class = site->opcode < OP_GETFIELD || !holder;
        if (holder && is_class && (*trace.jvmti)->GetClassStatus(trace.jvmti, holder, &(jint){0}))
            return false;
        *field = declared_field(jni, site->field,
                                is_class ? holder : (*jni)->GetObjectClass(jni, holder));
    }
    if ((*field)->watched_in == caller.method->generation || caller.method->traced & TRACE_FIELDS)
        return true;
    if (!atomic_load_explicit(&caller.method->is_stale, memory_order_relaxed)) {
        caller.method->is_stale = true;
        mark_stale(caller.method);
    }
    return false;
}

static void report_field(JNIEnv *jni, struct caller caller, jobject holder, struct hf_value value,
                         jobject object)
{
    struct known *field = NULL;
    char text[3 * LONGEST_TEXT + sizeof "..."] = "";
    if (!find_field(jni, caller, holder, &field))
        return;
    const struct site *site = caller.site;
    struct hf_notice notice =
        notice_of(caller, is_field_write(site->opcode) ? HF_FIELD_WRITTEN : HF_FIELD_READ);
    notice.member = &field->symbol;
    notice.offset = site->use == USE_ADDS      ? HF_READ_TO_ADD
                    : site->use == USE_MAY_ADD ? HF_READ_TO_PASS_ON
                                               : 0;
    if (site->opcode >= OP_GETFIELD)
        notice.object = holder ? identity_of(holder) : UNIDENTIFIED;
    notice.value = value.type == HF_OBJECT ? describe(jni, object) : value;
    notice.value.type = value.type == HF_OBJECT ? HF_OBJECT : site->letter;
    if (site->is_watched && field->watched_in == caller.method->generation) {
        USING_RECORDER(recorder);
        if (!recorder)
            return;
        jint depth = recorder->settings.full_stacks ? MOST_JAVA_FRAMES : WATCH_DEPTH;
        if (!caller.own->is_mounting)
            notice.stack =
                intern_callers(jni, recorder, strands_own_thread(jni), HOOK_FRAMES, depth);
        if (is_of_class(&notice.value, "java.lang.String")) {
            jsize length = (*jni)->GetStringLength(jni, object);
            (*jni)->GetStringUTFRegion(jni, object, 0,
                                       length < LONGEST_TEXT ? length : LONGEST_TEXT, text);
            if (length > LONGEST_TEXT)
                memcpy(text + strlen(text), "...", sizeof "...");
            notice.value.text = text;
        }
    }
    dispatch(caller, &notice);
}

static void JNICALL field_integer(JNIEnv *jni, UNUSED jclass hooks, jlong value, jobject holder,
                                  jint number, jint place, jlong thread)
{
    report_field(jni, find_site(jni, number, place, thread), holder,
                 (struct hf_value){HF_LONG, .integer = value}, NULL);
}

static void JNICALL field_real(JNIEnv *jni, UNUSED jclass hooks, jdouble value, jobject holder,
                               jint number, jint place, jlong thread)
{
    report_field(jni, find_site(jni, number, place, thread), holder,
                 (struct hf_value){HF_DOUBLE, .real = value}, NULL);
}

static void JNICALL field_object(JNIEnv *jni, UNUSED jclass hooks, jobject value, jobject holder,
                                 jint number, jint place, jlong thread)
{
    report_field(jni, find_site(jni, number, place, thread), holder,
                 (struct hf_value){.type = HF_OBJECT}, value);
}

void *const HOOK_FUNCTIONS[HOOK_COUNT] = {
    [HOOK_ENTER] = (void *)enter,
    [HOOK_EXIT] = (void *)exit_plainly,
    [HOOK_EXIT_INTEGER] = (void *)exit_integer,
    [HOOK_EXIT_REAL] = (void *)exit_real,
    [HOOK_EXIT_OBJECT] = (void *)exit_object,
    [HOOK_FIELD_INTEGER] = (void *)field_integer,
    [HOOK_FIELD_REAL] = (void *)field_real,
    [HOOK_FIELD_OBJECT] = (void *)field_object,
    [HOOK_UNWIND] = (void *)unwind,
    [HOOK_CATCH] = (void *)caught,
    [HOOK_MOVE] = (void *)move,
    [HOOK_TEST] = (void *)test,
    [HOOK_COMPARE] = (void *)compare,
    [HOOK_INVOKE] = (void *)invoke,
    [HOOK_DELEGATE] = (void *)delegate,
    [HOOK_DELEGATED] = (void *)delegated,
};
