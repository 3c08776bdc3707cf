#include "jvm/trace/class_weaver.h"

#include "jvm/bytecode/hook_class.h"
#include "jvm/bytecode/rewrite.h"
#include "jvm/trace/installation.h"
#include "jvm/trace/selection.h"

#define ANNOTATION(name) "Ljdk/internal/vm/annotation/" name ";"

struct job {
    JNIEnv *jni;
    jobject loader;
    const struct class_file *file;
    struct known *class;
    bool may_trace;
    bool is_first_time; /* in this recording; later times have nothing new to report */
    struct woven_method *current;
    uint32_t method_count;
};

bool mentions_watched_field(const struct class_file *file)
{
    for (uint32_t i = 1; selection.has_fields && i < file->constant_count; i++) {
        if (class_file_tag(file, i) != CONSTANT_FIELD)
            continue;
        struct reference field = class_file_reference(file, i);
        if (selection_may_watch(&field))
            return true;
    }
    return false;
}

static uint32_t choose(void *context, const struct declaration *method)
{
    const struct job *job = context;
    return job->may_trace && selection_traces(job->class->symbol.class_name, method->name)
               ? selection.traced
               : 0;
}

static bool watches(void *context, const struct reference *field, bool is_write)
{
    (void)context;
    return (is_write || selection.reads) && selection_may_watch(field);
}

#define FIRST_TO_ANSWER_WHILE_MOUNTING 25

/* Such a method begins on one thread and ends on another, or runs while JVMTI is held off. */
static bool switches_threads(const struct class_file *file, const struct declaration *method)
{
    return span_equals(file->name, "jdk/internal/vm/Continuation") ||
           has_annotation(file, method, ANNOTATION("ChangesCurrentThread")) ||
           has_annotation(file, method, ANNOTATION("JvmtiMountTransition"));
}

static bool is_intrinsic(const struct class_file *file, const struct declaration *method)
{
    return has_annotation(file, method, ANNOTATION("IntrinsicCandidate")) ||
           has_annotation(file, method, "Ljdk/internal/HotSpotIntrinsicCandidate;");
}

static const char *enrol(void *context, struct plan *plan)
{
    struct job *job = context;
    const struct declaration *method = plan->code->method;
    if (hooks_call(job->file->name, method->name))
        return "the tracer itself calls it";
    if (span_equals(job->file->name, "java/lang/Object") && span_equals(method->name, "<init>"))
        return "HotSpot's compiler crashes if it has a handler";
    if (!job->loader && switches_threads(job->file, method))
        return "it switches between virtual threads";
    if (!hooks_are_visible(job->jni, job->loader))
        return "its class loader hides new classes in java.lang";
    if (!(job->current = catalog_woven(plan)))
        return "the tracer's tables are full";
    plan->number = job->current->number;
    return NULL;
}

static void conclude(void *context, const struct declaration *method, const char *refusal)
{
    struct job *job = context;
    if (refusal) {
        if (job->is_first_time)
            selection_note_caveat(catalog_method_of(job->file, method), refusal, true);
        return;
    }
    job->method_count++;
    job->current->is_stale = false;
    job->current->may_be_mounting = !job->loader && jvm.version < FIRST_TO_ANSWER_WHILE_MOUNTING;
    job->current->generation = selection.generation;
    if (job->current->traced)
        job->current->known->traced_in = selection.generation;
    if (job->is_first_time && !job->loader && is_intrinsic(job->file, method))
        selection_note_caveat(job->current->known,
                              "the JVM may run its own version, whose calls are not seen", false);
}

static void meet_fields(const struct job *job)
{
    for (size_t i = 0; i < selection.count; i++) {
        const struct known *field = selection.patterns[i].field;
        if (field && class_file_declares_field(job->file, field->symbol.name))
            selection_meet_field(job->class->symbol.class_name, field->symbol.name);
    }
}

bool weave_class(JNIEnv *jni, jobject loader, const struct class_file *file, struct bytes *out)
{
    struct job job = {jni, loader, file,
                      .class = catalog_known(catalog_name(file->name), NULL, NULL)};
    if (!job.class || !job.class->symbol.class_name || span_equals(file->name, HOOK_CLASS))
        return false;
    job.class->seen_in = selection.generation;
    job.may_trace = selection_may_trace(job.class->symbol.class_name);
    job.is_first_time = job.class->rewritten_in != selection.generation;
    meet_fields(&job);
    struct rewriter rewriter = {LONGEST_SHORT_JUMP,
                                &job,
                                choose,
                                mentions_watched_field(file) ? watches : NULL,
                                enrol,
                                conclude};
    if ((!job.may_trace && !rewriter.watches) || !rewrite_class(file, &rewriter, out))
        return false;
    job.class->rewritten_in = selection.generation;
    if (job.is_first_time)
        selection_note_rewritten(job.class->symbol.class_name, job.method_count);
    return true;
}
