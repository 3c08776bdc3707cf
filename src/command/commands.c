#include "command/commands.h"

#include "languages/owners.h"

#include <string.h>

const struct view *const VIEWS[] = {COMMANDS(LIST_VIEW) NULL};

const struct view *view_named(const struct view *const *views, const char *name)
{
    while (*views && strcmp((*views)->name, name) != 0)
        views++;
    return *views;
}

#define AS_FORM(chosen)                                                                  \
    OPTION_INTO(OPTION_FORM, struct request, form, enum output_form), .least = (chosen), \
                                                                      .is_setting = true

static const struct option_spec FOR_WRITING[] = {
    {"overwrite", NULL, "replace a file of another kind, though never a dump",
     AS_FLAG(struct request, overwrite), .with = "output"},
    {0},
};

static const struct option_spec FOR_ROWS[] = {
    {"limit", "N", "how many rows to show; 0 for all", AS_LIMIT},
    {0},
};

static const struct option_spec FOR_RESULTS[] = {
    {"json", NULL, "print the result as JSON", AS_FORM(FORM_JSON)},
    {0},
};

static const struct option_spec FOR_TABLES[] = {
    {"csv", NULL, "print the table as CSV", AS_FORM(FORM_CSV)},
    {0},
};

static const struct option_spec FOR_HEAPS[] = {
    {"references", "strong|all", "with all, soft and weak references retain like any other",
     AS_CHOICE(struct request, read.all_references, 0), .is_setting = true},
    {"dump", "N", "which of a file's dumps to read, from 1; the last by default",
     AS_NUMBER(struct request, read.dump, 1, UINT32_MAX), .is_setting = true},
    {"heap", SPACE_NAMES, "which of Android's heaps to count; app by default",
     AS_CHOICE(struct request, read.space, SPACE_APP), .is_setting = true},
    {"mapping", "FILE", "restore names from an R8 mapping, or source maps or their folder",
     AS_PATH(struct request, read.mapping), .is_setting = true},
    {"symbols", "FOLDER", "where to look for the JDK that a core file needs",
     AS_PATH(struct request, read.symbols), .is_setting = true},
    {0},
};

static const struct option_spec FOR_PROCESSES[] = {
    {"method", "fork|runtime|core", "how to take a process's snapshot; the gentlest way by default",
     AS_CHOICE(struct request, dump.method, 1), .is_setting = true},
    {"no-gc", NULL, "do not have a JVM collect its garbage before a snapshot",
     AS_FLAG(struct request, dump.no_gc), .is_setting = true},
    {"force", NULL, "take a process's snapshot even if the disk seems too full",
     AS_FLAG(struct request, dump.force), .is_setting = true},
    {0},
};

static const struct option_spec FOR_OWNERS[] = {
    {0},
};

static const struct option_spec FOR_APPLICATION[] = {
    {"app", "GLOB,...", "the packages, classes, jars or files that are your application",
     AS_PARSED(struct request, app, parse_app_globs), .is_setting = true},
    {0},
};

static const struct option_spec FOR_FILES[] = {
    {"no-cache", NULL, "neither read nor write the cached index", AS_FLAG(struct request, no_cache),
     .is_setting = true},
    {"threads", "N", "how many threads to use; one for each core by default",
     AS_NUMBER(struct request, threads, 1, MAX_THREADS), .is_setting = true},
    {"memory", "SIZE", "the most memory to use, from 128M; the rest spills to the cache folder",
     AS_SIZE(struct request, memory, 128 * MIB, UINT64_MAX), .is_setting = true},
    {"timings", NULL, "print each phase's times and peak memory on standard error",
     AS_FLAG(struct request, timings), .is_setting = true},
    {0},
};

static const struct option_spec FOR_ALL[] = {
    {"help", NULL, "show this help", AS_FLAG(struct request, help), .letter = 'h',
     .is_setting = true},
    {"version", NULL, "show the version", AS_FLAG(struct request, version), .is_setting = true},
    {0},
};

static size_t add_options(struct option_list *list, size_t count, const struct option_spec *table)
{
    for (; table && table->name; table++) {
        assert(count < MOST_OPTIONS);
        list->at[count++] = table;
    }
    return count;
}

struct option_list options_of(const struct view *view)
{
    static const struct view NO_VIEW;
    view = view ? view : &NO_VIEW;
    const struct {
        bool applies;
        const struct option_spec *table;
    } shared[] = {
        {view->does & DOES_WRITE || view->keeps_snapshot, FOR_WRITING},
        {view->default_limit, FOR_ROWS},
        {true, FOR_RESULTS},
        {view->table || view->write_csv, FOR_TABLES},
        {view->needs & NEEDS_HEAP, FOR_HEAPS},
        {view_dumps_process(view) || view->keeps_snapshot, FOR_PROCESSES},
        {view->heeds_app, FOR_APPLICATION},
        {view->tells_owners, FOR_OWNERS},
        {view_reads_file(view), FOR_FILES},
        {true, FOR_ALL},
    };
    struct option_list list = {0};
    size_t count = list.own_count = add_options(&list, 0, view->options);
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        count = add_options(&list, count, shared[i].applies ? shared[i].table : NULL);
    return list;
}

const struct option_spec *option_named(const struct view *view, const char *name, size_t length)
{
    struct option_list options = options_of(view);
    for (const struct option_spec **option = options.at; *option; option++)
        if (strncmp((*option)->name, name, length) == 0 && !(*option)->name[length])
            return *option;
    return NULL;
}
