#include "events/ledger.h"

#include <string.h>

#define MOST_RUNTIME_PATHS 64

/* Objects whose count is 0 are dropped once they outnumber the others by this many. */
#define SLACK 4096

struct handle_state {
    uint32_t top;             /* its newest hold, or NONE */
    uint32_t released_before; /* the next in the list of those that await a next owner */
    bool listed;
    bool released; /* and then `last` is what a further release would be */
    struct misuse last;
};

void ledger_use(struct ledger *ledger, const struct recorded *recorded)
{
    ledger->reference_event = recorded_kind(recorded, HFR_REFERENCE_EVENT);
    ledger->switch_event = recorded_kind(recorded, HFR_LEDGER_SWITCH_EVENT);
    ledger->path_event = recorded_kind(recorded, HFR_RUNTIME_PATH_EVENT);
    ledger->has_counts = strcmp(text_string(&recorded->recording.process.language), "python") == 0;
    ledger->counts_handles =
        starts_with(text_string(&recorded->recording.process.runtime), "Node.js ");
    ledger->first_free = ledger->holds.count ? ledger->first_free : NONE;
}

static void forget_holds(struct ledger *ledger)
{
    array_free(&ledger->holds);
    array_free(&ledger->states);
    map_free(&ledger->state_by_handle);
    map_free(&ledger->state_by_object);
    map_free(&ledger->last_released_by_kind);
    map_free(&ledger->count_by_object);
    ledger->first_free = NONE;
    ledger->objects_held = 0;
}

void ledger_free(struct ledger *ledger)
{
    forget_holds(ledger);
    array_free(&ledger->runtime_paths);
    array_free(&ledger->accounts);
    array_free(&ledger->misuses);
    map_free(&ledger->account_by_key);
    map_free(&ledger->misuse_by_key);
}

static bool find_state(struct ledger *ledger, const struct ledger_line *line, uint32_t *row,
                       struct error *error)
{
    bool by_handle = line->handle && (line->change != HF_DELETED || ledger->counts_handles);
    uint64_t kind = ledger->counts_handles ? 0 : line->kind;
    struct map *map = by_handle ? &ledger->state_by_handle : &ledger->state_by_object;
    uint64_t key = by_handle ? line->handle ^ kind << 48 : line->object;
    if ((*row = map_get(map, key)) != NONE)
        return true;
    *row = (uint32_t)ledger->states.count;
    return array_push(&ledger->states, error, (struct handle_state){.top = NONE}) &&
           map_put(map, key, *row, error);
}

/* A runtime gives a freed handle to the next that asks, unless a binding holds it back. */
static void note_next_owner(struct ledger *ledger, hf_name kind, hf_stack stack)
{
    if (map_get(&ledger->last_released_by_kind, kind) == NONE)
        return;
    uint32_t *head = &map_slot_for(&ledger->last_released_by_kind, kind)->value_plus_one;
    for (uint32_t row = *head - 1; row; row = ledger->states.at[row - 1].released_before) {
        struct handle_state *state = &ledger->states.at[row - 1];
        state->listed = false;
        state->last.stale = true;
        state->last.next_owner = stack;
    }
    *head = 1;
}

static bool await_next_owner(struct ledger *ledger, uint32_t row, hf_name kind, struct error *error)
{
    struct handle_state *state = &ledger->states.at[row];
    uint32_t head = map_get(&ledger->last_released_by_kind, kind);
    if (state->listed)
        return true;
    state->listed = true;
    state->released_before = head == NONE ? 0 : head;
    return map_put(&ledger->last_released_by_kind, kind, row + 1, error);
}

static bool acquire(struct ledger *ledger, uint32_t row, const struct ledger_line *line,
                    struct error *error)
{
    uint64_t key = pair_key(line->stack, line->kind);
    uint32_t account = map_get(&ledger->account_by_key, key);
    if (account == NONE) {
        account = (uint32_t)ledger->accounts.count;
        if (!array_push(&ledger->accounts, error, (struct account){line->stack, line->kind, 0}) ||
            !map_put(&ledger->account_by_key, key, account, error))
            return false;
    }
    if (ledger->first_free == NONE) {
        if (ledger->holds.count == NONE - 1)
            return fail(error, "more than four billion references are held at once");
        if (!array_push(&ledger->holds, error, (struct hold){.account = NONE, .next = NONE}))
            return false;
        ledger->first_free = (uint32_t)ledger->holds.count - 1;
    }
    struct handle_state *state = &ledger->states.at[row];
    uint32_t index = ledger->first_free;
    ledger->first_free = ledger->holds.at[index].next;
    ledger->holds.at[index] = (struct hold){line->handle,     line->object, line->event->ticks,
                                            line->class_name, account,      state->top};
    state->top = index;
    ledger->accounts.at[account].taken++;
    return true;
}

