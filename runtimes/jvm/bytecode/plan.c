#include "jvm/bytecode/plan.h"

#include "jvm/bytecode/flow.h"

#include <stdlib.h>

static struct reference member_at(const struct code *code, uint32_t index)
{
    return class_file_reference(code->file, code->instructions[index].operand);
}

static bool calls_constructor(const struct code *code, uint32_t index)
{
    return code->instructions[index].opcode == OP_INVOKESPECIAL &&
           span_equals(member_at(code, index).name, "<init>");
}

static bool follow_constructor(struct plan *plan)
{
    const struct code *code = plan->code;
    struct flow flow;
    flow_begin(&flow, code);
    for (uint32_t i = 0; !flow.failed && i < code->count; i++) {
        struct step *step = &plan->steps[i];
        unsigned opcode = code->instructions[i].opcode;
        flow_arrive(&flow, i);
        bool is_on_this = (opcode == OP_PUTFIELD || calls_constructor(code, i)) &&
                          flow_subject(&flow, i).tag == TYPE_UNREADY_THIS;
        step->hides_holder = is_on_this && opcode == OP_PUTFIELD;
        if (flow.is_early)
            step->cover = flow.locals.slots->tag == TYPE_UNREADY_THIS ? COVER_UNREADY : COVER_NONE;
        if (is_on_this && opcode == OP_INVOKESPECIAL) {
            step->cover = COVER_NONE;
            step->delegates =
                plan->traced && !span_equals(member_at(code, i).owner, "java/lang/Object");
        }
        flow_execute(&flow, i);
    }
    flow_free(&flow);
    return !flow.failed;
}

/* Without types, any write before the last call of a constructor that no `new` explains may be to
 * an unready `this`. One handler can cover all of such code. */
static void guess_at_constructor(struct plan *plan)
{
    const struct code *code = plan->code;
    uint32_t unready = 0;
    uint32_t ready_from = 0;
    for (uint32_t i = 0; i < code->count; i++) {
        unready += code->instructions[i].opcode == OP_NEW;
        if (calls_constructor(code, i) && unready)
            unready--;
        else if (calls_constructor(code, i))
            ready_from = i;
    }
    for (uint32_t i = 0; i < ready_from; i++)
        plan->steps[i].hides_holder = code->instructions[i].opcode == OP_PUTFIELD;
}

static bool find_frames(struct plan *plan)
{
    struct flow flow;
    flow_begin(&flow, plan->code);
    for (uint32_t i = 0; !flow.failed && i < plan->code->count; i++) {
        flow_arrive(&flow, i);
        plan->steps[i].has_frame = flow.has_frame;
        flow_execute(&flow, i);
    }
    flow_free(&flow);
    return !flow.failed;
}

static bool is_only_caught_into(const struct code *code, uint32_t index)
{
    return index && !code->instructions[index].is_target &&
           !falls_through(code->instructions[index - 1].opcode);
}

static void plan_handler(struct plan *plan, const struct handler *handler)
{
    const struct code *code = plan->code;
    if (!is_only_caught_into(code, handler->target))
        return;
    plan->steps[handler->target].catches = plan->traced & TRACE_EXCEPTIONS;
    for (uint32_t i = handler->target; i >= handler->start && i < handler->end; i++) {
        unsigned opcode = code->instructions[i].opcode;
        /* A frame would not declare the local that keeps the exception meanwhile. */
        if (code->instructions[i].is_target || (i > handler->target && plan->steps[i].has_frame) ||
            (opcode != OP_ALOAD && opcode != OP_ASTORE && opcode != OP_MONITOREXIT))
            break;
        plan->steps[i].is_quiet = true;
    }
}

static void plan_step(struct plan *plan, uint32_t index, struct watcher watcher)
{
    const struct instruction *instruction = &plan->code->instructions[index];
    struct step *step = &plan->steps[index];
    unsigned opcode = instruction->opcode;
    if (is_field_access(opcode)) {
        struct reference field = member_at(plan->code, index);
        if (!is_field_write(opcode) && watcher.watches(watcher.context, &field, true))
            step->use = use_of_field(plan->code, index);
        step->is_watched = watcher.watches(watcher.context, &field,
                                           is_field_write(opcode) || step->use != USE_LOOKS);
        step->accesses = step->is_watched || plan->traced & TRACE_FIELDS;
    }
    step->moves = plan->traced & TRACE_LINES && instruction->starts_line;
    step->may_throw = plan->traced & TRACE_EXCEPTIONS && can_throw(opcode);
    step->branches = plan->traced & TRACE_BRANCHES && (is_jump(opcode) || is_switch(opcode));
    step->invokes = plan->traced & TRACE_INVOKES &&
                    (opcode == OP_INVOKEVIRTUAL || opcode == OP_INVOKEINTERFACE);
    bool is_named = step->catches || step->moves || step->may_throw || step->branches ||
                    step->invokes || step->accesses || step->delegates;
    step->site = is_named ? (int32_t)plan->site_count++ : NO_SITE;
}

bool plan_make(struct plan *plan, const struct code *code, uint32_t traced, struct watcher watcher)
{
    *plan = (struct plan){code, traced, calloc(code->count + 1, sizeof *plan->steps), 0, 0};
    if (!plan->steps)
        return false;
    bool is_constructor = span_equals(code->method->name, "<init>");
    if (is_constructor && !code->needs_stack_map)
        guess_at_constructor(plan);
    else if (is_constructor && !follow_constructor(plan))
        return false;
    if (traced & TRACE_EXCEPTIONS && code->handler_count && code->needs_stack_map &&
        !find_frames(plan))
        return false;
    for (uint32_t i = 0; i < code->handler_count; i++)
        plan_handler(plan, &code->handlers[i]);
    for (uint32_t i = 0; i < code->count; i++)
        plan_step(plan, i, watcher);
    return true;
}

void plan_free(struct plan *plan)
{
    free(plan->steps);
}
