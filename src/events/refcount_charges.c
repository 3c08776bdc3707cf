/* Shares out each interval's rise among its calls, and then matches what was given back with what
 * was taken. */
#include "events/refcount_charges.h"

#include <stdlib.h>

/* One call's changes in an interval, which all have the same sign. */
struct party {
    uint32_t call;
    int64_t net;
    int64_t charge;
    bool is_known; /* by its habit */
    bool is_uncertain;
};

struct court {
    struct blame *blame;
    ARRAY(struct party) parties;
    ARRAY(int64_t) party_of_call; /* plus one */
    ARRAY(int64_t) totals;        /* of each call's charges */
    struct error *error;
};

static void court_free(struct court *court)
{
    array_free(&court->parties);
    array_free(&court->party_of_call);
    array_free(&court->totals);
}

/* As much of `wanted` as lies between 0 and `limit`. */
static int64_t within(int64_t wanted, int64_t limit)
{
    return MAX(MIN(wanted, MAX(limit, 0)), MIN(limit, 0));
}

static bool gather_parties(struct court *court, const struct share *changes, size_t count)
{
    while (court->parties.count)
        court->party_of_call.at[court->parties.at[--court->parties.count].call] = 0;
    for (const struct share *change = changes; change < changes + count; change++) {
        int64_t *place = &court->party_of_call.at[change->call];
        if (!*place &&
            !array_push(&court->parties, court->error, (struct party){.call = change->call}))
            return false;
        *place = *place ? *place : (int64_t)court->parties.count;
        court->parties.at[*place - 1].net += change->count;
    }
    return true;
}

static int64_t charge_by_habit(struct court *court)
{
    int64_t total = 0;
    for (size_t i = 0; i < court->parties.count; i++) {
        struct party *party = &court->parties.at[i];
        const struct habit *habit = &court->blame->habits.at[party->call];
        uint64_t changed = habit->changed[party->net > 0];
        party->is_known = changed;
        if (changed)
            total += party->charge =
                (int64_t)((__int128)party->net * habit->kept[party->net > 0] / changed);
    }
    return total;
}

/* Calls that have no habit yet come first. Returns what none could take. */
static int64_t charge_the_rest(struct court *court, int64_t rest)
{
    struct party *end = array_end(&court->parties);
    size_t candidates = 0;
    int64_t room = 0;
    struct party *exact = NULL;
    for (struct party *party = court->parties.at; party < end; party++) {
        if (party->is_known || !within(rest, party->net))
            continue;
        candidates++;
        room += party->net;
        exact = party->net == rest && !exact ? party : exact;
    }
    bool is_uncertain = candidates > 1 && llabs(room) > llabs(rest);
    for (struct party *party = exact ? exact : court->parties.at; party < end; party++) {
        if (!party->is_known && within(rest, party->net)) {
            rest -= party->charge = within(rest, party->net);
            party->is_uncertain = is_uncertain;
        }
    }
    for (struct party *party = court->parties.at; rest && party < end; party++) {
        /* One that has never kept a reference is not accused on a guess. */
        int64_t charge = party->charge ? within(party->charge + rest, party->net) : 0;
        party->is_uncertain |= charge != party->charge;
        rest -= charge - party->charge;
        party->charge = charge;
    }
    return rest;
}

/* Leaves in each change what it is charged, and in `rise` what none is. */
static bool judge(struct court *court, struct interval *interval)
{
    struct share *changes = court->blame->past_changes.at + interval->first_change;
    if (!gather_parties(court, changes, interval->change_count))
        return false;
    bool is_alone = interval->is_audited && court->parties.count == 1;
    int64_t expected = is_alone ? 0 : charge_by_habit(court);
    if (interval->is_audited)
        interval->rise = charge_the_rest(court, interval->rise - expected);
    for (size_t i = 0; !interval->is_audited && i < court->parties.count; i++) {
        struct party *party = &court->parties.at[i];
        party->charge = party->is_known ? party->charge : MAX(party->net, 0);
        party->is_uncertain = true;
    }
    /* What a call returns is usually the last that it took, so the first are charged. */
    for (struct share *change = changes; change < changes + interval->change_count; change++) {
        struct party *party = &court->parties.at[court->party_of_call.at[change->call] - 1];
        const struct habit *habit = &court->blame->habits.at[change->call];
        party->charge -= change->count = within(party->charge, change->count);
        change->is_uncertain =
            party->is_uncertain || (change->count > 0 && habit->times_clean > habit->times_kept);
        change->is_parked = habit->parks;
        court->totals.at[change->call] += change->count;
    }
    return true;
}

