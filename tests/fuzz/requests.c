/* An input is a request, and the files that it is about are sound: those in tests/fuzz/subjects. */
#include "mcp/protocol.h"
#include "mcp/replies.h"
#include "questions.h"
#include "scratch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MOST_WORDS 16
#define LONGEST_REPLY (256 * KIB)

static const char *const SUBJECTS[] = {
    HOLDFAST_SUBJECTS "/jvm.gz",
    HOLDFAST_SUBJECTS "/node.gz",
    HOLDFAST_SUBJECTS "/ruby.gz",
    HOLDFAST_STORED "/version-1-lua.hfr.gz",
    HOLDFAST_STORED "/version-1-python.hfr.gz",
};

/* Copies the subjects to the scratch folder, and allows only that. */
static struct permissions permit(struct input input)
{
    static bool copied;
    for (size_t i = 0; !copied && i < COUNT_OF(SUBJECTS); i++) {
        struct input subject = read_whole_file(SUBJECTS[i]);
        scratch_write(file_name_of(SUBJECTS[i]), subject);
        free((void *)subject.bytes);
    }
    copied = true;
    return (struct permissions){{scratch_confine()}, .strings = input.size % 2};
}

/* The caller frees it. */
static char *string_of(struct input input)
{
    char *string = strndup((const char *)input.bytes, input.size);
    REQUIRE(string);
    return string;
}

/* A command line without its file, a word to a line: options, selectors and SQL. The first byte
 * is not part of it, and chooses the subject. */
void fuzz_words(struct input input)
{
    static struct opened_input opened[COUNT_OF(SUBJECTS)];
    static const struct open_options OPTIONS;
    if (!input.size)
        return;
    permit(input);
    size_t choice = input.bytes[0] % COUNT_OF(SUBJECTS);
    REQUIRE(opened[choice].holds ||
            input_open(&opened[choice], file_name_of(SUBJECTS[choice]), HOLDS_HEAP | HOLDS_EVENTS,
                       &OPTIONS, &(struct work){.threads = 1}, &(struct error){0}));
    char *lines = string_of((struct input){input.bytes + 1, .size = input.size - 1});
    char *words[MOST_WORDS + 1] = {0};
    char *rest = lines;
    /* Each has memory of its own, so that reading past one is noticed. */
    for (size_t i = 0; i < MOST_WORDS && rest; i++)
        REQUIRE(words[i] = strdup(strsep(&rest, "\n")));
    char *given[COUNT_OF(words)];
    memcpy((void *)given, (void *)words, sizeof given);
    FILE *out = fopen("/dev/null", "w");
    REQUIRE(out);
    ask_words(&opened[choice], &OPTIONS.read, given, false, out);
    fclose(out);
    for (char **word = words; *word; word++)
        free(*word);
    free(lines);
}

/* What a client sends to `holdfast mcp`. The server must come to its end, and write only JSON-RPC.
 */
void fuzz_protocol(struct input input)
{
    struct permissions allowed = permit(input);
    char *written = NULL;
    FILE *out = open_memstream(&written, &(size_t){0});
    int messages = open(scratch_write("messages", input), O_RDONLY | O_CLOEXEC);
    REQUIRE(out && messages > STDIN_FILENO && dup2(messages, STDIN_FILENO) == STDIN_FILENO);
    REQUIRE(close(messages) == 0 && serve_protocol(&allowed, out, &(struct error){0}));
    REQUIRE(fclose(out) == 0);
    for (char *rest = written; *rest;) {
        json_auto_t *message = json_loads(strsep(&rest, "\n"), JSON_ALLOW_NUL, NULL);
        REQUIRE(rest && strcmp(string_at(message, "jsonrpc"), "2.0") == 0);
    }
    free(written);
}

/* The `params` of calls, one to a line. The server answers them in another process, which a fuzzer
 * cannot watch. */
void fuzz_tools(struct input input)
{
    struct permissions allowed = permit(input);
    struct replier replier = {&allowed, .work = &(struct work){0}};
    char *lines = string_of(input);
    for (char *rest = lines; rest;) {
        json_auto_t *call = json_loads(strsep(&rest, "\n"), 0, NULL);
        if (!tool_named(&allowed, string_at(call, "name")))
            continue;
        json_auto_t *reply = reply_to_call(&replier, call);
        const json_t *content = json_object_get(reply, "structuredContent");
        REQUIRE(reply && json_dumpb(reply, NULL, 0, JSON_COMPACT) < LONGEST_REPLY);
        REQUIRE(strcmp(string_at(content, "code"), "memory") != 0);
    }
    free(lines);
    input_close(&replier.input);
    json_decref(replier.opened);
    json_decref(replier.replies);
    json_decref(replier.versions);
}
