#include "views/dump/frees/targets.h"

#include "analysis/paths/edge_scan.h"
#include "languages/any_entries.h"
#include "languages/links.h"
#include "views/dump/named_holders.h"
#include "views/dump/subjects.h"

#include <string.h>

#define NODES_A_TASK 65536
#define DEEPEST_STORE 3 /* hidden objects between an object and the value of its property */
#define ARROW "->"
#define LINK " -> " /* in a holder */
#define ALL_ENTRIES "[*]"

/* Chooses some of one node's references. */
struct cutter {
    const struct heap *heap;
    const char *name;  /* or NULL for any */
    uint32_t target;   /* or NONE for any */
    uint64_t index;    /* of an element, or NONE for any */
    const bitset *own; /* if set, the types that may declare an instance's field */
    cut_list *cuts;
    struct error *error;

    uint32_t from;
    uint32_t ordinal;
    uint64_t matches; /* null ones too */
    bool is_shared;   /* a variable of another name has the target too */
    bool failed;
};

static bool cut_if_chosen(void *context, const struct field *field)
{
    struct cutter *cutter = context;
    cutter->ordinal++;
    if (field->type != VALUE_REFERENCE ||
        (cutter->target != NONE && field->target != cutter->target) ||
        (cutter->index != NONE && (field->kind != FIELD_ELEMENT || field->index != cutter->index)))
        return true;
    if (cutter->name && (!field->name || strcmp(field->name, cutter->name) != 0)) {
        cutter->is_shared |= field->kind == FIELD_ROOT && field->name;
        return true;
    }
    if (cutter->own &&
        (field->kind == FIELD_RUNTIME ||
         (field->kind == FIELD_INSTANCE && !bitset_has(cutter->own, field->declared_in))))
        return true;
    cutter->matches++;
    cutter->failed = field->target != NONE &&
                     !array_push(cutter->cuts, cutter->error,
                                 (struct cut){cutter->from, field->target, cutter->ordinal,
                                              field->strength != STRONG});
    return !cutter->failed;
}

/* A frame has one edge to an object, however many of its slots have that. */
static bool cut_fields_of(struct inspector *inspector, struct cutter *cutter, uint32_t node)
{
    size_t before = cutter->cuts->count;
    cutter->from = node;
    cutter->ordinal = 0;
    cutter->is_shared = false;
    inspect_fields(inspector, node, cut_if_chosen, cutter);
    if (cutter->is_shared)
        cutter->cuts->count = before;
    return !cutter->failed;
}

struct targeting {
    struct answer *answer;
    struct interpreter *interpreter;
    struct targets *all;
    struct letting_go *letting_go;
    const char *kind; /* NULL until the argument is understood */
    uint64_t count;
};

static struct cutter new_cutter(const struct targeting *targeting, const char *name,
                                uint32_t target)
{
    return (struct cutter){&targeting->answer->snapshot->heap,
                           name,
                           target,
                           NONE,
                           .cuts = &targeting->letting_go->cuts,
                           .error = targeting->answer->error};
}

bool cut_another(struct letting_go *letting_go, uint32_t from, uint32_t to, struct error *error)
{
    uint32_t ordinal = NONE - (uint32_t)letting_go->cuts.count;
    return array_push(&letting_go->cuts, error, (struct cut){from, to, ordinal, false});
}

/* V8 has a property as an edge from its object, and as another from the hidden store or cell that
 * it is in. The cuts from `first` on are of one object. */
static bool cut_hidden_copies(struct targeting *targeting, size_t first, size_t end)
{
    const struct heap *heap = &targeting->answer->snapshot->heap;
    struct letting_go *letting_go = targeting->letting_go;
    struct error *error = targeting->answer->error;
    SCOPED(map_free) struct map wanted = {0};
    SCOPED(map_free) struct map depths = {0};
    SCOPED_ARRAY u32_array stores = {0};
    for (size_t i = first; i < end; i++)
        if (!map_put(&wanted, letting_go->cuts.at[i].to, 1, error))
            return false;
    if (!array_push(&stores, error, letting_go->cuts.at[first].from) ||
        !map_put(&depths, stores.at[0], 0, error))
        return false;
    for (size_t i = 0; i < stores.count; i++) {
        uint32_t depth = map_get(&depths, stores.at[i]);
        struct edge_range edges = graph_edges(&heap->graph, stores.at[i]);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            bool leads_on = depth < DEEPEST_STORE && map_get(&depths, *edge) == NONE &&
                            role_of_node(targeting->interpreter, *edge) == ROLE_HIDDEN;
            if (map_get(&wanted, *edge) != NONE
                    ? depth && !cut_another(letting_go, stores.at[i], *edge, error)
                    : leads_on && (!array_push(&stores, error, *edge) ||
                                   !map_put(&depths, *edge, depth + 1, error)))
                return false;
        }
    }
    return true;
}

