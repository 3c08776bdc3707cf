/* What a caller may ask of an open dump. */
#include "api/dump.h"
#include "command/parsing.h"
#include "views/dump/subjects.h"

#include <stdlib.h>
#include <string.h>

/* A call that has the snapshot to itself. */
struct turn {
    struct call call;
    struct dump *dump;
    struct question question;
    struct work work;
};

static void turn_begin(struct turn *turn, struct dump *dump)
{
    *turn = (struct turn){.dump = dump,
                          .question = question_new(&dump->opened),
                          .work.threads = dump->opened.threads};
    call_begin(&turn->call);
    pthread_mutex_lock(&dump->lock);
}

static void turn_end(struct turn *turn)
{
    question_free(&turn->question);
    pthread_mutex_unlock(&turn->dump->lock);
    call_end(&turn->call);
}

static bool check_request(const struct request *request, const struct request *opened,
                          struct error *error)
{
    const struct read_options *read = &request->read;
    if (request->memory)
        return fail_usage(error, "--memory limits a whole process, so only the program takes it");
    if (request->help || request->version || request->timings)
        return fail_usage(error, "--help, --version and --timings give no JSON");
    return (read->dump == opened->read.dump &&
            read->all_references == opened->read.all_references &&
            read->space == opened->read.space && read->mapping == opened->read.mapping &&
            request->no_cache == opened->no_cache) ||
           fail_usage(error, "--dump, --references, --heap, --mapping and --no-cache are options "
                             "of hf_open()");
}

static bool write_to_memory(struct turn *turn, char **json)
{
    size_t size = 0;
    FILE *out = open_memstream(json, &size);
    if (!out)
        return fail_memory(&turn->call.error);
    bool written = write_answer(&turn->question, out);
    bool whole = !ferror(out);
    whole &= fclose(out) == 0 && *json;
    if (written && whole)
        return true;
    free(*json);
    *json = NULL;
    return written && fail_memory(&turn->call.error);
}

static bool ask_in_words(struct turn *turn, const char *const *words, char **json)
{
    struct error *error = &turn->call.error;
    struct request *request = &turn->question.request;
    size_t count = 0;
    while (words[count])
        count++;
    /* Parsing rearranges the words, but leaves their text alone. */
    SCOPED_ARRAY ARRAY(char *) copy = {0};
    if (!array_append(&copy, words, count + 1, error) ||
        !parse_words(copy.at, VIEWS, request, error) ||
        !check_request(request, &turn->dump->opened, error))
        return false;
    turn->work.threads = request->threads;
    turn->question.is_written = true;
    return ask(&turn->question, &turn->dump->input, &turn->work, error) &&
           write_to_memory(turn, json);
}

hf_status hf_ask(hf_heap *heap, const char *const *words, char **json)
{
    if (json)
        *json = NULL;
    struct dump *dump = NULL;
    hf_status status = dump_of(heap, words && words[0] && json, &dump);
    if (status != HF_OK || !words || !json)
        return status;
    SCOPED(turn_end) struct turn turn;
    turn_begin(&turn, dump);
    return ask_in_words(&turn, words, json) ? conclude(HF_OK, turn.question.answer.verdict.message)
                                            : conclude_failure(&turn.call.error);
}

hf_status hf_find(hf_heap *heap, const char *name, hf_id *object)
{
    if (object)
        *object = 0;
    struct dump *dump = NULL;
    hf_status status = dump_of(heap, name && object, &dump);
    if (status != HF_OK)
        return status;
    SCOPED(turn_end) struct turn turn;
    turn_begin(&turn, dump);
    struct answer answer = {&turn.question.request,
                            &dump->input,
                            &turn.work,
                            &dump->input.file,
                            &dump->input.snapshot,
                            .error = &turn.call.error,
                            .memory_failures = memory_failures()};
    bool found = find_object_id(&answer, name, object);
    return answer_check(&answer) && found ? conclude(HF_OK, "") : conclude_failure(answer.error);
}

static hf_status find_node(hf_heap *heap, hf_id object, const void *result, struct dump **dump,
                           uint32_t *node)
{
    hf_status status = dump_of(heap, object && result, dump);
    if (status != HF_OK)
        return status;
    *node = id_index_find(&(*dump)->walkable.ids, object);
    return *node == NONE ? conclude(HF_NOT_FOUND, hf_status_text(HF_NOT_FOUND))
                         : conclude(HF_OK, "");
}

hf_status hf_id_text(hf_heap *heap, hf_id object, char text[HF_ID_TEXT_SIZE])
{
    struct dump *dump = NULL;
    uint32_t node = NONE;
    hf_status status = find_node(heap, object, text, &dump, &node);
    if (status == HF_OK)
        snprintf(text, HF_ID_TEXT_SIZE, "%.*s", HF_ID_TEXT_SIZE - 1,
                 heap_id_text(&dump->input.snapshot.heap, object).text);
    return status;
}

hf_status hf_retained(hf_heap *heap, hf_id object, uint64_t *bytes)
{
    struct dump *dump = NULL;
    uint32_t node = NONE;
    hf_status status = find_node(heap, object, bytes, &dump, &node);
    if (status != HF_OK)
        return status;
    struct error error;
    pthread_mutex_lock(&dump->lock);
    bool indexed = dump->positions.count ||
                   tree_list_positions(&dump->input.snapshot.tree, dump->opened.threads,
                                       &dump->positions, &error);
    pthread_mutex_unlock(&dump->lock);
    if (!indexed)
        return conclude_failure(&error);
    uint32_t position = dump->positions.at[node] - 1;
    *bytes = position == NONE ? 0 : tree_retained(&dump->input.snapshot.tree, position);
    return HF_OK;
}
