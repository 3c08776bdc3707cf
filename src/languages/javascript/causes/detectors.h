/* JavaScript's known ways to leak, and what their detectors share. */
#pragma once

#include "analysis/suspects/causes.h"
#include "languages/javascript/javascript.h"

/* Fewer timers, listeners or the like than this are no pile. */
#define FEWEST 16

static inline uint32_t js_node_at(const struct namer *namer, uint32_t position)
{
    return position == NONE ? NONE : namer->tree->node.at[position];
}

/* The last step to an object of that class of which there is one for each of the suspect's. */
const struct step *js_step_to_many(const struct namer *namer, const struct suspect *suspect,
                                   const char *class_name);

/* Adds to the evidence, unless the node is no function. */
void js_add_function_sentence(struct namer *namer, const char *lead, uint32_t function,
                              struct suspect *suspect);

bool js_find_timers(struct namer *namer, struct suspects *suspects);
bool js_find_vm_contexts(struct namer *namer, struct suspects *suspects);

bool js_explain_timers(struct namer *namer, struct suspect *suspect);
bool js_explain_listeners(struct namer *namer, struct suspect *suspect);
bool js_explain_dom_listeners(struct namer *namer, struct suspect *suspect);
bool js_explain_detached(struct namer *namer, struct suspect *suspect);
bool js_explain_promise(struct namer *namer, struct suspect *suspect);
bool js_explain_stream(struct namer *namer, struct suspect *suspect);
bool js_explain_handles(struct namer *namer, struct suspect *suspect);
bool js_explain_modules(struct namer *namer, struct suspect *suspect);
bool js_explain_slices(struct namer *namer, struct suspect *suspect);
bool js_explain_views(struct namer *namer, struct suspect *suspect);
