#include "common/settings.h"

#include <stdlib.h>
#include <string.h>

static uint64_t number_after(const char *text, const char *end, const char *key)
{
    const char *found = memmem(text, (size_t)(end - text), key, strlen(key));
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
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
        .interval = number_after(text, end, "interval="),
        .file_limit = number_after(text, end, "limit="),
        .output = end + strlen("output="),
    };
    return true;
}