/* A variable is in no store. */
static bool cut_all_hidden_copies(struct targeting *targeting, size_t first)
{
    const cut_list *cuts = &targeting->letting_go->cuts;
    size_t count = targeting->interpreter->language->has_module_scopes ? cuts->count : 0;
    for (size_t end = first; first < count; first = end) {
        while (end < count && cuts->at[end].from == cuts->at[first].from)
            end++;
        if (role_of_node(targeting->interpreter, cuts->at[first].from) != ROLE_HIDDEN &&
            !cut_hidden_copies(targeting, first, end))
            return false;
    }
    return true;
}

/* The edges by which a collection keeps some values, wherever inside it they are. */
struct store_walk {
    struct targeting *targeting;
    struct map wanted; /* by node, how many times */
    uint64_t left;     /* in all */
    bitset seen;
    u32_array insides;
};

static void store_walk_free(struct store_walk *walk)
{
    map_free(&walk->wanted);
    array_free(&walk->seen);
    array_free(&walk->insides);
}

static bool want(struct store_walk *walk, uint32_t node)
{
    uint32_t before = map_get(&walk->wanted, node);
    walk->left += node < UNRECORDED;
    return node >= UNRECORDED || map_put(&walk->wanted, node, before == NONE ? 1 : before + 1,
                                         walk->targeting->answer->error);
}

static bool leads_further_in(struct interpreter *interpreter, uint32_t from, bool is_top,
                             uint32_t to)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct field via;
    enum link_kind link =
        classify_edge(interpreter, heap_type_of(heap, from), !is_top, heap_type_of(heap, to), NULL);
    if (link == LINK_UNREAD && inspect_edge(&interpreter->inspector, from, to, &via))
        link = classify_edge(interpreter, heap_type_of(heap, from), !is_top, heap_type_of(heap, to),
                             &via);
    return leads_inside(link) && (is_top || role_of_node(interpreter, to) != ROLE_HIDDEN);
}

/* Entries that have one value have an edge each, and any of those stands for any entry. So the walk
 * passes over as many as earlier arguments have cut. */
static bool cut_stored(struct store_walk *walk, uint32_t collection, uint32_t to_pass)
{
    struct targeting *targeting = walk->targeting;
    const struct graph *graph = &targeting->answer->snapshot->heap.graph;
    struct error *error = targeting->answer->error;
    if (!bitset_init(&walk->seen, graph_node_count(graph), error) ||
        !array_push(&walk->insides, error, collection))
        return false;
    bitset_add(&walk->seen, collection);
    for (size_t i = 0; i < walk->insides.count && walk->left; i++) {
        uint32_t from = walk->insides.at[i];
        struct edge_range edges = graph_edges(graph, from);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            uint32_t times = map_get(&walk->wanted, *edge);
            if (times == NONE) {
                if (bitset_has(&walk->seen, *edge) ||
                    !leads_further_in(targeting->interpreter, from, !i, *edge))
                    continue;
                bitset_add(&walk->seen, *edge);
                if (!array_push(&walk->insides, error, *edge))
                    return false;
            } else if (to_pass) {
                to_pass--;
            } else if (times) {
                walk->left--;
                targeting->count++;
                if (!map_put(&walk->wanted, *edge, times - 1, error) ||
                    !cut_another(targeting->letting_go, from, *edge, error))
                    return false;
            }
        }
    }
    return true;
}

static bool check_stored(const struct targeting *targeting, const struct store_walk *walk,
                         uint32_t collection)
{
    const struct heap *heap = &targeting->answer->snapshot->heap;
    return targeting->count || !walk->wanted.count ||
           fail_as(targeting->answer->error, ERROR_NOT_FOUND,
                   "%s: this %.200s only shows entries that are kept elsewhere, or weakly; name "
                   "what keeps them",
                   heap->source->name, heap_class_name(heap, collection));
}

