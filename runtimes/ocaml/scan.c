#include "ocaml/scan.h"

#include "common/notes.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Deeper frames have no room in the ring, and are only checked. */
#define DEEPEST_RECORDED 2048

/* A check between collections looks only where a stub can lately have returned. */
#define DEEPEST_CHECKED 32

enum purpose { TO_MARK, TO_FIX, TO_RECALL, TO_CHECK };

struct pass {
    struct scanner *scanner;
    enum purpose purpose;
    uint32_t most_frames;
    struct nursery nursery;
    uint32_t turn;
    size_t next; /* of those remembered */
    bool has_fault;

    /* It is recorded before its first root, or at once when marking. */
    struct hf_root_frame frame;
    const struct descriptor *descriptor;
    bool is_announced;
};

void scanner_prepare_words(struct words *words, hf_recording *recording)
{
    static const char *const REGISTERS[REGISTER_COUNT] = REGISTER_NAMES;
    static const char *const FAULTS[FAULT_COUNT] = FAULT_TEXTS;
    words->recording = recording;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        words->registers[i] = noted_name(recording, REGISTERS[i]);
    for (size_t i = 0; i < FAULT_COUNT; i++)
        words->faults[i] = noted_name(recording, FAULTS[i]);
}

/* A place that is new takes the recording's lock, which no stopped domain can be holding. */
static struct hf_site site_of(struct scanner *scanner, const struct descriptor *descriptor)
{
    uintptr_t address = descriptor->return_address;
    struct known_site *known = &scanner->sites[(address * 0x9e3779b97f4a7c15U >> 32) % KNOWN_SITES];
    if (known->return_address != address) {
        struct location location = location_of(descriptor);
        *known = (struct known_site){address, {0, location.line, HF_UNKNOWN}};
        if (location.is_valid && *location.function)
            hf_intern_method(scanner->words->recording, NULL, location.function, location.file,
                             &known->site.method);
    }
    return known->site;
}

static void announce(struct pass *pass)
{
    if (pass->descriptor)
        pass->frame.site = site_of(pass->scanner, pass->descriptor);
    hf_roots_frame(pass->scanner->ring, &pass->frame);
    pass->is_announced = true;
}

static bool shows_all(const struct pass *pass)
{
    return (pass->purpose == TO_MARK || pass->purpose == TO_RECALL) &&
           pass->frame.depth < DEEPEST_RECORDED;
}

static void enter_frame(struct pass *pass, uint32_t depth, uintptr_t pc, uintptr_t return_address,
                        const struct descriptor *descriptor)
{
    pass->frame = (struct hf_root_frame){sizeof pass->frame, depth, .pc = pc,
                                         .return_address = return_address};
    pass->descriptor = descriptor;
    pass->is_announced = false;
    if (shows_all(pass))
        announce(pass);
}

/* False if it is not to be recorded. */
static bool examine(struct pass *pass, value now, struct hf_root *root)
{
    struct scanner *scanner = pass->scanner;
    enum fault fault =
        is_young(&pass->nursery, now) ? judge(&pass->nursery, now, &root->base) : NO_FAULT;
    if (pass->purpose == TO_MARK && is_in_any_nursery(&pass->nursery, now))
        scanner->frames_that_move = pass->frame.depth + 1;
    pass->has_fault |= fault != NO_FAULT;
    root->value = now;
    root->invalid = scanner->words->faults[fault];
    if (pass->purpose == TO_MARK && shows_all(pass) && scanner->remembered_count < MOST_REMEMBERED)
        scanner->remembered[scanner->remembered_count++] =
            (struct remembered){pass->turn, root->base ? (uint32_t)(now - root->base) : 0, now};
    return pass->purpose == TO_MARK && (fault || shows_all(pass));
}

static bool recall(struct pass *pass, value now, struct hf_root *root)
{
    struct scanner *scanner = pass->scanner;
    while (pass->next < scanner->remembered_count &&
           scanner->remembered[pass->next].turn < pass->turn)
        pass->next++;
    struct remembered *before = &scanner->remembered[pass->next];
    if (pass->next == scanner->remembered_count || before->turn != pass->turn)
        return false;
    root->value = before->value;
    root->base = before->infix_bytes ? before->value - before->infix_bytes : 0;
    if (pass->purpose == TO_RECALL)
        return true;
    root->new_value = before->value = now;
    return root->value != now;
}

static void visit_root(struct pass *pass, value now, hf_storage storage, int64_t place)
{
    pass->turn++;
    if (now & 1 || !now)
        return;
    struct hf_root root = {sizeof root, storage, .place = place};
    if (!(pass->purpose == TO_MARK || pass->purpose == TO_CHECK ? examine : recall)(pass, now,
                                                                                    &root))
        return;
    if (!pass->is_announced)
        announce(pass);
    hf_roots_add(pass->scanner->ring, &root);
}

