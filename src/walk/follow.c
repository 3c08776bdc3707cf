#include "walk/follow.h"

#include "walk/frontier.h"
#include "walk/sink.h"

#include <stdlib.h>

/* A binding's text lasts only for its report, but a thread's or frame's is needed after that. */
enum kept_text { THREAD_NAME, FRAME_CLASS, FRAME_METHOD, FRAME_FILE, KEPT_TEXTS };

struct follower {
    hf_sink sink;
    struct walker *walker;
    struct frontier frontier;

    struct hf_visit visit;
    uint64_t referrer_key;
    hf_id referrer_class;
    const hf_tag *referrer_class_tag; /* where it is kept, if that never changes */

    bool in_thread;
    bool in_frame;
    struct hf_thread thread;
    struct hf_frame frame;
    char *texts[KEPT_TEXTS];
};

static void follower_free(struct follower *follower)
{
    frontier_free(&follower->frontier);
    for (size_t i = 0; i < KEPT_TEXTS; i++)
        free(follower->texts[i]);
}

static bool keep_text(struct follower *follower, enum kept_text place, const char **text)
{
    if (!*text)
        return true;
    free(follower->texts[place]);
    *text = follower->texts[place] = strdup(*text);
    return walker_check(follower->walker, *text ? HF_OK : HF_NO_MEMORY);
}

static bool take_thread(hf_sink *sink, const struct hf_thread *thread)
{
    struct follower *follower = (struct follower *)sink;
    follower->thread = *thread;
    follower->in_thread = true;
    follower->in_frame = false;
    return keep_text(follower, THREAD_NAME, &follower->thread.name);
}

static bool take_frame(hf_sink *sink, const struct hf_frame *frame)
{
    struct follower *follower = (struct follower *)sink;
    follower->frame = *frame;
    follower->in_frame = true;
    return keep_text(follower, FRAME_CLASS, &follower->frame.class_name) &&
           keep_text(follower, FRAME_METHOD, &follower->frame.method) &&
           keep_text(follower, FRAME_FILE, &follower->frame.file);
}

HOT_INLINE hf_action report_reference(struct follower *follower, const struct hf_edge *edge)
{
    struct walker *walker = follower->walker;
    struct hf_visit *visit = &follower->visit;
    bool is_local = edge->kind == HF_ROOT_STACK_LOCAL || edge->kind == HF_ROOT_JNI_LOCAL;
    visit->edge = edge;
    visit->thread = is_local && follower->in_thread ? &follower->thread : NULL;
    visit->frame = is_local && follower->in_frame ? &follower->frame : NULL;
    visit->thread_tag = visit->thread ? walker_tag_of(walker, follower->thread.object) : 0;
    visit->referrer_class_tag = follower->referrer_class_tag
                                    ? *follower->referrer_class_tag
                                    : walker_tag_of(walker, follower->referrer_class);

    struct loan referrer = {0};
    if (visit->referrer == edge->target)
        visit->referrer_tag = visit->tag;
    else if (visit->referrer)
        visit->referrer_tag = walker_lend(walker, follower->referrer_key, &referrer);
    hf_action action = walker->walk.on_reference(walker->walk.context, visit);
    visit->referrer_tag = NULL;
    walker_take_back(walker, &referrer);
    return action;
}

HOT_INLINE bool plan_visit(struct follower *follower, uint64_t key)
{
    return frontier_add(&follower->frontier, key) || walker_check(follower->walker, HF_NO_MEMORY);
}

static bool take_edge(hf_sink *sink, const struct hf_edge *edge)
{
    struct follower *follower = (struct follower *)sink;
    struct walker *walker = follower->walker;
    uint64_t key = 0;
    if (!heap_key_of(walker->heap, edge->target, &key) || !walker_describe(walker, edge->target))
        return !walker->ended;
    if (!walker->walk.on_reference || !walker_admits(walker, key, &follower->visit))
        return plan_visit(follower, key);
    hf_action action = report_reference(follower, edge);
    return walker_obey(walker, action) && (!(action & HF_FOLLOW) || plan_visit(follower, key));
}

static void take_coming(hf_sink *sink, uint64_t number)
{
    const struct follower *follower = (struct follower *)sink;
    const hf_tags *tags = follower->walker->walk.tags;
    if (number >= follower->walker->heap->binding.object_count)
        return;
    __builtin_prefetch(&follower->frontier.words[number / 64]);
    if (tags)
        __builtin_prefetch(&tags->by_number[number]);
}

static void visit_object(struct follower *follower, uint64_t key)
{
    struct walker *walker = follower->walker;
    const hf_heap *heap = walker->heap;
    hf_id id = walker_id_of(walker, key);
    if (!id || !walker_describe(walker, id))
        return;
    follower->visit.referrer = id;
    follower->referrer_key = key;
    if (follower->referrer_class != walker->object.class_id) {
        follower->referrer_class = walker->object.class_id;
        follower->referrer_class_tag = walker_place_of_tag(walker, follower->referrer_class);
    }
    follower->in_thread = follower->in_frame = false;
    if (walker_check(walker, heap->binding.references(heap->context, id, &follower->sink)))
        walker_report_contents(walker, key, id);
}

static hf_status plan_start(struct follower *follower, hf_id start)
{
    const hf_heap *heap = follower->walker->heap;
    uint64_t key = 0;
    if (!frontier_init(&follower->frontier, heap))
        return HF_NO_MEMORY;
    if (!start)
        return heap->binding.roots(heap->context, &follower->sink);
    if (!heap_key_of(heap, start, &key) || !walker_describe(follower->walker, start))
        return HF_NOT_FOUND;
    return frontier_add(&follower->frontier, key) ? HF_OK : HF_NO_MEMORY;
}

void walker_follow(struct walker *walker, hf_id start)
{
    static const struct receivers RECEIVERS = {
        .edge = take_edge, .thread = take_thread, .frame = take_frame, .coming = take_coming};
    SCOPED(follower_free)
    struct follower follower = {
        {&RECEIVERS, false}, walker, .visit = {sizeof follower.visit, .object = &walker->object}};
    walker_check(walker, plan_start(&follower, start));
    for (uint64_t key = 0; !walker->ended && frontier_take(&follower.frontier, &key);)
        visit_object(&follower, key);
}

hf_status hf_follow(hf_heap *heap, hf_id start, const struct hf_walk *walk)
{
    struct walker walker;
    hf_status status = walker_begin(&walker, heap, walk);
    if (status != HF_OK)
        return status;
    walker.walk.on_object = NULL;
    walker_follow(&walker, start);
    return walker_end(&walker);
}
