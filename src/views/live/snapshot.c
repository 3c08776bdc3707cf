#include "base/quantity.h"
#include "views/live/capture.h"

#include <string.h>

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    SCOPED_ARRAY taken_heaps heaps = {0};
    struct capture capture = {answer,
                              request->output,
                              .is_named_by_user = true,
                              .with_workers = true,
                              .cancelled = request->cancelled,
                              .row = answer->result,
                              .heaps = &heaps};
    pid_t pid = 0;
    answer->took_stdout = strcmp(request->output, "-") == 0;
    bool taken = recognise_process(answer, request->argument, &pid, &(const char *){NULL}) &&
                 take_heaps(&capture, pid);
    answer->status = capture.lacks_worker;
    return taken;
}

static void print_count(struct page *page, const char *lead, uint64_t count, const char *things)
{
    if (count)
        page_printf(page, STYLE_PLAIN, "%s%s %s%s", lead, readable_count(count).text, things,
                    plural(count));
}

/* A master answers no request, so a worker's heap is the one to look at. */
static const char *file_to_suggest(const struct answer *answer)
{
    const json_t *workers = json_object_get(answer->result, "workers");
    const json_t *largest = answer->result;
    for (size_t i = 0; i < json_array_size(workers); i++)
        if (number_at(json_array_get(workers, i), "file_bytes") > number_at(largest, "file_bytes"))
            largest = json_array_get(workers, i);
    return largest == answer->result ? answer->request->output : string_at(largest, "file");
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    print_taken(page, answer, result);
    if (*string_at(result, "companion")) {
        page_printf(page, STYLE_PLAIN, "Keep %s beside it. That has %s locals, %s of them named",
                    string_at(result, "companion"),
                    readable_count(number_at(result, "locals")).text,
                    readable_count(number_at(result, "named_locals")).text);
        print_count(page, "; stacks for ", number_at(result, "globals"), "global reference");
        print_count(page, "; stacks for ", number_at(result, "samples"), "sampled object");
        page_write(page, STYLE_PLAIN, ".");
        page_newline(page);
    }
    if (answer->took_stdout)
        return;
    page_newline(page);
    page_command(page, "Next: ", (const char *[]){"leaks", file_to_suggest(answer), NULL});
}

static const struct option_spec OPTIONS[] = {
    REQUIRED_OUTPUT,
    GZIP_OPTION,
    WORKERS_OPTION,
    {0},
};

static const char *const EXAMPLES[] = {
    "4242 -o app.hprof",
    "dump a JVM's heap, with the names of its locals",
    "4242 -o app.hprof.gz --method core",
    "compress it, and read a JVM that does not answer",
    "4243 -o app.hfr",
    "the heap of a Python process, and of each of its workers",
    NULL,
};

const struct view SNAPSHOT_VIEW = {
    .name = "snapshot",
    .argument = "PID",
    .summary = "dump the heap of a running JVM, Node or Python",
    .description =
        "Writes an HPROF dump of a JVM, a .heapsnapshot of a Node or an .hfr file of a Python. "
        "Where it can, it forks the process and reads the copy, so the pause takes milliseconds. "
        "Each worker's heap goes in a file beside it. A JVM's dump gets a small companion file "
        "with the names of locals. -o - writes to standard output.",
    .examples = EXAMPLES,
    .needs = NEEDS_PROCESS,
    .does = DOES_WRITE | DOES_ATTACH,
    .options = OPTIONS,
    .keeps_snapshot = true,
    .build = build,
    .print = print,
};
