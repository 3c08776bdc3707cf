/* The workers of a master process, such as gunicorn's or those of Node's cluster. */
#pragma once

#include "live/process.h"

/* Whether it is a frozen copy that is having its snapshot taken, and so no program of the user's.
 */
bool is_frozen_copy(const struct process *process);

/* A worker is a child that runs the same executable, and was either forked or started by its
 * runtime's library for workers. Any other child is a program in its own right. */
bool is_worker_of(const struct process *child, const struct process *parent);

struct process_link {
    pid_t parent;
    pid_t child;
};

/* All the processes that we may look at. Starts zeroed. */
struct process_tree {
    ARRAY(struct process_link) links;
};

bool process_tree_read(struct process_tree *tree, struct error *error);
void process_tree_free(struct process_tree *tree);

/* Adds the ids of its workers, each followed by its own workers. */
bool find_workers(const struct process_tree *tree, const struct process *master, u32_array *pids,
                  struct error *error);
