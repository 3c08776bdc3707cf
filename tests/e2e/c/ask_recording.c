/* ask_recording FILE WORD...: prints the library's answer, and checks that the environment's
 * debuginfod servers are still named afterwards. */
#include <holdfast/heap.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    hf_heap *heap = NULL;
    char *json = NULL;
    if (argc < 3 || hf_open(argv[1], NULL, &heap) != HF_OK ||
        hf_ask(heap, (const char *const *)argv + 2, &json) != HF_OK)
        return fprintf(stderr, "%s\n", hf_message()) != 0;
    puts(json);
    free(json);
    return hf_close(heap) != HF_OK || !getenv("DEBUGINFOD_URLS");
}
