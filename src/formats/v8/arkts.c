/* ArkTS borrows V8's file format but not its vocabulary: nearly every edge is a `property`, whether
 * it is a field of the engine's, a slot of a table or the key of a Map. This step gives each edge
 * the kind that V8 would, without changing what retains what.
 *
 * There are two writers. The runtime (heap_snapshot.cpp, dump.cpp) names slots by their numbers,
 * and repeats a collection's entries as edges from the collection. rawheap_translator numbers its
 * slots, and has only the tables. */
#include "formats/v8/reading.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLOT (EDGE_INTERNAL | EDGE_NUMBERED)
#define DIGITS "0123456789"
#define NO_EDGE UINT64_MAX
#define LONGEST_SOURCE_NAME 1024

/* A Map's or a Set's table is a header, a power of two of buckets, and as many entries. An entry
 * is a key, a value if it is a Map's, and a link. */
#define ARRAY_HEADER_BYTES 16
#define SLOT_BYTES 8
#define TABLE_HEADER 4

/* The translator of OpenHarmony 6.0 names an object after the engine's type. */
static const char *const ALIASES[][2] = {
    {"js_array", "JSArray"},
    {"js_map", "Map"},
    {"js_set", "Set"},
    {"js_weak_map", "WeakMap"},
    {"js_weak_set", "WeakSet"},
    {"js_global_object", "GlobalObject"},
    {"lexical_env", "LexicalEnv"},
    {"tagged_dictionary", "ArkInternalDict"},
    {"source_text_module_record", "SourceTextModule"},
    {"local_exportentry_record", "LocalExportEntry"},
    {"hclass", "HiddenClass(NonMovable)"},
    {"Undefined", "undefined"},
    {"Null", "null"},
    {"Boolean:true", "true"},
    {"Boolean:false", "false"},
};

/* The runtime names edges of these after the program's keys. */
static const struct container {
    const char *name;
    unsigned entry_slots; /* in its table; 0 if that has another layout */
} CONTAINERS[] = {
    {"Map", 3},        {"WeakMap", 3},   {"SharedMap", 3},      {"Set", 2},
    {"WeakSet", 2},    {"SharedSet", 2}, {"HashMap", 0},        {"HashSet", 0},
    {"TreeMap", 0},    {"TreeSet", 0},   {"LightWeightMap", 0}, {"LightWeightSet", 0},
    {"PlainArray", 0},
};

enum owner { OF_ANY, OF_FUNCTION, OF_CONTAINER, OF_BOX };

/* The engine's fields of objects that also have properties. They come before the properties, so a
 * second edge of such a name is the program's. */
static const struct engine_field {
    const char *name;
    enum owner owner;
} ENGINE_FIELDS[] = {
    {"hclass", OF_ANY},
    {"ArkInternalHash", OF_ANY},
    {"HashField", OF_ANY},
    {"(object elements)", OF_ANY},
    {"(object properties)", OF_ANY},
    {"Elements", OF_ANY},
    {"Properties", OF_ANY},
    {"ProtoOrHClass", OF_FUNCTION},
    {"LexicalEnv", OF_FUNCTION},
    {"RawProfileTypeInfo", OF_FUNCTION},
    {"HomeObject", OF_FUNCTION},
    {"Module", OF_FUNCTION},
    {"Method", OF_FUNCTION},
    {"MachineCode", OF_FUNCTION},
    {"BaselineCode", OF_FUNCTION},
    {"FunctionKind", OF_FUNCTION},
    {"FunctionExtraInfo", OF_FUNCTION},
    {"Length", OF_CONTAINER},
    {"TrackInfo", OF_CONTAINER},
    {"ModRecord", OF_CONTAINER},
    {"linkedmap", OF_CONTAINER},
    {"linkedset", OF_CONTAINER},
    {"linkeset", OF_CONTAINER}, /* as a WeakSet spells it */
    {"LinkedMap", OF_CONTAINER},
    {"LinkedSet", OF_CONTAINER},
    {"hashmap", OF_CONTAINER},
    {"hashset", OF_CONTAINER},
    {"Value", OF_BOX},
};