static bool add_share(shares *list, struct share share, struct error *error)
{
    for (size_t i = list->count; i--;) {
        if (list->at[i].stack == share.stack) {
            list->at[i].count += share.count;
            list->at[i].is_uncertain |= share.is_uncertain;
            return true;
        }
    }
    return array_push(list, error, share);
}

/* The better a hold fits a release, the higher. */
static int fit(const struct court *court, const struct share *hold, const struct share *release)
{
    if (hold->function == NONE || release->function == NONE)
        return hold->function == release->function ? 4 : hold->is_parked ? 2 : 0;
    return hold->call == release->call || hold->function == release->function ? 3
           : hold->is_parked                                                  ? 2
                             : court->totals.at[hold->call] == -court->totals.at[release->call];
}

static bool release(const struct court *court, struct life *life, struct share given)
{
    struct share *end = array_end(&life->held);
    while (given.count) {
        struct share *best = NULL;
        for (struct share *hold = life->held.at; hold < end; hold++)
            if (hold->count && (!best || fit(court, hold, &given) >= fit(court, best, &given)))
                best = hold;
        if (!best)
            break;
        for (struct share *hold = life->held.at; hold < end; hold++)
            if (hold->count && hold->call != best->call &&
                fit(court, hold, &given) == fit(court, best, &given))
                hold->is_uncertain = best->is_uncertain = true;
        int64_t matched = MIN(best->count, -given.count);
        best->count -= matched;
        given.count += matched;
    }
    int64_t older = within(-given.count, MAX(life->from_before, 0));
    life->from_before -= older;
    given.count += older;
    return !given.count || add_share(&life->overdrawn, given, court->error);
}

static bool hold(const struct court *court, struct life *life, struct share taken)
{
    for (size_t i = 0; i < life->overdrawn.count; i++) {
        struct share *debt = &life->overdrawn.at[i];
        int64_t repaid =
            debt->function == NONE || debt->call == taken.call ? MIN(taken.count, -debt->count) : 0;
        debt->count += repaid;
        taken.count -= repaid;
    }
    return !taken.count || add_share(&life->held, taken, court->error);
}

static bool book(const struct court *court, const struct interval *interval)
{
    struct life *life = &court->blame->lives.at[interval->life];
    const struct share *changes = court->blame->past_changes.at + interval->first_change;
    struct share nobodys = {interval->rise, .function = NONE, .call = NONE};
    for (size_t i = 0; i <= interval->change_count; i++) {
        struct share share = i < interval->change_count ? changes[i] : nobodys;
        if (share.count > 0 && !hold(court, life, share))
            return false;
    }
    for (size_t i = 0; i <= interval->change_count; i++) {
        struct share share = i < interval->change_count ? changes[i] : nobodys;
        if (share.count < 0 && !release(court, life, share))
            return false;
    }
    return true;
}

bool blame_settle(struct blame *blame, struct error *error)
{
    SCOPED(court_free) struct court court = {blame, .error = error};
    if (!array_resize(&court.party_of_call, blame->habits.count, error) ||
        !array_resize(&court.totals, blame->habits.count, error))
        return false;
    for (size_t i = 0; i < blame->intervals.count; i++)
        if (!judge(&court, &blame->intervals.at[i]))
            return false;
    for (size_t i = 0; i < blame->intervals.count; i++)
        if (!book(&court, &blame->intervals.at[i]))
            return false;
    return true;
}
