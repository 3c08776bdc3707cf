#include "mcp/commands.h"
#include "mcp/protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct mcp_options {
    bool strings;
    bool attach;
};
DEFINE_OPTIONS(mcp_options)

static void permissions_free(struct permissions *allowed)
{
    for (char **folder = allowed->folders; *folder; folder++)
        free(*folder);
}

static bool find_folder(const char *path, char **real, struct error *error)
{
    struct stat status;
    if (!(*real = realpath(path, NULL)) || stat(*real, &status) != 0)
        return fail_as(error, ERROR_IO, "%s: %s", path, strerror(errno));
    return S_ISDIR(status.st_mode) || fail_usage(error, "%s: is not a folder", path);
}

static bool build(struct answer *answer)
{
    return HOLDFAST_LIVE || !mcp_options(answer->request)->attach ||
           fail_usage(answer->error, "this build cannot attach to processes");
}

static bool run(struct answer *answer, FILE *out, bool as_json)
{
    (void)as_json;
    const struct request *request = answer->request;
    SCOPED(permissions_free)
    struct permissions allowed = {.strings = mcp_options(request)->strings,
                                  .attach = mcp_options(request)->attach};
    for (size_t i = 0; i < MAX(request->argument_count, 1); i++)
        if (!find_folder(request->argument ? request->arguments[i] : ".", &allowed.folders[i],
                         answer->error))
            return false;
    /* Some clients start their servers there, which is no choice of the user's. */
    if (!request->argument && strcmp(allowed.folders[0], "/") == 0)
        return fail_usage(answer->error, "the working folder is /, so name the folders to read");
    return serve_protocol(&allowed, out, answer->error);
}

static const struct option_spec OPTIONS[] = {
    {"strings", NULL, "give the program's strings, numbers and keys too",
     AS_FLAG(struct mcp_options, strings)},
    {"attach", NULL, "allow listing running processes, and taking their snapshots",
     AS_FLAG(struct mcp_options, attach)},
    {0},
};

static const char *const EXAMPLES[] = {
    "dumps",
    "let a coding assistant ask about the dumps in a folder",
    "dumps recordings --strings",
    "two folders, and with the program's data",
    NULL,
};

const struct view MCP_VIEW = {
    .name = "mcp",
    .argument = "[FOLDER]...",
    .summary = "answer a coding assistant, by the Model Context Protocol",
    .description =
        "Offers the commands that only read as tools, on standard input and output. It reads "
        "under the named folders, or else the working folder. Answers have names from the source, "
        "but no data.",
    .examples = EXAMPLES,
    .does = DOES_LISTEN,
    OWN_OPTIONS(OPTIONS, struct mcp_options, 0),
    .build = build,
    .stream = run,
};
