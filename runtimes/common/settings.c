#include "common/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t number_after(const char *text, const char *end, const char *key)
{
    const char *found = memmem(text, (size_t)(end - text), key, strlen(key));
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static void copy_list(char list[LONGEST_LIST + 1], const char *text, const char *end,
                      const char *key)
{
    const char *found = memmem(text, (size_t)(end - text), key, strlen(key));
    found = found ? found + strlen(key) : "";
    snprintf(list, LONGEST_LIST + 1, "%.*s", (int)strcspn(found, " "), found);
}

bool settings_parse(const char *text, struct settings *settings)
{
    const char *end = text ? strstr(text, "output=") : NULL;
    if (!end)
        return false;
    *settings = (struct settings){
        .refs = number_after(text, end, "refs="),
        .allocs = number_after(text, end, "allocs="),
        .full_stacks = number_after(text, end, "full-stacks="),
        .bounded = number_after(text, end, "bounded="),
        .reads = number_after(text, end, "reads="),
        .events = (uint32_t)number_after(text, end, "events="),
        .roots = (uint32_t)number_after(text, end, "roots="),
        .interval = number_after(text, end, "interval="),
        .file_limit = number_after(text, end, "limit="),
        .output = end + strlen("output="),
    };
    copy_list(settings->trace, text, end, "trace=");
    copy_list(settings->watch, text, end, "watch=");
    copy_list(settings->type, text, end, "type=");
    return true;
}
