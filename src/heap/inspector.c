#include "heap/inspector.h"

#include "base/digits.h"
#include "heap/edge_index.h"
#include "heap/elements.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FRAME_PREFIX "frame:"
#define NEAR_ADDRESSES MIB

const char UNNAMED_FIELD[] = "<field>";
const char CONSTANT_OR_VARIABLE[] = "<constant or variable>";

const char *field_kind_name(enum field_kind kind)
{
    static const char *const NAMES[] = {
        [FIELD_INSTANCE] = "field", [FIELD_STATIC] = "static",     [FIELD_ELEMENT] = "element",
        [FIELD_KEY] = "key",        [FIELD_VARIABLE] = "variable", [FIELD_RUNTIME] = "runtime",
        [FIELD_FRAME] = "frame",    [FIELD_ROOT] = "root"};
    return NAMES[kind];
}

bool field_is_class_link(const struct field *field)
{
    return field->kind == FIELD_RUNTIME && strcmp(field->name, CLASS_LINK) == 0;
}

const char *field_table_name(const struct field *field)
{
    if (field->kind == FIELD_ROOT)
        return field->root_kind;
    return field->name == UNNAMED_FIELD ? NULL : field->name;
}

double field_real(const struct field *field)
{
    float narrow = 0;
    double wide = 0;
    memcpy(&narrow, &(uint32_t){(uint32_t)field->value}, sizeof narrow);
    memcpy(&wide, &field->value, sizeof wide);
    return field->type->size == sizeof narrow ? narrow : wide;
}

void inspector_init(struct inspector *inspector, const struct heap *heap)
{
    *inspector = (struct inspector){.heap = heap, .last_node = NONE};
    cursor_init(&inspector->cursor, heap->source);
}

void inspector_free(struct inspector *inspector)
{
    cursor_free(&inspector->cursor);
    edge_indexes_forget(inspector);
}

bool inspector_check(const struct inspector *inspector, struct error *error)
{
    if (inspector->failed)
        *error = inspector->error;
    return !inspector->failed;
}

static bool visit_frames(const struct heap *heap, uint32_t thread, field_visitor *visit,
                         void *context)
{
    for (size_t i = heap_first_frame(heap, thread);
         i < heap->frames.count && heap->frames.at[i].thread == thread; i++) {
        struct field field = {.kind = FIELD_FRAME,
                              .index = heap->frames.at[i].depth,
                              .target = heap->totals.object_count + (uint32_t)i,
                              .strength = STRONG};
        if (!visit(context, &field))
            return false;
    }
    return true;
}

static void visit_roots(const struct heap *heap, uint32_t holder, field_visitor *visit,
                        void *context)
{
    for (size_t i = heap_first_root(heap, holder);
         i < heap->roots.count && heap->roots.at[i].holder == holder; i++) {
        uint32_t name = heap->roots.at[i].name;
        struct field field = {.kind = FIELD_ROOT,
                              .name = name ? heap_name(heap, name) : NULL,
                              .index = heap->roots.at[i].category,
                              .target = heap->roots.at[i].node,
                              .strength = STRONG,
                              .root_kind = root_kind_name(heap, &heap->roots.at[i])};
        if (!visit(context, &field))
            return;
    }
    if (holder != heap->graph.root)
        return;
    /* The frames of threads without an object, which sort last, hang from the root. */
    for (size_t i = heap->threads.count; i-- > 0 && heap->threads.at[i].node == NONE;)
        if (!visit_frames(heap, (uint32_t)i, visit, context))
            return;
}

/* Narrows the stretch to between the table's rows on either side of the node. */
static void narrow(const struct array *table, size_t row_size, size_t node_at, uint32_t node,
                   uint32_t stretch[2])
{
    size_t row = array_lower_bound(table, row_size, node_at, node);
    const char *nodes = (const char *)table->at;
    uint32_t other = 0;
    if (row) {
        memcpy(&other, nodes + (row - 1) * row_size + node_at, sizeof other);
        stretch[0] = MAX(stretch[0], other + 1);
    }
    if (row < table->count) {
        memcpy(&other, nodes + row * row_size + node_at, sizeof other);
        stretch[1] = MIN(stretch[1], other);
    }
}

