/* Moves two objects under compiled.ll, and fixes its roots by LLVM's stack map:
 * mover FILE [careless]. A careless run leaves the derived pointers as they were. */
#include "../c/check.h"

#include <holdfast/probe.h>

#include <string.h>

#define OBJECT_SIZE 32
#define INDEX 5
#define IN_REGISTER 1
#define LEADING_CONSTANTS 3

/* Version 3, with one function that has one statepoint. */
extern const struct __attribute__((packed)) stack_map {
    uint32_t version, function_count, constant_count, record_count;
    uint64_t function, frame_size, function_records, id;
    uint32_t offset;
    uint16_t flags, location_count;
    struct location {
        uint8_t kind, unused;
        uint16_t size, dwarf_register, unused_too;
        int32_t offset;
    } locations[];
} __LLVM_StackMaps;

uint32_t read_after_collecting(char *a, char *b, int64_t index);

/* It saves the registers that a callee must keep, by their DWARF numbers. */
__asm__(".text\n.globl collect\ncollect:\n"
        "sub $136, %rsp\n"
        "mov %rbx, 24(%rsp); mov %rbp, 48(%rsp); mov %r12, 96(%rsp)\n"
        "mov %r13, 104(%rsp); mov %r14, 112(%rsp); mov %r15, 120(%rsp)\n"
        "mov %rsp, %rdi; lea 144(%rsp), %rsi; call move_objects\n"
        "mov 24(%rsp), %rbx; mov 48(%rsp), %rbp; mov 96(%rsp), %r12\n"
        "mov 104(%rsp), %r13; mov 112(%rsp), %r14; mov 120(%rsp), %r15\n"
        "add $136, %rsp; ret\n");

static char spaces[2][2][OBJECT_SIZE] = {{"a....A", "b....B"}};
static hf_recording *recording;
static hf_roots *roots;
static hf_name kind, registers_names[16];
static bool is_careless;

static uint64_t *place_of(struct location location, uint64_t *registers, uint64_t *sp)
{
    return location.kind == IN_REGISTER ? &registers[location.dwarf_register]
                                        : &sp[location.offset / 8];
}

__attribute__((no_sanitize("address"))) void move_objects(uint64_t *registers, uint64_t *sp)
{
    const struct stack_map *map = &__LLVM_StackMaps;
    CHECK((map->version & 0xff) == 3 && map->function + map->offset == sp[-1]);
    struct hf_root found[4];
    uint64_t *places[4];
    size_t count = 0;
    for (size_t i = LEADING_CONSTANTS; i < map->location_count; i += 2, count++) {
        struct location derived = map->locations[i + 1];
        uint64_t base = *place_of(map->locations[i], registers, sp);
        CHECK(count < 4);
        places[count] = place_of(derived, registers, sp);
        found[count] = (struct hf_root){
            sizeof *found,
            derived.kind == IN_REGISTER ? HF_IN_REGISTER : HF_IN_STACK,
            derived.kind == IN_REGISTER ? (int64_t)registers_names[derived.dwarf_register]
                                        : derived.offset,
            *places[count],
            .base = base == *places[count] ? 0 : base,
        };
    }
    struct hf_root_frame frame = {sizeof frame, .start = map->function, .pc = sp[-1],
                                  .return_address = sp[map->frame_size / 8]};
    CHECK(hf_roots_begin(roots, 1, kind, 0) == HF_OK);
    for (hf_phase phase = HF_MARKING; phase <= HF_FIXING; phase++) {
        hf_roots_phase(roots, phase);
        hf_roots_thread(roots, 1, 0);
        hf_roots_frame(roots, &frame);
        for (size_t i = 0; i < count; i++) {
            if (phase == HF_FIXING && is_careless && found[i].base)
                continue;
            if (phase == HF_FIXING)
                found[i].new_value = *places[i] += sizeof spaces[0];
            hf_roots_add(roots, &found[i]);
        }
    }
    memcpy(spaces[1], spaces[0], sizeof spaces[0]);
    memset(spaces[0], '?', sizeof spaces[0]);
    hf_roots_end(roots, 0);
}

int main(int argc, char **argv)
{
    static const char *const NAMES[16] = {
        [3] = "rbx", [6] = "rbp", [12] = "r12", [13] = "r13", [14] = "r14", [15] = "r15"};
    struct hf_recording_options options = {sizeof options, argv[1], .runtime = "LLVM"};
    is_careless = argc > 2;
    CHECK(hf_recording_open(&options, &recording) == HF_OK);
    CHECK(hf_intern_name(recording, "copying", &kind) == HF_OK);
    for (size_t i = 0; i < 16; i++)
        CHECK(!NAMES[i] || hf_intern_name(recording, NAMES[i], &registers_names[i]) == HF_OK);
    CHECK(hf_roots_open(recording, NULL, &roots) == HF_OK);
    uint32_t bytes = read_after_collecting(spaces[0][0], spaces[0][1], INDEX);
    printf("%.4s %p %p\n", (const char *)&bytes, (void *)spaces[0], (void *)spaces[1]);
    return hf_roots_close(roots) != HF_OK || hf_recording_close(recording) != HF_OK;
}
