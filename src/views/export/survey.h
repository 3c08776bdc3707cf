/* The one pass over a heap's fields that a snapshot for DevTools takes.
 *
 * That file begins with counts, and numbers its names by first use, so nothing can be written until
 * all has been read. The survey goes through stretches of nodes on all cores, and notes each edge
 * in about three bytes. It keeps short names too, so that few objects need be read again. */
#pragma once

#include "formats/recording/body.h"
#include "views/export/node_tasks.h"

enum { EDGE_CONTEXT = 0, EDGE_ELEMENT = 1, EDGE_PROPERTY = 2, EDGE_INTERNAL = 3, EDGE_WEAK = 6 };
#define EDGE_TYPE_BITS 3

struct noted_edge {
    unsigned type;
    uint32_t label; /* an element's index, or else the place of its name in `names` */
    uint32_t row;   /* of its target */
};

/* Offsets in `notes`, which has each written node's number of edges, then the edges, and then each
 * own name as a string with its NUL, or empty if it is long. */
struct task_notes {
    uint64_t counts;
    uint64_t edges;
    uint64_t own_names;
    uint64_t end;
};

struct used_name {
    const char *text;
    uint64_t first_use; /* ascends through the nodes, and then through the edges */
    uint32_t place;     /* in `names`, until that is sorted */
};

struct field_survey {
    /* Sets of nodes, counted. They leave out the root, which is written first. */
    bitset written;
    bitset has_own_name;
    bitset is_string;

    ARRAY(struct task_notes) tasks;
    u8_array notes;
    uint64_t edge_count;

    ARRAY(struct used_name) names; /* those that are shared, by first use */
    u32_array string_of_name;      /* by place: its number among the file's strings */
    u32_array name_of_type;        /* a place */
};

/* `survey` starts zeroed, and must be freed even after a failure. */
bool survey_fields(struct field_survey *survey, struct node_tasks *tasks, struct error *error);
void field_survey_free(struct field_survey *survey);

/* Leaves in the worker's text the name that a node has in place of its class's, if any. */
bool read_own_name(struct node_worker *worker, uint32_t node, bool is_string, size_t most);

/* `edge` is the task's last, or zeroed. */
HOT_INLINE void take_noted_edge(struct body *notes, struct noted_edge *edge)
{
    uint64_t head = body_number(notes);
    edge->type = head % (1U << EDGE_TYPE_BITS);
    edge->label = (uint32_t)(head >> EDGE_TYPE_BITS);
    edge->row += (uint32_t)hfr_unzigzag(body_number(notes));
}
