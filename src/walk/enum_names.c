#include "base/common.h"
#include "holdfast/walk.h"

const char *hf_status_text(hf_status status)
{
    static const char *const TEXTS[] = {
        [HF_OK] = "done",
        [HF_BAD_ARGUMENT] = "bad argument",
        [HF_NO_MEMORY] = "out of memory",
        [HF_NOT_FOUND] = "no such object",
        [HF_UNSUPPORTED] = "not supported",
        [HF_BUSY] = "not allowed inside this callback",
        [HF_IO_ERROR] = "a file could not be read or written",
        [HF_FAILED] = "failed",
    };
    return (unsigned)status < COUNT_OF(TEXTS) ? TEXTS[status] : "unknown status";
}

const char *hf_kind_name(hf_kind kind)
{
    static const char *const NAMES[] = {
        [HF_REF_CLASS] = "class",
        [HF_REF_FIELD] = "field",
        [HF_REF_ARRAY_ELEMENT] = "array-element",
        [HF_REF_LOADER] = "loader",
        [HF_REF_SIGNERS] = "signers",
        [HF_REF_PROTECTION_DOMAIN] = "protection-domain",
        [HF_REF_INTERFACE] = "interface",
        [HF_REF_STATIC_FIELD] = "static-field",
        [HF_REF_CONSTANT_POOL] = "constant-pool",
        [HF_REF_SUPERCLASS] = "superclass",
        [HF_ROOT_JNI_GLOBAL] = "jni-global",
        [HF_ROOT_SYSTEM_CLASS] = "system-class",
        [HF_ROOT_MONITOR] = "monitor",
        [HF_ROOT_STACK_LOCAL] = "stack-local",
        [HF_ROOT_JNI_LOCAL] = "jni-local",
        [HF_ROOT_THREAD] = "thread",
        [HF_ROOT_OTHER] = "other",
        [HF_REF_PROPERTY] = "property",
        [HF_REF_KEY] = "key",
        [HF_REF_CELL] = "cell",
        [HF_REF_UPVALUE] = "upvalue",
        [HF_REF_INTERNAL] = "internal",
        [HF_ROOT_GLOBAL] = "global",
    };
    return (unsigned)kind < COUNT_OF(NAMES) && NAMES[kind] ? NAMES[kind] : "unknown";
}
