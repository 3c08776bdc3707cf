#include "jvm/recording_marks.h"

#include "common/event_names.h"
#include "common/notes.h"

#include <stdatomic.h>
#include <stdio.h>

static void make_mark(struct recording_mark *mark)
{
    static const struct hf_column COLUMNS[] = {{"number", HF_AS_UNSIGNED}};
    static _Atomic uint64_t last_number;
    USING_RECORDER(recorder);
    const char *path = recorder ? hf_recording_path(recorder->recording) : NULL;
    *mark = (struct recording_mark){.number = ++last_number};
    if (!path)
        return;
    NOTE(recorder->recording, MARK_EVENT, COLUMNS, mark->number);
    mark->generation = recorder->generation;
    snprintf(mark->path, sizeof mark->path, "%s", path);
}

void recording_marks_begin(struct recording_marks *marks, JNIEnv *jni)
{
    make_mark(&marks->before);
    sample_array_make(jni, &marks->samples);
}

void recording_marks_end(struct recording_marks *marks, JNIEnv *jni)
{
    make_mark(&marks->after);
    sample_array_release(jni, &marks->samples);
}

void recording_marks_send(const struct recording_marks *marks, struct channel *channel)
{
    if (!marks->after.generation || marks->after.generation != marks->before.generation)
        return;
    CHANNEL_ADD(channel, "recording", marks->after.path,
                decimal((int64_t)marks->before.number).text,
                decimal((int64_t)marks->after.number).text);
    sample_array_send(&marks->samples, channel);
}

void recording_marks_free(struct recording_marks *marks)
{
    free(marks->samples.samples);
}
