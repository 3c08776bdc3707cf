#include "views/export/parts.h"

/* Readers guess a column's type from its first rows. So no number is ever left empty, the first id
 * is one that cannot pass for a number, and the first cell of every row shows how text is quoted.
 */
#include "analysis/class_totals.h"
#include "render/bulk.h"

/* So few that their rows nearly always fit a thread's buffer. */
#define NODES_A_TASK 2048

struct tabling;

/* A thread's own. */
struct row_writer {
    const struct tabling *tabling;
    struct interpreter interpreter;
    struct bulk *bulk;
    uint32_t node;
    struct text label;
    struct text cell;
    char apart[64]; /* keeps the next thread's off its cache lines */
};

struct tabling {
    const struct heap *heap;
    const struct tree *tree;
    struct text lead; /* the snapshot's cell and a comma */
    ARRAY(struct row_writer) writers;
    void (*write_rows)(struct row_writer *writer);

    struct names cells;
    u32_array cell_of_type;
    u32_array position_of;  /* by node, plus one */
    u32_array dominator_of; /* by node: a node */
};

static void tabling_free(struct tabling *tabling)
{
    for (size_t i = 0; i < tabling->writers.count; i++) {
        interpreter_free(&tabling->writers.at[i].interpreter);
        text_free(&tabling->writers.at[i].label);
        text_free(&tabling->writers.at[i].cell);
    }
    array_free(&tabling->writers);
    text_free(&tabling->lead);
    names_free(&tabling->cells);
    array_free(&tabling->cell_of_type);
    array_free(&tabling->position_of);
    array_free(&tabling->dominator_of);
}

static bool begin_table(struct tabling *tabling, struct answer *answer, FILE *out,
                        const char *header)
{
    const struct request *request = answer->request;
    const struct heap *heap = tabling->heap = &answer->snapshot->heap;
    tabling->tree = &answer->snapshot->tree;
    if (!array_resize(&tabling->cell_of_type, heap->types.count, answer->error))
        return false;
    SCOPED_TEXT struct text cell = {0};
    for (uint32_t type = 0; type < heap->types.count; type++) {
        text_clear(&cell);
        text_add_csv_cell(&cell, heap_type_name(heap, type), false);
        if (!text_check(&cell, answer->error) ||
            !names_intern(&tabling->cells, text_string(&cell), &tabling->cell_of_type.at[type],
                          answer->error))
            return false;
    }
    text_add_csv_cell(&tabling->lead,
                      export_options(request)->name ? export_options(request)->name : request->file,
                      true);
    text_add(&tabling->lead, ",");
    fputs(header, out);
    return text_check(&tabling->lead, answer->error);
}

HOT_INLINE void add_node(const struct row_writer *writer, uint32_t node)
{
    bulk_add_number(writer->bulk, exported_number(writer->tabling->heap, node), ',');
}

HOT_INLINE void add_word(const struct row_writer *writer, const char *word)
{
    bulk_add(writer->bulk, word);
    bulk_add(writer->bulk, ",");
}

HOT_INLINE bool is_identifier_character(char character)
{
    return (unsigned)((character | 0x20) - 'a') < 26 || (unsigned)(character - '0') < 10 ||
           character == '_';
}

static void add_heap_text(struct row_writer *writer, const char *string)
{
    size_t plain = 0;
    while (is_identifier_character(string[plain]))
        plain++;
    if (!string[plain]) {
        bulk_add_bytes(writer->bulk, string, plain);
        return;
    }
    text_clear(&writer->cell);
    text_add_csv_cell(&writer->cell, string, false);
    bulk_add_text(writer->bulk, &writer->cell);
}

static void write_object(struct row_writer *writer)
{
    const struct tabling *tabling = writer->tabling;
    const struct heap *heap = tabling->heap;
    struct bulk *bulk = writer->bulk;
    uint32_t node = writer->node;
    bulk_add_text(bulk, &tabling->lead);
    add_node(writer, node);
    add_word(writer, inspect_id(&writer->interpreter.inspector, node).text);
    add_word(writer,
             names_get(&tabling->cells, tabling->cell_of_type.at[heap_type_of(heap, node)]));
    bulk_add_number(bulk, heap_shallow_size(heap, node), ',');
    bulk_add_number(bulk, tree_retained(tabling->tree, tabling->position_of.at[node] - 1), ',');
    if (node == heap->graph.root)
        add_word(writer, "-1");
    else
        add_node(writer, tabling->dominator_of.at[node]);
    add_word(writer, strength_name(tabling->tree->strength.at[node]));
    text_clear(&writer->label);
    writer->interpreter.language->add_label(&writer->interpreter, node, &writer->label);
    add_heap_text(writer, text_string(&writer->label));
    bulk_add(bulk, "\n");
}

