#include "formats/hprof/field_layout.h"

#define PADDING 128 /* the default of -XX:ContendedPaddingWidth */

#define SINCE(era) (~((unsigned)(era)-1))
#define BEFORE(era) ((unsigned)(era)-1)
#define ALWAYS (~0U)

/* `injected` has a letter for each field that only the JVM sees: B, S, I and J are primitives of
 * 1, 2, 4 and 8 bytes, L is a reference and P a native pointer. `contended` lists the fields that
 * @Contended sets apart, and `*` pads the whole class. Checked against GC.class_histogram. */
static const struct hidden {
    const char *class_name;
    unsigned eras;
    const char *injected;
    const char *contended;
    const char *unless_field; /* for changes that were backported: a field that rules the row out */
} HIDDEN[] = {
    {"java.lang.Class", ERA_JDK7, "PPPII", "", NULL},
    {"java.lang.Class", SINCE(ERA_JDK8) & BEFORE(ERA_JDK24), "PPIILLL", "", NULL},
    {"java.lang.Class", SINCE(ERA_JDK24), "PPIILL", "", NULL},
    {"java.lang.ClassLoader", SINCE(ERA_JDK8), "P", "", NULL},
    {"java.lang.InternalError", SINCE(ERA_JDK15), "B", "", NULL},
    {"java.lang.Module", ALWAYS, "P", "", NULL},
    {"java.lang.StackFrameInfo", ALWAYS, "S", "", NULL},
    {"java.lang.String", SINCE(ERA_JDK15), "B", "", NULL},
    {"java.lang.Thread", SINCE(ERA_JDK8) & BEFORE(ERA_JDK19), "",
     " threadLocalRandomSeed threadLocalRandomProbe threadLocalRandomSecondarySeed ", NULL},
    {"java.lang.Thread", SINCE(ERA_JDK19), "PISB", "", NULL},
    {"java.lang.VirtualThread", SINCE(ERA_JDK24), "P", "", NULL},
    {"java.lang.invoke.CallSite", SINCE(ERA_JDK15), "PJ", "", "context"},
    {"java.lang.invoke.MemberName", ERA_JDK8, "PPL", "", NULL},
    {"java.lang.invoke.MemberName", SINCE(ERA_JDK9), "P", "", NULL},
    {"java.lang.invoke.MethodHandleNatives$CallSiteContext", BEFORE(ERA_JDK15), "P", "", NULL},
    {"java.lang.invoke.MethodHandleNatives$CallSiteContext", SINCE(ERA_JDK15), "PJ", "", NULL},
    {"java.lang.invoke.ResolvedMethodName", ALWAYS, "PL", "", "vmholder"},
    {"java.lang.invoke.ResolvedMethodName", ALWAYS, "P", "", NULL},
    {"java.util.concurrent.ConcurrentHashMap$CounterCell", SINCE(ERA_JDK8), "", "*", NULL},
    {"java.util.concurrent.Exchanger$Node", SINCE(ERA_JDK8) & BEFORE(ERA_JDK24), "", "*", NULL},
    {"java.util.concurrent.Exchanger$Slot", SINCE(ERA_JDK24), "", "*", NULL},
    {"java.util.concurrent.ForkJoinPool", ERA_JDK8, "", "*", NULL},
    {"java.util.concurrent.ForkJoinPool", SINCE(ERA_JDK9), "", " ctl parallelism ", NULL},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", ERA_JDK8 | ERA_JDK9, "", "*", NULL},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", ERA_JDK15, "", " top source nsteals ", NULL},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", ERA_JDK19, "",
     " top access phase source nsteals ", NULL},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", SINCE(ERA_JDK24), "",
     " top phase stackPred source nsteals parking ", NULL},
    {"java.util.concurrent.SubmissionPublisher$BufferedSubscription", ALWAYS, "",
     "* demand waiting ", NULL},
    {"java.util.concurrent.atomic.Striped64$Cell", SINCE(ERA_JDK8), "", "*", NULL},
    {"jdk.internal.vm.StackChunk", ERA_JDK19, "LPIB", "", NULL},
    {"jdk.internal.vm.StackChunk", SINCE(ERA_JDK24), "LPIBB", "", NULL},
};