/* A root in several groups belongs to the first. */
static const struct arkts_root_group ROOT_GROUPS[] = {
    {"VMRoot[", ROOT_VM_INTERNAL, NULL},
    {"GlobalHandleRoot[", ROOT_NATIVE_REFERENCE, "global-handle"},
    {"FrameRoot[", ROOT_STACK_LOCAL, NULL},
    {"LocalHandleRoot[", ROOT_NATIVE_LOCAL, "local-handle"},
};

bool v8_is_arkts_word(const char *name)
{
    static const char *const WORDS[] = {"Hole",
                                        "Int",
                                        "Double",
                                        "PropertyBox",
                                        "LocalExportEntries",
                                        "LocalName",
                                        "NameDictionary",
                                        "EcmaModuleRecordName",
                                        "Key",
                                        "Next",
                                        "tagged_array",
                                        "property_box"};
    /* These may end in a count, as in ArkInternalArray[20]. */
    static const char *const COUNTED[] = {"ArkInternalArray", "ArkInternalDict",
                                          "ArkInternalConstantPool", "LexicalEnv",
                                          "WeakLinkedHashMap"};
    bool found = false;
    size_t stem = strcspn(name, "[");
    if (name[stem] && strcmp(name + stem + 1 + strspn(name + stem + 1, DIGITS), "]") != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(COUNTED); i++)
        found |= stem == strlen(COUNTED[i]) && starts_with(name, COUNTED[i]);
    for (size_t i = 0; i < COUNT_OF(ROOT_GROUPS); i++)
        found |= starts_with(name, ROOT_GROUPS[i].prefix);
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        found |= strcmp(name, WORDS[i]) == 0;
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++)
        found |= strcmp(name, ALIASES[i][0]) == 0;
    for (size_t i = 0; i < COUNT_OF(ENGINE_FIELDS); i++)
        found |= strcmp(name, ENGINE_FIELDS[i].name) == 0;
    return found;
}

struct translation {
    struct v8_reading *reading;
    const struct graph *graph;
    uint8_t *kinds;
    uint32_t *names;
    struct map added_names;   /* by hash */
    struct map field_by_name; /* a row of ENGINE_FIELDS, or their count */
    bitset finished;          /* tables, which a damaged file may give to many owners */
    struct inspector inspector;
};

static void translation_free(struct translation *translation)
{
    map_free(&translation->added_names);
    map_free(&translation->field_by_name);
    array_free(&translation->finished);
    inspector_free(&translation->inspector);
}

/* Valid until a name is added. */
static const char *edge_name(const struct translation *translation, uint64_t edge)
{
    bool numbered = translation->kinds[edge] & EDGE_NUMBERED;
    return translation->reading->state->text.at + (numbered ? 0 : translation->names[edge]);
}

static bool set_name(struct translation *translation, uint32_t *name, const char *text,
                     struct error *error)
{
    uint64_t hash = hash_string(text);
    *name = map_get(&translation->added_names, hash);
    return *name != NONE || (v8_add_name(translation->reading, text, name, error) &&
                             map_put(&translation->added_names, hash, *name, error));
}

static bool set_edge(struct translation *translation, uint64_t edge, enum edge_kind kind,
                     const char *name, struct error *error)
{
    translation->kinds[edge] = (uint8_t)kind;
    return set_name(translation, &translation->names[edge], name, error);
}

static uint64_t find_edge(const struct translation *translation, uint32_t node, const char *name)
{
    FOR_EACH_EDGE (edge, translation->graph, node)
        if (strcmp(edge_name(translation, edge), name) == 0)
            return edge;
    return NO_EDGE;
}

/* NONE if the edge is missing, or its target has been dealt with before. */
static uint32_t take_target(struct translation *translation, uint64_t edge)
{
    uint32_t target = edge == NO_EDGE ? NONE : translation->graph->targets.at[edge];
    if (target == NONE || bitset_has(&translation->finished, target))
        return NONE;
    bitset_add(&translation->finished, target);
    return target;
}

static bool is_primitive(const struct v8_reading *reading, uint32_t node)
{
    return node_kind(reading, node) == NODE_OTHER && !reading->sizes.at[node];
}

