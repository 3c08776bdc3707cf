#include "views/export/node_tasks.h"

bool node_tasks_init(struct node_tasks *tasks, const struct answer *answer, uint32_t length)
{
    const struct snapshot *snapshot = answer->snapshot;
    *tasks = (struct node_tasks){&snapshot->heap, &snapshot->tree.strength, length,
                                 .count = graph_node_count(&snapshot->heap.graph) / length + 1};
    if (!array_resize(&tasks->workers, answer->work->threads, answer->error))
        return false;
    for (size_t i = 0; i < tasks->workers.count; i++)
        if (!interpreter_init(&tasks->workers.at[i].interpreter, tasks->heap,
                              snapshot->interpreter.language, answer->error))
            return false;
    return true;
}

void node_tasks_free(struct node_tasks *tasks)
{
    for (size_t i = 0; i < tasks->workers.count; i++) {
        interpreter_free(&tasks->workers.at[i].interpreter);
        text_free(&tasks->workers.at[i].text);
        text_free(&tasks->workers.at[i].quoted);
    }
    array_free(&tasks->workers);
}

bool node_worker_check(const struct node_worker *worker, struct error *error)
{
    return inspector_check(&worker->interpreter.inspector, error) &&
           text_check(&worker->text, error) && text_check(&worker->quoted, error);
}
