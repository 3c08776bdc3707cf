/* Walks of random graphs against brute force, and what callbacks and bindings may get up to. */
#include "toy_heap.h"
#include "walk/private.h"

#define MOST_OBJECTS 6000
#define ROOT_ROW MOST_OBJECTS

/* How often each thing was reported. */
struct counts {
    uint8_t references[MOST_OBJECTS + 1][TOY_DEGREE];
    uint8_t objects[MOST_OBJECTS];
    uint8_t values[MOST_OBJECTS];
};

struct trial {
    struct toy toy;
    struct hf_walk walk;
    uint32_t wanted_class; /* or NONE */
    hf_tag tags[MOST_OBJECTS];
    struct counts seen;
    struct counts expected;
};

static bool is_declined(uint32_t from, uint32_t to)
{
    return (from * 31 + to) % 11 == 0;
}

static uint32_t check_visit(const struct trial *trial, const struct hf_visit *visit)
{
    uint32_t object = toy_object(visit->object->id);
    assert_int_equal(trial->toy.stops, 1);
    assert_int_equal(visit->object->bytes, object);
    assert_int_equal(visit->object->length, HF_UNKNOWN);
    assert_int_equal(visit->object->class_name[0], 'A' + toy_class(object));
    assert_int_equal(*visit->tag, trial->tags[object]);
    assert_int_equal(visit->class_tag, trial->tags[toy_class(object)]);
    return object;
}

static hf_action count_reference(void *context, const struct hf_visit *visit)
{
    struct trial *trial = context;
    uint32_t to = check_visit(trial, visit);
    uint32_t from = visit->referrer ? toy_object(visit->referrer) : ROOT_ROW;
    trial->seen.references[from][visit->edge->index]++;
    assert_int_equal(visit->referrer_tag == visit->tag, from == to);
    assert_int_equal(visit->referrer_tag == NULL, from == ROOT_ROW);
    assert_int_equal(visit->referrer_class_tag, visit->referrer ? trial->tags[toy_class(from)] : 0);
    if (visit->referrer_tag)
        assert_int_equal(*visit->referrer_tag, trial->tags[from]);
    if (visit->edge->kind == HF_ROOT_STACK_LOCAL) {
        assert_true(visit->thread->id == 77 && visit->thread_tag == trial->tags[0]);
        assert_true(visit->frame->depth == 0 && visit->frame->location == 10);
        assert_true(visit->frame->line == HF_UNKNOWN && !visit->frame->file);
        assert_string_equal(visit->thread->name, "main");
        assert_string_equal(visit->frame->method, "run");
    } else {
        assert_true(!visit->thread && !visit->frame && !visit->thread_tag);
    }
    return is_declined(from, to) ? HF_CONTINUE : HF_FOLLOW;
}

static hf_action count_object(void *context, const struct hf_visit *visit)
{
    struct trial *trial = context;
    trial->seen.objects[check_visit(trial, visit)]++;
    return HF_CONTINUE;
}

static hf_action count_field(void *context, const struct hf_visit *visit,
                             const struct hf_field *field)
{
    struct trial *trial = context;
    struct hf_object other = HF_OBJECT_INIT;
    assert_int_equal(check_visit(trial, visit), field->integer);
    trial->seen.values[field->integer] += 1;
    assert_int_equal(hf_describe(trial->toy.heap, toy_id(1), &other), HF_OK);
    return HF_CONTINUE;
}

static hf_action count_array(void *context, const struct hf_visit *visit, hf_type type,
                             const void *elements, size_t count)
{
    struct trial *trial = context;
    assert_true(type == HF_LONG && count == 1);
    assert_int_equal(check_visit(trial, visit), *(const int64_t *)elements);
    trial->seen.values[toy_object(visit->object->id)] += 4;
    return HF_CONTINUE;
}

static hf_action count_string(void *context, const struct hf_visit *visit, const char *text,
                              size_t bytes, bool whole)
{
    struct trial *trial = context;
    assert_true(bytes == 4 && whole && text[0] == 't');
    trial->seen.values[check_visit(trial, visit)] += 16;
    return HF_CONTINUE;
}

