/* An addon with planted bugs, for test_node_refs.py and test_node_live.py. */
#include <fcntl.h>
#include <node_api.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNCTION(name) static napi_value name(napi_env env, napi_callback_info call)

static napi_value argument(napi_env env, napi_callback_info call)
{
    napi_value value;
    napi_get_cb_info(env, call, &(size_t){1}, &value, NULL, NULL);
    return value;
}

static napi_value number(napi_env env, double value)
{
    napi_value result;
    napi_create_double(env, value, &result);
    return result;
}

FUNCTION(keep)
{
    napi_ref ref;
    napi_create_reference(env, argument(env, call), 1, &ref); /* never deleted */
    return NULL;
}

FUNCTION(pair)
{
    napi_ref ref;
    napi_create_reference(env, argument(env, call), 1, &ref);
    napi_delete_reference(env, ref);
    return NULL;
}

FUNCTION(counts)
{
    napi_ref ref;
    uint32_t up = 0, down = 0;
    napi_create_reference(env, argument(env, call), 2, &ref);
    napi_reference_ref(env, ref, &up);
    napi_reference_unref(env, ref, NULL);
    napi_reference_unref(env, ref, &down);
    napi_delete_reference(env, ref);
    return number(env, 10 * up + down);
}

FUNCTION(weaken)
{
    napi_ref ref;
    napi_create_reference(env, argument(env, call), 1, &ref); /* only unreferenced */
    napi_reference_unref(env, ref, NULL);
    return NULL;
}

static void finalize_wrapper(napi_env env, void *ref, void *hint)
{
    (void)hint;
    napi_delete_reference(env, *(napi_ref *)ref);
    free(ref);
}

static napi_ref wrap_object(napi_env env, napi_value object)
{
    napi_ref *ref = malloc(sizeof *ref);
    napi_wrap(env, object, ref, finalize_wrapper, NULL, ref);
    return *ref;
}

FUNCTION(wrap)
{
    wrap_object(env, argument(env, call));
    return NULL;
}

FUNCTION(pin)
{
    napi_reference_ref(env, wrap_object(env, argument(env, call)), NULL); /* never unpinned */
    return NULL;
}

FUNCTION(delete_twice)
{
    napi_ref ref;
    napi_create_reference(env, argument(env, call), 1, &ref); /* made for two deletes */
    napi_delete_reference(env, ref);                          /* the first delete */
    napi_delete_reference(env, ref);                          /* the second delete */
    return NULL;
}

/* Gives whether the other reference is still good. */
FUNCTION(delete_stale)
{
    napi_ref ref, other;
    napi_value value = NULL;
    napi_create_reference(env, argument(env, call), 1, &ref);
    napi_delete_reference(env, ref);
    napi_create_reference(env, argument(env, call), 1, &other); /* the next owner */
    napi_delete_reference(env, ref);                            /* the stale delete */
    napi_get_reference_value(env, other, &value);
    napi_delete_reference(env, other);
    return value;
}

FUNCTION(unref_twice)
{
    napi_ref ref;
    const napi_extended_error_info *error;
    napi_create_reference(env, argument(env, call), 1, &ref);
    napi_reference_unref(env, ref, NULL); /* down to zero */
    napi_reference_unref(env, ref, NULL); /* below zero */
    napi_get_last_error_info(env, &error);
    napi_status status = error->error_code;
    napi_delete_reference(env, ref);
    return number(env, status);
}

FUNCTION(ref_deleted)
{
    napi_ref ref;
    napi_create_reference(env, argument(env, call), 1, &ref);
    napi_delete_reference(env, ref);
    napi_reference_ref(env, ref, NULL); /* after its delete */
    return NULL;
}

struct scratch_file {
    char path[4096];
    char *mapping;
};

static void remove_scratch_file(void *data)
{
    struct scratch_file *file = data;
    *file->mapping = 'X';
    unlink(file->path);
}

/* V8's own calls for a callback that runs inside a collection, as NAN's destructors do. */
#define FROM_V8(name) __asm__("_ZN2v8" name) __attribute__((weak))
void *globalize(void *isolate, void *address)
    FROM_V8("12api_internal18GlobalizeReferenceEPNS_8internal7IsolateEm");
void *globalize_in_20(void *isolate, void *handle)
    FROM_V8("12api_internal18GlobalizeReferenceEPNS_8internal7IsolateEPm");
void make_weak(void *handle, void *parameter, void (*callback)(void **info), int type)
    FROM_V8("12api_internal8MakeWeakEPmPvPFvRKNS_16WeakCallbackInfoIvEEENS_16WeakCallbackTypeE");
void dispose_global(void *handle) FROM_V8("12api_internal13DisposeGlobalEPm");
void *current_isolate(void) FROM_V8("7Isolate10GetCurrentEv");

static void *weak_handle;

static void on_collected(void **info)
{
    remove_scratch_file(info[1]);
    dispose_global(weak_handle);
}

/* The next full collection writes to the file's mapping, and removes it. */
FUNCTION(doom_file)
{
    static struct scratch_file file;
    napi_value owner;
    napi_get_value_string_utf8(env, argument(env, call), file.path, sizeof file.path, NULL);
    int fd = open(file.path, O_RDWR);
    file.mapping = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    napi_create_object(env, &owner);
    weak_handle = globalize ? globalize(current_isolate(), *(void **)owner)
                            : globalize_in_20(current_isolate(), owner);
    make_weak(weak_handle, &file, on_collected, 0);
    return owner;
}

#define EXPORT(name)                                            \
    {                                                           \
#name, NULL, name, NULL, NULL, NULL, napi_default, NULL \
    }

NAPI_MODULE_INIT()
{
    const napi_property_descriptor functions[] = {
        EXPORT(keep),         EXPORT(pair),        EXPORT(counts),      EXPORT(weaken),
        EXPORT(wrap),         EXPORT(pin),         EXPORT(doom_file),   EXPORT(delete_twice),
        EXPORT(delete_stale), EXPORT(unref_twice), EXPORT(ref_deleted),
    };
    napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
    return exports;
}
