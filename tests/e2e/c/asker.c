/* Uses heap.h, as C or as C++: asker FILE OBJECT [WORD...] prints the object's id, class and
 * retained size, and then the answer to the words. */
#include "check.h"

#include <holdfast/heap.h>
#include <holdfast/probe.h>

#include <string.h>

static int complain(hf_heap *heap, hf_status status)
{
    printf("%s: %s\n", hf_status_text(status), hf_message());
    hf_close(heap);
    return 0;
}

static void check_bad_arguments(hf_heap *heap)
{
    const char *const no_words[] = {NULL};
    hf_heap *other = heap;
    char *json = NULL;
    uint64_t bytes = 0;
    CHECK(hf_open(NULL, NULL, &other) == HF_BAD_ARGUMENT && !other);
    CHECK(hf_ask(heap, no_words, &json) == HF_BAD_ARGUMENT && !json);
    CHECK(hf_ask(NULL, no_words, &json) == HF_BAD_ARGUMENT);
    CHECK(hf_find(heap, NULL, &bytes) == HF_BAD_ARGUMENT);
    CHECK(hf_retained(heap, 3, NULL) == HF_BAD_ARGUMENT);
    CHECK(hf_retained(heap, UINT64_MAX - 2, &bytes) == HF_NOT_FOUND);
    CHECK(hf_collect(heap) == HF_UNSUPPORTED);
}

int main(int argc, char **argv)
{
    CHECK(strcmp(hf_version(), hf_probe_version()) == 0);
    if (argc < 4)
        return printf("holdfast %s\n", hf_version()) < 0;
    hf_heap *heap = NULL;
    hf_id id = 0;
    hf_status status = hf_open(argv[1], NULL, &heap);
    if (status != HF_OK || (status = hf_find(heap, argv[2], &id)) != HF_OK)
        return complain(heap, status);
    check_bad_arguments(heap);

    char text[HF_ID_TEXT_SIZE];
    uint64_t retained = 0;
    struct hf_object object = HF_OBJECT_INIT;
    CHECK(hf_id_text(heap, id, text) == HF_OK && hf_retained(heap, id, &retained) == HF_OK);
    CHECK(hf_describe(heap, id, &object) == HF_OK);
    char *json = NULL;
    status = hf_ask(heap, (const char *const *)argv + 3, &json);
    if (status != HF_OK)
        return complain(heap, status);
    printf("%s %llu %s\n%s", text, (unsigned long long)retained, object.class_name, json);
    free(json);
    return hf_close(heap) != HF_OK;
}
