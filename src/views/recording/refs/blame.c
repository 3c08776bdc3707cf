#include "views/recording/refs/parts.h"

#include "base/quantity.h"
#include "events/refcount_blame.h"
#include "views/stacks.h"

#include <stdlib.h>
#include <string.h>

/* All that is charged to one line of an extension. */
struct charged_line {
    uint64_t count;
    uint64_t taken;
    bool is_uncertain;
    bool is_error;
    const struct share *example;
    const struct life *life;
};

struct balance {
    struct answer *answer;
    struct opened_recording *opened;
    struct blame blame;
    ARRAY(struct charged_line) lines;
    struct map rows;
    int64_t unexplained;
    uint64_t unattributed;
};

static void balance_free(struct balance *balance)
{
    blame_free(&balance->blame);
    array_free(&balance->lines);
    map_free(&balance->rows);
}

static const json_t *frame_of(struct balance *balance, hf_stack stack)
{
    return charged_frame(name_stack(&balance->opened->namer, stack, balance->answer->error));
}

static bool charge(struct balance *balance, const struct life *life, const struct share *share)
{
    struct error *error = balance->answer->error;
    if (share->function == NONE && share->count > 0)
        balance->unattributed += (uint64_t)share->count;
    if (!share->count || (share->function == NONE && share->count > 0))
        return true;
    uint64_t key = place_key(frame_of(balance, share->stack)) +
                   (share->count > 0 ? 0 : 1U + life->freed_too_soon);
    struct charged_line fresh = {.is_error = share->count < 0, share, life};
    if (map_get(&balance->rows, key) == NONE &&
        (!map_put(&balance->rows, key, (uint32_t)balance->lines.count, error) ||
         !array_push(&balance->lines, error, fresh)))
        return false;
    struct charged_line *line = &balance->lines.at[map_get(&balance->rows, key)];
    line->count += (uint64_t)llabs(share->count);
    line->is_uncertain |= share->is_uncertain;
    return true;
}

static int most_first(const void *left, const void *right)
{
    const struct charged_line *a = left;
    const struct charged_line *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count)
                                : COMPARE(a->example->ticks, b->example->ticks);
}

static bool add_up(struct balance *balance)
{
    const struct blame *blame = &balance->blame;
    for (const struct life *life = blame->lives.at; life < array_end(&blame->lives); life++) {
        balance->unexplained += life->unexplained - life->from_before;
        for (size_t i = 0; i < life->held.count; i++)
            if (!charge(balance, life, &life->held.at[i]))
                return false;
        for (size_t i = 0; i < life->overdrawn.count; i++)
            if (!charge(balance, life, &life->overdrawn.at[i]))
                return false;
    }
    for (size_t i = 0; i < blame->taken.count; i++) {
        uint32_t row =
            map_get(&balance->rows, place_key(frame_of(balance, blame->taken.at[i].stack)));
        if (row != NONE)
            balance->lines.at[row].taken += (uint64_t)blame->taken.at[i].count;
    }
    array_sort(&balance->lines, most_first);
    return true;
}

static bool describe_charge(struct balance *balance, json_t *row, const struct charged_line *line)
{
    struct answer *answer = balance->answer;
    struct opened_recording *opened = balance->opened;
    const struct life *life = line->life;
    const struct share *example = line->example;
    hf_stack stack = example->stack || !life->freed_too_soon ? example->stack : life->deleted;
    return row && describe_place(answer, row, frame_of(balance, example->stack)) &&
           answer_merge(answer, row,
                        line->is_error
                            ? json_pack("{ss sI ss}", "kind",
                                        life->freed_too_soon ? "premature-free" : "over-release",
                                        "count", (json_int_t)line->count, "reference", "counted")
                            : json_pack("{sI sI ss sI}", "outstanding", (json_int_t)line->count,
                                        "taken", (json_int_t)line->taken, "kind", "counted",
                                        "time_ns",
                                        (json_int_t)nanoseconds_at(&opened->recorded.definitions,
                                                                   example->ticks))) &&
           answer_set(answer, row, "uncertain", json_boolean(line->is_uncertain)) &&
           describe_ledger_object(answer, opened, row, "object", life->object, life->class_name) &&
           set_stack(answer, opened, row, "stack", stack) &&
           (!line->is_error || !life->freed_too_soon ||
            set_stack(answer, opened, row, "freed", life->deleted));
}