static bool name_node(struct translation *translation, uint32_t node, struct error *error)
{
    const struct v8_reading *reading = translation->reading;
    const char *name = node_name(reading, node);
    uint32_t *own = &reading->state->node_names.at[node];
    if (node_kind(reading, node) == NODE_TEXT)
        return true;
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++)
        if (*name == *ALIASES[i][0] && strcmp(name, ALIASES[i][0]) == 0)
            return set_name(translation, own, ALIASES[i][1], error);
    /* "Int:5" and "Double:0.5" */
    const char *colon = is_primitive(reading, node) ? strchr(name, ':') : NULL;
    *own += colon && colon[1] ? (uint32_t)(colon + 1 - name) : 0;
    return true;
}

static bool is_number(const char *name)
{
    return *name && !name[strspn(name, DIGITS)];
}

static void number_slots(struct translation *translation, uint32_t node)
{
    FOR_EACH_EDGE (edge, translation->graph, node) {
        const char *name = edge_name(translation, edge);
        bool weak = translation->kinds[edge] == EDGE_WEAK;
        if (weak && (translation->reading->state->from_raw_heap || !is_number(name)))
            translation->names[edge] = translation->reading->written_edge_names.at[edge];
        else if (is_number(name))
            translation->names[edge] = (uint32_t)strtoul(name, NULL, 10);
        else if (!(translation->kinds[edge] & EDGE_NUMBERED)) {
            translation->kinds[edge] = EDGE_INTERNAL;
            continue;
        }
        translation->kinds[edge] = weak ? EDGE_WEAK | EDGE_NUMBERED : SLOT;
    }
}

/* A scope's first slots are its parent and its description. Its variables have no names. */
static bool name_variables(struct translation *translation, uint32_t scope, struct error *error)
{
    static const char *const HEADER[] = {"previous", "scope_info"};
    FOR_EACH_EDGE (edge, translation->graph, scope) {
        uint32_t slot = translation->names[edge];
        char name[sizeof "#4294967295"];
        snprintf(name, sizeof name, "#%" PRIu32, slot - (uint32_t)COUNT_OF(HEADER));
        if (translation->kinds[edge] == SLOT &&
            !(slot < COUNT_OF(HEADER)
                  ? set_edge(translation, edge, EDGE_INTERNAL, HEADER[slot], error)
                  : set_edge(translation, edge, EDGE_CONTEXT, name, error)))
            return false;
    }
    return true;
}

static const struct container *container_of(const struct v8_reading *reading, uint32_t node)
{
    for (size_t i = 0; node_kind(reading, node) == NODE_NATIVE && i < COUNT_OF(CONTAINERS); i++)
        if (strcmp(node_name(reading, node), CONTAINERS[i].name) == 0)
            return &CONTAINERS[i];
    return NULL;
}

/* A bit for each `enum owner`. */
static unsigned owners_of(const struct v8_reading *reading, uint32_t node)
{
    enum node_kind kind = node_kind(reading, node);
    const char *name = node_name(reading, node);
    bool is_built_in = kind == NODE_NATIVE && strcmp(name, "GlobalObject") != 0;
    /* The type `framework` stands for both objects and functions. */
    bool is_function = kind == NODE_CLOSURE || kind == NODE_OTHER || is_built_in;
    return 1U << OF_ANY | (unsigned)is_function << OF_FUNCTION |
           (unsigned)(is_built_in || strcmp(name, "JSArray") == 0) << OF_CONTAINER |
           (unsigned)(kind == NODE_HIDDEN) << OF_BOX;
}

static bool mark_engine_fields(struct translation *translation, uint32_t node, struct error *error)
{
    static_assert(COUNT_OF(ENGINE_FIELDS) < 64, "a bit for each");
    unsigned owners = owners_of(translation->reading, node);
    bool is_array = strcmp(node_name(translation->reading, node), "JSArray") == 0;
    uint64_t seen = 0;
    FOR_EACH_EDGE (edge, translation->graph, node) {
        if (translation->kinds[edge] != EDGE_PROPERTY)
            continue;
        const char *name = edge_name(translation, edge);
        uint32_t row = map_get(&translation->field_by_name, translation->names[edge]);
        if (row == NONE) {
            for (row = 0;
                 row < COUNT_OF(ENGINE_FIELDS) && strcmp(name, ENGINE_FIELDS[row].name) != 0;)
                row++;
            if (!map_put(&translation->field_by_name, translation->names[edge], row, error))
                return false;
        }
        if (row < COUNT_OF(ENGINE_FIELDS) &&
            owners >> ENGINE_FIELDS[row].owner & ~(seen >> row) & 1) {
            translation->kinds[edge] = EDGE_INTERNAL;
            seen |= (uint64_t)1 << row;
        } else if (is_array && is_number(name)) {
            /* As OpenHarmony 4.0 writes elements. */
            translation->kinds[edge] = EDGE_ELEMENT | EDGE_NUMBERED;
            translation->names[edge] = (uint32_t)strtoul(name, NULL, 10);
        }
    }
    return true;
}

