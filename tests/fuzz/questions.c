#include "questions.h"

#include "command/parsing.h"
#include "probe/checksum.h"
#include "web/commands.h"

#include <string.h>
#include <unistd.h>

#define QUESTIONS_AT_A_TIME 3
#define MOST_WORDS 10

static const char *const HEAP_QUESTIONS[] = {
    "summary",
    "leaks|--threshold=1%",
    "leaks|--threshold=1%|--json",
    "classes|--by=loader|--unreachable|--together",
    "classes|--by=package|--csv",
    "top|--depth=5",
    "top|--class|CLASS",
    "holders",
    "why|OBJECT",
    "why|CLASS",
    "show|OBJECT",
    "show|OBJECT|--from=1|--json",
    "show|OBJECT|--sort=retained",
    "show|OBJECT|--raw|-o|out",
    "find|-i|a",
    "frees|OBJECT|CLASS",
    "loaders",
    "threads",
    "diff|FILE|--threshold=1%",
    "waste",
    "walk|--limit=500",
    "sql|SELECT *, label(id), text(id), field(id, 0), field(id, 'length') FROM objects",
    "sql|SELECT * FROM refs JOIN objects ON id = target ORDER BY retained DESC",
    "sql|SELECT * FROM classes, roots LIMIT 200",
    "sql|SELECT * FROM frames",
    "sql|SELECT size(id), entries.* FROM objects, entries(id) LIMIT 2000",
    "redact|-o|out",
    "export|--format=pprof|-o|out",
    "export|--format=heapsnapshot|-o|out",
    "export|--format=csv|-o|tables",
    "report|-o|out",
};

static const char *const EVENT_QUESTIONS[] = {
    "summary",
    "refs|--unfold",
    "refs|--all",
    "refs|--counts",
    "allocs",
    "roots",
    "roots|--follow=0x1000",
    "trace",
    "trace|--events",
    "export|--format=chrome|-o|out",
    "export|--format=folded|-o|out",
    "export|--format=pprof|--measure=allocated|-o|out",
    "report|-o|out",
};

void ask_words(struct opened_input *opened, const struct read_options *read, char **words,
               bool is_ours, FILE *out)
{
    SCOPED(question_free) struct question asked = question_new(NULL);
    asked.request.file = opened->file.source.name;
    asked.request.read = *read;
    asked.request.no_cache = true;
    struct error error = {0};
    struct work work = {.threads = 1};
    static const struct view *const ALL[] = {COMMANDS(LIST_VIEW) PAGE_COMMANDS(LIST_VIEW) NULL};
    bool parsed = parse_words(words, ALL, &asked.request, &error);
    const struct request *request = &asked.request;
    if (parsed && !is_ours &&
        (request->help || request->version || !view_only_reads(request->view) || request->output))
        return;
    bool answered = parsed && ask(&asked, opened, &work, &error) && write_answer(&asked, out);
    /* No allocation fails here, so that message would hide another cause. */
    REQUIRE(answered || (error.message[0] && !error_is_memory(&error)));
}

void ask_question(struct opened_input *opened, const struct read_options *read,
                  const char *question, uint64_t choice, FILE *out)
{
    const struct heap *heap = &opened->snapshot.heap;
    struct node_id object = {"0x1"};
    char class_name[256] = "*"; /* a copy, since a question may take a mask off the heap */
    if (heap->totals.object_count) {
        uint32_t node = (uint32_t)(choice % heap->totals.object_count);
        object = inspect_id(&opened->snapshot.interpreter.inspector, node);
        snprintf(class_name, sizeof class_name, "%s", heap_class_name(heap, node));
    }
    char line[256];
    char *rest = strcpy(line, question);
    char *words[MOST_WORDS] = {0};
    for (char **word = words; (*word = strsep(&rest, "|")); word++)
        *word = strcmp(*word, "OBJECT") == 0  ? object.text
                : strcmp(*word, "CLASS") == 0 ? class_name
                : strcmp(*word, "FILE") == 0  ? (char *)opened->file.source.name
                                              : *word;

    /* A file of another kind would not be replaced, and the question would end there. */
    unlink("out");
    unlink("out.hfr");
    ask_words(opened, read, words, true, out);
}

static void ask_some(struct opened_input *opened, const struct read_options *read,
                     const char *const *questions, size_t count, struct input input)
{
    FILE *out = fopen("/dev/null", "w");
    uint64_t choice = checksum_add(0, input.bytes, input.size);
    REQUIRE(out);
    for (size_t i = 0; i < QUESTIONS_AT_A_TIME + (input.thorough ? count : 0); i++) {
        choice = hash_number(choice + 1);
        size_t place = i < QUESTIONS_AT_A_TIME ? choice % count : i - QUESTIONS_AT_A_TIME;
        ask_question(opened, read, questions[place], choice >> 16, out);
    }
    fclose(out);
}

void ask_questions(const char *path, const char *mapping, struct input input)
{
    SCOPED(input_close) struct opened_input opened = {0};
    struct open_options options = {{.all_references = input.size % 8 == 7, .mapping = mapping},
                                   false};
    struct error error = {0};
    if (!input_open(&opened, path, HOLDS_HEAP | HOLDS_EVENTS, &options,
                    &(struct work){.threads = 1}, &error)) {
        REQUIRE(error.message[0] && !error_is_memory(&error));
        return;
    }
    if (opened.holds & HOLDS_HEAP)
        ask_some(&opened, &options.read, HEAP_QUESTIONS, COUNT_OF(HEAP_QUESTIONS), input);
    if (opened.holds & HOLDS_EVENTS)
        ask_some(&opened, &options.read, EVENT_QUESTIONS, COUNT_OF(EVENT_QUESTIONS), input);
}
