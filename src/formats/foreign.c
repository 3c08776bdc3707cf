#include "formats/foreign.h"

#include <string.h>

#define ANYWHERE SIZE_MAX
#define TAKE_A_DUMP "; take a heap dump with `jcmd PID GC.heap_dump FILE`"

struct signature {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *advice;
};

#define SIGNATURE(offset, bytes, advice)         \
    {                                            \
        offset, bytes, sizeof(bytes) - 1, advice \
    }

static const struct signature SIGNATURES[] = {
    SIGNATURE(0, "FLR\0", "this is a JFR recording, which holds events, not a heap" TAKE_A_DUMP),
    SIGNATURE(0, "PK\3\4", "this is a zip archive; extract the heap dump from it first"),
    SIGNATURE(257, "ustar", "this is a tar archive; extract the heap dump from it first"),
    SIGNATURE(0, "\x1f\x8b", "this is compressed with gzip; unpack it with `gunzip` first"),
    SIGNATURE(0, "\xca\xfe\xba\xbe", "this is a Java class file, not a heap dump"),
    SIGNATURE(0, "JAVA PROFILE 1.0.1, created",
              "this is the hprof agent's text report; run the agent with format=b"),
    SIGNATURE(ANYWHERE, "Full thread dump", "this is a thread dump, not a heap dump" TAKE_A_DUMP),
    SIGNATURE(ANYWHERE, "#instances", "this is a class histogram, not a heap dump" TAKE_A_DUMP),
};

static bool matches(const struct signature *signature, const uint8_t *head, size_t size)
{
    if (signature->offset == ANYWHERE)
        return memmem(head, size, signature->bytes, signature->size);
    return signature->offset + signature->size <= size &&
           memcmp(head + signature->offset, signature->bytes, signature->size) == 0;
}

const char *foreign_file_advice(const uint8_t *head, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (matches(&SIGNATURES[i], head, size))
            return SIGNATURES[i].advice;
    return "not a heap dump in a format that Holdfast reads (HPROF)";
}