bool inspect_ordinary_stretch(struct inspector *inspector, uint32_t node)
{
    const struct heap *heap = inspector->heap;
    uint32_t root = heap->graph.root;
    uint32_t stretch[2] = {node > root ? root + 1 : 0,
                           MIN(heap->totals.object_count, node > root ? NONE : root)};
    narrow(&heap->types.raw, sizeof(struct type), offsetof(struct type, node), node, stretch);
    narrow(&heap->threads.raw, sizeof(struct thread), offsetof(struct thread, node), node, stretch);
    if (node >= stretch[1])
        return false;
    inspector->first_ordinary = stretch[0];
    inspector->ordinary_count = stretch[1] - stretch[0];
    return true;
}

void inspect_fields(struct inspector *inspector, uint32_t node, field_visitor *visit, void *context)
{
    const struct heap *heap = inspector->heap;
    if (inspector->failed || node >= graph_node_count(&heap->graph))
        return;
    if (!heap_is_object(heap, node) || node == heap->graph.root) {
        visit_roots(heap, node, visit, context);
        return;
    }
    uint32_t thread =
        inspect_is_ordinary(inspector, node) ? NONE : heap_thread_of_object(heap, node);
    if (thread == NONE || visit_frames(heap, thread, visit, context))
        inspector->failed = !heap->reader->visit_fields(inspector, node, visit, context);
}

struct field_search {
    const struct heap *heap;
    const char *class_name; /* or NULL for any */
    const char *name;
    uint32_t target;
    struct field *result;
    bool found;
};

static bool match_name(void *context, const struct field *field)
{
    struct field_search *search = context;
    bool declared = field->kind == FIELD_INSTANCE || field->kind == FIELD_STATIC;
    search->found = declared && strcmp(field->name, search->name) == 0 &&
                    (!search->class_name || strcmp(heap_type_name(search->heap, field->declared_in),
                                                   search->class_name) == 0);
    if (search->found)
        *search->result = *field;
    return !search->found;
}

bool inspect_declared_field(struct inspector *inspector, uint32_t node, const char *class_name,
                            const char *name, struct field *field)
{
    struct field_search search = {inspector->heap, class_name, name, .result = field};
    inspect_fields(inspector, node, match_name, &search);
    return search.found;
}

bool inspect_field(struct inspector *inspector, uint32_t node, const char *name,
                   struct field *field)
{
    return inspect_declared_field(inspector, node, NULL, name, field);
}

uint32_t inspect_reference(struct inspector *inspector, uint32_t node, const char *name)
{
    struct field field;
    return inspect_field(inspector, node, name, &field) ? field.target : NONE;
}

bool inspect_integer(struct inspector *inspector, uint32_t node, const char *name, int64_t *value)
{
    struct field field;
    if (!inspect_field(inspector, node, name, &field) || field.type == VALUE_REFERENCE)
        return false;
    *value = field.value;
    return true;
}

static bool match_target(void *context, const struct field *field)
{
    struct field_search *search = context;
    if (field->target != search->target)
        return true;
    if (!search->found || field->strength > search->result->strength)
        *search->result = *field;
    search->found = true;
    return field->strength != STRONG;
}

bool inspect_edge(struct inspector *inspector, uint32_t from, uint32_t to, struct field *field)
{
    struct field_search search = {.target = to, .result = field};
    struct array_info array;
    if (edge_index_find(inspector, from, to, field) ||
        (inspect_array(inspector, from, &array) &&
         inspect_element_holding(inspector, &array, to, field)))
        return true;
    inspector->target_plus_one = to + 1;
    inspect_fields(inspector, from, match_target, &search);
    inspector->target_plus_one = 0;
    return search.found;
}

bool inspect_array(struct inspector *inspector, uint32_t node, struct array_info *info)
{
    *info = (struct array_info){0};
    if (!inspector->failed && heap_is_object(inspector->heap, node))
        inspector->failed = !inspector->heap->reader->array_info(inspector, node, info);
    return info->offset != 0;
}

struct node_details inspect_details(const struct heap *heap, uint32_t node)
{
    if (heap->reader->details_of && heap_is_object(heap, node))
        return heap->reader->details_of(heap, node);
    return (struct node_details){.name = "", .distance = NONE, .script = NONE};
}

bool inspect_text(struct inspector *inspector, uint32_t node, size_t most, struct text *text)
{
    const struct heap *heap = inspector->heap;
    bool found = false;
    if (!inspector->failed && heap->reader->read_text && heap_is_object(heap, node))
        inspector->failed = !heap->reader->read_text(inspector, node, most, text, &found);
    return found && !inspector->failed;
}

