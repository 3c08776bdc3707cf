#include "events/stack_names.h"

#include "base/unicode.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *path_of(const struct stack_namer *namer, size_t module)
{
    return names_get(&namer->definitions->texts, namer->definitions->modules.at[module].path);
}

static const struct symbols *symbols_of(struct stack_namer *namer, size_t module)
{
    const struct definitions *definitions = namer->definitions;
    struct module_symbols *own = &namer->modules.at[module];
    const char *build_id = names_get(&definitions->texts, definitions->modules.at[module].build_id);
    const char *path = path_of(namer, module);
    const char *const below_folder[] = {path, last_part(path)};
    for (size_t i = 0; !own->looked_for && namer->folder && i < COUNT_OF(below_folder); i++) {
        SCOPED_TEXT struct text other = {0};
        text_printf(&other, "%s/%s", namer->folder, below_folder[i]);
        own->looked_for = symbols_open(&own->symbols, text_string(&other), build_id);
    }
    if (!own->looked_for)
        symbols_open(&own->symbols, path, build_id);
    own->looked_for = true;
    return &own->symbols;
}

/* A file's own strings may be any bytes. */
static json_t *string_of(const char *bytes)
{
    SCOPED_TEXT struct text text = {0};
    if (bytes)
        text_add_modified_utf8(&text, (const uint8_t *)bytes, strlen(bytes));
    return text.chars.count ? json_string(text_string(&text)) : NULL;
}

struct native_frames {
    json_t *list;
    const char *module;
    uint64_t address;
    const struct stack_namer *namer;
};

/* Python's headers and Cython put functions of their own in every extension. */
static bool is_interpreters(const struct native_frames *frames, const char *function)
{
    const struct ledger *ledger = frames->namer->ledger;
    return ledger && ledger->has_counts &&
           (ledger_is_runtime_path(ledger, frames->namer->definitions, frames->module) ||
            (function && (starts_with(function, "Py_") || starts_with(function, "_Py_") ||
                          starts_with(function, "__Pyx_"))));
}

static bool add_place(void *context, struct source_place place)
{
    const struct native_frames *frames = context;
    /* jni.h's C++ wrappers are never what anyone wants to know. */
    if (place.function && starts_with(place.function, "JNIEnv_::"))
        return true;
    json_t *function =
        place.function && *place.function
            ? string_of(place.function)
            : json_sprintf("%s+0x%" PRIx64, last_part(frames->module), frames->address);
    return !json_array_append_new(
        frames->list,
        json_pack("{so so* so* ss sb so*}", "function", function, "file", string_of(place.file),
                  "line", place.line > 0 ? json_integer(place.line) : NULL, "module",
                  frames->module, "managed", false, "runtime",
                  is_interpreters(frames, place.function) ? json_true() : NULL));
}

static bool add_address(struct stack_namer *namer, json_t *list, size_t module, uint64_t address)
{
    char key[48];
    snprintf(key, sizeof key, "%zu+%" PRIx64, module, address);
    struct native_frames frames = {json_object_get(namer->known, key), path_of(namer, module),
                                   .address = address, namer};
    if (!frames.list && (json_object_set_new(namer->known, key, frames.list = json_array()) ||
                         !symbols_visit(symbols_of(namer, module), address, add_place, &frames)))
        return false;
    return !json_array_extend(list, frames.list);
}

/* JNI's specification, "Resolving Native Method Names". Other characters than ASCII's get no match.
 */
static void add_mangled(struct text *text, const char *name)
{
    text_add(text, "_");
    for (; *name; name++)
        if (isalnum((unsigned char)*name))
            text_add_bytes(text, name, 1);
        else if (*name == '.' || *name == '_')
            text_add(text, *name == '.' ? "_" : "_1");
        else
            text_printf(text, "_0%04x", (unsigned char)*name);
}

/* A native method that ends with its call of JNI has left no frame, but its name gives it away. The
 * line is then that of its beginning. */
static bool add_tail_caller(struct stack_namer *namer, json_t *list, const struct hf_site *top)
{
    const struct definitions *definitions = namer->definitions;
    const struct recorded_method *method = defined_method(definitions, top->method);
    if (!method || top->line != HF_LINE_NATIVE)
        return true;
    SCOPED_TEXT struct text name = {0};
    text_add(&name, "Java");
    add_mangled(&name, defined_name(definitions, method->class_name));
    add_mangled(&name, defined_name(definitions, method->name));
    for (size_t module = definitions->modules.count; module--;) {
        bool was_wanted = namer->modules.at[module].looked_for;
        const struct symbols *symbols = symbols_of(namer, module);
        uint64_t address = symbols_find(symbols, text_string(&name));
        namer->modules.at[module].looked_for = was_wanted || symbols->module;
        if (address)
            return add_address(namer, list, module, address);
    }
    return true;
}

static bool add_site(const struct definitions *definitions, json_t *list,
                     const struct hf_site *site)
{
    static const struct recorded_method UNKNOWN;
    const struct recorded_method *method = defined_method(definitions, site->method);
    method = method ? method : &UNKNOWN;
    const char *class_name = defined_name(definitions, method->class_name);
    const char *name = defined_name(definitions, method->name);
    return !json_array_append_new(
        list,
        json_pack("{so so* so* so* so* sb}", "function",
                  json_sprintf("%s%s%s", class_name, *class_name ? "." : "", *name ? name : "?"),
                  "class", string_of(class_name), "file",
                  string_of(defined_name(definitions, method->file)), "line",
                  site->line > 0 ? json_integer(site->line) : NULL, "location",
                  site->location >= 0 ? json_integer(site->location) : NULL, "managed", true));
}

