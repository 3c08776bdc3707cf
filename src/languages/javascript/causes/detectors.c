#include "languages/javascript/causes/detectors.h"

const struct step *js_step_to_many(const struct namer *namer, const struct suspect *suspect,
                                   const char *class_name)
{
    for (size_t i = suspect->path.length; i-- > suspect->common_steps;)
        if (ends_with(heap_class_name(namer->heap, suspect->path.steps[i].node), class_name))
            return suspect->accumulation.members.count >= FEWEST ? &suspect->path.steps[i] : NULL;
    return NULL;
}

void js_add_function_sentence(struct namer *namer, const char *lead, uint32_t function,
                              struct suspect *suspect)
{
    if (!js_is_a(namer->heap, function, "Function"))
        return;
    text_add(&suspect->evidence, lead);
    js_add_function(&namer->interpreter->inspector, function, &suspect->evidence);
    text_add(&suspect->evidence, ".");
}

const struct detector JS_DETECTORS[] = {
    {js_find_timers, js_explain_detached},
    {js_find_vm_contexts, js_explain_stream},
    {NULL, js_explain_listeners},
    {NULL, js_explain_timers},
    {NULL, js_explain_dom_listeners},
    {NULL, js_explain_promise},
    {NULL, js_explain_slices},
    {NULL, js_explain_views},
    {NULL, js_explain_handles},
    {NULL, js_explain_modules},
    {0},
};
