#include "languages/off_heap.h"

#include <assert.h>

void account_add(struct off_heap_account *account, const struct off_heap_block *block)
{
    size_t at = 0;
    while (at < account->count && account->rows[at].kind != block->kind)
        at++;
    assert(at < MOST_OFF_HEAP_KINDS);
    account->count = MAX(account->count, at + 1);
    struct off_heap_sum row = {block->kind, account->rows[at].bytes + block->bytes};
    for (; at && account->rows[at - 1].bytes < row.bytes; at--)
        account->rows[at] = account->rows[at - 1];
    account->rows[at] = row;
    account->bytes += block->bytes;
}

struct off_heap_account account_of(const struct off_heap *found)
{
    struct off_heap_account account = {0};
    for (size_t i = 0; i < found->blocks.count; i++)
        account_add(&account, &found->blocks.at[i]);
    return account;
}

void off_heap_free(struct off_heap *found)
{
    array_free(&found->blocks);
}
