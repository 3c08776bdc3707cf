#include "events/notice_counts.h"

#include <string.h>

void tallies_free(struct tallies *tallies)
{
    array_free(&tallies->rows);
    array_free(&tallies->in_flight);
    map_free(&tallies->rows_by_hash);
}

static uint64_t hash_of(const struct tally_key *key)
{
    uint64_t words[sizeof *key / sizeof(uint64_t)];
    uint64_t hash = 0;
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash += words[i] * (0x9e3779b97f4a7c15U >> 3 * i | 1);
    return hash;
}

static bool count(struct tallies *tallies, const struct tally_key *key,
                  const struct trace_notice *notice, struct error *error)
{
    uint64_t hash = hash_of(key);
    uint32_t row = 0;
    while ((row = map_get(&tallies->rows_by_hash, hash)) != NONE &&
           memcmp(&tallies->rows.at[row].key, key, sizeof *key) != 0)
        hash++;
    if (row == NONE &&
        (!map_put(&tallies->rows_by_hash, hash, row = (uint32_t)tallies->rows.count, error) ||
         !array_push(&tallies->rows, error, (struct tallied){*key, .last = *notice})))
        return false;
    struct tallied *tally = &tallies->rows.at[row];
    tally->count++;
    if (notice->kind == HF_ALLOCATED && notice->columns[HFR_NOTICE_DETAIL])
        tally->bytes += notice->columns[HFR_NOTICE_DETAIL] - 1;
    if (key->stack) {
        tally->has_other_strands |= tally->last.strand != notice->strand;
        tally->has_other_objects |=
            tally->last.columns[HFR_NOTICE_OBJECT] != notice->columns[HFR_NOTICE_OBJECT];
        tally->last = *notice;
    }
    return true;
}

/* With no catch, the exception went on to code that is not traced. */
static bool land(struct tallies *tallies, struct trace_notice *thrown,
                 const struct trace_notice *caught, struct error *error)
{
    const struct trace_notice *known = thrown->kind || !caught ? thrown : caught;
    struct tally_key key = {HF_THROWN, .subject = known->columns[HFR_NOTICE_CLASS]};
    if (thrown->kind)
        key.place = place_of_notice(thrown);
    if (caught)
        key.catcher = place_of_notice(caught);
    thrown->kind = 0;
    return count(tallies, &key, known, error);
}

static bool follow_exception(struct tallies *tallies, const struct trace_notice *notice,
                             struct error *error)
{
    if (notice->strand >= tallies->in_flight.count &&
        !array_resize(&tallies->in_flight, (size_t)notice->strand + 1, error))
        return false;
    struct trace_notice *thrown = &tallies->in_flight.at[notice->strand];
    if (notice->kind == HF_CAUGHT)
        return land(tallies, thrown, notice, error);
    if (thrown->kind && !land(tallies, thrown, NULL, error))
        return false;
    if (notice->kind == HF_THROWN)
        *thrown = *notice;
    return true;
}

bool tallies_take(struct tallies *tallies, const struct trace_notice *notice, struct error *error)
{
    const uint64_t *columns = notice->columns;
    if (notice->kind & HF_CALLS)
        return true;
    if (notice->kind & (HF_THROWN | HF_CAUGHT))
        return follow_exception(tallies, notice, error);
    struct tally_key key = {notice->kind, place_of_notice(notice),
                            .subject = columns[HFR_NOTICE_MEMBER]};
    if (notice->kind == HF_BRANCHED)
        key.subject = columns[HFR_NOTICE_DETAIL];
    else if (notice->kind == HF_ALLOCATED)
        key.subject = columns[HFR_NOTICE_CLASS];
    else if (notice->kind & (HF_FIELD_READ | HF_FIELD_WRITTEN))
        key.stack = columns[HFR_NOTICE_STACK];
    return count(tallies, &key, notice, error);
}

bool tallies_finish(struct tallies *tallies, struct error *error)
{
    for (size_t i = 0; i < tallies->in_flight.count; i++)
        if (tallies->in_flight.at[i].kind && !land(tallies, &tallies->in_flight.at[i], NULL, error))
            return false;
    return true;
}