static const struct hidden NOTHING_HIDDEN = {"", ALWAYS, "", "", NULL};

struct field_counts {
    uint64_t of_size[9];
    uint64_t references;
    uint64_t total;
};

static bool class_declares(const struct reading *reading, const char *class_name,
                           const char *field_name)
{
    return hprof_declares(reading, heap_type_named(reading->heap, class_name), field_name);
}

enum era hotspot_era(const struct reading *reading)
{
    if (class_declares(reading, "java.lang.Class", "signers"))
        return ERA_JDK24;
    if (class_declares(reading, "java.lang.Thread", "holder"))
        return ERA_JDK19;
    if (class_declares(reading, "java.lang.Class", "classData"))
        return ERA_JDK15;
    if (class_declares(reading, "java.lang.Class", "module"))
        return ERA_JDK9;
    if (class_declares(reading, "java.lang.Thread", "threadLocalRandomSeed"))
        return ERA_JDK8;
    /* With nothing to go by, the dump is more likely new than old. */
    return class_declares(reading, "java.lang.Thread", "name") ? ERA_JDK7 : ERA_JDK15;
}

static const struct hidden *hidden_in(const struct reading *reading, enum era era, uint32_t type)
{
    const char *name = heap_type_name(reading->heap, type);
    if (reading->state->classes.at[type].boot && *name == 'j')
        for (size_t i = 0; i < COUNT_OF(HIDDEN); i++)
            if ((HIDDEN[i].eras & era) && strcmp(HIDDEN[i].class_name, name) == 0 &&
                !(HIDDEN[i].unless_field && hprof_declares(reading, type, HIDDEN[i].unless_field)))
                return &HIDDEN[i];
    return &NOTHING_HIDDEN;
}

static bool lists(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = strchr(list, ' '); at && at[1]; at = strchr(at + 1, ' '))
        if (strncmp(at + 1, word, length) == 0 && at[1 + length] == ' ')
            return true;
    return false;
}

/* A size of 0 means a reference. */
static void count_field(struct field_counts *counts, unsigned size)
{
    *(size ? &counts->of_size[size] : &counts->references) += 1;
    counts->total++;
}

static unsigned injected_size(const struct vm_layout *layout, char letter)
{
    static const char LETTERS[] = "LBS.I...J";
    if (letter == 'P')
        return layout->pointer;
    return (unsigned)(strchr(LETTERS, letter) - LETTERS);
}

/* Largest first and references last, filling no gaps. */
static uint64_t append_fields(const struct vm_layout *layout, uint64_t end,
                              const struct field_counts *counts)
{
    for (unsigned size = 8; size; size /= 2)
        if (counts->of_size[size])
            end = round_up(end, size) + size * counts->of_size[size];
    if (counts->references)
        end = round_up(end, layout->reference) + layout->reference * counts->references;
    return end;
}

static uint64_t append_references_first(const struct vm_layout *layout, uint64_t end,
                                        struct field_counts counts)
{
    if (counts.references)
        end = round_up(end, layout->reference) + layout->reference * counts.references;
    counts.references = 0;
    return append_fields(layout, end, &counts);
}

/* Before JDK 15 the JVM had these classes' offsets built in, with their references first. */
static bool has_fixed_offsets(const struct reading *reading, uint32_t type)
{
    return lists(" java.lang.Class java.lang.ClassLoader java.lang.String java.lang.Throwable "
                 "java.lang.StackTraceElement java.lang.ref.Reference java.lang.ref.SoftReference ",
                 heap_type_name(reading->heap, type));
}

/* Since JDK 15 each field takes the smallest gap that fits it. Sizes are powers of two, so the
 * gaps never add up to a whole word, and the aligned total is that of the plain sum. */
