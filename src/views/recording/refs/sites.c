#include "views/recording/refs/parts.h"

#include "views/stacks.h"

/* The runtime keeps a few references for good wherever it starts something up. */
#define MOST_FOLDED 64

struct site_total {
    uint64_t outstanding;
    uint64_t taken;
    uint64_t most_by_one; /* stack, and that one's oldest hold */
    const struct hold *example;
    bool is_runtimes;
};

struct totals {
    ARRAY(struct site_total) by_account;
    ARRAY(struct site_total) by_site;
    struct map rows;
};

static void totals_free(struct totals *totals)
{
    array_free(&totals->by_account);
    array_free(&totals->by_site);
    map_free(&totals->rows);
}

static bool count_holds(struct totals *totals, const struct ledger *ledger, struct error *error)
{
    if (!array_resize(&totals->by_account, ledger->accounts.count, error))
        return false;
    for (size_t i = 0; i < ledger->holds.count; i++) {
        const struct hold *hold = &ledger->holds.at[i];
        if (hold->account == NONE)
            continue;
        struct site_total *total = &totals->by_account.at[hold->account];
        if (!total->outstanding++ || hold->ticks < total->example->ticks)
            total->example = hold;
    }
    return true;
}

static bool merge_accounts(struct totals *totals, struct opened_recording *opened,
                           const struct ledger *ledger, struct error *error)
{
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        const struct account *account = &ledger->accounts.at[i];
        const json_t *stack = name_stack(&opened->namer, account->stack, error);
        const json_t *top = json_array_get(stack, 0);
        uint64_t key = place_key(top) + account->kind;
        struct site_total fresh = {.is_runtimes = is_runtimes_own(opened, ledger, stack)};
        if (!stack || (map_get(&totals->rows, key) == NONE &&
                       (!map_put(&totals->rows, key, (uint32_t)totals->by_site.count, error) ||
                        !array_push(&totals->by_site, error, fresh))))
            return false;
        struct site_total *site = &totals->by_site.at[map_get(&totals->rows, key)];
        const struct site_total *own = &totals->by_account.at[i];
        site->taken += account->taken;
        site->outstanding += own->outstanding;
        if (own->outstanding > site->most_by_one) {
            site->most_by_one = own->outstanding;
            site->example = own->example;
        }
    }
    return true;
}

static int most_first(const void *left, const void *right)
{
    const struct site_total *a = left;
    const struct site_total *b = right;
    if (a->outstanding != b->outstanding || !a->outstanding)
        return COMPARE(b->outstanding, a->outstanding);
    return COMPARE(a->example->account, b->example->account);
}

static bool describe_site(struct answer *answer, struct opened_recording *opened, json_t *row,
                          const struct ledger *ledger, const struct site_total *site)
{
    const struct definitions *definitions = &opened->recorded.definitions;
    const struct account *account = &ledger->accounts.at[site->example->account];
    return row &&
           describe_place(
               answer, row,
               json_array_get(name_stack(&opened->namer, account->stack, answer->error), 0)) &&
           answer_merge(answer, row,
                        json_pack("{sI sI ss sI}", "outstanding", (json_int_t)site->outstanding,
                                  "taken", (json_int_t)site->taken, "kind",
                                  defined_name(definitions, account->kind), "time_ns",
                                  (json_int_t)nanoseconds_at(definitions, site->example->ticks))) &&
           describe_ledger_object(answer, opened, row, "object", site->example->object,
                                  site->example->class_name) &&
           set_stack(answer, opened, row, "stack", account->stack);
}

bool add_reference_sites(struct answer *answer, struct opened_recording *opened,
                         const struct ledger *ledger)
{
    SCOPED(totals_free) struct totals totals = {0};
    json_t *list = answer_new_list(answer, answer->result, "sites");
    if (!list || !count_holds(&totals, ledger, answer->error) ||
        !merge_accounts(&totals, opened, ledger, answer->error))
        return false;
    array_sort(&totals.by_site, most_first);
    uint64_t outstanding = 0;
    uint64_t folded = 0;
    uint64_t omitted = 0;
    for (size_t i = 0; i < totals.by_site.count && totals.by_site.at[i].outstanding; i++) {
        const struct site_total *site = &totals.by_site.at[i];
        bool is_folded = site->is_runtimes && site->outstanding <= MOST_FOLDED &&
                         !refs_options(answer->request)->unfolded;
        *(is_folded ? &folded : &outstanding) += site->outstanding;
        if (is_folded)
            continue;
        if (json_array_size(list) == answer->request->limit)
            omitted++;
        else if (!describe_site(answer, opened, answer_new_row(answer, list), ledger, site))
            return false;
    }
    return answer_omit(answer, answer->result, NULL, omitted) &&
           answer_merge(answer, answer->result,
                        json_pack("{sI sI sI sI}", "outstanding", (json_int_t)outstanding, "folded",
                                  (json_int_t)folded, "events", (json_int_t)ledger->entries,
                                  "released_from_before", (json_int_t)ledger->from_before));
}
