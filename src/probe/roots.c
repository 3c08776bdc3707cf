/* The flight recorder: a ring with a block for each collection, and a second ring of one block,
 * which is never used again, for the first invalid roots and the collection before them. */
#include "probe/modules.h"
#include "walk/sized.h"

#define USUAL_COLLECTIONS 10
#define USUAL_BYTES (64 * KIB)
#define FEWEST_BYTES (4 * KIB)
#define LARGEST_RING (15 * MIB)
#define KEPT_BYTES (8 * KIB)
#define MOST_COLUMNS 8
#define LONGEST_RECORD (RECORD_OVERHEAD + MOST_COLUMNS * HFR_LONGEST_NUMBER)

/* The latest record of each kind, which together say where a root is. */
struct context {
    uint64_t values[MOST_COLUMNS];
};

/* A collection as it lies in its block. */
struct written {
    struct context beginning;
    const uint8_t *rest; /* its records after that one */
    struct block_writer end;
};

struct hf_roots {
    hf_recording *recording;
    uint64_t ticket;
    hf_event events[HFR_SCAN_RECORDS];
    struct region ring;
    struct region kept_ring;
    uint32_t block_count;
    uint32_t block_size;
    uint32_t sequence;
    struct block_writer writer; /* its block is NULL between collections */
    struct block_writer kept;
    struct written current;
    struct written previous;
    uint8_t *block_end;
    bool is_full; /* for this phase */
    struct context latest[HFR_SCAN_ROOT];
};

static const struct {
    size_t count;
    struct hf_column columns[MOST_COLUMNS];
} KINDS[HFR_SCAN_RECORDS] = {
    [HFR_SCAN_BEGIN] =
        {3, {{"number", HF_AS_UNSIGNED}, {"kind", HF_AS_NAME}, {"flags", HF_AS_UNSIGNED}}},
    [HFR_SCAN_PHASE] = {1, {{"phase", HF_AS_UNSIGNED}}},
    [HFR_SCAN_THREAD] = {2, {{"id", HF_AS_SIGNED}, {"name", HF_AS_NAME}}},
    [HFR_SCAN_FRAME] = {7,
                        {{"depth", HF_AS_UNSIGNED},
                         {"method", HF_AS_METHOD},
                         {"line", HF_AS_UNSIGNED},
                         {"location_plus_one", HF_AS_UNSIGNED},
                         {"pc", HF_AS_UNSIGNED},
                         {"return_address", HF_AS_UNSIGNED},
                         {"start", HF_AS_UNSIGNED}}},
    [HFR_SCAN_ROOT] = {8,
                       {{"storage", HF_AS_UNSIGNED},
                        {"place", HF_AS_UNSIGNED},
                        {"value", HF_AS_OBJECT},
                        {"new_value", HF_AS_OBJECT},
                        {"base", HF_AS_OBJECT},
                        {"invalid", HF_AS_NAME},
                        {"variable", HF_AS_NAME},
                        {"class", HF_AS_NAME}}},
    [HFR_SCAN_END] = {1, {{"unscanned", HF_AS_UNSIGNED}}},
};

static int add_ring(struct output *output, uint32_t count, uint32_t size, struct region *region)
{
    struct hfr_ring ring = {HFR_FOR_RECENT_EVENTS, sizeof ring, count, size};
    return output_add_open(output, HFR_RING, (struct iovec){&ring, sizeof ring},
                           sizeof ring + (size_t)count * size, region);
}

static struct hfr_block *block_in(const struct region *ring, size_t offset)
{
    return (struct hfr_block *)((uint8_t *)ring->at + sizeof(struct hfr_ring) + offset);
}

static hf_status make_rings(hf_roots *roots)
{
    static const char *const NAMES[HFR_SCAN_RECORDS] = HFR_SCAN_EVENTS;
    hf_recording *recording = roots->recording;
    hf_status status = HF_OK;
    for (size_t i = 0; status == HF_OK && i < HFR_SCAN_RECORDS; i++)
        status = hf_intern_event(recording, NAMES[i], KINDS[i].columns, KINDS[i].count,
                                 &roots->events[i]);
    GUEST_VISIT(visit);
    if (status != HF_OK || (status = recorder_admit(recording, &visit)) != HF_OK)
        return status;
    modules_define_new(recording);
    roots->ticket = *recording->ticket;
    int failure = add_ring(&recording->output, roots->block_count, roots->block_size, &roots->ring);
    uint32_t kept_size = roots->block_size + KEPT_BYTES;
    if (!failure && !(failure = add_ring(&recording->output, 1, kept_size, &roots->kept_ring))) {
        roots->kept.ticks = clock_ticks(recording->clock);
        block_start(&roots->kept, block_in(&roots->kept_ring, 0), kept_size, 0, 1);
    }
    return recorder_check(recording, failure);
}

