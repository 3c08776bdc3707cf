#include "live/jvm_process.h"
#include "views/view.h"

#include <dirent.h>

static bool describe_jvm(struct answer *answer, json_t *list, const struct jvm_process *process)
{
    const struct perf_data *counters = &process->counters;
    uint64_t heap = jvm_process_heap_used(process);
    return answer_add_row(answer, list,
                          json_pack("{si sI ss? so? sI sb ss}", "pid", process->os.pid, "uid",
                                    (json_int_t)process->os.user, "version",
                                    *counters->version ? counters->version : NULL, "heap",
                                    heap ? json_integer((json_int_t)heap) : NULL, "resident",
                                    (json_int_t)process->os.resident_bytes, "attachable",
                                    !counters->attach_disabled, "command",
                                    text_string(&counters->command)));
}

static bool build(struct answer *answer)
{
    json_t *list = answer_new_list(answer, answer->result, "processes");
    DIR *folder = list ? opendir("/proc") : NULL;
    if (!folder)
        return list && fail(answer->error, "cannot read /proc");
    bool added = true;
    for (const struct dirent *entry; added && (entry = readdir(folder));) {
        SCOPED(jvm_process_close) struct jvm_process process = JVM_PROCESS_CLOSED;
        struct error not_ours;
        pid_t pid = 0;
        if (parse_pid(entry->d_name, &pid) && jvm_process_open(&process, pid, &not_ours))
            added = describe_jvm(answer, list, &process);
    }
    closedir(folder);
    return added;
}

static void compose_pid(const json_t *row, struct text *text)
{
    text_printf(text, "%d", (int)number_at(row, "pid"));
}

static const struct table_column COLUMNS[] = {
    {"pid", "Pid", CELL_TEXT, compose_pid},  {"version", "Java", CELL_TEXT, NULL},
    {"heap", "Heap", CELL_SIZE, NULL},       {"resident", "Resident", CELL_SIZE, NULL},
    {"command", "Command", CELL_TEXT, NULL},
};

static const struct table TABLE = {"processes", COLUMNS, COUNT_OF(COLUMNS)};

static void print(struct page *page, const struct answer *answer)
{
    const json_t *first = json_array_get(json_object_get(answer->result, "processes"), 0);
    if (!first) {
        page_write(page, STYLE_PLAIN, "You have no JVM running.");
        page_newline(page);
        return;
    }
    SCOPED_TEXT struct text pid = {0};
    compose_pid(first, &pid);
    table_print(page, &TABLE, answer->result);
    page_newline(page);
    page_command(page, "Next: ", (const char *[]){"leaks", text_string(&pid), NULL});
}

static const char *const EXAMPLES[] = {"", "list your JVMs", NULL};

const struct view PS_VIEW = {
    .name = "ps",
    .summary = "your running JVMs",
    .description = "Lists your HotSpot JVMs, those in containers too, and for root everyone's. It "
                   "only reads /proc, and disturbs none of them.",
    .examples = EXAMPLES,
    .needs = NEEDS_PROCESS,
    .build = build,
    .print = print,
};