/* Numbers the slots from the first entry, if they fit the layout. The rest hold small integers. */
static bool rebase_table(struct translation *translation, uint32_t table, unsigned entry_slots,
                         bool *fits, struct error *error)
{
    const struct v8_reading *reading = translation->reading;
    uint64_t length = (reading->sizes.at[table] - ARRAY_HEADER_BYTES) / SLOT_BYTES;
    uint64_t first = TABLE_HEADER + (length - TABLE_HEADER) / (entry_slots + 1);
    *fits = node_kind(reading, table) == NODE_ARRAY;
    for (int pass = 0; pass < 2 && *fits; pass++)
        FOR_EACH_EDGE (edge, translation->graph, table) {
            uint32_t slot = translation->names[edge];
            bool in_entry = slot >= first && (slot - first) % entry_slots != entry_slots - 1;
            if (!(translation->kinds[edge] & EDGE_NUMBERED))
                continue;
            if (!pass)
                *fits &= in_entry || is_primitive(reading, translation->graph->targets.at[edge]);
            else if (in_entry)
                translation->names[edge] -= (uint32_t)first;
            else if (!set_edge(translation, edge, EDGE_HIDDEN, "index", error))
                return false;
        }
    return true;
}

/* Where the table can be read, the edges that repeat it are plain slots; otherwise they are all
 * that tells the keys. They end where the edges that every object has begin, with `__proto__`. */
static bool mark_entries(struct translation *translation, uint32_t node,
                         const struct container *container, struct error *error)
{
    uint64_t to_table = NO_EDGE;
    uint64_t end = translation->reading->state->from_raw_heap ? 0 : NO_EDGE;
    FOR_EACH_EDGE (edge, translation->graph, node) {
        const char *name = edge_name(translation, edge);
        if (translation->kinds[edge] == EDGE_INTERNAL && strncasecmp(name, "linke", 5) == 0)
            to_table = MIN(to_table, edge);
        else if (end && strcmp(name, "__proto__") == 0)
            end = edge;
    }
    uint32_t table = container->entry_slots ? take_target(translation, to_table) : NONE;
    bool readable = false;
    if ((table != NONE &&
         !rebase_table(translation, table, container->entry_slots, &readable, error)) ||
        (readable && !set_edge(translation, to_table, EDGE_INTERNAL, "entries", error)))
        return false;
    uint32_t index = 0;
    FOR_EACH_EDGE (edge, translation->graph, node) {
        bool weak = translation->kinds[edge] == EDGE_WEAK;
        if (edge >= end || (translation->kinds[edge] != EDGE_PROPERTY && !weak))
            continue;
        if (readable || weak) {
            translation->kinds[edge] = weak ? EDGE_WEAK | EDGE_NUMBERED : SLOT;
            translation->names[edge] = index++;
        } else {
            /* A HashMap also has the links and keys of its chains. */
            const char *name = edge_name(translation, edge);
            bool of_chain =
                !container->entry_slots && (strcmp(name, "Next") == 0 || strcmp(name, "Key") == 0);
            translation->kinds[edge] = of_chain ? EDGE_INTERNAL : EDGE_KEY;
        }
    }
    return true;
}

/* The translator's arrays have no edges to their elements, which must be read from the store. */
static bool mark_store(struct translation *translation, uint32_t node, struct error *error)
{
    uint64_t edge = find_edge(translation, node, "Elements");
    return edge == NO_EDGE ||
           starts_with(node_name(translation->reading, translation->graph->targets.at[edge]),
                       "ArkInternalDict") ||
           set_edge(translation, edge, EDGE_INTERNAL, "elements", error);
}