static struct hold pop_hold(struct ledger *ledger, struct handle_state *state)
{
    uint32_t index = state->top;
    struct hold hold = ledger->holds.at[index];
    ledger->holds.at[index] = (struct hold){.account = NONE, .next = ledger->first_free};
    ledger->first_free = index;
    state->top = hold.next;
    return hold;
}

static bool add_misuse(struct ledger *ledger, struct misuse misuse, struct ledger_line *line,
                       struct error *error)
{
    uint64_t key = hash_number(pair_key(line->stack, misuse.earlier_release)) + misuse.stale;
    uint32_t row = map_get(&ledger->misuse_by_key, key);
    misuse.stack = line->stack;
    if (row == NONE) {
        row = (uint32_t)ledger->misuses.count;
        if (!array_push(&ledger->misuses, error, misuse) ||
            !map_put(&ledger->misuse_by_key, key, row, error))
            return false;
    }
    ledger->misuses.at[row].count++;
    line->misuse = &ledger->misuses.at[row];
    line->object = misuse.object;
    line->class_name = misuse.class_name;
    return true;
}

static bool release(struct ledger *ledger, uint32_t row, struct ledger_line *line,
                    struct error *error)
{
    struct handle_state *state = &ledger->states.at[row];
    if (state->top == NONE && state->released)
        return add_misuse(ledger, state->last, line, error);
    state->last = (struct misuse){.earlier_release = line->stack, .kind = line->kind};
    if (state->top == NONE) {
        ledger->from_before++;
    } else {
        struct hold hold = pop_hold(ledger, state);
        state->last.object = line->object = hold.object;
        state->last.class_name = line->class_name = hold.class_name;
        state->last.taken_at = ledger->accounts.at[hold.account].stack;
    }
    state->released = line->handle;
    return !line->handle || await_next_owner(ledger, row, line->kind, error);
}

static bool apply(struct ledger *ledger, uint32_t row, struct ledger_line *line,
                  struct error *error)
{
    if (line->change == HF_DECREMENTED)
        return release(ledger, row, line, error);
    if (line->change != HF_DELETED) {
        note_next_owner(ledger, line->kind, line->stack);
        return acquire(ledger, row, line, error);
    }
    while (ledger->states.at[row].top != NONE)
        pop_hold(ledger, &ledger->states.at[row]);
    return true;
}

/* What the runtime's shutdown deletes was still held when the program ended, and stays so. */
static bool delete_counted(struct ledger *ledger, uint32_t row, const struct ledger_line *line,
                           struct error *error)
{
    struct handle_state *state = &ledger->states.at[row];
    while (state->top != NONE) {
        const struct hold *hold = &ledger->holds.at[state->top];
        if (line->managed && ledger->accounts.at[hold->account].kind != line->kind)
            state->top = hold->next;
        else
            pop_hold(ledger, state);
    }
    state->released = true;
    state->last.earlier_release = line->stack;
    return await_next_owner(ledger, row, 0, error);
}

/* The lowest hold is the handle itself. At a count of 0 it stays, as the kind that the line has. */
static bool unref_counted(struct ledger *ledger, uint32_t row, const struct ledger_line *line,
                          struct error *error)
{
    struct handle_state *state = &ledger->states.at[row];
    state->last.earlier_release = line->stack;
    if (ledger->holds.at[state->top].next != NONE) {
        pop_hold(ledger, state);
        return true;
    }
    if (line->count)
        return true;
    struct ledger_line weakened = *line;
    weakened.stack = state->last.taken_at;
    pop_hold(ledger, state);
    return acquire(ledger, row, &weakened, error);
}

/* A handle is one hold from its creation to its deletion, and each increment is another. A change
 * that the runtime refused has no count. */
