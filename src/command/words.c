#include "command/words.h"

#include <string.h>

/* NULL if there is none. A name must be whole, or a new option would break an old script. */
static const struct option_spec *find_option(const char *name, size_t length)
{
    for (const struct option_spec *option = OPTIONS; option->name; option++)
        if (strncmp(option->name, name, length) == 0 && !option->name[length])
            return option;
    return NULL;
}

/* Leaves the value NULL unless it is part of the word. */
static struct given_option read_option(const char *word)
{
    if (word[1] == '-') {
        size_t length = strcspn(word + 2, "=");
        return (struct given_option){find_option(word + 2, length),
                                     word[2 + length] ? word + 3 + length : NULL};
    }
    const char *name = word[1] == 'h'   ? "help"
                       : word[1] == 'o' ? "output"
                       : word[1] == 'p' ? "pid"
                                        : NULL;
    return (struct given_option){name ? find_option(name, strlen(name)) : NULL,
                                 word[2] ? word + 2 : NULL};
}

bool take_options(char **words, given_options *given, struct error *error)
{
    char **const first = words;
    char **kept = words;
    for (bool only_words = false; *words;) {
        char *word = *words++;
        if (only_words || word[0] != '-' || !word[1]) {
            *kept++ = word;
            continue;
        }
        only_words = strcmp(word, "--") == 0;
        if (only_words)
            continue;
        struct given_option found = read_option(word);
        /* Whether it takes a value may depend on the command. */
        if (found.option && kept != first)
            found.option = option_for(view_named(*first, NULL), found.option);
        if (!found.option || (found.value && !found.option->value))
            return fail_usage(error, "unknown option %s", word);
        if (needs_value(found.option) && !found.value && !(found.value = *words++))
            return fail_usage(error, "%s needs a value", word);
        if (!array_push(given, error, found))
            return false;
    }
    *kept = NULL;
    return true;
}
