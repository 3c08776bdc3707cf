/* The reference ledger for Node-API: a hook on each function that makes, counts or deletes a
 * napi_ref. probe/layout.h says what the entries mean.
 *
 * A hook calls the real function last, so that the env's last status is that function's. */
#include "common/macros.h"
#include "common/settings.h"
#include "node/ledger/exports.h"
#include "node/ledger/quarantine.h"
#include "node/ledger/stacks.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALLER __builtin_return_address(0)

typedef napi_status finalizing(napi_env, napi_value, void *, void *, void *, napi_ref *);
typedef napi_status counting(napi_env, napi_ref, uint32_t *);

static struct {
    napi_status (*create_reference)(napi_env, napi_value, uint32_t, napi_ref *);
    napi_status (*delete_reference)(napi_env, napi_ref);
    counting *reference_ref, *reference_unref;
    finalizing *wrap, *add_finalizer;
} real;

static struct settings settings;
static char runtime_name[48];
static hf_recording *recording;
static hf_name strong, weak;
static _Atomic uint64_t last_id;

static pthread_t main_thread;
static QUICK_THREAD_LOCAL napi_env last_env;
static QUICK_THREAD_LOCAL bool is_shutting_down; /* only ever the main thread */

/* Of the library that has Node, or else of the program. */
static void record_own_path(void)
{
    char path[PATH_MAX];
    Dl_info module = {0};
    dladdr((void *)real.create_reference, &module);
    if (module.dli_fname && strstr(module.dli_fname, "libnode.so"))
        hf_record_runtime_path(recording, module.dli_fname);
    else if (realpath("/proc/self/exe", path))
        hf_record_runtime_path(recording, path);
}

static void open_recording(void)
{
    struct hf_recording_options options = {sizeof options, settings.output, runtime_name,
                                           "javascript", .file_limit = settings.file_limit};
    if (hf_recording_open(&options, &recording) != HF_OK)
        return;
    hf_intern_name(recording, "strong", &strong);
    hf_intern_name(recording, "weak", &weak);
    record_own_path();
    hf_ledger_switch(recording, true);
}

/* Only at the first reference, so that npm, or any other Node with no addon, leaves no file. */
static bool is_recording(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_recording);
    return recording && hf_ledger_is_on(recording);
}

__attribute__((destructor)) static void finish(void)
{
    if (recording)
        hf_recording_stop(recording);
}

static void on_shutdown(UNUSED void *argument)
{
    is_shutting_down = true;
}

/* As it exits, Node finalizes even the objects that a leak has kept, and their references are
 * deleted then. Such hooks run newest first, so ours is renewed to come before each addon's. */
static void meet_addon(napi_env env)
{
    if (env == last_env || is_shutting_down)
        return;
    bool is_main = pthread_equal(pthread_self(), main_thread);
    if (!last_env)
        hf_record_thread_name(recording, is_main ? "main" : "worker");
    last_env = env;
    if (is_main) {
        napi_remove_env_cleanup_hook(env, on_shutdown, NULL);
        napi_add_env_cleanup_hook(env, on_shutdown, NULL);
    }
}

/* Its size is 0 if there is nothing to record. */
static struct hf_ledger_entry entry_for(napi_env env, const void *caller, hf_change change)
{
    if (!env || !is_recording())
        return (struct hf_ledger_entry){0};
    struct hf_ledger_entry entry = HF_LEDGER_ENTRY_INIT;
    entry.change = change;
    entry.managed = is_shutting_down;
    entry.stack = intern_caller(recording, env, caller, settings.full_stacks);
    return entry;
}

static void add(struct hf_ledger_entry entry, napi_ref reference, int64_t count)
{
    entry.handle = (uintptr_t)reference;
    entry.object = entry.object ? entry.object : entry.handle; /* the reader knows better */
    entry.count = count;
    entry.kind = count > 0 ? strong : weak;
    if (entry.size && reference)
        hf_ledger_add(recording, &entry);
}

