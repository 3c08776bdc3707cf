/* An object's references, length and text, read back from its line.
 *
 * A reference has no name in the dump, so it is told by what holds it. Its place in an array or a
 * hash is known only if none was left out, which their lengths show. */
#include "formats/ruby/reading.h"

static const char DEFAULT[] = "<default>";
static const char INTERNAL[] = "<internal>";
static const char METACLASS[] = "<metaclass>";
static const char SHARED[] = "<shared>";
static const char SUPERCLASS[] = "<superclass>";
static const char VARIABLE[] = "<variable>";

static uint32_t node_of_id(const struct heap *heap, uint64_t id)
{
    const struct ruby_state *state = heap->reader_state;
    return id_map_get(&state->ids, id);
}

static bool id_of_node(struct inspector *inspector, uint32_t node, uint64_t *id)
{
    const struct ruby_state *state = inspector->heap->reader_state;
    *id = state->addresses.at[node];
    return true;
}

static bool read_line(struct inspector *inspector, uint32_t node, struct ruby_line *line)
{
    const struct ruby_state *state = inspector->heap->reader_state;
    const struct source *source = inspector->heap->source;
    struct cursor *cursor = &inspector->cursor;
    uint64_t offset = MIN(ascending_get(&state->offsets, node), source->size - 1);
    size_t size = 0;
    cursor_seek(cursor, offset, source->size);
    if (!ruby_need_line(cursor, 0, &size, &inspector->error))
        return false;
    struct slice text = {(const char *)cursor->at, (const char *)cursor->at + size};
    ruby_trim_line(source, &text);
    return ruby_parse_line(source, text, offset, line, &inspector->error);
}

static int64_t length_in(const struct ruby_line *line)
{
    struct slice value = line->values[line->kind == RUBY_HASH    ? KEY_SIZE
                                      : line->kind == RUBY_ARRAY ? KEY_LENGTH
                                                                 : KEY_BYTESIZE];
    uint64_t length = 0;
    return value.at && ruby_number(value, &length) && length <= INT64_MAX / 4 ? (int64_t)length
                                                                              : -1;
}

static bool is_internal(const struct heap *heap, uint32_t node)
{
    return node != NONE && *heap_class_name(heap, node) == '(';
}

/* What is the same for all of an object's references. */
struct holder_facts {
    const struct heap *heap;
    const struct ruby_line *line;
    uint32_t type;
    int64_t length;
    int64_t references;
    const uint32_t *variables; /* their names, or NULL */
    const struct ruby_module *module;
};

static struct field runtime_link(const char *name)
{
    return (struct field){.kind = FIELD_RUNTIME, .name = name, .index = NONE};
}

/* Each key comes before its value, and the default last. */
static struct field hash_field(const struct holder_facts *hash, int64_t place)
{
    bool paired = hash->references / 2 == hash->length;
    if (paired && place / 2 == hash->length)
        return runtime_link(DEFAULT);
    return (struct field){.kind = FIELD_ELEMENT,
                          .index = paired ? (uint64_t)place / 2 : NONE,
                          .reported_kind = paired && place % 2 == 0 ? HF_REF_KEY : 0};
}

static struct field module_field(const struct holder_facts *holder, uint32_t target)
{
    const struct ruby_state *state = holder->heap->reader_state;
    const struct ruby_module *module = holder->module;
    if (module->super != NONE && state->modules.at[module->super].node == target)
        return runtime_link(SUPERCLASS);
    if (is_internal(holder->heap, target) || module->type == NONE ||
        holder->heap->types.at[module->type].node != module->node)
        return runtime_link(INTERNAL);
    return (struct field){.kind = FIELD_STATIC,
                          .name = CONSTANT_OR_VARIABLE,
                          .declared_in = module->type,
                          .index = NONE};
}

/* What has the variables of running or captured code. */
static bool holds_variables(const struct slice *values)
{
    return slice_is(values[KEY_IMEMO_TYPE], "env") || slice_is(values[KEY_STRUCT], "VM/thread") ||
           slice_is(values[KEY_STRUCT], "fiber");
}

static struct field field_at(const struct holder_facts *holder, int64_t place, uint32_t target)
{
    const struct slice *values = holder->line->values;
    enum ruby_kind kind = holder->line->kind;
    uint32_t name = holder->variables ? holder->variables[place] : 0;
    struct field variable = {.kind = FIELD_INSTANCE,
                             .name = name ? heap_name(holder->heap, name) : UNNAMED_FIELD,
                             .declared_in = holder->type,
                             .index = NONE};
    if (holder->module)
        return module_field(holder, target);
    if (values[KEY_SHARED].at && place == holder->references - 1)
        return runtime_link(SHARED);
    if (name || kind == RUBY_OBJECT)
        return variable;
    if (kind == RUBY_HASH)
        return hash_field(holder, place);
    if (kind == RUBY_ARRAY || slice_is(values[KEY_STRUCT], "set"))
        return (struct field){.kind = FIELD_ELEMENT,
                              .index =
                                  holder->references == holder->length ? (uint64_t)place : NONE};
    if (is_internal(holder->heap, target))
        return runtime_link(INTERNAL);
    if (holds_variables(values))
        return (struct field){.kind = FIELD_VARIABLE, .name = VARIABLE, .index = NONE};
    return *heap_type_name(holder->heap, holder->type) == '(' ? runtime_link(INTERNAL) : variable;
}

