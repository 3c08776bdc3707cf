#include "python/heap/snapshot.h"

#include "python/allocs/sampling.h"
#include "python/heap/baseline.h"
#include "python/heap/callbacks.h"
#include "python/heap/conservative_scan.h"
#include "python/heap/describe.h"
#include "python/heap/frames.h"
#include "python/heap/made.h"
#include "python/recorder.h"

/* Any interpreter has interned more strings than this by the time that it runs code. */
#define FEWEST_INTERNED 500

struct scribe {
    struct walker walker;
    struct object_scan scan;
    struct wording wording;
    struct table guessed_members;
    hf_sink *sink;
    bool was_collecting;
};

static void write_reference(struct walker *walker, const struct reference *reference)
{
    struct scribe *scribe = (struct scribe *)walker;
    struct hf_edge edge = HF_EDGE_INIT;
    name_buffer name;
    if (reference->traits & UNSPOKEN ||
        (reference->traits & WEAK && !marks_of(&scribe->scan, reference->target)))
        return;
    edge.kind = reference->kind;
    edge.strength = reference->traits & WEAK ? HF_WEAK : HF_STRONG;
    edge.target = (uintptr_t)reference->target;
    edge.index = reference->index_plus_one - 1;
    edge.name = reference->key ? text_of(reference->key, name) : reference->name;
    if (reference->key && !edge.name) {
        int overflow = 0;
        edge.key = (uintptr_t)reference->key;
        if (PyLong_CheckExact(reference->key))
            edge.index = PyLong_AsLongLongAndOverflow(reference->key, &overflow);
    }
    hf_report_edge(scribe->sink, &edge);
}

static void write_frame(struct walker *walker, frame_t *frame, int depth)
{
    PyCodeObject *code = frame_code(frame);
    name_buffer module, method, file;
    hf_report_frame(
        ((struct scribe *)walker)->sink,
        &(struct hf_frame){sizeof(struct hf_frame), depth,
                           PyCode_Addr2Line(code, frame_location(frame)), frame_location(frame),
                           text_of(module_name(frame->f_globals), module),
                           text_of(code->co_qualname, method), text_of(code->co_filename, file)});
}

/* A stale slot could hide a leak, so only what a loop or a `with` keeps there is believed. */
static void write_if_temporary(struct walker *walker, PyObject *pointer)
{
    struct object_scan *scan = &((struct scribe *)walker)->scan;
    uint16_t marks = marks_of(scan, pointer);
    if (!marks || marks & (REACHED | IS_TEMPORARY) || count_unexplained(scan, pointer) != 1 ||
        !(PyIter_Check(pointer) || PyMethod_Check(pointer) || PyCFunction_Check(pointer)))
        return;
    *cell_at(&scan->cells, pointer, false) |= IS_TEMPORARY;
    write_reference(walker, &(struct reference){.target = pointer, HF_ROOT_STACK_LOCAL});
}

static bool write_if_root(void *context, char *address, uint16_t cell)
{
    struct scribe *scribe = context;
    PyObject *object = object_in_cell(address, cell);
    Py_ssize_t unexplained = cell & IS_TEMPORARY ? 0 : count_unexplained(&scribe->scan, object);
    if (count_suspicious(object, cell, unexplained))
        write_reference(&scribe->walker, &(struct reference){.target = object, HF_ROOT_JNI_GLOBAL});
    else if (unexplained > 0 && !(cell & REACHED) &&
             !(is_immortal(object) && !PyType_Check(object) && cell >= ONE_REFERENCE))
        write_reference(&scribe->walker, &(struct reference){.target = object, HF_ROOT_OTHER});
    return true;
}

static hf_status outcome(const struct scribe *scribe)
{
    return scribe->walker.failed ? HF_NO_MEMORY : HF_OK;
}

/* Before the scan, which takes memory of its own. */
static void report_process(const struct scribe *scribe, hf_sink *sink)
{
    report_figure(sink, scribe->was_collecting ? "collector_on" : "collector_off", 1);
    char line[128];
    /* A copy has not touched the files that the program has. */
    snprintf(line, sizeof line, "/proc/%d/statm", recorder.original);
    FILE *file = fopen(recorder.original ? line : "/proc/self/statm", "re");
    if (!file)
        return;
    char *at = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    if (!at)
        return;
    int64_t resident = strtoll(at, &at, 10);
    int64_t shared = strtoll(at, NULL, 10);
    report_figure(sink, "resident_bytes", resident * getpagesize());
    report_figure(sink, "anonymous_bytes", (resident - shared) * getpagesize());
}

static hf_status roots(void *context, hf_sink *sink)
{
    struct scribe *scribe = context;
    report_process(scribe, sink);
    if (!object_scan_take(&scribe->scan) || !baseline_assume(&scribe->scan) ||
        !guess_from_structs(&scribe->scan, &scribe->guessed_members))
        return HF_NO_MEMORY;
    guess_from_variables(&scribe->scan);
    scribe->sink = sink;
    walk_modules(&scribe->walker);
    walk_callbacks(&scribe->walker);
    for (PyThreadState *thread = NULL; (thread = next_thread(thread));) {
        name_buffer name;
        hf_report_thread(sink, &(struct hf_thread){sizeof(struct hf_thread),
                                                   (int64_t)thread->native_thread_id, 0,
                                                   thread_name(thread, name)});
        walk_thread(&scribe->walker, thread);
    }
    scribe->walker.failed |= !cells_visit(&scribe->scan.cells, write_if_root, scribe) ||
                             !report_samples(&scribe->scan, sink);
    return outcome(scribe);
}