hf_status hf_roots_open(hf_recording *recording, const struct hf_roots_options *options,
                        hf_roots **roots)
{
    struct hf_roots_options ours = {.size = sizeof ours};
    hf_status status = options ? sized_read_options(&ours, options) : HF_OK;
    if (roots)
        *roots = NULL;
    if (status != HF_OK)
        return status;
    if (!recording || !roots || ours.collections > HF_MOST_COLLECTIONS ||
        (ours.bytes && ours.bytes < FEWEST_BYTES))
        return HF_BAD_ARGUMENT;
    hf_roots *made = guest_map(sizeof *made);
    if (!made)
        return HF_NO_MEMORY;
    made->recording = recording;
    made->block_count = ours.collections ? ours.collections : USUAL_COLLECTIONS;
    made->block_size =
        (uint32_t)(MIN(ours.bytes ? ours.bytes : USUAL_BYTES, LARGEST_RING / made->block_count) /
                   HFR_ALIGNMENT * HFR_ALIGNMENT);
    if ((status = make_rings(made)) == HF_OK)
        *roots = made;
    else
        hf_roots_close(made);
    return status;
}

hf_status hf_roots_close(hf_roots *roots)
{
    if (!roots)
        return HF_OK;
    GUEST_VISIT(visit);
    region_unmap(&roots->ring);
    region_unmap(&roots->kept_ring);
    guest_unmap(roots, sizeof *roots);
    return HF_OK;
}

HOT_INLINE void put(const hf_roots *roots, struct block_writer *writer, enum hfr_scan_record kind,
                    const uint64_t *values, uint64_t now)
{
    size_t count = KINDS[kind].count;
    while (count && !values[count - 1])
        count--;
    block_add_values(writer, roots->events[kind], now, values, count);
}

/* Once one record is left out, so are the rest of the phase's, which would seem another frame's. */
HOT_INLINE void add(hf_roots *roots, enum hfr_scan_record kind, const uint64_t *values)
{
    struct block_writer *writer = &roots->writer;
    if (kind < HFR_SCAN_ROOT)
        memcpy(roots->latest[kind].values, values, KINDS[kind].count * sizeof *values);
    roots->is_full |= writer->end - writer->at < (ptrdiff_t)LONGEST_RECORD;
    if (!roots->is_full)
        put(roots, writer, kind, values,
            kind == HFR_SCAN_ROOT ? writer->ticks : clock_ticks(roots->recording->clock));
    else if (writer->block->lost < UINT32_MAX)
        __atomic_store_n(&writer->block->lost, writer->block->lost + 1, __ATOMIC_RELAXED);
}

static void allow_up_to(hf_roots *roots, uint8_t *end)
{
    roots->writer.end = end;
    roots->is_full = false;
}

HOT_INLINE bool is_open(const hf_roots *roots)
{
    return roots && roots->writer.block;
}

hf_status hf_roots_begin(hf_roots *roots, uint64_t number, hf_name kind, uint32_t flags)
{
    if (!roots || flags & ~HF_ROOTS_AFTERWARDS)
        return roots ? HF_UNSUPPORTED : HF_BAD_ARGUMENT;
    roots->writer.block = NULL;
    roots->previous = roots->current;
    roots->current.end.block = NULL;
    if (atomic_load_explicit(roots->recording->ticket, memory_order_relaxed) != roots->ticket)
        return HF_FAILED;
    struct hfr_block *block =
        block_in(&roots->ring, (size_t)(roots->sequence % roots->block_count) * roots->block_size);
    roots->sequence = roots->sequence == UINT32_MAX ? 1 : roots->sequence + 1;
    roots->writer.ticks = clock_ticks(roots->recording->clock);
    block_start(&roots->writer, block, roots->block_size, 0, roots->sequence);
    roots->block_end = roots->writer.end;
    memset(roots->latest, 0, sizeof roots->latest);
    /* Nothing moves afterwards, so then marking may have it all. */
    allow_up_to(roots, flags & HF_ROOTS_AFTERWARDS ? roots->block_end - LONGEST_RECORD
                                                   : (uint8_t *)block + roots->block_size / 2);
    add(roots, HFR_SCAN_BEGIN, (uint64_t[]){number, kind, flags});
    roots->current.beginning = roots->latest[HFR_SCAN_BEGIN];
    roots->current.rest = roots->writer.at;
    return HF_OK;
}

