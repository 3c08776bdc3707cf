#include "probe/shadow_stack.h"

#include <stdlib.h>

#define MOST_FRAMES ((size_t)1 << 24)
#define USUAL_FRAMES 64

static void tell_synthetic(hf_strand *strand, listener_set listeners, hf_happening kind,
                           size_t depth)
{
    struct hf_notice notice = HF_NOTICE_INIT(kind, strand->frames[depth - 1].method);
    notice.synthetic = true;
    tell_listeners(strand, listeners & audience_of(strand, kind), &notice, depth);
}

void shadow_tell_entries(hf_strand *strand, listener_set listeners)
{
    for (size_t depth = 1; listeners && depth <= shadow_depth(strand); depth++)
        tell_synthetic(strand, listeners, HF_ENTERED, depth);
}

void shadow_tell_exits(hf_strand *strand, listener_set listeners)
{
    for (size_t depth = shadow_depth(strand); listeners && depth; depth--)
        tell_synthetic(strand, listeners, HF_EXITED, depth);
}

static bool push(hf_strand *strand, struct hf_symbol *method, bool synthetic)
{
    size_t depth = shadow_depth(strand);
    if (depth == strand->capacity && depth < MOST_FRAMES && !strand->untracked) {
        size_t capacity = MAX(2 * depth, 8);
        struct open_frame *larger = reallocarray(strand->frames, capacity, sizeof *larger);
        strand->frames = larger ? larger : strand->frames;
        strand->capacity = larger ? capacity : depth;
    }
    if (depth == strand->capacity) {
        strand->untracked++;
        strand->traced.direct_version = 0;
        return false;
    }
    strand->frames[depth] = (struct open_frame){method, synthetic};
    shadow_set_depth(strand, depth + 1);
    return true;
}

static void infer_entry(hf_strand *strand, struct hf_symbol *method)
{
    if (push(strand, method, true))
        tell_synthetic(strand, strand->held, HF_ENTERED, shadow_depth(strand));
}

/* A frame that was seen to begin would have been seen to return, so an exception took it. */
static void infer_ends(hf_strand *strand, size_t kept)
{
    for (size_t depth = shadow_depth(strand); depth > kept; depth--) {
        tell_synthetic(strand, strand->held,
                       strand->frames[depth - 1].synthetic ? HF_EXITED : HF_UNWOUND, depth);
        shadow_set_depth(strand, depth - 1);
    }
}

/* Of its innermost frame; 0 if it has none. */
static size_t depth_of(const hf_strand *strand, const struct hf_symbol *method)
{
    size_t depth = shadow_depth(strand);
    while (method && depth && strand->frames[depth - 1].method != method)
        depth--;
    return depth;
}

static void follow_end(hf_strand *strand, const struct hf_notice *notice)
{
    size_t depth = depth_of(strand, notice->method);
    if (!strand->untracked && !depth && notice->method) {
        infer_entry(strand, notice->method);
        depth = shadow_depth(strand);
    }
    if (strand->untracked) {
        strand->untracked--;
        return;
    }
    if (!depth)
        return;
    infer_ends(strand, depth);
    struct hf_notice named = *notice;
    named.method = strand->frames[depth - 1].method;
    tell_listeners(strand, audience_of(strand, notice->kind), &named, depth);
    shadow_set_depth(strand, depth - 1);
}

void shadow_follow(hf_strand *strand, const struct hf_notice *notice)
{
    if (notice->kind & (HF_EXITED | HF_UNWOUND)) {
        follow_end(strand, notice);
        return;
    }
    if (notice->kind == HF_ENTERED && !push(strand, notice->method, notice->synthetic))
        return;
    size_t catcher = notice->kind == HF_CAUGHT ? depth_of(strand, notice->method) : 0;
    if (catcher && !strand->untracked)
        infer_ends(strand, catcher);
    size_t depth = shadow_depth(strand);
    struct hf_notice named = *notice;
    if (!named.method && depth)
        named.method = strand->frames[depth - 1].method;
    tell_listeners(strand, audience_of(strand, notice->kind), &named, depth);
}

/* `running` is innermost first. */
static void adopt(hf_strand *strand, struct hf_symbol *const *running, size_t count)
{
    size_t same = 0;
    while (same < MIN(count, shadow_depth(strand)) &&
           strand->frames[same].method == running[count - 1 - same])
        same++;
    strand->untracked = 0;
    infer_ends(strand, same);
    for (size_t left = count - same; left; left--)
        infer_entry(strand, running[left - 1]);
}

void shadow_sync(hf_strand *strand, bool entering)
{
    const struct hf_hub_options *runtime = &strand->hub->runtime;
    struct hf_symbol *few[USUAL_FRAMES];
    struct hf_symbol **many = NULL;
    strand->has_listed = true;
    if (!runtime->list_frames)
        return;
    size_t count = runtime->list_frames(strand->context, few, COUNT_OF(few));
    if (count > COUNT_OF(few)) {
        size_t most = count;
        many = calloc(most, sizeof(struct hf_symbol *));
        if (!many)
            return;
        count = runtime->list_frames(strand->context, many, most);
        count = MIN(count, most);
    }
    size_t skipped = entering && count;
    adopt(strand, (many ? many : few) + skipped, count - skipped);
    free(many);
}
