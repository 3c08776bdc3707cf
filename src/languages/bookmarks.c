#include "languages/bookmarks.h"

#define ENTRIES_APART 1024
#define MOST_BOOKMARKS 65536

uint64_t entries_resume(struct entries *entries, uint32_t owner, uint64_t start)
{
    struct bookmarks *bookmarks = entries->bookmarks;
    if (!bookmarks)
        return start;
    struct bookmark best = {owner, entries->next_index, start};
    uint64_t furthest = best.index;
    pthread_mutex_lock(&bookmarks->lock);
    for (size_t i = 0; i < bookmarks->list.count; i++) {
        const struct bookmark *mark = &bookmarks->list.at[i];
        if (mark->owner != owner)
            continue;
        best = mark->index > best.index && mark->index <= entries->from ? *mark : best;
        furthest = MAX(furthest, mark->index);
    }
    pthread_mutex_unlock(&bookmarks->lock);
    entries->next_index = best.index;
    entries->next_mark = furthest + ENTRIES_APART;
    return best.place;
}

void entries_mark(struct entries *entries, uint32_t owner, uint64_t place)
{
    struct bookmarks *bookmarks = entries->bookmarks;
    if (!bookmarks || entries->next_index < entries->next_mark)
        return;
    entries->next_mark = entries->next_index + ENTRIES_APART;
    struct error ignored;
    pthread_mutex_lock(&bookmarks->lock);
    if (bookmarks->list.count == MOST_BOOKMARKS)
        bookmarks->list.count = 0;
    (void)array_push(&bookmarks->list, &ignored,
                     (struct bookmark){owner, entries->next_index, place});
    pthread_mutex_unlock(&bookmarks->lock);
}
