/* Snapshots and walks a binding that reports at random: nonsense FILE SEED */
#include "check.h"

#include <holdfast/probe.h>

static uint64_t state;

static uint64_t below(uint64_t limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

#define ANY(choices) ((choices)[below(sizeof(choices) / sizeof *(choices))])

static int64_t any_number(void)
{
    static const int64_t EXTREMES[] = {0,         -1,        -2,        -3,        INT64_MIN,
                                       INT64_MAX, INT32_MAX, INT32_MIN, 1LL << 32, 1LL << 46};
    return below(3) ? (int64_t)below(40) : ANY(EXTREMES);
}

static hf_id any_id(void)
{
    return below(8) ? 8 * below(60) : (hf_id)any_number();
}

static const char *any_text(void)
{
    static char long_text[3 * HF_LONGEST_NAME];
    for (size_t i = 0; !long_text[sizeof long_text - 2]; i++)
        long_text[i] = "\xe2\x82\xac"[i % 3];
    const char *texts[] = {NULL, "", "a", "b", "list", "%s%n", "\x1b[2J\n", "\xff\xc0", long_text};
    return ANY(texts);
}

static hf_kind any_kind(void)
{
    static const int KINDS[] = {1,  2,  3,  4,  7,  8,  10, 21, 22, 23, 24,
                                24, 25, 26, 27, 64, 65, 66, 67, 68, 96};
    return (hf_kind)(below(10) ? ANY(KINDS) : any_number());
}

static void report_anything(hf_sink *sink)
{
    static const int64_t ELEMENTS[8] = {1, -1, INT64_MIN};
    hf_type type = (hf_type) "ZBCSIJFD?"[below(9)];
    switch (below(12)) {
    case 0:
        hf_report_thread(sink, &(struct hf_thread){sizeof(struct hf_thread), any_number(), any_id(),
                                                   any_text()});
        break;
    case 1:
    case 2:
        hf_report_frame(sink, &(struct hf_frame){sizeof(struct hf_frame), (int32_t)any_number(),
                                                 (int32_t)any_number(), any_number(), any_text(),
                                                 any_text(), any_text()});
        break;
    case 3:
        hf_report_field(sink, &(struct hf_field){sizeof(struct hf_field), any_kind(), type,
                                                 any_text(), any_number(), any_id(), any_number(),
                                                 1 / (double)below(3)});
        break;
    case 4:
        hf_report_array(sink, type, below(5) ? ELEMENTS : NULL, below(9));
        break;
    case 5:
        hf_report_string(sink, below(5) ? "a\0\xff\x1b[1m" : NULL, below(8), below(2));
        break;
    case 6:
        hf_report_edge(sink, below(2) ? NULL : &(struct hf_edge){.size = below(9)});
        break;
    default:
        hf_report_edge(sink, &(struct hf_edge){sizeof(struct hf_edge), any_kind(),
                                               (hf_strength)(below(3) ? 0 : below(7)), any_id(),
                                               any_text(), any_number(), any_id(), any_id()});
    }
}

static hf_status roots(void *context, hf_sink *sink)
{
    (void)context;
    for (uint64_t left = below(60); left; left--)
        report_anything(sink);
    return HF_OK;
}

static hf_status contents(void *context, hf_id object, hf_sink *sink)
{
    (void)context;
    (void)object;
    for (uint64_t left = below(12); left; left--)
        report_anything(sink);
    return HF_OK;
}

static hf_status describe(void *context, hf_id id, struct hf_object *object)
{
    (void)context;
    *object = (struct hf_object){sizeof *object,
                                 below(9) ? id : any_id(),
                                 any_id(),
                                 any_text(),
                                 any_number(),
                                 any_number(),
                                 any_text(),
                                 any_text(),
                                 (int32_t)any_number(),
                                 (hf_role)below(11)};
    return below(20) ? HF_OK : HF_NOT_FOUND;
}

static hf_status objects(void *context, hf_sink *sink)
{
    (void)context;
    for (uint64_t left = below(120); left; left--)
        hf_report_object(sink, any_id());
    return HF_OK;
}

static hf_action tag_it(void *context, const struct hf_visit *visit)
{
    (void)context;
    *visit->tag = any_number();
    return HF_FOLLOW;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    state = strtoull(argv[2], NULL, 10);
    struct hf_binding binding = {sizeof binding, roots,    contents,
                                 describe,       contents, .objects = state % 2 ? objects : NULL};
    hf_heap *heap = NULL;
    struct hf_walk walk = {sizeof walk, .on_reference = tag_it};
    CHECK(hf_heap_create(&binding, NULL, &heap) == HF_OK);
    CHECK(hf_tags_create(heap, NULL, &walk.tags) == HF_OK);
    CHECK(hf_follow(heap, 0, &walk) == HF_OK);
    struct hf_snapshot_options options = {sizeof options, argv[1], .runtime = any_text(),
                                          .language = any_text()};
    CHECK(hf_snapshot(heap, &options) == HF_OK);
    return hf_close(heap) != HF_OK;
}
