#include "jvm/headroom.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define OWN_OBJECTS (1 << 20)

/* Before this JDK, a walk just leaves out what was optimised away. */
#define FIRST_TO_REALLOCATE 16

/* The JVM does not say what a frame has had optimised away. This is four of the largest arrays
 * that C2 replaces (64 longs), in every frame of every thread. */
#define BYTES_A_FRAME 2112

/* G1 allocates only in a region that is wholly free. */
#define G1_SPARE_REGIONS 2

/* What the other collectors call free and will not hand out is less than this share: a survivor
 * space is at most a ninth of the heap, and Shenandoah's reserve a twentieth. */
#define RESERVED_SHARE 8

/* HotSpot's own exports. They are looked up, since the agent links to no JVM. */
static void *library;
static jlong (*max_memory)(void);
static jlong (*total_memory)(void);
static jlong (*free_memory)(void);

/* Into the running JVM. `region_bytes` is NULL under any other collector. */
static struct {
    const size_t *region_bytes;
    const volatile uint32_t *old_regions;
    const volatile uint32_t *humongous_regions;
    const volatile uint32_t *archive_regions; /* only before JDK 21 */
    const volatile size_t *old_bytes;
} g1;

static uint64_t exported_number(const char *name)
{
    const uint64_t *number = dlsym(library, name);
    return number ? *number : 0;
}

/* The address of a field of `object`, or of a static one, by the table that HotSpot exports for
 * debuggers. Types match by their ends, as JDK 23 put "G1" before some. NULL if there is none. */
static const void *vm_field(const void *object, const char *type, const char *field)
{
    const char *const *table = dlsym(library, "gHotSpotVMStructs");
    uint64_t stride = exported_number("gHotSpotVMStructEntryArrayStride");
    uint64_t type_at = exported_number("gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field_at = exported_number("gHotSpotVMStructEntryFieldNameOffset");
    uint64_t offset_at = exported_number("gHotSpotVMStructEntryOffsetOffset");
    uint64_t address_at = exported_number("gHotSpotVMStructEntryAddressOffset");
    for (const char *row = table && stride ? *table : NULL; row; row += stride) {
        const char *its_type = *(const char *const *)(row + type_at);
        if (!its_type)
            break;
        size_t length = strlen(its_type);
        if (length >= strlen(type) && strcmp(its_type + length - strlen(type), type) == 0 &&
            strcmp(*(const char *const *)(row + field_at), field) == 0)
            return object ? (const char *)object + *(const uint64_t *)(row + offset_at)
                          : *(const void *const *)(row + address_at);
    }
    return NULL;
}

static const void *vm_pointer(const void *object, const char *type, const char *field)
{
    const void *const *place = vm_field(object, type, field);
    return place ? *place : NULL;
}

static const uint32_t *g1_region_count(const void *heap, const char *set_name)
{
    const void *set = vm_field(heap, "G1CollectedHeap", set_name);
    return set ? vm_field(set, "HeapRegionSetBase", "_length") : NULL;
}

static void find_g1(void)
{
    const size_t *region_bytes = vm_field(NULL, "HeapRegion", "GrainBytes");
    const void *heap = vm_pointer(NULL, "Universe", "_collectedHeap");
    if (!region_bytes || !*region_bytes || !heap)
        return;
    const void *monitor = vm_pointer(heap, "G1CollectedHeap", "_monitoring_support");
    if (!monitor && !(monitor = vm_pointer(heap, "G1CollectedHeap", "_g1mm")))
        return;
    g1.old_bytes = vm_field(monitor, "G1MonitoringSupport", "_old_gen_used");
    if (!g1.old_bytes)
        g1.old_bytes = vm_field(monitor, "G1MonitoringSupport", "_old_used");
    g1.old_regions = g1_region_count(heap, "_old_set");
    g1.humongous_regions = g1_region_count(heap, "_humongous_set");
    g1.archive_regions = g1_region_count(heap, "_archive_set");
    if (g1.old_bytes && g1.old_regions && g1.humongous_regions)
        g1.region_bytes = region_bytes;
}

static void find_exports(void)
{
    Dl_info found;
    if (!dladdr(*jvm.vm, &found) || !(library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)))
        return;
    *(void **)&max_memory = dlsym(library, "JVM_MaxMemory");
    *(void **)&total_memory = dlsym(library, "JVM_TotalMemory");
    *(void **)&free_memory = dlsym(library, "JVM_FreeMemory");
    find_g1();
}

/* The ends of old regions count as free, and with large arrays they can be a third of the heap. */
static int64_t g1_unusable(void)
{
    int64_t region = (int64_t)*g1.region_bytes;
    int64_t count =
        *g1.old_regions + *g1.humongous_regions + (g1.archive_regions ? *g1.archive_regions : 0);
    int64_t ends = count * region - (int64_t)*g1.old_bytes;
    return (ends > 0 ? ends : 0) + G1_SPARE_REGIONS * region;
}

/* Beyond the agent's own few objects; negative if there is none for those. */
static int64_t spare_bytes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_exports);
    if (!max_memory || !total_memory || !free_memory)
        return INT64_MAX;
    int64_t most = max_memory();
    int64_t used = total_memory() - free_memory();
    return most - used - (g1.region_bytes ? g1_unusable() : most / RESERVED_SHARE) - OWN_OBJECTS;
}

bool heap_has_room(void)
{
    return spare_bytes() >= 0;
}

static uint64_t count_frames(JNIEnv *jni)
{
    SCOPED(jvm_release) jthread *threads = NULL;
    jint count = 0;
    uint64_t total = 0;
    if ((*jni)->PushLocalFrame(jni, 8) != JNI_OK)
        return 0;
    if ((*jvm.jvmti)->GetAllThreads(jvm.jvmti, &count, &threads))
        count = 0;
    for (jint i = 0, frames = 0; i < count; i++)
        if (!(*jvm.jvmti)->GetFrameCount(jvm.jvmti, threads[i], &frames))
            total += (uint64_t)frames;
    jvm_allow_references(jni);
    (*jni)->PopLocalFrame(jni, NULL);
    return total;
}

bool heap_has_room_for_frames(JNIEnv *jni, uint64_t *frames)
{
    uint64_t count = jvm.version >= FIRST_TO_REALLOCATE ? count_frames(jni) : 0;
    if (frames)
        *frames = count;
    return spare_bytes() >= (int64_t)(count * BYTES_A_FRAME);
}