/* Node's own frames only lead from the JavaScript to the addon. */
static bool is_nodes(const struct stack_namer *namer, size_t module)
{
    return namer->ledger && namer->ledger->counts_handles &&
           ledger_is_runtime_path(namer->ledger, namer->definitions, path_of(namer, module));
}

static bool is_addon_wrapper(const json_t *frame)
{
    static const char *const PREFIXES[] = {"Napi::", "napi::", "<napi::", "neon::"};
    const char *function = json_string_value(json_object_get(frame, "function"));
    for (size_t i = 0; function && i < COUNT_OF(PREFIXES); i++)
        if (starts_with(function, PREFIXES[i]))
            return true;
    return false;
}

/* Most addons call Node-API through a library, in which all their references would seem made. */
static void drop_addon_wrappers(json_t *list)
{
    size_t count = 0;
    while (is_addon_wrapper(json_array_get(list, count)))
        count++;
    for (size_t i = count < json_array_size(list) ? count : 0; i > 0; i--)
        json_array_remove(list, 0);
}

static bool add_frames(struct stack_namer *namer, json_t *list, const struct recorded_stack *stack)
{
    const struct definitions *definitions = namer->definitions;
    for (size_t i = 0; i < stack->address_count; i++) {
        /* A return address is that of the instruction after the call. */
        uint64_t address = definitions->addresses.at[stack->first_address + i] - 1;
        const struct recorded_module *module = defined_module_at(definitions, stack, address);
        size_t index = module ? (size_t)(module - definitions->modules.at) : 0;
        if (module && !is_nodes(namer, index) &&
            !add_address(namer, list, index, address - module->bias))
            return false;
    }
    drop_addon_wrappers(list);
    if (namer->expects_native && !json_array_size(list) && stack->site_count &&
        !add_tail_caller(namer, list, &definitions->sites.at[stack->first_site]))
        return false;
    for (size_t i = 0; i < stack->site_count; i++)
        if (!add_site(definitions, list, &definitions->sites.at[stack->first_site + i]))
            return false;
    return true;
}

json_t *name_stack(struct stack_namer *namer, hf_stack number, struct error *error)
{
    char key[16];
    snprintf(key, sizeof key, "%" PRIu32, number);
    json_t *list = json_object_get(namer->known, key);
    if (list)
        return list;
    const struct recorded_stack *stack = defined_stack(namer->definitions, number);
    namer->known = namer->known ? namer->known : json_object();
    if (!array_resize(&namer->modules, namer->definitions->modules.count, error) ||
        json_object_set_new(namer->known, key, list = json_array()) ||
        (stack && !add_frames(namer, list, stack)))
        return (void)fail_memory(error), NULL;
    return list;
}

json_t *name_frame(struct stack_namer *namer, const struct hf_site *site, uint64_t pc,
                   struct error *error)
{
    const struct definitions *definitions = namer->definitions;
    char key[64];
    snprintf(key, sizeof key, "%" PRIx64 " %" PRIu32 " %" PRId32 " %" PRId64, pc, site->method,
             site->line, site->location);
    json_t *frame = json_object_get(namer->known, key);
    if (frame)
        return frame;
    const struct recorded_module *module =
        pc ? defined_module_at(definitions, &(struct recorded_stack){.modules_before = UINT32_MAX},
                               pc - 1)
           : NULL;
    size_t index = module ? (size_t)(module - definitions->modules.at) : 0;
    json_auto_t *list = json_array();
    namer->known = namer->known ? namer->known : json_object();
    if (!array_resize(&namer->modules, definitions->modules.count, error) ||
        !(site->method || !module ? add_site(definitions, list, site)
                                  : add_address(namer, list, index, pc - 1 - module->bias)))
        return (void)fail_memory(error), NULL;
    /* Of functions that were inlined, the frame is the outermost's. */
    frame = json_copy(json_array_get(list, json_array_size(list) - 1));
    uint64_t start = module ? symbols_start(symbols_of(namer, index), pc - 1 - module->bias) : 0;
    if (json_object_set_new(namer->known, key, frame) ||
        (start &&
         json_object_set_new(frame, "start", json_sprintf("0x%" PRIx64, start + module->bias))))
        return (void)fail_memory(error), NULL;
    return frame;
}

bool is_extension_frame(const json_t *frame)
{
    return json_is_false(json_object_get(frame, "managed")) && !json_object_get(frame, "runtime");
}

const json_t *charged_frame(const json_t *stack)
{
    for (size_t i = 0; i < json_array_size(stack); i++)
        if (is_extension_frame(json_array_get(stack, i)))
            return json_array_get(stack, i);
    return NULL;
}

const char *first_missing_module(const struct stack_namer *namer)
{
    for (size_t i = 0; HOLDFAST_LIVE && i < namer->modules.count; i++) /* else there is no libdw */
        if (namer->modules.at[i].looked_for && !namer->modules.at[i].symbols.module)
            return path_of(namer, i);
    return NULL;
}

void stack_namer_free(struct stack_namer *namer)
{
    for (size_t i = 0; i < namer->modules.count; i++)
        symbols_close(&namer->modules.at[i].symbols);
    array_free(&namer->modules);
    json_decref(namer->known);
}
