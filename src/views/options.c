#include "views/options.h"

#include "base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool parse_digits(const char *text, int base, uint64_t *number)
{
    char *rest = NULL;
    errno = 0;
    *number = strtoull(text, &rest, base);
    return isxdigit((unsigned char)*text) && !*rest && !errno;
}

bool parse_address(const char *text, void *address)
{
    return parse_digits(text, 16, address) && *(uint64_t *)address;
}

bool parse_choice(const char *text, const char *choices, unsigned *place)
{
    for (*place = 0; *choices; ++*place) {
        size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncmp(text, choices, length) == 0)
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool store_number(const struct option_spec *option, void *member, uint64_t number)
{
    if (option->size == sizeof(uint32_t))
        *(uint32_t *)member = (uint32_t)number;
    else
        *(uint64_t *)member = number;
    return true;
}

bool option_store(const struct option_spec *option, const char *text, struct request *request)
{
    void *member = (char *)(option->is_shared ? request : request->own) + option->offset;
    uint64_t number = 0;
    unsigned place = 0;
    switch (option->type) {
    case OPTION_FLAG:
        *(bool *)member = strcmp(text, "true") == 0;
        return parse_choice(text, "false|true", &place);
    case OPTION_FORM:
        return store_number(option, member, option->least);
    case OPTION_NUMBER:
    case OPTION_SIZE:
        return (option->type == OPTION_SIZE ? parse_size(text, &number)
                                            : parse_digits(text, 10, &number)) &&
               number >= option->least && number <= option->most &&
               store_number(option, member, number);
    case OPTION_DURATION:
        return parse_duration(text, member);
    case OPTION_CHOICE:
        return parse_choice(text, option->value, &place) &&
               store_number(option, member, option->least + place);
    case OPTION_TEXT:
    case OPTION_PATH:
        *(const char **)member = text;
        return *text;
    case OPTION_PARSED:
        return option->parse(text, member);
    }
    return false;
}