static bool visit_reference(const struct heap *heap, uint32_t node, struct field field,
                            uint64_t address, uint32_t target, field_visitor *visit, void *context)
{
    struct weak_range weak = heap_weak_edges(heap, node);
    field.value = (int64_t)address;
    field.target = target;
    field.strength = STRONG;
    for (const struct weak_edge *edge = weak.begin; edge != weak.end; edge++)
        field.strength = edge->to == target ? edge->strength : field.strength;
    return visit(context, &field);
}

static const uint32_t *variables_of(const struct ruby_state *state, const struct ruby_line *line,
                                    size_t references)
{
    uint64_t shape = 0;
    if ((line->kind != RUBY_OBJECT && line->kind != RUBY_IMEMO) || !line->values[KEY_SHAPE_ID].at ||
        !ruby_number(line->values[KEY_SHAPE_ID], &shape) || MAX(shape, references) >= NONE)
        return NULL;
    uint32_t first =
        map_get(&state->variables_by_shape, pair_key((uint32_t)shape, (uint32_t)references));
    return first == NONE ? NULL : &state->variables.at[first];
}

static bool visit_fields(struct inspector *inspector, uint32_t node, field_visitor *visit,
                         void *context)
{
    const struct heap *heap = inspector->heap;
    const struct ruby_state *state = heap->reader_state;
    struct ruby_line line;
    if (!read_line(inspector, node, &line))
        return false;
    struct slice list = line.values[KEY_REFERENCES];
    size_t count = ruby_count_addresses(list);
    bool is_module =
        line.kind == RUBY_CLASS || line.kind == RUBY_MODULE || line.kind == RUBY_ICLASS;
    uint32_t module = is_module ? ruby_module_of(state, node) : NONE;
    struct holder_facts holder = {heap,
                                  &line,
                                  heap_type_of(heap, node),
                                  length_in(&line),
                                  (int64_t)count,
                                  variables_of(state, &line, count),
                                  module == NONE ? NULL : &state->modules.at[module]};
    uint64_t address = 0;
    for (int64_t place = 0; ruby_next_address(&list, &address); place++) {
        uint32_t target = node_of_id(heap, address);
        if (!visit_reference(heap, node, field_at(&holder, place, target), address, target, visit,
                             context))
            return true;
    }
    /* Ruby leaves this one out of the list, whatever it stands for. */
    uint32_t class =
        ruby_address(line.values[KEY_CLASS], &address) ? node_of_id(heap, address) : NONE;
    const char *link = is_internal(heap, node) ? INTERNAL : is_module ? METACLASS : CLASS_LINK;
    if (class != NONE)
        visit_reference(heap, node, runtime_link(link), address, class, visit, context);
    return true;
}

/* An array's elements cannot be found by their index, so they are fields. */
static bool array_info(struct inspector *inspector, uint32_t node, struct array_info *info)
{
    (void)inspector, (void)node, (void)info;
    return true;
}

static bool length_of(struct inspector *inspector, uint32_t node, int64_t *length)
{
    struct ruby_line line;
    if (!read_line(inspector, node, &line))
        return false;
    *length = length_in(&line);
    return true;
}

static struct node_details details_of(const struct heap *heap, uint32_t node)
{
    const struct ruby_state *state = heap->reader_state;
    struct node_details details = {.name = "", .distance = NONE, .script = NONE};
    uint32_t module = ruby_module_of(state, node);
    const struct made_object *made = made_object_for(&heap->samples, node);
    if (module != NONE)
        details.name = heap_name(heap, state->modules.at[module].name);
    if (made) {
        details.file = heap_name(heap, heap->sites.at[made->origin].file);
        details.line = (uint32_t)heap->sites.at[made->origin].line;
    }
    return details;
}

/* Ruby writes the text of a string only if it is ASCII, and not shared with another. */
static uint32_t text_place(const struct heap *heap, uint32_t node)
{
    const struct ruby_state *state = heap->reader_state;
    return bitset_has(&state->has_text, node) ? node : NONE;
}

static bool read_text(struct inspector *inspector, uint32_t node, size_t most, struct text *text,
                      bool *found)
{
    struct ruby_line line;
    *found = text_place(inspector->heap, node) != NONE;
    if (!*found)
        return true;
    if (!read_line(inspector, node, &line))
        return false;
    ruby_add_string(line.values[KEY_VALUE], most, text);
    return true;
}

const struct heap_reader RUBY_READER = {
    .id_prefix = "0x",
    .internal_roots_are_guessed = true,
    .node_of_id = node_of_id,
    .id_of_node = id_of_node,
    .visit_fields = visit_fields,
    .array_info = array_info,
    .details_of = details_of,
    .read_text = read_text,
    .text_place = text_place,
    .length_of = length_of,
};
