#include "jvm/trace/strands.h"

#include "jvm/trace/state.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BUCKETS (1U << 15)
#define LONGEST_NAME 200 /* in chars, of up to three bytes each */

QUICK_THREAD_LOCAL struct own_strands own_strands;

static _Atomic jfieldID name_field;
static _Atomic jfieldID id_field;
static _Atomic jmethodID current_method;
static jclass thread_class;

/* By id: virtual threads, and the others until they take theirs. Nothing calls the JVM or the hub
 * with the lock held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct java_strand *buckets[BUCKETS];

static struct java_strand **link_to(int64_t id)
{
    struct java_strand **link = &buckets[(uint64_t)id % BUCKETS];
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static void shelve(struct java_strand *strand)
{
    pthread_mutex_lock(&lock);
    *link_to(strand->id) = strand;
    pthread_mutex_unlock(&lock);
}

static struct java_strand *unshelve(int64_t id)
{
    pthread_mutex_lock(&lock);
    struct java_strand **link = link_to(id);
    struct java_strand *strand = *link;
    *link = strand ? strand->next : NULL;
    pthread_mutex_unlock(&lock);
    return strand;
}

static void destroy(struct java_strand *strand)
{
    if (!strand)
        return;
    hf_strand_close(strand->strand);
    free(strand->delegations);
    free(strand);
}

static struct java_strand *create(JNIEnv *jni, jthread thread, int64_t id)
{
    /* Not from JVMTI, which would wait if the thread were being mounted. */
    jstring name = thread && name_field ? (*jni)->GetObjectField(jni, thread, name_field) : NULL;
    char text[3 * LONGEST_NAME + 1] = "";
    jsize length = name ? (*jni)->GetStringLength(jni, name) : 0;
    if (length)
        (*jni)->GetStringUTFRegion(jni, name, 0, length < LONGEST_NAME ? length : LONGEST_NAME,
                                   text);
    (*jni)->DeleteLocalRef(jni, name);
    struct hf_thread described = {sizeof described, id, 0, text};
    struct java_strand *strand = calloc(1, sizeof *strand);
    if (strand && hf_strand_open(trace.hub, &described, strand, &strand->strand) == HF_OK) {
        strand->id = id;
    } else {
        free(strand);
        strand = NULL;
    }
    return strand;
}

/* JDK 21 answers a question about a NULL thread only once no virtual thread is being mounted, and
 * the caller may be mounting one. Then JVMTI's current thread is not Java's, either. */
jthread strands_own_thread(JNIEnv *jni)
{
    jthread thread = NULL;
    if (current_method) {
        thread = (*jni)->CallStaticObjectMethod(jni, thread_class, current_method);
        jvm_threw(jni);
    }
    if (!thread)
        (*trace.jvmti)->GetCurrentThread(trace.jvmti, &thread);
    return thread;
}

/* 0 while a thread that attaches is still making its own object. */
static int64_t id_of(JNIEnv *jni, jthread thread)
{
    return thread && id_field ? (*jni)->GetLongField(jni, thread, id_field) : 0;
}

static struct java_strand *find_platform(JNIEnv *jni)
{
    jthread thread = strands_own_thread(jni);
    int64_t id = id_of(jni, thread);
    struct java_strand *seeded = id ? unshelve(id) : NULL;
    if (!seeded)
        return create(jni, thread, id ? id : -syscall(SYS_gettid));
    seeded->may_be_stale = seeded->must_sync = true;
    return seeded;
}

/* There is no telling when a virtual thread ends, so its strand lasts only while it has frames. */
static struct java_strand *exchange_virtual(int64_t id)
{
    struct java_strand *left = own_strands.virtual;
    pthread_mutex_lock(&lock);
    bool is_done = left && --left->carriers == 0 && !hf_strand_depth(left->strand);
    if (is_done)
        *link_to(left->id) = left->next;
    struct java_strand *found = id ? *link_to(id) : NULL;
    if (found)
        found->carriers++;
    pthread_mutex_unlock(&lock);
    destroy(is_done ? left : NULL);
    return own_strands.virtual = found;
}

struct java_strand *strands_find_own(JNIEnv *jni, jlong virtual_id, uint32_t generation)
{
    if (!virtual_id) {
        /* Each recording may have seeded a strand for the thread, which must not have two. */
        destroy(own_strands.platform);
        own_strands.generation = generation;
        return own_strands.platform = find_platform(jni);
    }
    if (!exchange_virtual(virtual_id) &&
        (own_strands.virtual = create(jni, strands_own_thread(jni), virtual_id))) {
        own_strands.virtual->carriers = 1;
        shelve(own_strands.virtual);
    }
    return own_strands.virtual;
}

void JNICALL strands_on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti;
    destroy(unshelve(id_of(jni, thread)));
    destroy(own_strands.platform);
    own_strands.platform = NULL;
    if (own_strands.virtual)
        exchange_virtual(0);
}

void strands_prepare(JNIEnv *jni)
{
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    id_field = class ? (*jni)->GetFieldID(jni, class, "tid", "J") : NULL;
    if (!jvm_threw(jni))
        name_field = (*jni)->GetFieldID(jni, class, "name", "Ljava/lang/String;");
    if (!jvm_threw(jni) && jvm.version >= FIRST_WITH_VIRTUAL_THREADS && !thread_class &&
        (thread_class = jvm.plain->NewGlobalRef(jni, class)))
        current_method =
            (*jni)->GetStaticMethodID(jni, class, "currentThread", "()Ljava/lang/Thread;");
    jvm_threw(jni);
    (*jni)->DeleteLocalRef(jni, class);
}

static void seed(JNIEnv *jni, jthread thread)
{
    int64_t id = id_of(jni, thread);
    struct java_strand *strand = id ? create(jni, thread, id) : NULL;
    if (!strand)
        return;
    strand->other = thread;
    hf_strand_sync(strand->strand, false);
    strand->other = NULL;
    if (hf_strand_depth(strand->strand))
        shelve(strand);
    else
        destroy(strand);
}

void strands_seed(JNIEnv *jni)
{
    SCOPED(jvm_release) jthread *threads = NULL;
    jint count = 0;
    (*trace.jvmti)->GetAllThreads(trace.jvmti, &count, &threads);
    jvm_allow_references(jni);
    for (jint i = 0; i < count; i++) {
        seed(jni, threads[i]);
        (*jni)->DeleteLocalRef(jni, threads[i]);
    }
}

void strands_drop_idle(void)
{
    struct java_strand *idle = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct java_strand **link = &buckets[i], *strand; (strand = *link);) {
            if (strand->carriers) {
                link = &strand->next;
                continue;
            }
            *link = strand->next;
            strand->next = idle;
            idle = strand;
        }
    }
    pthread_mutex_unlock(&lock);
    for (struct java_strand *next; idle; idle = next) {
        next = idle->next;
        destroy(idle);
    }
}