/* The text of the string that a field refers to, as a name; 0 if there is none. */
static bool read_name(struct translation *translation, uint32_t node, const char *field,
                      uint32_t *name, struct error *error)
{
    SCOPED_TEXT struct text text = {0};
    uint64_t edge = find_edge(translation, node, field);
    *name = 0;
    if (edge != NO_EDGE)
        inspect_text(&translation->inspector, translation->graph->targets.at[edge],
                     LONGEST_SOURCE_NAME, &text);
    return inspector_check(&translation->inspector, error) &&
           (!text.chars.count || set_name(translation, name, text_string(&text), error));
}

/* A module keeps its exported variables in an array, in the order of the distinct local names of
 * its export entries. The array is given the module's name, and its slots the variables'. */
static bool name_exports(struct translation *translation, uint32_t module, struct error *error)
{
    const struct graph *graph = translation->graph;
    uint32_t entries =
        take_target(translation, find_edge(translation, module, "LocalExportEntries"));
    uint32_t values = take_target(translation, find_edge(translation, module, "NameDictionary"));
    if (entries == NONE || values == NONE ||
        starts_with(node_name(translation->reading, values), "ArkInternalDict"))
        return true;
    SCOPED_ARRAY u32_array names = {0};
    FOR_EACH_EDGE (edge, graph, entries) {
        uint32_t entry = translation->kinds[edge] == SLOT ? take_target(translation, edge) : NONE;
        uint32_t name = 0;
        if (entry != NONE && (!read_name(translation, entry, "LocalName", &name, error) ||
                              ((!names.count || name != names.at[names.count - 1]) &&
                               !array_push(&names, error, name))))
            return false;
    }
    FOR_EACH_EDGE (edge, graph, values) {
        uint32_t slot = translation->names[edge];
        if (translation->kinds[edge] == SLOT && slot < names.count && names.at[slot]) {
            translation->kinds[edge] = EDGE_CONTEXT;
            translation->names[edge] = names.at[slot];
        }
    }
    return node_kind(translation->reading, values) != NODE_ARRAY ||
           read_name(translation, module, "EcmaModuleRecordName",
                     &translation->reading->state->node_names.at[values], error);
}

static bool translate_own_edges(struct translation *translation, uint32_t node, struct error *error)
{
    if (node_kind(translation->reading, node) != NODE_ARRAY)
        return mark_engine_fields(translation, node, error);
    number_slots(translation, node);
    return !starts_with(node_name(translation->reading, node), "LexicalEnv") ||
           name_variables(translation, node, error);
}

static bool translate_stores(struct translation *translation, uint32_t node, struct error *error)
{
    const struct v8_reading *reading = translation->reading;
    const struct container *container = container_of(reading, node);
    if (container)
        return mark_entries(translation, node, container, error);
    if (node_kind(reading, node) == NODE_NATIVE &&
        strcmp(node_name(reading, node), "SourceTextModule") == 0)
        return name_exports(translation, node, error);
    return !translation->reading->state->from_raw_heap || mark_store(translation, node, error);
}

/* The root has an edge to each object that is a root, and so has one of several groups. The groups'
 * edges then only say what kind of root it is. */
static bool sort_roots(struct translation *translation, struct error *error)
{
    struct v8_reading *reading = translation->reading;
    const struct graph *graph = translation->graph;
    SCOPED_ARRAY bitset listed = {0};
    if (!bitset_init(&listed, reading->nodes.rows, error))
        return false;
    FOR_EACH_EDGE (edge, graph, 0)
        if (translation->kinds[edge] == EDGE_SHORTCUT)
            bitset_add(&listed, graph->targets.at[edge]);
    for (uint32_t row = COUNT_OF(ROOT_GROUPS); row-- > 0;)
        FOR_EACH_EDGE (to_group, graph, 0) {
            uint32_t group = graph->targets.at[to_group];
            if (node_kind(reading, group) != NODE_OTHER ||
                !starts_with(node_name(reading, group), ROOT_GROUPS[row].prefix) ||
                take_target(translation, to_group) == NONE)
                continue;
            FOR_EACH_EDGE (edge, graph, group) {
                if (!bitset_has(&listed, graph->targets.at[edge]))
                    continue;
                translation->kinds[edge] =
                    EDGE_SHORTCUT | (translation->kinds[edge] & EDGE_NUMBERED);
                if (!map_put(&reading->group_of_root, graph->targets.at[edge], row, error))
                    return false;
            }
        }
    return true;
}

