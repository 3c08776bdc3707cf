/* All that is left of this folder in a build without live support. */
#include "views/live/live_input.h"

#include <string.h>
#include <unistd.h>

bool names_process(const char *word)
{
    return *word && !word[strspn(word, "0123456789")] && access(word, F_OK) != 0;
}

bool take_input(struct answer *answer, struct taken_input *input)
{
    (void)input;
    return fail(answer->error,
                "%s: no such file, and this build of Holdfast cannot dump a process; for a JVM, "
                "run `jcmd %s GC.heap_dump FILE`",
                answer->request->file, answer->request->file);
}

void taken_input_free(struct taken_input *input)
{
    (void)input;
}

void print_taken(struct page *page, const struct answer *answer, const json_t *row)
{
    (void)page, (void)answer, (void)row;
}