/* The rows are those of `refs` in SQL, and the root's as well. A local has its variable's name. */
static bool write_reference(void *context, const struct field *field)
{
    struct row_writer *writer = context;
    const struct tabling *tabling = writer->tabling;
    if (field->target == NONE || tabling->tree->strength.at[field->target] == UNREACHABLE ||
        field_is_class_link(field))
        return true;
    bulk_add_text(writer->bulk, &tabling->lead);
    add_node(writer, writer->node);
    add_node(writer, field->target);
    add_word(writer, field_kind_name(field->kind));
    const char *name =
        field->kind == FIELD_ROOT && field->name ? field->name : field_table_name(field);
    add_heap_text(writer, name ? name : "");
    bulk_add(writer->bulk, ",");
    if (field_table_index(field) != NONE)
        bulk_add_number(writer->bulk, field_table_index(field), ',');
    else
        add_word(writer, "-1");
    bulk_add(writer->bulk, strength_name(field->strength));
    bulk_add(writer->bulk, "\n");
    return true;
}

static void write_references(struct row_writer *writer)
{
    const struct heap *heap = writer->tabling->heap;
    if (heap->types.at[heap_type_of(heap, writer->node)].kind != TYPE_PRIMITIVE_ARRAY ||
        graph_edges(&heap->graph, writer->node).begin !=
            graph_edges(&heap->graph, writer->node).end)
        inspect_fields(&writer->interpreter.inspector, writer->node, write_reference, writer);
}

static bool write_nodes(void *context, unsigned worker, size_t task, struct bulk *bulk,
                        struct error *error)
{
    const struct tabling *tabling = context;
    struct row_writer *writer = &tabling->writers.at[worker];
    uint32_t root = tabling->heap->graph.root;
    size_t end = MIN((task + 1) * NODES_A_TASK, graph_node_count(&tabling->heap->graph));
    writer->bulk = bulk;
    writer->node = root;
    if (!task)
        tabling->write_rows(writer);
    for (writer->node = (uint32_t)(task * NODES_A_TASK); writer->node < end; writer->node++)
        if (writer->node != root && tabling->tree->strength.at[writer->node] != UNREACHABLE)
            tabling->write_rows(writer);
    return inspector_check(&writer->interpreter.inspector, error) &&
           text_check(&writer->label, error) && text_check(&writer->cell, error);
}

static bool write_all_nodes(struct tabling *tabling, struct answer *answer, FILE *out)
{
    unsigned threads = answer->work->threads;
    if (!array_resize(&tabling->writers, threads, answer->error))
        return false;
    for (unsigned i = 0; i < threads; i++) {
        tabling->writers.at[i].tabling = tabling;
        if (!interpreter_init(&tabling->writers.at[i].interpreter, tabling->heap,
                              answer->snapshot->interpreter.language, answer->error))
            return false;
    }
    size_t tasks = graph_node_count(&tabling->heap->graph) / NODES_A_TASK + 1;
    return bulk_for(out, threads, tasks, write_nodes, tabling, answer->error);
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
    SCOPED(tabling_free) struct tabling tabling = {.write_rows = write_object};
    size_t count = graph_node_count(&answer->snapshot->heap.graph);
    if (!begin_table(&tabling, answer, out, OBJECTS_HEADER) ||
        !tree_list_positions(tabling.tree, answer->work->threads, &tabling.position_of,
                             answer->error) ||
        !array_resize(&tabling.dominator_of, count, answer->error))
        return false;
    parallel_slices(answer->work->threads, tabling.tree->node.count, list_dominators, &tabling);
    return write_all_nodes(&tabling, answer, out);
}

bool export_references(struct answer *answer, FILE *out)
{
    SCOPED(tabling_free) struct tabling tabling = {.write_rows = write_references};
    return begin_table(&tabling, answer, out, REFERENCES_HEADER) &&
           write_all_nodes(&tabling, answer, out);
}

/* Classes of one name are one row, so that the name is a key. */
bool export_classes(struct answer *answer, FILE *out)
{
    SCOPED(tabling_free) struct tabling tabling = {0};
    SCOPED(map_free) struct map group_of_cell = {0};
    SCOPED_ARRAY u32_array cell_of_group = {0};
    SCOPED_ARRAY u32_array group_of_type = {0};
    SCOPED_ARRAY group_totals totals = {0};
    SCOPED(bulk_free) struct bulk bulk = {0};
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
                      answer->work->threads, &totals, error) ||
        !bulk_open(&bulk, out, error))
        return false;
    for (size_t group = LEFT_OUT + 1; group < cell_of_group.count; group++) {
        const struct group_total *total = &totals.at[group];
        if (!total->reachable.count && !total->garbage.count)
            continue;
        bulk_add_text(&bulk, &tabling.lead);
        bulk_add(&bulk, names_get(&tabling.cells, cell_of_group.at[group]));
        bulk_add(&bulk, ",");
        bulk_add_number(&bulk, total->reachable.count, ',');
        bulk_add_number(&bulk, total->reachable.bytes, ',');
        bulk_add_number(&bulk, total->retained, ',');
        bulk_add_number(&bulk, total->garbage.count, ',');
        bulk_add_number(&bulk, total->garbage.bytes, '\n');
    }
    bulk_flush(&bulk);
    return true;
}
