#include "ocaml/runtime.h"

#include "common/macros.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

struct runtime runtime;

/* Nothing that is always linked says which version a program has, but each brought new functions.
 */
static const struct version {
    const char *name;
    const char *first_had;
    const char *next_had;
    struct state_layout layout;
} VERSIONS[] = {
    {"4.13", "caml_log2_float", "caml_ml_set_buffered", {1, 6, 7, 26, 28, 36, 40, 0}},
    {"4.14", "caml_ml_set_buffered", "caml_state", {1, 6, 7, 26, 28, 36, 40, 0}},
    {"5.3", "caml_ml_domain_index", "caml_atomic_load_field", {1, 2, 3, 5, 11, 20, 0, 36}},
};

static struct {
    const uintptr_t *const *state;
    const struct descriptor *const *const *table;
    const uintptr_t *mask;
    void *(*tables)(void);
    const struct descriptor *(*find)(void *tables, uintptr_t return_address);
    const void *(*extract)(const struct descriptor *descriptor);
    const void *(*inlined_in)(const void *info);
    void (*locate)(const void *info, struct location *location);
    const void *glue;
    const void *glue_end;
} found;

void *runtime_symbol(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

/* Sys.ocaml_version, if the program has that module. A string begins at a word. */
static bool read_stated_version(void)
{
    const char *data = runtime_symbol("camlStdlib__Sys__data_begin");
    const char *end = runtime_symbol("camlStdlib__Sys__data_end");
    if (!data) {
        data = runtime_symbol("camlStdlib__Sys.data_begin");
        end = runtime_symbol("camlStdlib__Sys.data_end");
    }
    for (; data && end && end - data > 16; data += sizeof(value)) {
        char text[16] = "";
        int length = 0;
        memcpy(text, data, sizeof text - 1);
        if (sscanf(text, "%*1[0-9].%*2[0-9].%*2[0-9]%n", &length) == 0 && length)
            return snprintf(runtime.version, sizeof runtime.version, "%.*s", length, text);
    }
    return false;
}

static const struct version *find_version(void)
{
    bool is_stated = read_stated_version();
    for (const struct version *version = VERSIONS; version < VERSIONS + COUNT_OF(VERSIONS);
         version++) {
        size_t length = strlen(version->name);
        if (is_stated ? strncmp(runtime.version, version->name, length) == 0 &&
                            runtime.version[length] == '.'
                      : runtime_symbol(version->first_had) && !runtime_symbol(version->next_had))
            return version;
    }
    return NULL;
}

const char *runtime_find(void)
{
    static char refusal[96];
    if (!runtime_symbol("caml_minor_gc_begin_hook"))
        return "";
    if (!runtime_symbol("caml_frametable"))
        return "it runs OCaml's bytecode, not native code";
    const struct version *version = find_version();
    found = (__typeof__(found)){runtime_symbol("Caml_state"),
                                runtime_symbol("caml_frame_descriptors"),
                                runtime_symbol("caml_frame_descriptors_mask"),
                                runtime_symbol("caml_get_frame_descrs"),
                                runtime_symbol("caml_find_frame_descr"),
                                runtime_symbol("caml_debuginfo_extract"),
                                runtime_symbol("caml_debuginfo_next"),
                                runtime_symbol("caml_debuginfo_location"),
                                runtime_symbol("caml_system__code_begin"),
                                runtime_symbol("caml_system__code_end")};
    runtime.has_domains = version && version->layout.domain;
    runtime.minor_count = runtime_symbol("caml_minor_collections_count");
    runtime.compaction_count = runtime_symbol("caml_compactions_count");
    runtime.nurseries_start = runtime_symbol("caml_minor_heaps_start");
    runtime.nurseries_end = runtime_symbol("caml_minor_heaps_end");
    bool is_whole = runtime.has_domains ? found.tables && found.find && runtime.minor_count &&
                                              runtime.compaction_count && runtime.nurseries_start &&
                                              runtime.nurseries_end && runtime_symbol("caml_state")
                                        : found.state && found.table && found.mask;
    if (!version || !is_whole || !found.extract || !found.inlined_in || !found.locate) {
        snprintf(refusal, sizeof refusal, "its OCaml%s%s is not 4.13, 4.14 or 5.3",
                 *runtime.version ? " " : "", runtime.version);
        return refusal;
    }
    if (!*runtime.version)
        snprintf(runtime.version, sizeof runtime.version, "%s", version->name);
    runtime.layout = version->layout;
    return NULL;
}

const uintptr_t *runtime_state(void)
{
    /* In 5 it is a thread's own variable, of which dlsym gives the caller's. */
    static _Thread_local const uintptr_t *const *own;
    if (!own)
        own = runtime.has_domains ? runtime_symbol("caml_state") : found.state;
    return *own;
}

bool is_in_glue(uintptr_t address)
{
    return address >= (uintptr_t)found.glue && address < (uintptr_t)found.glue_end;
}

const struct descriptor *descriptor_for(uintptr_t return_address)
{
    if (runtime.has_domains)
        return found.find(found.tables(), return_address);
    for (uintptr_t i = return_address >> 3;; i++) {
        const struct descriptor *descriptor = (*found.table)[i & *found.mask];
        if (!descriptor || descriptor->return_address == return_address)
            return descriptor;
    }
}

/* Of functions that were inlined, the frame is the outermost's. */
struct location location_of(const struct descriptor *descriptor)
{
    struct location location = {0};
    const void *info =
        descriptor->size_and_flags & HAS_DEBUG_INFO ? found.extract(descriptor) : NULL;
    while (info && found.inlined_in(info))
        info = found.inlined_in(info);
    if (info)
        found.locate(info, &location);
    return location;
}
