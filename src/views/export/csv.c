#include "views/export/parts.h"

/* Readers guess a column's type from its first rows. So no number is ever left empty, the first id
 * is one that cannot pass for a number, and the first cell of every row shows how text is quoted.
 */
#include "analysis/class_totals.h"
#include "views/export/node_tasks.h"

/* So few that their rows nearly always fit a thread's buffer. */
#define NODES_A_TASK 4096

/* A copy of fixed length is no call, so texts up to this long are copied with what follows them. */
#define SHORT_TEXT 64

#define REMEMBERED_ENDINGS 256

/* Cells that many rows have. */
struct cells {
    char text[SHORT_TEXT];
    size_t length; /* if it is longer than that, the text is elsewhere */
};

/* What a reference's row has after its target, but for any index. */
struct ending {
    const char *name; /* which lasts as long as the heap */
    enum field_kind kind;
    struct cells cells; /* the kind and the name */
};

struct tabling;

/* Of one task. */
struct row_writer {
    const struct tabling *tabling;
    struct node_worker *worker;
    struct bulk *bulk;
    uint32_t node;
    struct ending *endings; /* by hash */
};

struct tabling {
    const struct heap *heap;
    const struct tree *tree;
    struct spool spool;
    struct bulk bulk;
    struct node_tasks tasks;
    struct text lead; /* the snapshot's cell and a comma */
    struct cells short_lead;
    struct cells strengths[STRENGTH_COUNT];

    struct names cells;
    u32_array cell_of_type;
    ARRAY(struct cells) short_cell_of_type;
    ARRAY(struct ending) endings; /* each thread's */
    u32_array position_of;        /* by node, plus one */
    u32_array dominator_of;       /* by node: a node */
};

static void tabling_free(struct tabling *tabling)
{
    node_tasks_free(&tabling->tasks);
    text_free(&tabling->lead);
    names_free(&tabling->cells);
    array_free(&tabling->cell_of_type);
    array_free(&tabling->short_cell_of_type);
    array_free(&tabling->endings);
    array_free(&tabling->position_of);
    array_free(&tabling->dominator_of);
    bulk_free(&tabling->bulk);
    spool_close(&tabling->spool);
}

static struct cells cells_of(const char *text)
{
    struct cells cells = {.length = strlen(text)};
    memcpy(cells.text, text, MIN(cells.length, SHORT_TEXT));
    return cells;
}

static bool begin_table(struct tabling *tabling, struct answer *answer, FILE *out,
                        const char *header)
{
    const struct request *request = answer->request;
    const struct heap *heap = tabling->heap = &answer->snapshot->heap;
    tabling->tree = &answer->snapshot->tree;
    if (!array_resize(&tabling->cell_of_type, heap->types.count, answer->error) ||
        !begin_bulk_export(answer, out, &tabling->spool, &tabling->bulk))
        return false;
    SCOPED_TEXT struct text cell = {0};
    for (uint32_t type = 0; type < heap->types.count; type++) {
        text_clear(&cell);
        text_add_csv_cell(&cell, heap_type_name(heap, type), false);
        if (!text_check(&cell, answer->error) ||
            !names_intern(&tabling->cells, text_string(&cell), &tabling->cell_of_type.at[type],
                          answer->error) ||
            !array_push(&tabling->short_cell_of_type, answer->error, cells_of(text_string(&cell))))
            return false;
    }
    for (enum strength strength = UNREACHABLE; strength < STRENGTH_COUNT; strength++)
        tabling->strengths[strength] = cells_of(strength_name(strength));
    text_add_csv_cell(&tabling->lead,
                      export_options(request)->name ? export_options(request)->name : request->file,
                      true);
    text_add(&tabling->lead, ",");
    tabling->short_lead = cells_of(text_string(&tabling->lead));
    bulk_add(&tabling->bulk, header);
    bulk_flush(&tabling->bulk);
    return text_check(&tabling->lead, answer->error);
}

/* Enough for a row, if all its texts are short. */
#define ROW_ROOM (4 * SHORT_TEXT + 6 * NUMBER_ROOM + sizeof(struct node_id))

/* Goes on with a row after a text of any length. */
static char *put_long_text(struct bulk *bulk, const char *at, const char *text)
{
    bulk_advance(bulk, at);
    bulk_add(bulk, text);
    return bulk_room(bulk, ROW_ROOM);
}

HOT_INLINE char *put_cells(char *at, const struct cells *cells)
{
    memcpy(at, cells->text, SHORT_TEXT);
    return at + cells->length;
}

HOT_INLINE char *put_node(char *at, const struct tabling *tabling, uint32_t node)
{
    return put_number_and(at, exported_number(tabling->heap, node), ',');
}

