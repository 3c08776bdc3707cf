/* The agent's rewriter, without a JVM. Each line of the input names a class file.
 *
 *   rewriter widen    rewrites each in place, with every event and every jump made wide
 *   rewriter mutate   rewrites damaged copies of each, and keeps none
 *
 * It prints how many methods it rewrote, and how many it refused. */
#include "jvm/bytecode/rewrite.h"

#include "check.h"

#include <string.h>

#define MUTANTS 300

static unsigned long rewritten, refused;

static uint32_t choose(void *context, const struct declaration *method)
{
    (void)context;
    return method->access & ACCESS_NATIVE ? 0 : 2 * TRACE_CALLS - 1;
}

static const char *enrol(void *context, struct plan *plan)
{
    (void)context;
    plan->number = (uint32_t)rewritten * 7;
    return NULL;
}

static void conclude(void *context, const struct declaration *method, const char *refusal)
{
    (void)context, (void)method;
    ++*(refusal ? &refused : &rewritten);
}

static bool rewrite(const struct bytes *given, struct bytes *out)
{
    const struct rewriter rewriter = {0, NULL, choose, NULL, enrol, conclude};
    struct class_file file;
    uint8_t *exact = malloc(given->size + 1);
    CHECK(exact && given->at);
    bool changed = class_file_open(&file, memcpy(exact + 1, given->at, given->size), given->size) &&
                   rewrite_class(&file, &rewriter, out);
    class_file_free(&file);
    free(exact);
    return changed;
}

static void mutate(const struct bytes *given)
{
    static unsigned seed = 1;
    for (int i = 0; i < MUTANTS; i++) {
        SCOPED_BYTES(mutant);
        SCOPED_BYTES(out);
        bytes_add_span(&mutant, bytes_span(given));
        for (int changes = 1 + i % 4; changes && mutant.size; changes--)
            mutant.at[(size_t)rand_r(&seed) % mutant.size] =
                (uint8_t)(i % 3 ? rand_r(&seed) : rand_r(&seed) % 3 - 1);
        rewrite(&mutant, &out);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (char path[4096]; fgets(path, sizeof path, stdin);) {
        SCOPED_BYTES(given);
        SCOPED_BYTES(out);
        char part[4096];
        path[strcspn(path, "\n")] = '\0';
        FILE *file = fopen(path, "r+");
        CHECK(file);
        for (size_t size; (size = fread(part, 1, sizeof part, file));)
            bytes_add(&given, part, size);
        rewind(file);
        if (strcmp(argv[1], "mutate") == 0)
            mutate(&given);
        else if (rewrite(&given, &out))
            fwrite(out.at, 1, out.size, file);
        CHECK(fclose(file) == 0);
    }
    printf("%lu %lu\n", rewritten, refused);
    return 0;
}