static const struct local_roots *visit_local_roots(struct pass *pass,
                                                   const struct local_roots *block, const char *sp,
                                                   const char *end)
{
    for (; block && (const char *)block >= sp && (const char *)block < end; block = block->next)
        for (intptr_t table = 0; table < block->table_count; table++)
            for (const value *item = block->tables[table];
                 item < block->tables[table] + block->item_count; item++)
                visit_root(pass, *item, HF_IN_STACK, (const char *)item - sp);
    return block;
}

/* Returns how many frames there are. */
static uint32_t walk(struct pass *pass, const uintptr_t *state)
{
    const struct scanner *scanner = pass->scanner;
    const struct local_roots *block = (const struct local_roots *)state[runtime.layout.local_roots];
    uint32_t depth = 0;
    for (const struct c_frame *frame = scanner->c_frames;
         frame < scanner->c_frames + scanner->c_frame_count; frame++) {
        enter_frame(pass, depth++, frame->pc, frame[1].pc, NULL);
        block = visit_local_roots(pass, block, frame->sp, frame[1].sp);
    }
    for (struct frame frame = first_frame(state); frame.descriptor && depth < pass->most_frames;
         step_to_caller(&frame)) {
        const struct descriptor *descriptor = frame.descriptor;
        enter_frame(pass, depth++, descriptor->return_address, return_address_of(&frame),
                    descriptor);
        for (const uint16_t *live = descriptor->live;
             live < descriptor->live + descriptor->live_count; live++)
            visit_root(
                pass, *live_place(&frame, *live), is_register(*live) ? HF_IN_REGISTER : HF_IN_STACK,
                is_register(*live) ? scanner->words->registers[*live / 2 % REGISTER_COUNT] : *live);
    }
    /* Those of C code that has called back into OCaml are in frames that were not unwound. */
    while (block && depth < pass->most_frames) {
        enter_frame(pass, depth++, 0, 0, NULL);
        block = visit_local_roots(pass, block, (const char *)block, (const char *)(block + 1));
    }
    return depth;
}

/* If OCaml called C and that started the collection, the C frames are the suspects. */
static void find_c_frames(struct scanner *scanner, const uintptr_t *state, const void *from)
{
    const struct descriptor *top = first_frame(state).descriptor;
    void *addresses[MOST_C_FRAMES + 1];
    scanner->c_frame_count = 0;
    if (top && top->size_and_flags & IS_ALLOCATION)
        return;
    /* Asked for so many frames, it also says where the next one begins. */
    const void *sp = NULL;
    for (size_t count = 1; count <= MOST_C_FRAMES + 1; count++) {
        const void *next_sp = NULL;
        if (hf_native_stack(from, addresses, count, &next_sp) < count) {
            /* 5 changes stacks in its glue. Any other end is that of a thread which stands in for
             * a blocked domain. */
            if (!is_in_glue(scanner->c_frames[scanner->c_frame_count].pc))
                scanner->c_frame_count = 0;
            return;
        }
        scanner->c_frames[count - 1] =
            (struct c_frame){(uintptr_t)addresses[count - 1], sp ? sp : next_sp};
        scanner->c_frame_count = count - 1;
        if (descriptor_for((uintptr_t)addresses[count - 1]))
            return;
        sp = next_sp;
    }
}

static uint32_t record_phase(struct scanner *scanner, const uintptr_t *state, enum purpose purpose,
                             uint32_t most_frames)
{
    static _Thread_local pid_t thread;
    thread = thread ? thread : (pid_t)syscall(SYS_gettid);
    hf_roots_phase(scanner->ring, purpose == TO_FIX ? HF_FIXING : HF_MARKING);
    hf_roots_thread(scanner->ring,
                    runtime.has_domains ? (int64_t)(int)state[runtime.layout.domain] : thread,
                    scanner->name);
    return walk(&(struct pass){scanner, purpose, most_frames, .nursery = nursery_of(state)}, state);
}

void scan_for_marking(struct scanner *scanner, const uintptr_t *state, const void *from)
{
    find_c_frames(scanner, state, from);
    scanner->remembered_count = scanner->frames_that_move = 0;
    uint32_t depth = record_phase(scanner, state, TO_MARK, UINT32_MAX);
    scanner->unrecorded = depth > DEEPEST_RECORDED ? depth - DEEPEST_RECORDED : 0;
}

void scan_for_fixing(struct scanner *scanner, const uintptr_t *state)
{
    record_phase(scanner, state, TO_FIX,
                 scanner->frames_that_move < DEEPEST_RECORDED ? scanner->frames_that_move
                                                              : DEEPEST_RECORDED);
}

void scan_as_remembered(struct scanner *scanner, const uintptr_t *state)
{
    scanner->frames_that_move = record_phase(scanner, state, TO_RECALL, DEEPEST_RECORDED);
}

bool has_invalid_root(struct scanner *scanner, const uintptr_t *state)
{
    struct pass pass = {scanner, TO_CHECK, DEEPEST_CHECKED, .nursery = nursery_of(state)};
    scanner->c_frame_count = 0;
    walk(&pass, state);
    return pass.has_fault;
}