static bool is_shown(const struct trial *trial, uint32_t object)
{
    uint64_t skip = trial->walk.skip;
    bool tagged = trial->tags[object];
    bool class_tagged = trial->tags[toy_class(object)];
    return !((skip & HF_SKIP_TAGGED) && tagged) && !((skip & HF_SKIP_UNTAGGED) && !tagged) &&
           !((skip & HF_SKIP_CLASS_TAGGED) && class_tagged) &&
           !((skip & HF_SKIP_CLASS_UNTAGGED) && !class_tagged) &&
           (trial->wanted_class == NONE || trial->wanted_class == toy_class(object));
}

/* Goes over every edge until nothing more is visited. */
static void work_out_visits(struct trial *trial, bool following, bool visited[MOST_OBJECTS + 1])
{
    const struct toy *toy = &trial->toy;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t from = 0; from <= ROOT_ROW; from++) {
            for (int i = 0; visited[from] && i < (from == ROOT_ROW ? TOY_ROOTS : TOY_DEGREE); i++) {
                uint32_t to = from == ROOT_ROW ? toy->roots[i] : toy->targets[from][i];
                bool reported = following && to < toy->count && is_shown(trial, to);
                trial->expected.references[from][i] = reported;
                if (to < toy->count && !visited[to] && !(reported && is_declined(from, to)))
                    changed = visited[to] = true;
            }
        }
    }
}

static void run_trial(uint64_t seed)
{
    static struct trial trial;
    enum toy_style style = seed % TOY_STYLES;
    uint32_t count = TOY_CLASSES + random_below(&seed, seed % 5 ? 100 : MOST_OBJECTS - TOY_CLASSES);
    trial = (struct trial){.wanted_class = NONE};
    toy_make(&trial.toy, style, count, &seed);
    trial.walk = (struct hf_walk){.size = sizeof trial.walk,
                                  .tags = trial.toy.tags,
                                  .skip = random_below(&seed, 2) ? random_below(&seed, 16) << 2 : 0,
                                  .context = &trial,
                                  .on_reference = count_reference,
                                  .on_object = count_object,
                                  .on_field = count_field,
                                  .on_array = count_array,
                                  .on_string = count_string};
    uint32_t class_filter = random_below(&seed, 6);
    if (class_filter < 2)
        trial.wanted_class = 1;
    trial.walk.class_id = class_filter == 0 ? toy_id(1) : 0;
    trial.walk.class_name = class_filter == 1 ? "B" : NULL;
    for (uint32_t object = 0; object < count; object++) {
        trial.tags[object] = random_below(&seed, 2) ? -(hf_tag)object - 1 : 0;
        assert_int_equal(hf_tag_set(trial.toy.tags, toy_id(object), trial.tags[object]), HF_OK);
    }

    bool following = random_below(&seed, 4);
    uint32_t start = following && random_below(&seed, 2) ? random_below(&seed, count) : ROOT_ROW;
    bool visited[MOST_OBJECTS + 1] = {0};
    visited[start] = true;
    work_out_visits(&trial, following, visited);
    for (uint32_t object = 0; object < count; object++) {
        bool met = visited[object] || (!following && style != TOY_LIVE);
        trial.expected.objects[object] = met && is_shown(&trial, object) && !following;
        trial.expected.values[object] = met && is_shown(&trial, object) ? 1 + 4 + 16 : 0;
    }
    assert_int_equal(
        following ? hf_follow(trial.toy.heap, start == ROOT_ROW ? 0 : toy_id(start), &trial.walk)
                  : hf_iterate(trial.toy.heap, &trial.walk),
        HF_OK);
    assert_ok(memcmp(&trial.seen, &trial.expected, sizeof trial.seen) == 0);
    toy_free(&trial.toy);
}

TEST(walks_of_random_graphs_report_what_brute_force_finds)
{
    for (uint64_t seed = 0; seed < 450; seed++)
        run_trial(seed);
}

/* Counts both ends of a reference in their tags. */
static hf_action count_in_tags(void *context, const struct hf_visit *visit)
{
    struct toy *toy = context;
    if (visit->referrer_tag)
        *visit->referrer_tag += 1000;
    if (visit->object->id % 16 < 8 || visit->referrer == visit->object->id)
        *visit->tag += 1;
    else
        hf_tag_set(toy->tags, visit->object->id, *visit->tag + 1);
    return HF_FOLLOW;
}

