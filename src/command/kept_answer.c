#include "command/kept_answer.h"

#include <isa-l/crc64.h>
#include <stdlib.h>
#include <string.h>

#define FEWEST_OBJECTS 1000000

/* The answer must depend on nothing but the key. A format that has to check whether its index is
 * current reads other files too. */
static bool is_kept(const struct answer *answer)
{
    const struct request *request = answer->request;
    return request->view->keeps_answer && answer->snapshot && answer->file->caching &&
           !answer->file->format->is_current && !answer->snapshot->interpreter.hides_text &&
           answer->snapshot->heap.totals.object_count >= FEWEST_OBJECTS &&
           !json_object_size(answer->result);
}

static uint64_t with_text(uint64_t key, const char *text)
{
    return crc64_ecma_refl(key, (const uint8_t *)text, strlen(text) + 1);
}

static uint64_t key_of(const struct answer *answer)
{
    const struct request *request = answer->request;
    const uint64_t numbers[] = {answer->snapshot->key, request->limit, request->limit_given};
    uint64_t key = crc64_ecma_refl(0, (const uint8_t *)numbers, sizeof numbers);
    key =
        with_text(with_text(key, request->view->name), request->argument ? request->argument : "");
    for (size_t i = 0; i < request->app.count; i++)
        key = with_text(key, request->app.lists[i]);
    return request->own ? crc64_ecma_refl(key, request->own, request->view->defaults_size) : key;
}

static json_t *recall(const struct cache *cache, uint64_t key)
{
    u8_array text = {0};
    struct columns columns = {0};
    SCOPED(index_mapping_free) struct index_mapping mapping = {0};
    columns_add(&columns, &text);
    return cache_load(cache, key, &columns, &(struct work){.threads = 1}, &mapping)
               ? json_loadb((const char *)text.at, text.count, JSON_ALLOW_NUL, NULL)
               : NULL;
}

/* If it cannot be kept, it is only worked out again. */
static void keep(const struct cache *cache, uint64_t key, const json_t *result)
{
    SCOPED_ARRAY u8_array text = {0};
    struct columns columns = {0};
    struct error ignored;
    columns_add(&columns, &text);
    if (array_resize(&text, json_dumpb(result, NULL, 0, JSON_COMPACT), &ignored) && text.count &&
        json_dumpb(result, (char *)text.at, text.count, JSON_COMPACT) == text.count)
        cache_store(cache, key, &columns, &(struct work){.threads = 1}, &ignored);
}

bool build_or_recall(struct answer *answer)
{
    const struct view *view = answer->request->view;
    if (!is_kept(answer))
        return view->build(answer);
    uint64_t key = key_of(answer);
    json_t *recalled = recall(&answer->file->cache, key);
    if (recalled) {
        progress_begin(&answer->work->progress, "recalling the answer", 0);
        return answer_merge(answer, answer->result, recalled);
    }
    if (!view->build(answer) || !answer_check(answer))
        return false;
    /* These two are not part of the result. */
    if (!*answer->verdict.message && !answer->status)
        keep(&answer->file->cache, key, answer->result);
    return true;
}