HOT_INLINE char *put_none(char *at)
{
    *at = '-';
    return put_digit_and(at + 1, 1, ',');
}

HOT_INLINE char *begin_row(const struct row_writer *writer)
{
    const struct tabling *tabling = writer->tabling;
    char *at = bulk_room(writer->bulk, ROW_ROOM);
    at = LIKELY(tabling->short_lead.length <= SHORT_TEXT)
             ? put_cells(at, &tabling->short_lead)
             : put_long_text(writer->bulk, at, text_string(&tabling->lead));
    return put_node(at, tabling, writer->node);
}

HOT_INLINE void end_row(const struct row_writer *writer, char *at)
{
    *at = '\n';
    bulk_advance(writer->bulk, at + 1);
}

static const char *cell_for(struct node_worker *worker, const char *before, const char *string)
{
    text_clear(&worker->quoted);
    text_add(&worker->quoted, before);
    text_add(&worker->quoted, *before ? "," : "");
    text_add_csv_cell(&worker->quoted, string, false);
    return text_string(&worker->quoted);
}

HOT_INLINE void write_object(const struct row_writer *writer)
{
    const struct tabling *tabling = writer->tabling;
    const struct heap *heap = tabling->heap;
    struct node_worker *worker = writer->worker;
    uint32_t node = writer->node;
    struct shape shape = heap->shapes.at[heap_shape_of(heap, node)];
    const struct cells *class = &tabling->short_cell_of_type.at[shape.type];
    char *at = inspect_put_id(&worker->interpreter.inspector, node, begin_row(writer));
    *at++ = ',';
    at = LIKELY(class->length <= SHORT_TEXT)
             ? put_cells(at, class)
             : put_long_text(writer->bulk, at,
                             names_get(&tabling->cells, tabling->cell_of_type.at[shape.type]));
    *at++ = ',';
    at = put_number_and(at, shape.size, ',');
    at = put_number_and(at, tree_retained(tabling->tree, tabling->position_of.at[node] - 1), ',');
    at = node == heap->graph.root ? put_none(at)
                                  : put_node(at, tabling, tabling->dominator_of.at[node]);
    at = put_cells(at, &tabling->strengths[strength_of(&tabling->tree->strength, node)]);
    *at++ = ',';
    text_clear(&worker->text);
    worker->interpreter.language->add_label(&worker->interpreter, node, &worker->text);
    if (worker->text.chars.count)
        at = put_long_text(writer->bulk, at, cell_for(worker, "", text_string(&worker->text)));
    end_row(writer, at);
}

static char *put_new_ending(const struct row_writer *writer, char *at, const struct field *field,
                            struct ending *ending)
{
    /* A local has its variable's name. */
    const char *name =
        field->kind == FIELD_ROOT && field->name ? field->name : field_table_name(field);
    const char *text = cell_for(writer->worker, field_kind_name(field->kind), name ? name : "");
    struct cells cells = cells_of(text);
    if (cells.length <= SHORT_TEXT && field->kind != FIELD_ROOT)
        *ending = (struct ending){field->name, field->kind, cells};
    return put_long_text(writer->bulk, at, text);
}

/* The rows are those of `refs` in SQL, and the root's as well. */
static bool write_reference(void *context, const struct field *field)
{
    const struct row_writer *writer = context;
    const struct tabling *tabling = writer->tabling;
    if (field->target == NONE ||
        strength_of(&tabling->tree->strength, field->target) == UNREACHABLE ||
        (field->kind == FIELD_RUNTIME && field_is_class_link(field)))
        return true;
    char *at = put_node(begin_row(writer), tabling, field->target);
    struct ending *ending =
        &writer->endings[hash_number((uintptr_t)field->name) % REMEMBERED_ENDINGS];
    at = LIKELY(ending->name == field->name && ending->kind == field->kind && ending->cells.length)
             ? put_cells(at, &ending->cells)
             : put_new_ending(writer, at, field, ending);
    *at++ = ',';
    uint32_t index = field_table_index(field);
    at = index == NONE ? put_none(at) : put_number_and(at, index, ',');
    end_row(writer, put_cells(at, &tabling->strengths[field->strength]));
    return true;
}

HOT_INLINE void write_references(struct row_writer *writer)
{
    const struct heap *heap = writer->tabling->heap;
    struct edge_range edges = graph_edges(&heap->graph, writer->node);
    prefetch_strengths(&writer->tabling->tasks, edges);
    if (edges.begin != edges.end ||
        heap->types.at[heap_type_of(heap, writer->node)].kind != TYPE_PRIMITIVE_ARRAY)
        inspect_references(&writer->worker->interpreter.inspector, writer->node, false,
                           write_reference, writer);
}