static bool let_go_of_entries(struct targeting *targeting, const char *expression)
{
    struct answer *answer = targeting->answer;
    SCOPED(store_walk_free) struct store_walk walk = {.targeting = targeting};
    SCOPED(entries_free) struct entries entries = {.most = UINT64_MAX};
    uint32_t node = NONE;
    if (!find_object(answer, expression, &node))
        return false;
    if (!list_any_entries(targeting->interpreter, node, &entries))
        return fail_as(answer->error, ERROR_NOT_FOUND, "%s: %s is a %.200s, which has no entries",
                       answer->file->source.name, expression,
                       heap_class_name(&answer->snapshot->heap, node));
    if (entries.failed)
        return fail_memory(answer->error);
    for (const struct entry *entry = entries.list.at; entry < array_end(&entries.list); entry++)
        if (!want(&walk, entry->value) || (entries.is_map && !want(&walk, entry->key)))
            return false;
    targeting->kind = "entries";
    bool done = cut_stored(&walk, node, 0) && check_stored(targeting, &walk, node);
    targeting->count = entries.list.count;
    return done;
}

static bool let_go_of_entry(struct targeting *targeting, const struct reference_named *named)
{
    SCOPED(store_walk_free) struct store_walk walk = {.targeting = targeting};
    struct targets *all = targeting->all;
    struct named_entry entry = {named->from, named->field.target, named->position};
    uint32_t alike = 0;
    for (const struct named_entry *other = all->entries.at; other < array_end(&all->entries);
         other++) {
        if (other->collection != entry.collection || other->value != entry.value)
            continue;
        if (other->position == entry.position)
            return ++targeting->count;
        alike++;
    }
    return array_push(&all->entries, targeting->answer->error, entry) && want(&walk, entry.value) &&
           cut_stored(&walk, entry.collection, alike) &&
           check_stored(targeting, &walk, entry.collection);
}

static bool let_go_of_instances(struct targeting *targeting, const bitset *types)
{
    const struct snapshot *snapshot = targeting->answer->snapshot;
    targeting->kind = "instances";
    for (uint32_t node = 0; node < snapshot->heap.totals.object_count; node++) {
        if (!bitset_has(types, heap_type_of(&snapshot->heap, node)) ||
            strength_of(&snapshot->tree.strength, node) == UNREACHABLE ||
            node == snapshot->heap.graph.root)
            continue;
        targeting->count++;
        if (!array_push(&targeting->letting_go->objects, targeting->answer->error, node))
            return false;
    }
    return true;
}

struct field_pass {
    const struct snapshot *snapshot;
    struct cutter model;
    bitset types; /* with their subclasses */
    struct turns turns;
};

static void field_pass_free(struct field_pass *pass)
{
    array_free(&pass->types);
}

static bool cut_in_instances(void *context, unsigned worker, size_t task, struct error *error)
{
    (void)worker;
    struct field_pass *pass = context;
    const struct heap *heap = &pass->snapshot->heap;
    SCOPED(inspector_free) struct inspector inspector;
    SCOPED_ARRAY cut_list cuts = {0};
    struct cutter cutter = {heap,  pass->model.name, NONE, NONE, pass->model.own,
                            &cuts, .error = error};
    inspector_init(&inspector, heap);
    uint32_t end = (uint32_t)MIN((task + 1) * NODES_A_TASK, heap->totals.object_count);
    for (uint32_t node = (uint32_t)(task * NODES_A_TASK); node < end && !cutter.failed; node++)
        if (bitset_has(&pass->types, heap_type_of(heap, node)) &&
            strength_of(&pass->snapshot->tree.strength, node) != UNREACHABLE)
            cut_fields_of(&inspector, &cutter, node);
    turn_await(&pass->turns, task);
    pass->model.matches += cutter.matches;
    bool done = !cutter.failed && inspector_check(&inspector, error) &&
                array_append(pass->model.cuts, cuts.at, cuts.count, error);
    turn_pass(&pass->turns);
    return done;
}

