#include "common/event_names.h"
#include "events/refcount_charges.h"

#include <stdlib.h>
#include <string.h>

/* How far back a change looks for one that it undoes or repeats. */
#define LOOK_BACK 256

/* Beyond any real count, and so small that no sum overflows. */
#define LARGEST_COUNT INT32_MAX

#define EVALUATOR "_PyEval_EvalFrameDefault"

struct stack_role {
    uint32_t function;
    uint32_t call;
};

static int64_t plausible(uint64_t number)
{
    return MAX(MIN((int64_t)number, LARGEST_COUNT), -LARGEST_COUNT);
}

static bool number_function(struct blame *blame, const json_t *frame, uint32_t *number,
                            struct error *error)
{
    uint64_t key = 0;
    for (size_t i = 0; i < 2; i++)
        for (const char *text =
                 json_string_value(json_object_get(frame, i ? "function" : "module"));
             text && *text; text++)
            key = hash_number(key + (uint8_t)*text);
    if ((*number = map_get(&blame->function_by_name, key)) != NONE)
        return true;
    *number = (uint32_t)blame->habits.count;
    return map_put(&blame->function_by_name, key, *number, error) &&
           array_push(&blame->habits, error, (struct habit){0});
}

static bool find_role(struct blame *blame, hf_stack stack, struct stack_role *role,
                      struct error *error)
{
    uint32_t row = map_get(&blame->role_by_stack, stack);
    if (row != NONE) {
        *role = blame->roles.at[row];
        return true;
    }
    const json_t *frames = name_stack(blame->namer, stack, error);
    const json_t *innermost = NULL;
    const json_t *outermost = NULL;
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        if (innermost &&
            starts_with(json_string_value(json_object_get(frame, "function")), EVALUATOR))
            break;
        outermost = is_extension_frame(frame) ? frame : outermost;
        innermost = innermost ? innermost : outermost;
    }
    *role = (struct stack_role){NONE, NONE};
    return frames &&
           (!innermost || (number_function(blame, innermost, &role->function, error) &&
                           number_function(blame, outermost, &role->call, error))) &&
           map_put(&blame->role_by_stack, stack, (uint32_t)blame->roles.count, error) &&
           array_push(&blame->roles, error, *role);
}

static void undo(shares *changes, struct share *change, bool any_function)
{
    for (size_t i = changes->count;
         i-- > changes->count - MIN(changes->count, LOOK_BACK) && change->count;) {
        struct share *earlier = &changes->at[i];
        if (earlier->call != change->call || (earlier->count > 0) == (change->count > 0) ||
            !(any_function || earlier->function == change->function))
            continue;
        int64_t undone =
            llabs(earlier->count) < llabs(change->count) ? -earlier->count : change->count;
        earlier->count += undone;
        change->count -= undone;
        if (!earlier->count)
            memmove(earlier, earlier + 1, (--changes->count - i) * sizeof *earlier);
    }
}

/* Within a call, what it gives back cancels what it took last. */
static bool add_change(shares *changes, struct share change, struct error *error)
{
    undo(changes, &change, false);
    undo(changes, &change, true);
    for (size_t i = changes->count;
         i-- > changes->count - MIN(changes->count, LOOK_BACK) && change.count;) {
        if (changes->at[i].stack == change.stack &&
            (changes->at[i].count > 0) == (change.count > 0)) {
            changes->at[i].count += change.count;
            return true;
        }
    }
    return !change.count || array_push(changes, error, change);
}

static bool count_taken(struct blame *blame, struct share change, struct error *error)
{
    uint32_t row = map_get(&blame->taken_by_stack, change.stack);
    if (row == NONE)
        return map_put(&blame->taken_by_stack, change.stack, (uint32_t)blame->taken.count, error) &&
               array_push(&blame->taken, error, change);
    blame->taken.at[row].count += change.count;
    return true;
}

static struct life *life_of(const struct blame *blame, uint64_t object)
{
    uint32_t row = map_get(&blame->life_by_object, object);
    return row == NONE ? NULL : &blame->lives.at[row];
}

static bool take_line(void *context, const struct ledger_line *line, struct error *error)
{
    struct blame *blame = context;
    struct life *life = life_of(blame, line->object);
    struct stack_role role;
    if (!life || line->count < 0)
        return true;
    if (!find_role(blame, line->stack, &role, error))
        return false;
    /* A polled object's deletion takes away the watch's own reference too. */
    int64_t count = plausible((uint64_t)line->count);
    struct share change = {count - life->count + (!count && life->is_polled), line->event->ticks,
                           line->stack, role.function, .call = role.call};
    life->count = count;
    life->deleted = count ? 0 : line->stack ? line->stack : NONE;
    return role.function == NONE || (add_change(&life->changes, change, error) &&
                                     (change.count <= 0 || count_taken(blame, change, error)));
}