TEST(a_callback_changes_the_tags_of_both_ends)
{
    for (uint64_t round = 0; round < 30; round++) {
        struct toy toy;
        hf_tag expected[10] = {0};
        toy_make(&toy, round % TOY_STYLES, COUNT_OF(expected), &(uint64_t){round});
        for (uint32_t from = 0; from < toy.count; from++) {
            toy.targets[from][0] = (from + 1) % toy.count;
            for (int i = 0; i < TOY_DEGREE; i++) {
                if (toy.targets[from][i] < toy.count) {
                    expected[from] += 1000;
                    expected[toy.targets[from][i]]++;
                }
            }
        }
        struct hf_walk walk = {sizeof walk, toy.tags, .context = &toy,
                               .on_reference = count_in_tags};
        assert_int_equal(hf_follow(toy.heap, toy_id(0), &walk), HF_OK);
        for (uint32_t object = 0; object < toy.count; object++)
            assert_int_equal(tag_of(toy.tags, toy_id(object)), expected[object]);
        toy_free(&toy);
    }
}

struct meddler {
    struct toy toy;
    int calls_left;
    hf_id last;
};

static hf_id stay(void *context, hf_id id)
{
    (void)context;
    return id;
}

static hf_action meddle(void *context, const struct hf_visit *visit)
{
    struct meddler *meddler = context;
    hf_heap *heap = meddler->toy.heap;
    struct hf_walk walk = {.size = sizeof walk};
    assert_true(hf_follow(heap, 0, &walk) == HF_BUSY && hf_iterate(heap, &walk) == HF_BUSY);
    assert_true(hf_close(heap) == HF_BUSY && hf_collect(heap) == HF_BUSY);
    assert_int_equal(hf_tags_destroy(meddler->toy.tags), HF_BUSY);
    assert_int_not_equal(hf_heap_moved(heap, stay, NULL), HF_OK);
    meddler->last = visit->object->id;
    *visit->tag = meddler->calls_left;
    return --meddler->calls_left ? HF_FOLLOW : HF_ABORT;
}

static hf_action meddle_with_field(void *context, const struct hf_visit *visit,
                                   const struct hf_field *field)
{
    (void)field;
    return meddle(context, visit);
}

TEST(nothing_is_reported_after_an_abort_and_its_tag_is_kept)
{
    for (uint64_t round = 0; round < 60; round++) {
        struct meddler meddler = {.calls_left = 1 + (int)round / 6};
        toy_make(&meddler.toy, round % TOY_STYLES, 50, &(uint64_t){round});
        for (uint32_t object = 0; object < meddler.toy.count; object++)
            meddler.toy.targets[object][0] = (object + 1) % meddler.toy.count;
        struct hf_walk walk = {sizeof walk,         meddler.toy.tags,
                               .context = &meddler, .on_reference = meddle,
                               .on_object = meddle, .on_field = meddle_with_field};
        hf_heap *heap = meddler.toy.heap;
        assert_int_equal(round % 2 ? hf_follow(heap, 0, &walk) : hf_iterate(heap, &walk), HF_OK);
        assert_int_equal(meddler.calls_left, 0);
        assert_int_equal(tag_of(meddler.toy.tags, meddler.last), 1);
        toy_free(&meddler.toy);
    }
}

static hf_status report_nonsense(void *context, hf_sink *sink)
{
    (void)context;
    struct hf_edge edge = HF_EDGE_INIT;
    hf_report_edge(sink, NULL);
    hf_report_edge(sink, &edge);
    hf_report_thread(sink, NULL);
    hf_report_frame(sink, &(struct hf_frame){.size = 3});
    hf_report_array(sink, HF_INT, NULL, 5);
    hf_report_object(sink, toy_id(0));
    hf_report_coming(sink, UINT64_MAX);
    edge = (struct hf_edge){SIZE_MAX, .target = toy_id(0)};
    hf_report_edge(sink, &edge);
    /* From a binding built when the struct ended at `name`. */
    edge = (struct hf_edge){offsetof(struct hf_edge, name), HF_ROOT_STACK_LOCAL, 99, toy_id(1),
                            .index = 5};
    hf_report_edge(sink, &edge);
    return HF_IO_ERROR;
}

