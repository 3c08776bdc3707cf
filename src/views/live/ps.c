#include "base/quantity.h"
#include "live/runtimes.h"
#include "live/workers.h"
#include "views/view.h"

static bool describe_process(struct answer *answer, json_t *list, const struct process *process,
                             const struct live_runtime *runtime, bool is_worker)
{
    struct runtime_facts facts = {0};
    if (runtime->describe)
        runtime->describe(process, &facts);
    const struct text *command = facts.command.chars.count ? &facts.command : &process->command;
    bool added =
        answer_add_row(answer, list,
                       json_pack("{si so? sI ss ss? so? sI sb ss}", "pid", process->pid,
                                 "worker_of", is_worker ? json_integer(process->parent) : NULL,
                                 "uid", (json_int_t)process->user, "runtime", runtime->name,
                                 "version", *facts.version ? facts.version : NULL, "heap",
                                 facts.heap_used ? json_integer((json_int_t)facts.heap_used) : NULL,
                                 "resident", (json_int_t)process->resident_bytes, "attachable",
                                 !facts.refuses_attach, "command", text_string(command)));
    text_free(&facts.command);
    return added;
}

static bool is_worker(const struct process *process)
{
    SCOPED(process_close) struct process parent = PROCESS_CLOSED;
    return process_open(&parent, process->parent, &(struct error){0}) &&
           is_worker_of(process, &parent) && runtime_of(&parent);
}

/* Adds nothing for a worker, which comes after its master. */
static bool describe_family(struct answer *answer, json_t *list, const struct process_tree *tree,
                            pid_t pid)
{
    SCOPED(process_close) struct process master = PROCESS_CLOSED;
    SCOPED_ARRAY u32_array workers = {0};
    const struct live_runtime *runtime = NULL;
    if (!runtime_open(&master, pid, &runtime, &(struct error){0}) || is_frozen_copy(&master) ||
        is_worker(&master))
        return true;
    if (!describe_process(answer, list, &master, runtime, false) ||
        !find_workers(tree, &master, &workers, answer->error))
        return false;
    for (size_t i = 0; i < workers.count; i++) {
        SCOPED(process_close) struct process worker = PROCESS_CLOSED;
        if (process_open(&worker, (pid_t)workers.at[i], &(struct error){0}) &&
            !describe_process(answer, list, &worker, runtime, true))
            return false;
    }
    return true;
}

static bool build(struct answer *answer)
{
    SCOPED(process_tree_free) struct process_tree tree = {0};
    json_t *list = answer_new_list(answer, answer->result, "processes");
    if (!list || !process_tree_read(&tree, answer->error))
        return false;
    for (size_t i = 0; i < tree.links.count; i++)
        if (!describe_family(answer, list, &tree, tree.links.at[i].child))
            return false;
    return true;
}

static void compose_pid(const json_t *row, struct text *text)
{
    text_printf(text, "%s%d", number_at(row, "worker_of") ? "  " : "", (int)number_at(row, "pid"));
}

static void compose_heap(const json_t *row, struct text *text)
{
    text_add(text, number_at(row, "heap") ? readable_size(number_at(row, "heap")).text : "");
}

static void compose_runtime(const json_t *row, struct text *text)
{
    if (number_at(row, "worker_of"))
        text_add(text, "  worker");
    else
        text_printf(text, "%s %s", string_at(row, "runtime"), string_at(row, "version"));
}

static const struct table_column COLUMNS[] = {
    {"pid", "Pid", CELL_TEXT, compose_pid},    {"runtime", "Runtime", CELL_TEXT, compose_runtime},
    {"heap", "Heap", CELL_SIZE, compose_heap}, {"resident", "Resident", CELL_SIZE, NULL},
    {"command", "Command", CELL_TEXT, NULL},
};

static const struct table TABLE = {"processes", COLUMNS, COUNT_OF(COLUMNS)};

static void print(struct page *page, const struct answer *answer)
{
    const json_t *processes = json_object_get(answer->result, "processes");
    const json_t *largest = json_array_get(processes, 0);
    if (!largest) {
        page_write(page, STYLE_PLAIN, "You have no JVM, Node or Python running.");
        page_newline(page);
        return;
    }
    for (size_t i = 1; i < json_array_size(processes); i++)
        if (number_at(json_array_get(processes, i), "resident") > number_at(largest, "resident"))
            largest = json_array_get(processes, i);
    char pid[32];
    snprintf(pid, sizeof pid, "%d", (int)number_at(largest, "pid"));
    table_print(page, &TABLE, answer->result);
    page_newline(page);
    page_command(page, "Next: ", (const char *[]){"leaks", pid, NULL});
}

static const char *const EXAMPLES[] = {"", "list the programs whose id can stand for a file", NULL};

const struct view PS_VIEW = {
    .name = "ps",
    .summary = "your running JVMs, Nodes and Pythons",
    .description =
        "Lists your JVMs, Nodes and Pythons, also those in containers, with workers under their "
        "master. Root sees everyone's. It only reads /proc, so it disturbs none of them.",
    .examples = EXAMPLES,
    .needs = NEEDS_PROCESS,
    .build = build,
    .print = print,
};