static uint64_t pack_fields(const struct vm_layout *layout, uint64_t end,
                            const struct field_counts *counts)
{
    for (unsigned size = 8; size; size /= 2)
        end += size * counts->of_size[size];
    return end + layout->reference * counts->references;
}

/* Before JDK 15, only the gap in front of a class's first long is filled. */
static uint64_t append_fields_filling_first_gap(const struct vm_layout *layout, uint64_t end,
                                                struct field_counts counts)
{
    if (counts.of_size[8] && end % 8) {
        unsigned gap = 4;
        for (unsigned size = 4; size; size /= 2)
            for (; gap >= size && counts.of_size[size]; gap -= size)
                counts.of_size[size]--;
        if (gap == layout->reference && counts.references)
            counts.references--;
    }
    return append_fields(layout, end, &counts);
}

struct class_extent hotspot_class_extent(const struct reading *reading,
                                         const struct vm_layout *layout, uint32_t type,
                                         const struct class_extent *super)
{
    const struct java_class *class = &reading->state->classes.at[type];
    const struct hidden *hidden = hidden_in(reading, layout->era, type);
    struct field_counts plain = {0};
    struct field_counts apart = {0};
    for (uint32_t i = 0; i < class->field_count; i++) {
        struct member field =
            reading->state->members.at[class->first_member + class->static_count + i];
        bool contended = lists(hidden->contended, heap_name(reading->heap, field.name));
        count_field(contended ? &apart : &plain, primitive_size(field.type));
    }
    for (const char *letter = hidden->injected; *letter; letter++)
        count_field(&plain, injected_size(layout, *letter));

    struct class_extent extent = super ? *super : (struct class_extent){layout->header, 0, false};
    bool padded_class = hidden->contended[0] == '*';
    bool packs = layout->era >= ERA_JDK15;
    if (packs && extent.padded)
        extent.end = extent.last_field_end + PADDING;
    extent.end += padded_class ? PADDING : 0;
    if (!packs && has_fixed_offsets(reading, type))
        extent.end = append_references_first(layout, extent.end, plain);
    else if (!packs)
        extent.end = append_fields_filling_first_gap(layout, extent.end, plain);
    else if (extent.padded || padded_class)
        extent.end = append_fields(layout, extent.end, &plain);
    else
        extent.end = pack_fields(layout, extent.end, &plain);
    if (apart.total) {
        /* The plain sum stops short of the last reference's end if a gap is left before it. */
        extent.end = plain.references ? round_up(extent.end, layout->reference) : extent.end;
        extent.end = append_fields(layout, extent.end + PADDING, &apart);
    }
    if (plain.total || apart.total)
        extent.last_field_end = extent.end;

    unsigned paddings = packs ? padded_class || apart.total : padded_class + (apart.total > 0U);
    extent.padded |= paddings > 0;
    extent.end += (uint64_t)paddings * PADDING;
    extent.end = packs ? extent.end : round_up(extent.end, layout->reference);
    return extent;
}

uint64_t hotspot_static_bytes(const struct reading *reading, const struct vm_layout *layout,
                              uint32_t type)
{
    const struct java_class *class = &reading->state->classes.at[type];
    struct field_counts counts = {0};
    for (uint32_t i = 0; i < class->static_count; i++) {
        struct member field = reading->state->members.at[class->first_member + i];
        /* The dumper makes up statics such as <resolved_references>. */
        if (heap_name(reading->heap, field.name)[0] != '<')
            count_field(&counts, primitive_size(field.type));
    }
    return append_references_first(layout, 0, counts);
}

uint64_t hotspot_stack_bytes(const struct vm_layout *layout, uint64_t words)
{
    uint64_t bitmap_bits = words * 8 / layout->reference;
    return words * 8 + round_up(bitmap_bits, 64) / 8;
}

uint64_t hotspot_array_size(const struct vm_layout *layout, uint64_t element_size, uint64_t length)
{
    return round_up(round_up(layout->array_header, element_size) + element_size * length,
                    layout->alignment);
}