static bool is_globals(struct scribe *scribe, PyObject *object)
{
    return PyDict_CheckExact(object) && marks_of(&scribe->scan, object) & IS_GLOBALS;
}

static void walk_as_attributes(struct walker *walker, PyObject *dict)
{
    walk_entries(walker, dict, HF_REF_FIELD);
}

/* The interpreter's table of interned strings has each as its own key and value. */
static bool is_intern_table(struct scribe *scribe, PyObject *object)
{
    PyObject *key, *value;
    if (!PyDict_CheckExact(object) || PyDict_GET_SIZE(object) < FEWEST_INTERNED ||
        marks_of(&scribe->scan, object) & REACHED)
        return false;
    for (Py_ssize_t at = 0; PyDict_Next(object, &at, &key, &value);)
        if (key != value || !PyUnicode_Check(key) || !PyUnicode_CHECK_INTERNED(key))
            return false;
    return true;
}

/* It keeps no string alive, and so is shown as holding only those that nothing else has. */
static void walk_intern_table(struct scribe *scribe, PyObject *table)
{
    PyObject *string;
    for (Py_ssize_t at = 0; PyDict_Next(table, &at, &string, NULL);)
        if (object_scan_references_to(&scribe->scan, string) <= 2)
            report(&scribe->walker, (struct reference){.target = string, HF_REF_KEY});
}

static hf_status references(void *context, hf_id id, hf_sink *sink)
{
    struct scribe *scribe = context;
    PyObject *object = (PyObject *)id;
    const struct layout *layout = layout_of(&scribe->walker.layouts, Py_TYPE(object));
    scribe->sink = sink;
    if (is_globals(scribe, object)) {
        walk_as_attributes(&scribe->walker, object);
    } else if (is_intern_table(scribe, object)) {
        walk_intern_table(scribe, object);
    } else if (layout &&
               !(layout->contents == HAS_DICT && table_get(&scribe->scan.thread_dicts, id))) {
        if (layout->contents == HAS_THREAD_DICTS)
            visit_thread_dicts(&scribe->walker, object, layout, walk_as_attributes);
        walk_object(&scribe->walker, object, layout);
        walk_guesses(&scribe->walker, object, layout, &scribe->guessed_members);
    }
    return outcome(scribe);
}

static hf_status describe(void *context, hf_id id, struct hf_object *described)
{
    struct scribe *scribe = context;
    PyObject *object = (PyObject *)id;
    const struct layout *layout = layout_of(&scribe->walker.layouts, Py_TYPE(object));
    if (!layout)
        return HF_NO_MEMORY;
    describe_object(object, &scribe->walker.layouts, layout, &scribe->wording, described);
    if (is_globals(scribe, object))
        describe_globals(object, &scribe->wording, described);
    return HF_OK;
}

static hf_status values(void *context, hf_id id, hf_sink *sink)
{
    struct scribe *scribe = context;
    const struct layout *layout = layout_of(&scribe->walker.layouts, Py_TYPE((PyObject *)id));
    if (!layout)
        return HF_NO_MEMORY;
    report_value((PyObject *)id, layout, &scribe->wording, sink);
    return HF_OK;
}

static bool write_object(void *sink, char *address, uint16_t cell)
{
    return cell & IS_PART || hf_report_object(sink, (uintptr_t)object_in_cell(address, cell));
}

/* If the probe has had enough, it keeps its own reason. */
static hf_status objects(void *context, hf_sink *sink)
{
    return cells_visit(&((struct scribe *)context)->scan.cells, write_object, sink) ? HF_OK
                                                                                    : HF_NO_MEMORY;
}

static void release(void *context)
{
    struct scribe *scribe = context;
    object_scan_free(&scribe->scan);
    walker_free(&scribe->walker);
    table_free(&scribe->guessed_members);
    free(scribe);
}

hf_status snapshot_write(const char *path, int fd)
{
    static const struct hf_binding BINDING = {sizeof BINDING, roots,   references,        describe,
                                              values,         objects, .release = release};
    struct scribe *scribe = calloc(1, sizeof *scribe);
    hf_heap *heap = NULL;
    if (!scribe || hf_heap_create(&BINDING, scribe, &heap) != HF_OK) {
        free(scribe);
        return HF_NO_MEMORY;
    }
    scribe->walker =
        (struct walker){write_reference, write_frame, write_if_temporary, .enters_parts = true};
    /* Before 3.12 any allocation may start a collection, and an error in `__sizeof__` is one. */
    bool was_collecting = scribe->was_collecting = PyGC_Disable();
    sampling_pause();
    hf_status status = hf_snapshot(
        heap, &(struct hf_snapshot_options){sizeof(struct hf_snapshot_options), path,
                                            runtime_name(), "python", fd, recorder.original});
    int cause = errno;
    if (was_collecting)
        PyGC_Enable();
    hf_close(heap);
    sampling_resume();
    errno = cause;
    return status;
}