static bool write_rows(void *context, unsigned worker, size_t task, struct bulk *bulk,
                       struct error *error)
{
    const struct tabling *tabling = context;
    struct row_writer writer = {tabling, &tabling->tasks.workers.at[worker], .bulk = bulk};
    struct node_stretch stretch = stretch_of_task(&tabling->tasks, task);
    if (tabling->endings.count) {
        writer.endings = tabling->endings.at + (size_t)worker * REMEMBERED_ENDINGS;
        while (stretch_next(&stretch, &writer.node))
            write_references(&writer);
    } else {
        while (stretch_next(&stretch, &writer.node))
            write_object(&writer);
    }
    return node_worker_check(writer.worker, error);
}

static bool write_all_rows(struct tabling *tabling, const struct answer *answer)
{
    return node_tasks_init(&tabling->tasks, answer, NODES_A_TASK) &&
           bulk_for(&tabling->spool, answer->work->threads, tabling->tasks.count, write_rows,
                    tabling, answer->error);
}

static void list_dominators(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    const struct tabling *tabling = context;
    const struct tree *tree = tabling->tree;
    for (uint32_t position = (uint32_t)begin; position < end; position++) {
        FOR_EACH_CHILD (child, tree, position)
            tabling->dominator_of.at[tree->node.at[child]] = tree->node.at[position];
    }
}

bool export_objects(struct answer *answer, FILE *out)
{
    SCOPED(tabling_free) struct tabling tabling = {0};
    size_t count = graph_node_count(&answer->snapshot->heap.graph);
    if (!begin_table(&tabling, answer, out, OBJECTS_HEADER) ||
        !tree_list_positions(tabling.tree, answer->work->threads, &tabling.position_of,
                             answer->error) ||
        !array_resize(&tabling.dominator_of, count, answer->error))
        return false;
    parallel_slices(answer->work->threads, tabling.tree->node.count, list_dominators, &tabling);
    return write_all_rows(&tabling, answer);
}

bool export_references(struct answer *answer, FILE *out)
{
    SCOPED(tabling_free) struct tabling tabling = {0};
    return begin_table(&tabling, answer, out, REFERENCES_HEADER) &&
           array_resize(&tabling.endings, (size_t)answer->work->threads * REMEMBERED_ENDINGS,
                        answer->error) &&
           write_all_rows(&tabling, answer);
}

/* Classes of one name are one row, so that the name is a key. */
bool export_classes(struct answer *answer, FILE *out)
{
    SCOPED(tabling_free) struct tabling tabling = {0};
    SCOPED(map_free) struct map group_of_cell = {0};
    SCOPED_ARRAY u32_array cell_of_group = {0};
    SCOPED_ARRAY u32_array group_of_type = {0};
    SCOPED_ARRAY group_totals totals = {0};
    struct bulk *bulk = &tabling.bulk;
    struct error *error = answer->error;
    if (!begin_table(&tabling, answer, out, CLASSES_HEADER) ||
        !array_resize(&cell_of_group, LEFT_OUT + 1, error))
        return false;
    for (size_t type = 0; type < tabling.cell_of_type.count; type++) {
        uint32_t cell = tabling.cell_of_type.at[type];
        if ((map_get(&group_of_cell, cell) == NONE &&
             (!map_put(&group_of_cell, cell, (uint32_t)cell_of_group.count, error) ||
              !array_push(&cell_of_group, error, cell))) ||
            !array_push(&group_of_type, error, map_get(&group_of_cell, cell)))
            return false;
    }
    if (!total_groups(tabling.heap, tabling.tree, group_of_type.at, (uint32_t)cell_of_group.count,
                      answer->work->threads, &totals, error))
        return false;
    for (size_t group = LEFT_OUT + 1; group < cell_of_group.count; group++) {
        const struct group_total *total = &totals.at[group];
        if (!total->reachable.count && !total->garbage.count)
            continue;
        bulk_add_text(bulk, &tabling.lead);
        bulk_add(bulk, names_get(&tabling.cells, cell_of_group.at[group]));
        bulk_add(bulk, ",");
        bulk_add_number(bulk, total->reachable.count, ',');
        bulk_add_number(bulk, total->reachable.bytes, ',');
        bulk_add_number(bulk, total->retained, ',');
        bulk_add_number(bulk, total->garbage.count, ',');
        bulk_add_number(bulk, total->garbage.bytes, '\n');
    }
    bulk_flush(bulk);
    return true;
}
