/* answer_only FILE WORD... prints the library's answer, or fails with the status of its refusal. */
#include <holdfast/heap.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct hf_open_options options = {sizeof options, HF_OPEN_NO_CACHE, .threads = 1};
    hf_heap *heap = NULL;
    char *json = NULL;
    hf_status status = argc < 3 ? HF_BAD_ARGUMENT : hf_open(argv[1], &options, &heap);
    if (status == HF_OK)
        status = hf_ask(heap, (const char *const *)argv + 2, &json);
    fputs(status == HF_OK ? json : hf_status_text(status), stdout);
    free(json);
    hf_close(heap);
    return status != HF_OK;
}
