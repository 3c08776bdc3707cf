/* Entries and exits that only the tracer hears go straight to the thread's stream. This does what a
 * dispatch and the tracer together would, and gives way to them at the first thing out of the
 * ordinary. Every load comes before the record's stores, which some processors will not overtake.
 */
#include "probe/clock.h"
#include "probe/shadow_stack.h"
#include "probe/stream.h"

#define SHORT_NUMBER_LIMIT ((uint64_t)1 << 56) /* of eight bytes */
#define LONGEST_CALL_RECORD 32                 /* with what the last store spills */

/* Lengths vary too much for a branch to guess. Stores eight bytes. */
HOT_INLINE uint8_t *put_short_number(uint8_t *at, uint64_t number)
{
    unsigned more = (63 - (unsigned)__builtin_clzll(number | 1)) * 37 >> 8; /* divides by 7 */
    number = (number & 0xfffffff) | (number >> 28 << 32);
    number = (number & 0x3fff00003fff) | (number & 0xfffc0000fffc000) << 2;
    number = (number & 0x7f007f007f007f) | (number & 0x3f803f803f803f80) << 1;
    number |= 0x8080808080808080U & (((uint64_t)1 << 8 * more) - 1);
    memcpy(at, &number, sizeof number);
    return at + more + 1;
}

HOT_INLINE void set_inside(hf_strand *strand, bool inside)
{
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&strand->inside, inside, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

HOT_INLINE bool can_write(const hf_strand *strand, uint64_t reserved)
{
    const struct traced_strand *traced = &strand->traced;
    const struct stream *stream = this_thread.stream;
    return reserved >> 32 == traced->direct_serial &&
           this_thread.ticket ==
               atomic_load_explicit(traced->direct_ticket, memory_order_relaxed) &&
           stream->strand == traced->serial && traced->serial &&
           stream->writer.end - stream->writer.at >= LONGEST_CALL_RECORD;
}

/* The record's kind, time, size and method. The time usually takes two bytes, needed or not. */
HOT_INLINE void write_call(uint8_t kind, hf_method method, hf_type type, uint64_t value)
{
    struct block_writer *writer = &this_thread.stream->writer;
    struct hfr_block *block = writer->block;
    uint64_t sequence = writer->sequence;
    uint64_t before = writer->ticks;
    uint8_t *at = writer->at;
    uint64_t now = clock_ticks(HFR_CLOCK_COUNTER);
    uint64_t elapsed = now - before;
    if (LIKELY(elapsed < 1 << 14)) {
        uint32_t head =
            kind | 0x8000 | (uint32_t)(elapsed & 0x7f) << 8 | (uint32_t)elapsed >> 7 << 16;
        memcpy(at, &head, sizeof head);
        at += 3;
        writer->ticks = now;
    } else {
        at = block_put_head(writer, kind, now);
    }
    uint8_t *end = put_number(at + 1, method);
    if (type != HF_NO_VALUE) {
        *end = (uint8_t)type;
        end = put_short_number(end + 1, value);
    }
    *at = (uint8_t)(end - at - 1);
    writer->at = end;
    __atomic_store_n(&block->commit, sequence | (uint64_t)(end - block_records(block)),
                     __ATOMIC_RELEASE);
}

__attribute__((noinline)) static hf_status dispatch(hf_strand *strand, struct hf_symbol *method,
                                                    hf_happening kind, hf_type type, uint64_t bits)
{
    struct hf_notice notice = HF_NOTICE_INIT(kind, method);
    notice.value.type = type;
    notice.value.object = bits;
    return hf_dispatch(strand, &notice);
}

__attribute__((noinline)) static hf_status catch_up(hf_strand *strand)
{
    this_thread.listening = true;
    strand_leave_slowly(strand);
    return HF_OK;
}

HOT_INLINE hf_status dispatch_call(hf_strand *strand, struct hf_symbol *method, hf_happening kind,
                                   hf_type type, uint64_t bits)
{
    uint64_t value = hfr_stored_value(type, bits);
    if (UNLIKELY(!strand || !method || this_thread.busy || this_thread.listening ||
                 (unsigned)type >= 0x80 || value >= SHORT_NUMBER_LIMIT))
        return dispatch(strand, method, kind, type, bits);
    const struct hub *hub = strand->hub;
    uint64_t version = strand->traced.direct_version;
    uint64_t reserved = __atomic_load_n(&method->reserved, __ATOMIC_RELAXED);
    guest_set_busy(true);
    set_inside(strand, true);
    size_t depth = shadow_depth(strand);
    if (UNLIKELY(hub->version != version || !can_write(strand, reserved) ||
                 (kind == HF_ENTERED ? depth == strand->capacity
                                     : !depth || strand->frames[depth - 1].method != method))) {
        /* The dispatch looks at the version as it leaves. */
        set_inside(strand, false);
        guest_set_busy(false);
        return dispatch(strand, method, kind, type, bits);
    }
    if (kind == HF_ENTERED) {
        struct open_frame *frame = &strand->frames[depth];
        write_call(strand->traced.direct_entry, (hf_method)reserved, HF_NO_VALUE, 0);
        *frame = (struct open_frame){method, false};
    } else {
        write_call(strand->traced.direct_exit, (hf_method)reserved, type, value);
    }
    shadow_set_depth(strand, kind == HF_ENTERED ? depth + 1 : depth - 1);
    set_inside(strand, false);
    guest_set_busy(false);
    return LIKELY(hub->version == version) ? HF_OK : catch_up(strand);
}

hf_status hf_dispatch_entry(hf_strand *strand, struct hf_symbol *method)
{
    return dispatch_call(strand, method, HF_ENTERED, HF_NO_VALUE, 0);
}

hf_status hf_dispatch_exit(hf_strand *strand, struct hf_symbol *method, hf_type type,
                           uint64_t result)
{
    return dispatch_call(strand, method, HF_EXITED, type, result);
}
