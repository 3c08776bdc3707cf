#include "causes/causes.h"

#include "causes/detectors.h"
#include "languages/python/python.h"

/* The first to explain a suspect has it. */
static const struct detector {
    const struct language *language; /* NULL for any */
    bool (*find)(struct namer *namer, struct suspects *suspects);
    bool (*explain)(struct namer *namer, struct suspect *suspect);
} DETECTORS[] = {
    {&JAVA, NULL, explain_weak_map},       {&JAVA, split_thread_locals, explain_thread_local},
    {&JAVA, NULL, explain_executor},       {NULL, NULL, explain_listeners},
    {&JAVA, find_finalizer_backlog, NULL}, {&JAVA, find_direct_buffers, NULL},
    {&JAVA, find_stale_loaders, NULL},     {&JAVA, find_destroyed_activities, NULL},
    {&JAVA, find_watched_objects, NULL},   {&PYTHON, NULL, explain_lru_cache},
    {&PYTHON, NULL, explain_traceback},
};

/* Every cause is known by the names of fields. */
static bool applies(const struct detector *detector, const struct namer *namer)
{
    return !namer->heap->reader->lacks_fields &&
           (!detector->language || detector->language == namer->interpreter->language);
}

bool explain_suspect(struct namer *namer, struct suspect *suspect)
{
    for (size_t i = 0; i < COUNT_OF(DETECTORS) && !suspect->cause && !suspect->scattered; i++)
        if (DETECTORS[i].explain && applies(&DETECTORS[i], namer) &&
            !DETECTORS[i].explain(namer, suspect))
            return false;
    return text_check(&suspect->holder, namer->error);
}

bool find_causes(struct namer *namer, struct suspects *suspects)
{
    for (size_t i = 0; i < COUNT_OF(DETECTORS); i++)
        if (DETECTORS[i].find && applies(&DETECTORS[i], namer) &&
            !DETECTORS[i].find(namer, suspects))
            return false;
    for (size_t i = 0; i < suspects->list.count; i++)
        if (!explain_suspect(namer, &suspects->list.at[i]))
            return false;
    return true;
}
