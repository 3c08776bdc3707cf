#include "jvm/snapshot.h"

#include "common/monotonic.h"
#include "jvm/headroom.h"
#include "jvm/recording_marks.h"
#include "jvm/suspension.h"
#include "jvm/virtual_threads.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In rounds of a millisecond, not counting any time that the JVM spends at a safepoint. */
#define PATIENCE_WITH_NATIVE_CODE 250
#define PATIENCE 3000

struct snapshot {
    JNIEnv *jni;
    jvmtiEnv *jvmti; /* its own, so that the JVM has the capabilities back afterwards */
    struct channel *channel;
    char path[PATH_MAX];
    struct locals locals;
    const char *missing; /* why there are no locals */
    bool lacks_untracked;
    size_t resumed_early;
    int64_t pause;
    struct recording_marks marks;
};

/* The JVM writes the dump's first bytes inside its safepoint. So once there are any, resuming can
 * only take effect after that, and need not wait for the rest of the file to be put together. */
static bool wait_for_dump(struct snapshot *snapshot, struct suspension *suspension)
{
    for (int round = 0; round < PATIENCE; round++) {
        bool over = channel_wait(snapshot->channel, 1);
        (*snapshot->jvmti)->GetThreadState(snapshot->jvmti, NULL, &(jint){0}); /* a safepoint */
        struct stat status;
        if (stat(snapshot->path, &status) == 0 && status.st_size)
            return true;
        if (over)
            break;
        if (round == PATIENCE_WITH_NATIVE_CODE)
            snapshot->resumed_early = suspension_resume_native(suspension, &snapshot->locals);
    }
    return false;
}

static void hold_still_for_dump(struct snapshot *snapshot, jobject attach_thread)
{
    JNIEnv *jni = snapshot->jni;
    bool with_virtual = jvm_add_virtual_thread_capability(snapshot->jvmti);
    bool all_tracked = true;
    bool has_route = with_virtual && virtual_threads_mark_route(snapshot->jvmti, jni, &all_tracked);
    snapshot->lacks_untracked = !all_tracked;
    struct suspension suspension = {.jvmti = snapshot->jvmti, .jni = jni};
    uint64_t start = monotonic_nanoseconds();
    if (!suspension_begin(&suspension, attach_thread, with_virtual))
        snapshot->missing = "the JVM would not have its threads suspended";
    else if (!heap_has_room_for_frames(jni, NULL))
        snapshot->missing = "the heap is too nearly full for the stacks to be read safely";
    else if (!locals_gather(&snapshot->locals, snapshot->jvmti, jni, has_route))
        snapshot->missing = "the JVM would not have its threads' stacks read";
    CHANNEL_SEND(snapshot->channel, "ready");
    if (!snapshot->missing && !wait_for_dump(snapshot, &suspension))
        snapshot->missing = "the dump was slow to begin, so the threads were let go; try again";
    suspension_end(&suspension);
    snapshot->pause = snapshot->missing ? 0 : (int64_t)(monotonic_nanoseconds() - start);
}

static void send_locals(const struct snapshot *snapshot)
{
    struct channel *channel = snapshot->channel;
    CHANNEL_ADD(channel, "paused", decimal(snapshot->pause).text);
    if (!locals_send(&snapshot->locals, snapshot->jvmti, snapshot->jni, channel))
        CHANNEL_ADD(channel, "lacks",
                    "names for its locals, since the heap is too nearly full or "
                    "the JVM gives agents no class files");
    if (snapshot->lacks_untracked)
        CHANNEL_ADD(channel, "lacks",
                    "the names of locals in virtual threads that no executor started, since the "
                    "JVM runs with -Djdk.trackAllThreads=false");
    if (snapshot->resumed_early)
        CHANNEL_ADD(channel, "lacks",
                    "the names of locals in threads that were running native "
                    "code, since the dump may have been waiting for them");
}

static void send_findings(struct snapshot *snapshot)
{
    struct channel *channel = snapshot->channel;
    recording_marks_send(&snapshot->marks, channel);
    if (snapshot->missing)
        CHANNEL_ADD(channel, "missing", snapshot->missing);
    else
        send_locals(snapshot);
    CHANNEL_SEND(channel, "end");
}

static void accompany(struct snapshot *snapshot, jobject attach_thread)
{
    static const jvmtiCapabilities WANTED = {.can_tag_objects = 1, .can_suspend = 1};
    recording_marks_begin(&snapshot->marks, snapshot->jni);
    if (snapshot->jvmti && !(*snapshot->jvmti)->AddCapabilities(snapshot->jvmti, &WANTED)) {
        hold_still_for_dump(snapshot, attach_thread);
    } else {
        snapshot->missing = "another agent, such as a debugger, has the sole right to suspend "
                            "threads; start the JVM without it";
        CHANNEL_SEND(snapshot->channel, "ready");
    }
    struct message message;
    bool is_dumped = channel_receive(snapshot->channel, &message) && message_is(&message, "dumped");
    recording_marks_end(&snapshot->marks, snapshot->jni);
    if (is_dumped)
        send_findings(snapshot);
    recording_marks_free(&snapshot->marks);
    locals_free(&snapshot->locals, snapshot->jni);
}

/* If they are still there, holdfast was killed, and nobody else knows of them. */
static void remove_dump(char *path)
{
    unlink(path);
    char *slash = strrchr(path, '/');
    if (slash) {
        *slash = '\0';
        rmdir(path);
    }
}

void snapshot_accompany(JNIEnv *jni, struct channel *channel, const char *dump_path,
                        jobject attach_thread)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    struct snapshot snapshot = {.jni = jni, .channel = channel};
    snprintf(snapshot.path, sizeof snapshot.path, "%s", dump_path);
    pthread_mutex_lock(&one_at_a_time);
    snapshot.jvmti = jvm_new_environment();
    accompany(&snapshot, attach_thread);
    if (snapshot.jvmti)
        (*snapshot.jvmti)->DisposeEnvironment(snapshot.jvmti);
    pthread_mutex_unlock(&one_at_a_time);
    channel_receive(channel, &(struct message){0});
    remove_dump(snapshot.path);
}