void hf_roots_phase(hf_roots *roots, hf_phase phase)
{
    if (!is_open(roots))
        return;
    if (phase == HF_FIXING)
        allow_up_to(roots, roots->block_end - LONGEST_RECORD);
    add(roots, HFR_SCAN_PHASE, (uint64_t[]){(uint32_t)phase});
}

void hf_roots_thread(hf_roots *roots, int64_t id, hf_name name)
{
    if (is_open(roots))
        add(roots, HFR_SCAN_THREAD, (uint64_t[]){(uint64_t)id, name});
}

void hf_roots_frame(hf_roots *roots, const struct hf_root_frame *frame)
{
    struct hf_root_frame copy;
    if (UNLIKELY(frame && frame->size != sizeof copy)) {
        copy = (struct hf_root_frame){.size = sizeof copy};
        frame = sized_copy(&copy, frame) ? &copy : NULL;
    }
    if (is_open(roots) && frame)
        add(roots, HFR_SCAN_FRAME,
            (uint64_t[]){frame->depth, frame->site.method, (uint64_t)MAX(frame->site.line, 0),
                         frame->site.method ? (uint64_t)MAX(frame->site.location, HF_UNKNOWN) + 1
                                            : 0,
                         frame->pc, frame->return_address, frame->start});
}

static void keep_beginning(hf_roots *roots, struct context beginning, uint64_t ticks)
{
    beginning.values[2] |= HFR_SCAN_KEPT;
    put(roots, &roots->kept, HFR_SCAN_BEGIN, beginning.values, ticks);
}

/* A pointer is most often made stale by the collection just before the one that finds it. */
static void keep_previous(hf_roots *roots)
{
    const struct written *previous = &roots->previous;
    if (!previous->end.block || previous->end.block == roots->writer.block)
        return;
    keep_beginning(roots, previous->beginning, previous->end.block->ticks);
    roots->kept.ticks = previous->end.ticks;
    block_commit(&roots->kept, mempcpy(roots->kept.at, previous->rest,
                                       (size_t)(previous->end.at - previous->rest)));
}

static void keep(hf_roots *roots, const uint64_t *root)
{
    struct block_writer *kept = &roots->kept;
    if (!block_used(kept))
        keep_previous(roots);
    if (kept->end - kept->at < (ptrdiff_t)(HFR_SCAN_END * LONGEST_RECORD))
        return;
    uint64_t now = clock_ticks(roots->recording->clock);
    keep_beginning(roots, roots->latest[HFR_SCAN_BEGIN], now);
    for (enum hfr_scan_record kind = HFR_SCAN_PHASE; kind < HFR_SCAN_ROOT; kind++)
        put(roots, kept, kind, roots->latest[kind].values, now);
    put(roots, kept, HFR_SCAN_ROOT, root, now);
}

void hf_roots_add(hf_roots *roots, const struct hf_root *root)
{
    struct hf_root copy;
    if (UNLIKELY(root && root->size != sizeof copy)) {
        copy = (struct hf_root){.size = sizeof copy};
        root = sized_copy(&copy, root) ? &copy : NULL;
    }
    if (!is_open(roots) || !root)
        return;
    const uint64_t values[] = {(uint32_t)root->storage,
                               hfr_zigzag(root->place),
                               root->value,
                               root->new_value,
                               root->base,
                               root->invalid,
                               root->variable,
                               root->class_name};
    if (UNLIKELY(root->invalid))
        keep(roots, values);
    add(roots, HFR_SCAN_ROOT, values);
}

void hf_roots_end(hf_roots *roots, uint64_t unscanned)
{
    if (!is_open(roots))
        return;
    allow_up_to(roots, roots->block_end);
    add(roots, HFR_SCAN_END, &unscanned);
    roots->current.end = roots->writer;
    roots->writer.block = NULL;
}