static hf_action expect_unknowns(void *calls, const struct hf_visit *visit)
{
    ++*(int *)calls;
    assert_true(visit->edge->index == HF_UNKNOWN && visit->edge->strength == HF_STRONG);
    assert_true(visit->thread->id == HF_UNKNOWN && visit->frame->depth == HF_UNKNOWN);
    return HF_FOLLOW;
}

TEST(nonsense_from_a_binding_is_dropped_and_its_failure_passed_on)
{
    struct toy toy = {.count = 10};
    int calls = 0;
    struct hf_binding binding = toy_binding(&toy, TOY_LIVE);
    binding.roots = report_nonsense;
    assert_int_equal(hf_heap_create(&binding, &toy, &toy.heap), HF_OK);
    struct hf_walk walk = {sizeof walk, .context = &calls, .on_reference = expect_unknowns};
    assert_int_equal(hf_follow(toy.heap, 0, &walk), HF_IO_ERROR);
    assert_int_equal(calls, 1);
    assert_ptr_equal(hf_heap_context(toy.heap, &binding), &toy);
    binding.roots = toy_roots;
    assert_null(hf_heap_context(toy.heap, &binding));
    toy_free(&toy);
}

TEST(bad_arguments_are_errors)
{
    struct toy toy;
    struct toy other;
    toy_make(&toy, TOY_LIVE, 10, &(uint64_t){1});
    toy_make(&other, TOY_NUMBERED, 10, &(uint64_t){1});
    struct {
        struct hf_walk known;
        uint64_t added_later;
    } newer = {{.size = sizeof newer}, 0};
    struct hf_walk *walk = &newer.known;
    hf_heap *none = NULL;
    assert_int_equal(hf_follow(NULL, 0, walk), HF_BAD_ARGUMENT);
    assert_int_equal(hf_iterate(toy.heap, NULL), HF_BAD_ARGUMENT);
    assert_int_equal(hf_follow(toy.heap, 0, &(struct hf_walk){0}), HF_BAD_ARGUMENT);
    assert_int_equal(hf_follow(toy.heap, toy_id(10), walk), HF_NOT_FOUND);
    assert_int_equal(hf_follow(other.heap, toy_id(10), walk), HF_NOT_FOUND);
    assert_int_equal(hf_follow(toy.heap, 0, walk), HF_OK);
    newer.added_later = 1;
    assert_int_equal(hf_follow(toy.heap, 0, walk), HF_UNSUPPORTED);
    *walk = (struct hf_walk){sizeof *walk, .skip = 1};
    assert_int_equal(hf_follow(toy.heap, 0, walk), HF_UNSUPPORTED);
    *walk = (struct hf_walk){sizeof *walk, .tags = other.tags};
    assert_int_equal(hf_follow(toy.heap, 0, walk), HF_BAD_ARGUMENT);
    assert_int_equal(hf_heap_create(&(struct hf_binding){.size = 8}, NULL, &none), HF_BAD_ARGUMENT);
    assert_int_equal(hf_describe(toy.heap, toy_id(0), &(struct hf_object){0}), HF_BAD_ARGUMENT);
    assert_int_equal(hf_tag_set(toy.tags, 0, 1), HF_BAD_ARGUMENT);
    assert_int_equal(hf_tag_set(other.tags, toy_id(10), 1), HF_NOT_FOUND);
    assert_int_equal(hf_tag_get(NULL, toy_id(0), &(hf_tag){0}), HF_BAD_ARGUMENT);
    assert_int_equal(hf_heap_freed(other.heap, toy_id(0)), HF_UNSUPPORTED);
    assert_int_equal(hf_collect(toy.heap), HF_UNSUPPORTED);
    toy_free(&toy);
    toy_free(&other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_of_random_graphs_report_what_brute_force_finds),
        cmocka_unit_test(a_callback_changes_the_tags_of_both_ends),
        cmocka_unit_test(nothing_is_reported_after_an_abort_and_its_tag_is_kept),
        cmocka_unit_test(nonsense_from_a_binding_is_dropped_and_its_failure_passed_on),
        cmocka_unit_test(bad_arguments_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