static void learn(struct blame *blame, const shares *changes, int64_t rise, bool parked_more)
{
    int64_t net = 0;
    for (size_t i = 0; i < changes->count; i++) {
        if (changes->at[i].call != changes->at[0].call)
            return;
        net += changes->at[i].count;
    }
    if (!net)
        return;
    struct habit *habit = &blame->habits.at[changes->at[0].call];
    int64_t kept = MIN(MAX(net > 0 ? rise : -rise, 0), llabs(net));
    habit->changed[net > 0] += (uint64_t)llabs(net);
    habit->kept[net > 0] += (uint64_t)kept;
    *(kept ? &habit->times_kept : &habit->times_clean) += net > 0;
    habit->parks |= net > 0 && kept && parked_more;
}

static bool end_interval(struct blame *blame, struct life *life, bool is_audited, int64_t rise,
                         struct error *error)
{
    SCOPED_ARRAY shares changes = {0};
    array_move(&changes, &life->changes);
    return (is_audited ? !rise && (life->deleted || changes.count < 2) : !changes.count) ||
           (array_push(&blame->intervals, error,
                       (struct interval){(uint32_t)(life - blame->lives.at), is_audited, rise,
                                         blame->past_changes.count, changes.count}) &&
            array_append(&blame->past_changes, changes.at, changes.count, error));
}

static bool take_audit(struct blame *blame, struct event *event, struct error *error)
{
    struct life *life = life_of(blame, body_number(&event->values));
    int64_t unexplained = plausible(body_number(&event->values));
    uint64_t parked = body_number(&event->values);
    if (!life)
        return true;
    if (!life->is_audited) {
        life->from_before = life->unexplained = life->deleted ? 0 : unexplained;
        life->changes.count = life->deleted ? life->changes.count : 0;
    }
    int64_t rise = unexplained - life->unexplained;
    learn(blame, &life->changes, rise, life->is_audited && parked > life->parked);
    life->is_audited = true;
    life->unexplained = unexplained;
    life->parked = parked;
    life->freed_too_soon = life->deleted && unexplained < 0;
    return end_interval(blame, life, true, rise, error);
}

/* An object that died with no audit then had no references, explained or not. */
static bool end_life(struct blame *blame, struct life *life, struct error *error)
{
    int64_t rise = life->deleted && !life->freed_too_soon ? -life->unexplained : 0;
    life->unexplained += rise;
    blame->ends_unaudited |= !life->deleted && life->changes.count;
    return end_interval(blame, life, life->deleted, rise, error);
}

static bool take_watch(struct blame *blame, struct event *event, struct error *error)
{
    struct life life = {.object = body_number(&event->values)};
    life.class_name = body_small_number(&event->values);
    life.count = plausible(body_number(&event->values));
    life.is_polled = body_number(&event->values);
    life.is_audited = body_number(&event->values);
    blame->polled_count += life.is_polled;
    struct life *earlier = life_of(blame, life.object);
    if (blame->lives.count == NONE - 1)
        return fail(error, "more than four billion objects were watched");
    return (!earlier || end_life(blame, earlier, error)) &&
           map_put(&blame->life_by_object, life.object, (uint32_t)blame->lives.count, error) &&
           array_push(&blame->lives, error, life);
}

static bool take(void *context, struct event *event, struct error *error)
{
    struct ledger *ledger = context;
    struct blame *blame = ledger->context;
    if (event->kind == blame->watch_event)
        return take_watch(blame, event, error);
    if (event->kind == blame->audit_event)
        return take_audit(blame, event, error);
    if (event->kind == blame->instances_event) {
        blame->type = body_small_number(&event->values);
        blame->type_matched = body_number(&event->values);
        blame->instances = body_number(&event->values);
    }
    return ledger_take(ledger, event, error);
}

bool blame_read(struct blame *blame, struct ledger *ledger, const struct recorded *recorded,
                struct error *error)
{
    blame->watch_event = recorded_kind(recorded, WATCH_EVENT);
    blame->audit_event = recorded_kind(recorded, AUDIT_EVENT);
    blame->instances_event = recorded_kind(recorded, INSTANCES_EVENT);
    ledger->listener = take_line;
    ledger->context = blame;
    bool read = recorded_visit(recorded, take, ledger, error);
    ledger->listener = NULL;
    ledger->context = NULL;
    for (size_t i = 0; read && i < blame->lives.count; i++)
        if (life_of(blame, blame->lives.at[i].object) == &blame->lives.at[i])
            read = end_life(blame, &blame->lives.at[i], error);
    return read && blame_settle(blame, error);
}

void blame_free(struct blame *blame)
{
    for (size_t i = 0; i < blame->lives.count; i++) {
        array_free(&blame->lives.at[i].changes);
        array_free(&blame->lives.at[i].held);
        array_free(&blame->lives.at[i].overdrawn);
    }
    array_free(&blame->lives);
    map_free(&blame->taken_by_stack);
    array_free(&blame->taken);
    map_free(&blame->life_by_object);
    map_free(&blame->role_by_stack);
    map_free(&blame->function_by_name);
    array_free(&blame->roles);
    array_free(&blame->habits);
    array_free(&blame->intervals);
    array_free(&blame->past_changes);
}
