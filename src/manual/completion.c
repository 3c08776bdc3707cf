#include "manual/pages.h"

enum value_kind { NO_VALUE, FREE_VALUE, CHOICE, PATH };

static enum value_kind value_kind_of(const struct option_spec *option)
{
    if (!needs_value(option))
        return NO_VALUE;
    return option->type == OPTION_PATH ? PATH : option->type == OPTION_CHOICE ? CHOICE : FREE_VALUE;
}

static void add_choices(struct text *out, const struct option_spec *option)
{
    size_t start = out->chars.count;
    text_add(out, option->value);
    text_replace(out, start, '|', " ");
}

static void add_bash_command(struct text *out, const struct view *view)
{
    text_printf(out, "    %s)\n        options='", view->name);
    struct option_list options = options_of(view);
    for (const struct option_spec **option = options.at; *option; option++)
        text_printf(out, " --%s", (*option)->name);
    text_add(out, "'\n        case $before in\n");
    for (const struct option_spec **option = options.at; *option; option++) {
        enum value_kind kind = value_kind_of(*option);
        if (kind == NO_VALUE || kind == PATH)
            continue;
        text_printf(out, "        --%s) choices=' ", (*option)->name);
        if (kind == CHOICE)
            add_choices(out, *option);
        text_add(out, "' ;;\n");
    }
    text_add(out, "        esac\n        ;;\n");
}

/* With no reply, bash offers files. It splits `--by=class` into three words. */
void add_bash_completion(struct text *out, const struct view *const *views)
{
    text_add(out,
             "# shellcheck shell=bash\n"
             "_holdfast() {\n"
             "    local word=${COMP_WORDS[COMP_CWORD]#=} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
             "    local options='--help --version' choices=\n"
             "    COMPREPLY=()\n"
             "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || return 0\n"
             "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
             "    case ${COMP_WORDS[1]} in\n");
    for (const struct view *const *view = views; *view; view++)
        add_bash_command(out, *view);
    text_add(out, "    esac\n    if [[ $choices ]]; then\n"
                  "        compopt +o default 2>/dev/null\n"
                  "    elif [[ $word == -* ]]; then\n        choices=$options\n"
                  "    elif ((COMP_CWORD == 1)) || [[ $before == help ]]; then\n"
                  "        choices='help");
    for (const struct view *const *view = views; *view; view++)
        text_printf(out, " %s", (*view)->name);
    /* macOS has bash 3.2, which lacks mapfile. */
    text_add(out, "'\n    fi\n    IFS=$'\\n' read -rd '' -a COMPREPLY < <(compgen -W \"$choices\" "
                  "-- \"$word\") || true\n"
                  "}\ncomplete -o default -F _holdfast holdfast\n");
}

/* Inside single quotes, and inside one of _arguments' fields. */
static void add_zsh_text(struct text *out, const char *text)
{
    size_t start = out->chars.count;
    text_add(out, text);
    text_replace(out, start, ':', "\\:");
    text_replace(out, start, '[', "\\[");
    text_replace(out, start, ']', "\\]");
    text_replace(out, start, '\'', "'\\''");
}

static void add_zsh_option(struct text *out, const struct option_spec *option)
{
    enum value_kind kind = value_kind_of(option);
    text_printf(out, " \\\n            '*--%s%s[", option->name, kind == NO_VALUE ? "" : "=");
    add_zsh_text(out, option->help);
    text_add(out, "]");
    if (kind != NO_VALUE)
        text_printf(out, ":%s:%s", option->name,
                    kind == PATH     ? "_files"
                    : kind == CHOICE ? "("
                                     : " ");
    if (kind == CHOICE)
        add_choices(out, option);
    text_add(out, kind == CHOICE ? ")'" : "'");
}

void add_zsh_completion(struct text *out, const struct view *const *views)
{
    text_add(out, "#compdef holdfast\nif ((CURRENT == 2)); then\n    local -a commands=(\n");
    for (const struct view *const *view = views; *view; view++) {
        text_printf(out, "        '%s:", (*view)->name);
        add_zsh_text(out, (*view)->summary);
        text_add(out, "'\n");
    }
    text_add(out, "    )\n    _describe command commands || _files\n    return\nfi\n"
                  "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (const struct view *const *view = views; *view; view++) {
        text_printf(out, "    %s)\n        _arguments -S", (*view)->name);
        struct option_list options = options_of(*view);
        for (const struct option_spec **option = options.at; *option; option++)
            add_zsh_option(out, *option);
        text_add(out, " \\\n            '*:file:_files'\n        ;;\n");
    }
    text_add(out, "    *) _files ;;\nesac\n");
}
