#include "jvm/bytecode/stack_map.h"

#include "jvm/bytecode/flow.h"

#define FULL_FRAME 255

struct map_writer {
    struct bytes *out;
    const struct weave *weave;
    uint32_t count;
    int64_t last_location;
};

static uint32_t class_constant(struct map_writer *writer, struct type type)
{
    if (type.index)
        return type.index;
    SCOPED_BYTES(name);
    bool is_wrapped = type.is_array_of && type.name.size && *type.name.at != '[';
    bytes_add(&name, "[L", (size_t)type.is_array_of + is_wrapped);
    bytes_add_span(&name, type.name);
    bytes_add(&name, ";", is_wrapped);
    writer->out->failed |= name.failed;
    return pool_class(writer->weave->pool, bytes_span(&name));
}

/* With `site_at` slots, and then an int, unless that is negative. */
static void add_types(struct map_writer *writer, struct types types, int64_t site_at)
{
    struct bytes *out = writer->out;
    size_t count_offset = out->size;
    uint32_t count = 0;
    bytes_add_number(out, 0, 2);
    for (uint32_t slot = 0; slot < types.count || slot <= site_at; slot++, count++) {
        struct type type = {.tag = slot == site_at ? TYPE_INT : TYPE_TOP};
        if (slot < types.count)
            type = types.slots[slot];
        bytes_add_number(out, type.tag, 1);
        if (type.tag == TYPE_OBJECT)
            bytes_add_number(out, class_constant(writer, type), 2);
        if (type.tag == TYPE_UNREADY)
            bytes_add_number(out, writer->weave->placements[type.index].own, 2);
        slot += is_wide(type);
    }
    bytes_set_number(out, count_offset, count, 2);
}

static void add_frame(struct map_writer *writer, uint32_t location, struct types locals,
                      struct types stack)
{
    const struct plan *plan = writer->weave->plan;
    bytes_add_number(writer->out, FULL_FRAME, 1);
    bytes_add_number(writer->out, (uint64_t)(location - writer->last_location - 1), 2);
    add_types(writer, locals, plan->traced & TRACE_EXCEPTIONS ? (int64_t)site_slot(plan) : -1);
    add_types(writer, stack, -1);
    writer->last_location = location;
    writer->count++;
}

static void add_unwinder_frames(struct map_writer *writer)
{
    struct type this = {.tag = TYPE_UNREADY_THIS};
    struct type exception = {TYPE_OBJECT, .name = span_of("java/lang/Throwable")};
    for (enum cover cover = COVER_READY; cover < COVER_NONE; cover++)
        if (writer->weave->unwinders[cover])
            add_frame(writer, writer->weave->unwinders[cover],
                      (struct types){&this, cover == COVER_UNREADY, 1},
                      (struct types){&exception, 1, 1});
}

bool stack_map_write(struct bytes *out, const struct weave *weave)
{
    const struct code *code = weave->plan->code;
    struct map_writer writer = {out, weave, 0, -1};
    size_t count_offset = out->size;
    struct flow flow;
    bytes_add_number(out, 0, 2);
    flow_begin(&flow, code);
    for (uint32_t i = 0; !flow.failed && i < code->count; i++) {
        flow_arrive(&flow, i);
        /* A widened condition jumps to the instruction after it. */
        if (flow.has_frame || (i && weave->placements[i - 1].is_far))
            add_frame(&writer, weave->placements[i].start, flow.locals, flow.stack);
        flow_execute(&flow, i);
    }
    add_unwinder_frames(&writer);
    bytes_set_number(out, count_offset, writer.count, 2);
    flow_free(&flow);
    return !flow.failed;
}
