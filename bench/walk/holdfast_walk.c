/* Times hf_follow() tagging every object of a dump: the first walk, and then a second. */
#include "tally.h"

#include <holdfast/heap.h>

static hf_action on_reference(void *tally, const struct hf_visit *visit)
{
    tally_reference(tally, visit->tag);
    return HF_FOLLOW;
}

static hf_status time_walk(hf_heap *heap)
{
    struct tally tally = tally_start();
    struct hf_walk walk = {.size = sizeof walk, .context = &tally, .on_reference = on_reference};
    hf_status status = hf_tags_create(heap, NULL, &walk.tags);
    if (status == HF_OK)
        status = hf_follow(heap, 0, &walk);
    if (status == HF_OK)
        tally_print(&tally);
    hf_tags_destroy(walk.tags);
    return status;
}

int main(int argc, char **argv)
{
    hf_heap *heap = NULL;
    struct hf_open_options options = {.size = sizeof options, .flags = HF_OPEN_NO_CACHE};
    hf_status status = hf_open(argc == 2 ? argv[1] : NULL, &options, &heap);
    for (int walks = 0; walks < 2 && status == HF_OK; walks++)
        status = time_walk(heap);
    if (status != HF_OK)
        fprintf(stderr, "%s. %s\n", hf_status_text(status), hf_message());
    hf_close(heap);
    return status != HF_OK;
}