/* Without `result` the reference is Node's own, and no addon can leak it. */
static struct hf_ledger_entry creation(napi_env env, const void *caller, napi_value value,
                                       napi_ref *result)
{
    struct hf_ledger_entry entry = entry_for(result ? env : NULL, caller, HF_CREATED);
    if (entry.size) {
        meet_addon(env);
        entry.object = ++last_id;
        entry.class_name = intern_class_of(recording, env, value);
    }
    return entry;
}

static napi_status created(struct hf_ledger_entry entry, napi_status status, const napi_ref *result,
                           uint32_t count)
{
    if (status == NAPI_OK && result) {
        quarantine_forget(*result);
        add(entry, *result, count);
    }
    return status;
}

static napi_status hook_create_reference(napi_env env, napi_value value, uint32_t count,
                                         napi_ref *result)
{
    struct hf_ledger_entry entry = creation(env, CALLER, value, result);
    return created(entry, real.create_reference(env, value, count, result), result, count);
}

static napi_status hook_wrap(napi_env env, napi_value object, void *data, void *finalizer,
                             void *hint, napi_ref *result)
{
    struct hf_ledger_entry entry = creation(env, CALLER, object, result);
    return created(entry, real.wrap(env, object, data, finalizer, hint, result), result, 0);
}

static napi_status hook_add_finalizer(napi_env env, napi_value object, void *data, void *finalizer,
                                      void *hint, napi_ref *result)
{
    struct hf_ledger_entry entry = creation(env, CALLER, object, result);
    return created(entry, real.add_finalizer(env, object, data, finalizer, hint, result), result,
                   0);
}

/* Node is given NULL in place of a deleted reference, and refuses it as an invalid argument. */
static napi_status count(napi_env env, const void *caller, hf_change change, napi_ref reference,
                         uint32_t *result)
{
    struct hf_ledger_entry entry = entry_for(env, caller, change);
    counting *function = change == HF_INCREMENTED ? real.reference_ref : real.reference_unref;
    uint32_t after = 0;
    napi_status status = function(env, quarantine_has(reference) ? NULL : reference, &after);
    add(entry, reference, status == NAPI_OK ? (int64_t)after : HF_UNKNOWN);
    if (status == NAPI_OK && result)
        *result = after;
    return status;
}

static napi_status hook_reference_ref(napi_env env, napi_ref reference, uint32_t *result)
{
    return count(env, CALLER, HF_INCREMENTED, reference, result);
}

static napi_status hook_reference_unref(napi_env env, napi_ref reference, uint32_t *result)
{
    return count(env, CALLER, HF_DECREMENTED, reference, result);
}

static napi_status hook_delete_reference(napi_env env, napi_ref reference)
{
    add(entry_for(env, CALLER, HF_DELETED), reference, 0);
    if (quarantine_has(reference))
        return NAPI_OK;
    return env && reference ? quarantine_delete(env, reference, real.delete_reference)
                            : real.delete_reference(env, reference);
}

#define REDIRECT(name) redirect_export("napi_" #name, (void (*)(void))hook_##name, &real.name)

/* Creation comes first: a delete that was seen without it could take a new reference for an old. */
static bool install(void)
{
    return v8_is_known() && REDIRECT(create_reference) && REDIRECT(wrap) &&
           REDIRECT(add_finalizer) && REDIRECT(reference_ref) && REDIRECT(reference_unref) &&
           REDIRECT(delete_reference);
}

/* Each worker loads it again. */
napi_value napi_register_module_v1(napi_env env, napi_value exports)
{
    static atomic_bool is_loaded;
    static char text[4 * LONGEST_LIST + 4096]; /* the program may change its variables */
    const struct napi_node_version *version = NULL;
    const char *variable = getenv(SETTINGS_VARIABLE);
    if (atomic_exchange(&is_loaded, true) || !variable ||
        snprintf(text, sizeof text, "%s", variable) >= (int)sizeof text ||
        !settings_parse(text, &settings) || !settings.refs ||
        napi_get_node_version(env, &version) != NAPI_OK)
        return exports;
    snprintf(runtime_name, sizeof runtime_name, "Node.js %u.%u.%u", version->major, version->minor,
             version->patch);
    main_thread = pthread_self();
    if (!install())
        fprintf(stderr, "holdfast: cannot follow the references of %s\n", runtime_name);
    return exports;
}