/* Sets `family` to the types with their subclasses, and adds their superclasses to them. */
static bool add_relatives(const struct heap *heap, bitset *types, bitset *family,
                          struct error *error)
{
    if (!bitset_init(family, heap->types.count, error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        for (uint32_t above = type; above != NONE; above = heap->types.at[above].super)
            if (bitset_has(types, above))
                bitset_add(family, type);
    for (uint32_t type = 0; type < heap->types.count; type++)
        for (uint32_t above = bitset_has(types, type) ? type : NONE; above != NONE;
             above = heap->types.at[above].super)
            bitset_add(types, above);
    return true;
}

/* `Class.name`: a static field of every class that matches, or else a field of every instance. */
static bool let_go_of_field(struct targeting *targeting, const char *expression)
{
    struct answer *answer = targeting->answer;
    const struct heap *heap = &answer->snapshot->heap;
    const char *dot = strrchr(expression, '.');
    SCOPED_TEXT struct text class_name = {0};
    SCOPED_ARRAY bitset types = {0};
    if (!dot || strchr(dot, '['))
        return true;
    text_add_bytes(&class_name, expression, (size_t)(dot - expression));
    if (!text_check(&class_name, answer->error) ||
        !match_types(answer, text_string(&class_name), &types))
        return false;
    if (!bitset_count(&types))
        return true;
    size_t before = targeting->letting_go->cuts.count;
    SCOPED(field_pass_free)
    struct field_pass pass = {answer->snapshot, new_cutter(targeting, dot + 1, NONE),
                              .turns = FIRST_TURN};
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (bitset_has(&types, type) && !cut_fields_of(&targeting->interpreter->inspector,
                                                       &pass.model, heap->types.at[type].node))
            return false;
    bool is_static = pass.model.matches;
    pass.model.own = heap->reader->is_from_binding ? &pass.types : &types;
    if (!is_static &&
        (!add_relatives(heap, &types, &pass.types, answer->error) ||
         !parallel_for(answer->work->threads, heap->totals.object_count / NODES_A_TASK + 1,
                       cut_in_instances, &pass, answer->error)))
        return false;
    /* Where classes are no objects, the expression can mean nothing else but a variable's field. */
    const struct language *language = targeting->interpreter->language;
    if (!pass.model.matches && language->has_module_scopes &&
        language->find_global(&targeting->interpreter->inspector, text_string(&class_name)) == NONE)
        return fail_as(answer->error, ERROR_NOT_FOUND, "%s: no instance of %s has a field %s",
                       heap->source->name, text_string(&class_name), dot + 1);
    targeting->kind = !pass.model.matches ? NULL : is_static ? "static" : "field";
    targeting->count = targeting->letting_go->cuts.count - before;
    return true;
}

/* A name that stands alone is a variable's, or else only a way to name the object. */
static bool let_go_of_name(struct targeting *targeting, const char *name, uint32_t node)
{
    struct answer *answer = targeting->answer;
    const struct snapshot *snapshot = answer->snapshot;
    struct cutter cutter = new_cutter(targeting, name, node);
    SCOPED_ARRAY bitset wanted = {0};
    SCOPED_ARRAY u64_array edges = {0};
    if (!heap_parse_id(&snapshot->heap, name, &(uint32_t){0})) {
        if (!bitset_init(&wanted, graph_node_count(&snapshot->heap.graph), answer->error))
            return false;
        bitset_add(&wanted, node);
        if (!scan_for_referrers(&snapshot->heap, &snapshot->tree, &wanted, answer->work->threads,
                                &edges, answer->error))
            return false;
    }
    SCOPED_ARRAY cut_list found = {0};
    cutter.cuts = &found;
    for (size_t i = 0; i < edges.count; i++)
        if ((!i || edges.at[i] != edges.at[i - 1]) &&
            !cut_fields_of(&targeting->interpreter->inspector, &cutter, (uint32_t)edges.at[i]))
            return false;
    /* An ordinary object's field may have the same name, and is not the variable. */
    bool has_variable = false;
    for (size_t i = 0; i < found.count; i++)
        has_variable |= role_of_node(targeting->interpreter, found.at[i].from) != ROLE_PLAIN;
    for (size_t i = 0; i < found.count; i++) {
        if (has_variable && role_of_node(targeting->interpreter, found.at[i].from) == ROLE_PLAIN)
            continue;
        targeting->count++;
        if (!array_push(&targeting->letting_go->cuts, answer->error, found.at[i]))
            return false;
    }
    targeting->kind = cutter.matches ? "variable" : "object";
    targeting->count += !cutter.matches;
    if (!cutter.matches && node == snapshot->heap.graph.root)
        return fail_usage(answer->error, "%s is the root, which cannot be let go", name);
    return cutter.matches || array_push(&targeting->letting_go->objects, answer->error, node);
}

static bool let_go_of_reference(struct targeting *targeting, const char *expression)
{
    struct answer *answer = targeting->answer;
    struct reference_named named;
    if (!find_reference(answer, expression, &named))
        return false;
    const struct field *field = &named.field;
    if (field->type != VALUE_REFERENCE)
        return fail_as(answer->error, ERROR_NOT_FOUND, "%s: %s is a number, not a reference",
                       answer->file->source.name, expression);
    if (named.from == NONE)
        return let_go_of_name(targeting, expression, field->target);
    targeting->kind = "reference";
    if (field->target == NONE)
        return true;
    if (named.is_entry)
        return let_go_of_entry(targeting, &named);
    struct cutter cutter = new_cutter(targeting, field->name, field->target);
    cutter.index = field->kind == FIELD_ELEMENT ? field->index : NONE;
    targeting->count = 1;
    return cut_fields_of(&targeting->interpreter->inspector, &cutter, named.from);
}

/* `FROM->TO`, by their ids, as a step of a path has them. */
static bool let_go_of_step(struct targeting *targeting, const char *argument)
{
    struct answer *answer = targeting->answer;
    const struct heap *heap = &answer->snapshot->heap;
    const char *arrow = strstr(argument, ARROW);
    SCOPED_TEXT struct text source = {0};
    uint32_t from = heap->graph.root;
    uint32_t to = NONE;
    if (!arrow || !heap_parse_id(heap, arrow + strlen(ARROW), &to))
        return true;
    text_add_bytes(&source, argument, (size_t)(arrow - argument));
    if (!text_check(&source, answer->error) || !find_object(answer, arrow + strlen(ARROW), &to) ||
        (strcmp(text_string(&source), "root") != 0 &&
         !find_object(answer, text_string(&source), &from)))
        return false;
    struct cutter cutter = new_cutter(targeting, NULL, to);
    if (!cut_fields_of(&targeting->interpreter->inspector, &cutter, from))
        return false;
    targeting->kind = "reference";
    targeting->count = cutter.matches;
    return cutter.matches ||
           fail_as(answer->error, ERROR_NOT_FOUND, "%s: %s does not refer to %s",
                   heap->source->name, text_string(&source), arrow + strlen(ARROW));
}

/* Appends `.field` for each ` -> Class.field` of a holder. False unless they lead from a variable
 * to one reference. */
static bool add_chain(struct text *expression, const char *holder)
{
    if ((!starts_with(holder, "static ") && !strchr(holder, '`')) || strstr(holder, "..."))
        return false;
    add_expression_of_holder(expression, holder);
    for (const char *link = holder; (link = strstr(link, LINK));) {
        if (link - holder > 1 && starts_with(link - 2, "*]"))
            return false;
        link += strlen(LINK);
        size_t type = strcspn(link, ".,<[ ");
        if (link[type] != '.')
            return false;
        text_add_bytes(expression, link + type, strcspn(link + type, ", "));
    }
    return true;
}

/* A holder as `leaks` prints it stands for its last reference. If it has many, as past a [*], that
 * is the last field in every instance. */
static void add_expression(struct text *expression, const char *argument)
{
    const char *last = argument;
    /* A key may have spaces. */
    if (strcspn(argument, " ") >= strcspn(argument, "[") && !strstr(argument, "]" LINK)) {
        text_add(expression, argument);
        return;
    }
    if (strstr(argument, LINK) && add_chain(expression, argument))
        return;
    text_clear(expression);
    for (const char *arrow = argument; (arrow = strstr(arrow, LINK)); last = arrow)
        arrow += strlen(LINK);
    add_expression_of_holder(expression, last);
    const char *same = strstr(last, text_string(expression));
    if (same && starts_with(same + expression->chars.count, ALL_ENTRIES) && last == argument)
        text_add(expression, ALL_ENTRIES);
}

static bool let_go_of(struct targeting *targeting, const char *argument)
{
    struct answer *answer = targeting->answer;
    SCOPED_ARRAY bitset types = {0};
    SCOPED_TEXT struct text text = {0};
    if (!match_types(answer, argument, &types))
        return false;
    if (bitset_count(&types))
        return let_go_of_instances(targeting, &types);
    if (!let_go_of_step(targeting, argument))
        return false;
    add_expression(&text, argument);
    if (targeting->kind || !text_check(&text, answer->error))
        return targeting->kind;
    if (ends_with(text_string(&text), ALL_ENTRIES)) {
        text.chars.at[text.chars.count -= strlen(ALL_ENTRIES)] = '\0';
        return let_go_of_entries(targeting, text_string(&text));
    }
    /* A holder that has no variable's name is looked for whole. */
    const char *expression = strcspn(text_string(&text), " ") < strcspn(text_string(&text), "[")
                                 ? argument
                                 : text_string(&text);
    return let_go_of_field(targeting, expression) &&
           (targeting->kind || let_go_of_reference(targeting, expression));
}

bool add_target(struct answer *answer, const char *argument, struct targets *targets, json_t *row)
{
    struct letting_go *letting_go = &targets->letting_go;
    struct targeting targeting = {answer, &answer->snapshot->interpreter, targets, letting_go, NULL,
                                  0};
    size_t first = letting_go->cuts.count;
    return row && let_go_of(&targeting, argument) && cut_all_hidden_copies(&targeting, first) &&
           answer_merge(answer, row,
                        json_pack("{so ss sI}", "what", json_of_bytes(argument, ""), "kind",
                                  targeting.kind, "count", (json_int_t)targeting.count));
}
