#include "languages/javascript/javascript.h"

#include <string.h>

static const struct {
    const char *name;
    enum role role;
} BUILT_INS[] = {
    {"(array)", ROLE_HIDDEN},
    {"(system)", ROLE_HIDDEN},
    {"(synthetic)", ROLE_STACK},
    {"(string)", ROLE_DATA},
    {"(concatenated string)", ROLE_DATA},
    {"(sliced string)", ROLE_DATA},
    {"(slicedstring)", ROLE_DATA},
    {"(number)", ROLE_DATA},
    {"(bigint)", ROLE_DATA},
    {"(compiled code)", ROLE_DATA},
    {"(object shape)", ROLE_DATA},
    {"ArrayBuffer", ROLE_DATA},
    {"Buffer", ROLE_DATA},
    {"Uint8Array", ROLE_DATA},
    {"Float64Array", ROLE_DATA},
    {"Array", ROLE_COLLECTION},
    {"Map", ROLE_COLLECTION},
    {"Set", ROLE_COLLECTION},
    {"WeakMap", ROLE_COLLECTION},
    {"Promise", ROLE_COLLECTION},
    {"SafeMap", ROLE_COLLECTION},
    {"SafeSet", ROLE_COLLECTION},
    {"Function", ROLE_PLAIN},
    {"Object", ROLE_PLAIN},
    /* ArkTS's. */
    {"HiddenClass(NonMovable)", ROLE_DATA},
    {"Uint8 Array", ROLE_DATA},
    {"Float64 Array", ROLE_DATA},
    {"JSArray", ROLE_COLLECTION},
    {"JSObject", ROLE_PLAIN},
};

/* Anywhere else, these are the names of someone's classes. */
static const char *const ARKTS_COLLECTIONS[] = {"SharedArray", "SharedMap", "SharedSet",
                                                "ArrayList",   "Vector",    "Stack",
                                                "Queue",       "Deque",     "HashMap"};

bool js_is_arkts(const struct heap *heap)
{
    return heap_has_fact(heap, "native_bytes");
}

bool js_is_arkts_collection(const struct heap *heap, const char *class_name)
{
    for (size_t i = 0; i < COUNT_OF(ARKTS_COLLECTIONS); i++)
        if (strcmp(class_name, ARKTS_COLLECTIONS[i]) == 0)
            return js_is_arkts(heap);
    return false;
}

/* Newer V8s give each kind of what older ones called `(system)` a class of its own. Scopes and the
 * stores of data always had one. */
static bool is_internal(const char *class_name)
{
    return starts_with(class_name, "system / ") && !starts_with(class_name, "system / Context") &&
           !ends_with(class_name, "BufferData") && !ends_with(class_name, "StringData");
}

static enum role role_of(const struct heap *heap, uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(BUILT_INS); i++)
        if (strcmp(heap_type_name(heap, type), BUILT_INS[i].name) == 0)
            return BUILT_INS[i].role;
    if (js_is_arkts_collection(heap, heap_type_name(heap, type)))
        return ROLE_COLLECTION;
    return is_internal(heap_type_name(heap, type)) ? ROLE_HIDDEN : ROLE_PLAIN;
}

static bool is_runtime_class(const char *class_name)
{
    for (size_t i = 0; i < COUNT_OF(BUILT_INS); i++)
        if (strcmp(class_name, BUILT_INS[i].name) == 0)
            return true;
    return *class_name == '(' || starts_with(class_name, "system / ") ||
           starts_with(class_name, "Node / ") || starts_with(class_name, "blink::") ||
           strcmp(class_name, "InternalNode") == 0;
}

static const char *short_name(const char *class_name)
{
    return class_name;
}

/* Which lists of properties get to be classes depends on how common each is, and a scope's
 * class has an id in it. */
static void add_class_family(const char *class_name, bool loosely, struct text *text)
{
    const char *scope = strstr(class_name, " / scope @");
    if (scope)
        text_add_bytes(text, class_name, (size_t)(scope - class_name));
    else
        text_add(text, loosely && *class_name == '{' ? "Object" : class_name);
}

bool js_is_a(const struct heap *heap, uint32_t node, const char *class_name)
{
    return node != NONE && strcmp(heap_class_name(heap, node), class_name) == 0;
}

const char *js_name_of(const struct heap *heap, uint32_t node)
{
    return node == NONE ? "" : inspect_details(heap, node).name;
}

struct internal_search {
    const char *name;
    uint32_t target;
};

static bool match_internal(void *context, const struct field *field)
{
    struct internal_search *search = context;
    if (field->kind == FIELD_RUNTIME && strcmp(field->name, search->name) == 0)
        search->target = field->target;
    return search->target == NONE;
}

uint32_t js_internal(struct inspector *inspector, uint32_t node, const char *name)
{
    struct internal_search search = {name, NONE};
    inspect_fields(inspector, node, match_internal, &search);
    return search.target;
}

/* Only newer snapshots have the values of numbers, as strings. */
static bool unbox(struct inspector *inspector, uint32_t node, struct field *inner)
{
    if (!js_is_a(inspector->heap, node, "(number)") && !js_is_a(inspector->heap, node, "(bigint)"))
        return false;
    *inner = (struct field){.target = js_internal(inspector, node, "value")};
    return true;
}

const struct language JAVASCRIPT = {
    .name = "javascript",
    .redaction = &JAVASCRIPT_REDACTION,
    .waste = &JAVASCRIPT_WASTE,
    .texts = &JAVASCRIPT_TEXTS,
    .links = &DOTTED_LINKS,
    .detectors = JS_DETECTORS,
    .has_module_scopes = true,
    .compiler_classes = (const char *const[]){"(compiled code)", "(object shape)", NULL},
    .role_of = role_of,
    .is_runtime_class = is_runtime_class,
    .short_name = short_name,
    .add_lasting_name = add_class_family,
    .add_label = js_add_label,
    .read_holder = js_read_holder,
    .add_text = js_add_text,
    .describe_collection = js_describe_collection,
    .list_entries = js_list_entries,
    .unbox = unbox,
    .excuse = js_excuse,
    .find_owners = js_find_owners,
    .find_global = js_find_global,
    .root_group_of = js_root_group_of,
    .add_broken_edges = js_add_broken_edges,
};
