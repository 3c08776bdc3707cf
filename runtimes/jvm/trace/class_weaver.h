/* Rewrites one class as the selection says, and records what became of its methods. */
#pragma once

#include "jvm/bytecode/bytes.h"
#include "jvm/trace/catalog.h"

/* Whether one of its constants may be a watched field. */
bool mentions_watched_field(const struct class_file *file);

/* False if it is to stay as it is. */
bool weave_class(JNIEnv *jni, jobject loader, const struct class_file *file, struct bytes *out);