const struct arkts_root_group *v8_arkts_root_group(const struct v8_reading *reading, uint32_t node)
{
    uint32_t row = map_get(&reading->group_of_root, node);
    return row == NONE ? NULL : &ROOT_GROUPS[row];
}

/* The groups, and a translated file's primitives, all have the id 0. Objects have odd ids. */
static void number_nameless_nodes(const struct v8_reading *reading)
{
    const struct v8_state *state = reading->state;
    uint32_t next = 0;
    for (uint32_t node = 0; node < reading->nodes.rows; node++)
        if (state->id_lows.at[node] % 2 == 0 && v8_id_of(state, node))
            next = MAX(next, state->id_lows.at[node] + 2);
    for (uint32_t node = 0; node < reading->nodes.rows; node++)
        if (!v8_id_of(state, node)) {
            state->id_lows.at[node] = next;
            next += 2;
        }
}

/* Every unused slot has an edge to one node, of no size. One such edge stays, to hold it. */
static bool drop_holes(struct translation *translation, struct error *error)
{
    struct v8_reading *reading = translation->reading;
    struct graph *graph = &reading->heap->graph;
    SCOPED(ascending_free) struct ascending before = graph->first_edge;
    graph->first_edge = (struct ascending){0};
    if (!array_resize(&graph->first_edge.low, before.low.count, error))
        return false;
    uint32_t hole = NONE;
    size_t kept = 0;
    for (uint64_t node = 0, edge = 0; node < reading->nodes.rows; node++) {
        for (uint64_t end = ascending_get(&before, node + 1); edge < end; edge++) {
            uint32_t target = graph->targets.at[edge];
            if (target == hole)
                continue;
            if (hole == NONE && is_primitive(reading, target) &&
                strcmp(node_name(reading, target), "Hole") == 0) {
                hole = target;
                if (!set_edge(translation, edge, EDGE_HIDDEN, "hole", error))
                    return false;
            }
            graph->targets.at[kept] = target;
            translation->names[kept] = translation->names[edge];
            translation->kinds[kept++] = translation->kinds[edge];
        }
        if (!ascending_set(&graph->first_edge, node + 1, kept, error))
            return false;
    }
    graph->targets.count = kept;
    reading->state->edge_names.count = reading->state->edge_kinds.count = kept;
    return true;
}

/* Only the translator gives the engine's own arrays elements. */
static bool is_from_raw_heap(const struct v8_reading *reading)
{
    for (uint32_t node = 0; node < reading->nodes.rows; node++)
        if (node_kind(reading, node) == NODE_ARRAY)
            FOR_EACH_EDGE (edge, &reading->heap->graph, node)
                if (edge_kind(reading, edge) == EDGE_ELEMENT)
                    return true;
    return false;
}

bool v8_translate_arkts(struct v8_reading *reading, struct error *error)
{
    static bool (*const PASSES[])(struct translation *, uint32_t, struct error *) = {
        name_node, translate_own_edges, translate_stores};
    SCOPED(translation_free)
    struct translation translation = {.reading = reading,
                                      .graph = &reading->heap->graph,
                                      .kinds = reading->state->edge_kinds.at,
                                      .names = reading->state->edge_names.at};
    reading->state->from_raw_heap = is_from_raw_heap(reading);
    inspector_init(&translation.inspector, reading->heap);
    if (!bitset_init(&translation.finished, reading->nodes.rows, error))
        return false;
    for (size_t pass = 0; pass < COUNT_OF(PASSES); pass++)
        for (uint32_t node = 0; node < reading->nodes.rows; node++)
            if (!PASSES[pass](&translation, node, error))
                return false;
    array_free(&reading->written_edge_names);
    number_nameless_nodes(reading);
    return sort_roots(&translation, error) && drop_holes(&translation, error);
}
