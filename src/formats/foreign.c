#include "formats/foreign.h"

#include "base/text.h"
#include "formats/core/core.h"

#include <ctype.h>
#include <string.h>

#define ANYWHERE SIZE_MAX
#define TAKE_A_DUMP "; take a heap dump with `jcmd PID GC.heap_dump FILE`"
#define TAKE_A_SNAPSHOT "; take a heap snapshot with `v8.writeHeapSnapshot()` or in DevTools"
#define NOT_READ ", which Holdfast does not read; "
#define JAVASCRIPT_CORE                                                      \
    "this is a JavaScriptCore heap snapshot" NOT_READ                        \
    "open it in Safari's Web Inspector, or have Bun write V8's format with " \
    "`v8.writeHeapSnapshot()`"

struct signature {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *advice;
    bool is_dump; /* or goes with one */
};

#define SIGNATURE(offset, bytes, advice)                \
    {                                                   \
        offset, bytes, sizeof(bytes) - 1, advice, false \
    }

#define DUMP_SIGNATURE(offset, bytes, advice)          \
    {                                                  \
        offset, bytes, sizeof(bytes) - 1, advice, true \
    }

static const struct signature SIGNATURES[] = {
    SIGNATURE(0, "FLR\0", "this is a JFR recording, which holds events, not a heap" TAKE_A_DUMP),
    SIGNATURE(0, "Rar!\x1a\x07", "this is a RAR archive; extract the heap dump from it first"),
    SIGNATURE(0, "Nettrace",
              "this is a .NET event trace" NOT_READ "open it in PerfView or Visual Studio"),
    DUMP_SIGNATURE(0, "\x14\0\0\0!FastSerialization.1",
                   "this is a .NET heap dump (gcdump)" NOT_READ
                   "use `dotnet-gcdump report`, PerfView or Visual Studio"),
    DUMP_SIGNATURE(0, "MDMP\x93\xa7",
                   "this is a Windows minidump" NOT_READ
                   "if it is of a .NET program, use `dotnet-dump analyze`"),
    DUMP_SIGNATURE(0, "dartheap",
                   "this is a Dart heap snapshot" NOT_READ "open it in Dart DevTools"),
    DUMP_SIGNATURE(ANYWHERE, "\"type\":\"Inspector\"", JAVASCRIPT_CORE),
    DUMP_SIGNATURE(ANYWHERE, "\"type\": \"Inspector\"", JAVASCRIPT_CORE),
    DUMP_SIGNATURE(ANYWHERE, "\"GCDebugging\"", JAVASCRIPT_CORE),
    DUMP_SIGNATURE(ANYWHERE, "\"nodeClassNames\"", JAVASCRIPT_CORE),
    SIGNATURE(0, "\xff\xfe",
              "this is UTF-16 text; if it is a snapshot, convert it with `iconv -f UTF-16`"),
    SIGNATURE(0, "\xfe\xff",
              "this is UTF-16 text; if it is a snapshot, convert it with `iconv -f UTF-16`"),
    SIGNATURE(0,
              "\x7f"
              "ELF",
              "this is a program or a library, not a heap dump or a core"),
    SIGNATURE(0, "version https://git-lfs",
              "this is a Git LFS pointer; fetch the dump with `git lfs pull`"),
    SIGNATURE(0, "{\"head\"",
              "this is a sampling heap profile, which has no objects" TAKE_A_SNAPSHOT),
    SIGNATURE(ANYWHERE, "\"callFrame\"", "this is a CPU profile, not a heap" TAKE_A_SNAPSHOT),
    SIGNATURE(ANYWHERE, "\"traceEvents\"",
              "this is a performance trace, not a heap" TAKE_A_SNAPSHOT),
    DUMP_SIGNATURE(ANYWHERE, "TITLE subcomponent",
                   "this is a javacore; give the .phd file beside it instead"),
    SIGNATURE(0, "\xca\xfe\xba\xbe", "this is a Java class file, not a heap dump"),
    DUMP_SIGNATURE(0, "JAVA PROFILE 1.0.1, created",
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

bool is_other_json(const uint8_t *head, size_t size)
{
    /* A snapshot's strings may come first, and hold anything. */
    if (memmem(head, size, "\"node_fields\"", strlen("\"node_fields\"")) ||
        memmem(head, size, "\"strings\"", strlen("\"strings\"")))
        return false;
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (matches(&SIGNATURES[i], head, size))
            return true;
    return false;
}

/* It begins with its version, such as 1.0.0, in eight bytes. */
static bool is_rawheap(const struct source *source)
{
    const uint8_t *head = source->head;
    return ends_with(source_file_name(source), ".rawheap") ||
           (source->head_size > 8 && isdigit(head[0]) && head[1] == '.' && isdigit(head[2]) &&
            head[3] == '.' && isdigit(head[4]) && !head[5]);
}

bool foreign_file_is_dump(const struct source *source)
{
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (SIGNATURES[i].is_dump && matches(&SIGNATURES[i], source->head, source->head_size))
            return true;
    return is_rawheap(source) || is_elf_core(source->head, source->head_size);
}

const char *foreign_file_advice(const struct source *source)
{
    if (is_rawheap(source))
        return "this seems to be an ArkTS raw heap; convert it with the SDK's `rawheap_translator`";
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (matches(&SIGNATURES[i], source->head, source->head_size))
            return SIGNATURES[i].advice;
    return NULL;
}
