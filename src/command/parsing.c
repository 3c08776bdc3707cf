#include "command/parsing.h"

#include <string.h>
#include <unistd.h>

/* A query may begin with a comment, and no option's name has a blank in it. */
static bool is_option(const char *word)
{
    bool is_comment = starts_with(word, "--") && strcspn(word, " \t\n") < strcspn(word, "=") &&
                      strchr(word, '\n');
    return word[0] == '-' && word[1] && !is_comment;
}

/* The command's option that the word names, or NULL. `*value` is what the word has after that. */
static const struct option_spec *find_option(const struct view *view, const char *word,
                                             const char **value)
{
    if (word[1] == '-') {
        size_t length = strcspn(word + 2, "=");
        *value = word[2 + length] ? word + 3 + length : NULL;
        return option_named(view, word + 2, length);
    }
    *value = word[2] ? word + 2 : NULL;
    struct option_list options = options_of(view);
    const struct option_spec **option = options.at;
    while (*option && (*option)->letter != word[1])
        option++;
    return *option;
}

static const struct option_spec *find_in_any(const struct view *const *views, const char *word,
                                             const char **value)
{
    const struct option_spec *option = NULL;
    while (*views && !option)
        option = find_option(*views++, word, value);
    return option;
}

/* Options may come before the command, so they are passed over as any command would read them. */
static char **first_operand(char **words, const struct view *const *views)
{
    for (; *words && is_option(*words); words++) {
        if (strcmp(*words, "--") == 0)
            return words + 1;
        const char *value = NULL;
        const struct option_spec *option = find_in_any(views, *words, &value);
        words += option && needs_value(option) && !value && words[1];
    }
    return words;
}

static void remove_word(char **word)
{
    for (; *word; word++)
        word[0] = word[1];
}

/* Takes the command's name out of the words. A file alone means `leaks`. */
static bool choose_view(char **words, const struct view *const *views, struct request *request,
                        struct error *error)
{
    char **first = first_operand(words, views);
    if (*first && strcmp(*first, "help") == 0) {
        request->help = true;
        remove_word(first);
        first = first_operand(words, views);
    }
    if (!*first)
        return true;
    const struct view *view = view_named(views, *first);
    if (view)
        remove_word(first);
    else if (request->file)
        return fail_usage(error, "'%s' is not a command", *first);
    else if (!strpbrk(*first, "./-") && !names_process(*first) && access(*first, F_OK) != 0)
        return fail_usage(error, "'%s' is neither a command nor a file", *first);
    return request_begin(request, view ? view : &LEAKS_VIEW, error);
}

static bool fail_foreign(const struct view *const *views, const struct view *view, const char *word,
                         struct error *error)
{
    const struct option_spec *option = find_in_any(views, word, &(const char *){NULL});
    return !option ? fail_usage(error, "unknown option %s", word)
           : view  ? fail_usage(error, "%s does not take --%s", view->name, option->name)
                   : fail_usage(error, "give a command before --%s", option->name);
}

/* Sets the options, and leaves only the other words. */
static bool take_options(char **words, const struct view *const *views, struct request *request,
                         struct error *error)
{
    char **kept = words;
    for (bool only_operands = false; *words;) {
        char *word = *words++;
        if (only_operands || !is_option(word)) {
            *kept++ = word;
            continue;
        }
        if ((only_operands = strcmp(word, "--") == 0))
            continue;
        const char *value = NULL;
        const struct option_spec *option = find_option(request->view, word, &value);
        if (!option)
            return fail_foreign(views, request->view, word, error);
        if (value && !option->value)
            return fail_usage(error, "--%s takes no value", option->name);
        if (!value && needs_value(option) && !(value = *words++))
            return fail_usage(error, "%s needs a value", word);
        if (!value && option->implied && *words && option_store(option, *words, request))
            return fail_usage(error, "write %s=%s, with no space", word, *words);
        if (!request_set(request, option, value, error))
            return false;
    }
    *kept = NULL;
    return true;
}

static bool take_operands(char **words, struct request *request, struct error *error)
{
    const struct view *view = request->view;
    if (view->operands == A_PROGRAM) {
        request->program = words;
        return true;
    }
    request->earlier_files = words;
    for (; view->operands != ONE_FILE && words[0] && (words[1] || request->file); words++)
        request->earlier_count++;
    if (view_reads_file(view) && !request->file && *words)
        request->file = *words++;
    while (*words)
        if (!request_add_argument(request, *words++, error))
            return false;
    return true;
}

bool parse_words(char **words, const struct view *const *views, struct request *request,
                 struct error *error)
{
    if (!choose_view(words, views, request, error) || !take_options(words, views, request, error))
        return false;
    if (request->help || request->version)
        return true;
    return request->view ? take_operands(words, request, error)
                         : fail_usage(error, "give a command and a heap dump");
}