const uint8_t *inspect_bytes(struct inspector *inspector, uint64_t offset, size_t size)
{
    if (inspector->failed)
        return NULL;
    uint64_t limit = inspector->heap->source->size;
    cursor_seek(&inspector->cursor, MIN(offset, limit), limit);
    const uint8_t *bytes = cursor_take(&inspector->cursor, size, &inspector->error);
    inspector->failed = !bytes;
    return bytes;
}

static bool has_hexadecimal_ids(const struct heap *heap)
{
    return *heap->reader->id_prefix == '0';
}

static struct node_id frame_id(const struct heap *heap, const struct frame *frame)
{
    struct node_id id;
    snprintf(id.text, sizeof id.text, FRAME_PREFIX "%" PRIu32 ":%" PRId32,
             heap->threads.at[frame->thread].serial, (int32_t)frame->depth);
    return id;
}

static char *put_id(char *at, const struct heap *heap, uint64_t id)
{
    for (const char *prefix = heap->reader->id_prefix; *prefix; prefix++)
        *at++ = *prefix;
    return has_hexadecimal_ids(heap) ? put_hexadecimal(at, id) : put_decimal(at, id);
}

char *inspect_put_id(struct inspector *inspector, uint32_t node, char *at)
{
    const struct heap *heap = inspector->heap;
    if (!heap_is_object(heap, node))
        return stpcpy(at, heap_frame(heap, node) ? frame_id(heap, heap_frame(heap, node)).text
                                                 : "root");
    uint64_t number = 0;
    if (!inspector->failed)
        inspector->failed = !heap->reader->id_of_node(inspector, node, &number);
    return put_id(at, heap, number);
}

struct node_id inspect_id(struct inspector *inspector, uint32_t node)
{
    struct node_id id;
    *inspect_put_id(inspector, node, id.text) = '\0';
    return id;
}

struct node_id heap_id_text(const struct heap *heap, uint64_t id)
{
    struct node_id written;
    *put_id(written.text, heap, id) = '\0';
    return written;
}

bool heap_parse_id(const struct heap *heap, const char *text, uint32_t *node)
{
    *node = NONE;
    if (starts_with(text, FRAME_PREFIX)) {
        for (uint32_t i = 0; i < heap->frames.count && *node == NONE; i++)
            if (strcmp(frame_id(heap, &heap->frames.at[i]).text, text) == 0)
                *node = heap->totals.object_count + i;
        return true;
    }
    size_t prefix = strlen(heap->reader->id_prefix);
    if (strncasecmp(text, heap->reader->id_prefix, prefix) != 0 ||
        !isxdigit((unsigned char)text[prefix]))
        return false;
    char *rest = NULL;
    errno = 0;
    uint64_t id = strtoull(text + prefix, &rest, has_hexadecimal_ids(heap) ? 16 : 10);
    if (!*rest && !errno)
        *node = heap->reader->node_of_id(heap, id);
    return !*rest;
}

void inspect_nearest_ids(struct inspector *inspector, const char *text, uint32_t nodes[2])
{
    const struct heap *heap = inspector->heap;
    bool addresses = has_hexadecimal_ids(heap);
    nodes[0] = nodes[1] = NONE;
    if (starts_with(text, FRAME_PREFIX))
        return;
    uint64_t wanted = strtoull(text + strlen(heap->reader->id_prefix), NULL, addresses ? 16 : 10);
    /* Addresses are quick to look up but slow to list, and serial numbers the other way round. */
    for (uint64_t gap = 1; addresses && gap <= NEAR_ADDRESSES; gap++)
        for (size_t side = 0; side < 2; side++)
            if (nodes[side] == NONE)
                nodes[side] = heap->reader->node_of_id(heap, side ? wanted + gap : wanted - gap);
    uint64_t gaps[2] = {UINT64_MAX, UINT64_MAX};
    for (uint32_t node = 0; !addresses && node < heap->totals.object_count; node++) {
        uint64_t id = 0;
        heap->reader->id_of_node(inspector, node, &id);
        uint64_t gap = id > wanted ? id - wanted : wanted - id;
        if (gap < gaps[id > wanted]) {
            gaps[id > wanted] = gap;
            nodes[id > wanted] = node;
        }
    }
}