static bool add_lines(struct balance *balance)
{
    struct answer *answer = balance->answer;
    json_t *sites = answer_new_list(answer, answer->result, "sites");
    json_t *errors = answer_new_list(answer, answer->result, "errors");
    uint64_t outstanding = 0;
    uint64_t omitted = 0;
    for (size_t i = 0; sites && errors && i < balance->lines.count; i++) {
        const struct charged_line *line = &balance->lines.at[i];
        outstanding += line->is_error ? 0 : line->count;
        if (!line->is_error && json_array_size(sites) == answer->request->limit)
            omitted++;
        else if (!describe_charge(balance, answer_new_row(answer, line->is_error ? errors : sites),
                                  line))
            return false;
    }
    return sites && errors && answer_omit(answer, answer->result, NULL, omitted) &&
           answer_set(answer, answer->result, "outstanding", json_integer((json_int_t)outstanding));
}

static bool warn_of_gaps(struct balance *balance)
{
    const struct blame *blame = &balance->blame;
    struct answer *answer = balance->answer;
    const char *type = defined_name(&balance->opened->recorded.definitions, blame->type);
    return (!blame->ends_unaudited ||
            answer_warn(answer, "the last changes were never compared with the graph, as when a "
                                "process is killed, so their blame is a guess")) &&
           (!*type || blame->type_matched || answer_warn(answer, "no type was called %s", type));
}

bool add_blame(struct answer *answer, struct opened_recording *opened, struct ledger *ledger)
{
    SCOPED(balance_free) struct balance balance = {answer, opened, .blame.namer = &opened->namer};
    const struct blame *blame = &balance.blame;
    if (!blame_read(&balance.blame, ledger, &opened->recorded, answer->error) ||
        !add_up(&balance) || !add_lines(&balance) || !warn_of_gaps(&balance))
        return false;
    const char *method = !blame->polled_count                        ? "watchpoints"
                         : blame->polled_count == blame->lives.count ? "polling"
                                                                     : "both";
    return answer_merge(
        answer, answer->result,
        json_pack("{sI sI sI sI sI ss? so*}", "events", (json_int_t)ledger->entries, "watched",
                  (json_int_t)blame->lives.count, "polled", (json_int_t)blame->polled_count,
                  "unexplained", (json_int_t)balance.unexplained, "unattributed",
                  (json_int_t)balance.unattributed, "method", blame->lives.count ? method : NULL,
                  "instances", blame->type ? json_integer((json_int_t)blame->instances) : NULL));
}

static void compose_method(const json_t *result, struct text *text)
{
    uint64_t watched = number_at(result, "watched");
    uint64_t polled = number_at(result, "polled");
    text_printf(text, "%s object%s", readable_count(watched).text,
                watched == 1 ? " was" : "s were");
    text_add(text, polled < watched ? " watched by hardware watchpoints" : " watched");
    if (polled && polled < watched)
        text_printf(text, ", but %s", readable_count(polled).text);
    if (polled)
        text_add(text, " by comparing counts around each native call");
    if (number_at(result, "instances") > watched)
        text_printf(text, ", out of %s that were made",
                    readable_count(number_at(result, "instances")).text);
    text_add(text, ".");
}

void print_reconciliation(struct page *page, const json_t *result)
{
    SCOPED_TEXT struct text text = {0};
    int64_t unexplained = change_at(result, "unexplained");
    uint64_t unattributed = number_at(result, "unattributed");
    if (!json_object_get(result, "watched"))
        return;
    if (!number_at(result, "watched"))
        text_add(&text,
                 "Nothing was watched: use holdfast.watch(obj), or record with --type NAME.");
    else
        compose_method(result, &text);
    page_write(page, STYLE_FAINT, text_string(&text));
    page_newline(page);
    page->failed |= text.failed;
    if (!number_at(result, "watched"))
        return;
    if (unexplained)
        page_printf(page, STYLE_FAINT, "The counts ended %s %s than the graph explains",
                    readable_count((uint64_t)llabs(unexplained)).text,
                    unexplained > 0 ? "higher" : "lower");
    else
        page_write(page, STYLE_FAINT, "The counts agree with the graph");
    if (unattributed)
        page_printf(page, STYLE_ALERT, "; %s cannot be charged to any extension",
                    readable_count(unattributed).text);
    page_write(page, STYLE_FAINT, ".");
    page_newline(page);
}