static bool apply_to_counted(struct ledger *ledger, uint32_t row, struct ledger_line *line,
                             struct error *error)
{
    struct handle_state *state = &ledger->states.at[row];
    if (line->change == HF_CREATED) {
        note_next_owner(ledger, 0, line->stack);
        state->top = NONE;
        state->released = false;
        state->last = (struct misuse){.taken_at = line->stack,
                                      .kind = line->kind,
                                      .class_name = line->class_name,
                                      .object = line->object};
        return acquire(ledger, row, line, error);
    }
    struct misuse misuse = state->last;
    line->object = misuse.object;
    line->class_name = misuse.class_name;
    if (state->released || line->count == HF_UNKNOWN) {
        misuse.what = line->change == HF_DELETED ? DOUBLE_DELETE
                      : state->released          ? USE_AFTER_DELETE
                                                 : UNREF_BELOW_ZERO;
        misuse.stale &= misuse.what == DOUBLE_DELETE;
        line->count = 0;
        return add_misuse(ledger, misuse, line, error);
    }
    if (state->top == NONE) {
        ledger->from_before += line->change != HF_INCREMENTED;
        return true;
    }
    if (line->change == HF_DELETED)
        return delete_counted(ledger, row, line, error);
    if (line->change == HF_DECREMENTED)
        return unref_counted(ledger, row, line, error);
    return !line->count || acquire(ledger, row, line, error); /* 0 if its object is gone */
}

static bool drop_unheld_objects(struct ledger *ledger, struct error *error)
{
    SCOPED(map_free) struct map old = ledger->count_by_object;
    ledger->count_by_object = (struct map){0};
    for (const struct map_slot *slot = old.slots.at; slot < array_end(&old.slots); slot++)
        if (slot->value_plus_one > 1 &&
            !map_put(&ledger->count_by_object, slot->key, slot->value_plus_one - 1, error))
            return false;
    return true;
}

/* Where the runtime keeps no count, an object's history runs from its first hold to its last. */
static bool count(struct ledger *ledger, struct ledger_line *line, struct error *error)
{
    if (line->count != HF_UNKNOWN || !line->object)
        return true;
    uint32_t before = map_get(&ledger->count_by_object, line->object);
    before = before == NONE ? 0 : before;
    uint32_t after = line->misuse                     ? before
                     : line->change == HF_DELETED     ? 0
                     : line->change == HF_DECREMENTED ? before - (before > 0)
                                                      : before + 1;
    line->count = after;
    if (!before != !after) {
        line->change = after ? HF_CREATED : HF_DELETED;
        ledger->objects_held += after ? 1 : SIZE_MAX;
    }
    return map_put(&ledger->count_by_object, line->object, after, error) &&
           (ledger->count_by_object.count < 2 * ledger->objects_held + SLACK ||
            drop_unheld_objects(ledger, error));
}

static bool take_entry(struct ledger *ledger, struct event *event, struct error *error)
{
    uint64_t values[HFR_REFERENCE_COLUMNS];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = body_number(&event->values);
    if (values[HFR_REFERENCE_CHANGE] > HF_DELETED)
        return true;
    struct ledger_line line = {.change = (hf_change)values[HFR_REFERENCE_CHANGE],
                               .event = event,
                               .object = values[HFR_REFERENCE_OBJECT],
                               .handle = values[HFR_REFERENCE_HANDLE],
                               .count = (int64_t)(values[HFR_REFERENCE_COUNT_PLUS_ONE] - 1),
                               .stack = (hf_stack)values[HFR_REFERENCE_STACK],
                               .kind = (hf_name)values[HFR_REFERENCE_KIND],
                               .class_name = (hf_name)values[HFR_REFERENCE_CLASS],
                               .managed = values[HFR_REFERENCE_MANAGED]};
    uint32_t row = 0;
    ledger->entries++;
    if (ledger->has_counts)
        return !ledger->listener || ledger->listener(ledger->context, &line, error);
    if (!find_state(ledger, &line, &row, error))
        return false;
    if (!(ledger->counts_handles ? apply_to_counted : apply)(ledger, row, &line, error))
        return false;
    return !ledger->listener ||
           (count(ledger, &line, error) && ledger->listener(ledger->context, &line, error));
}

bool ledger_is_runtime_path(const struct ledger *ledger, const struct definitions *definitions,
                            const char *module)
{
    for (size_t i = 0; i < ledger->runtime_paths.count; i++) {
        const char *path = defined_name(definitions, ledger->runtime_paths.at[i]);
        if (*path && starts_with(module, path))
            return true;
    }
    return false;
}

bool ledger_take(void *context, struct event *event, struct error *error)
{
    struct ledger *ledger = context;
    if (event->kind == ledger->reference_event)
        return take_entry(ledger, event, error);
    if (event->kind == ledger->path_event && ledger->runtime_paths.count < MOST_RUNTIME_PATHS)
        return array_push(&ledger->runtime_paths, error, body_small_number(&event->values));
    if (event->kind == ledger->switch_event && body_number(&event->values)) {
        for (size_t i = 0; i < ledger->holds.count; i++)
            ledger->lost_sight_of += ledger->holds.at[i].account != NONE;
        forget_holds(ledger);
        ledger->present = true;
    }
    return true;
}
