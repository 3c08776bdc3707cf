#include "python/heap/object_scan.h"

#include "python/blocks.h"
#include "python/heap/callbacks.h"
#include "python/heap/frames.h"
#include "python/recorder.h"

#define MOST_IN_CELL (UINT16_MAX / ONE_REFERENCE)

/* The collector's lists: three generations, and what gc.freeze() has set aside. */
static PyGC_Head *lists[NUM_GENERATIONS + 1];

bool object_scan_prepare(void)
{
    /* Where they are in the interpreter's state may change in a patch release, but a new object is
     * always the last of the youngest. */
    OWNED *newest = PyList_New(0);
    if (!newest)
        return false;
    struct gc_generation *young = (struct gc_generation *)_PyGCHead_NEXT(_Py_AS_GC(newest));
    for (int i = 0; i < NUM_GENERATIONS; i++)
        lists[i] = &young[i].head;
    lists[NUM_GENERATIONS] =
        (PyGC_Head *)((PyGC_Head **)&young[NUM_GENERATIONS] + !PYTHON_FROM(14));
    return layouts_prepare();
}

static bool is_leaf(PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyBytes_Type;
}

static uint16_t *find(struct object_scan *scan, PyObject *object)
{
    uint16_t *cell = cell_at(&scan->cells, object, true);
    if (cell && !*cell) {
        *cell = scan->first_marks | ((uintptr_t)object % CELL_BYTES ? MISALIGNED : 0);
        scan->walker.failed |= !is_leaf(object) && !pointers_push(&scan->waiting, object);
    }
    scan->walker.failed |= !cell;
    return cell;
}

static void count_reference(struct walker *walker, const struct reference *reference)
{
    struct object_scan *scan = (struct object_scan *)walker;
    uint16_t *cell = reference->traits & WEAK ? NULL : find(scan, reference->target);
    if (!cell)
        return;
    *cell |= (reference->traits & TO_PART ? IS_PART : 0) |
             (reference->traits & TO_GLOBALS ? IS_GLOBALS : 0);
    if (reference->traits & UNCOUNTED)
        return;
    if (*cell / ONE_REFERENCE == MOST_IN_CELL) {
        uintptr_t *more = table_place(&scan->overflow, (uintptr_t)reference->target);
        walker->failed |= !more;
        *(more ? more : &(uintptr_t){0}) += MOST_IN_CELL;
        *cell %= ONE_REFERENCE;
    }
    *cell += ONE_REFERENCE;
}

Py_ssize_t object_scan_references_to(struct object_scan *scan, PyObject *object)
{
    return marks_of(scan, object) / ONE_REFERENCE +
           (Py_ssize_t)table_get(&scan->overflow, (uintptr_t)object);
}

static void note_thread_dict(struct walker *walker, PyObject *dict)
{
    uintptr_t *place = table_place(&((struct object_scan *)walker)->thread_dicts, (uintptr_t)dict);
    walker->failed |= !place;
    if (place)
        *place = true;
}

static void follow_waiting(struct object_scan *scan)
{
    while (scan->waiting.count && !scan->walker.failed) {
        PyObject *object = scan->waiting.at[--scan->waiting.count];
        const struct layout *layout = layout_of(&scan->walker.layouts, Py_TYPE(object));
        if (!layout || (layout->opaque_size && !pointers_push(&scan->opaque, object))) {
            scan->walker.failed = true;
            return;
        }
        walk_object(&scan->walker, object, layout);
        if (layout->contents == HAS_THREAD_DICTS)
            visit_thread_dicts(&scan->walker, object, layout, note_thread_dict);
    }
}

PyThreadState *next_thread(PyThreadState *thread)
{
    do
        thread = thread ? PyThreadState_Next(thread)
                        : PyInterpreterState_ThreadHead(PyInterpreterState_Get());
    while (thread && !top_frame(thread) && !thread->dict &&
           thread->native_thread_id != (unsigned long)program_id());
    return thread;
}

void walk_modules(struct walker *walker)
{
    PyObject *modules = PySys_GetObject("modules");
    PyObject *name, *module;
    for (Py_ssize_t at = 0; modules && PyDict_Next(modules, &at, &name, &module);)
        if (module != Py_None)
            report(walker, (struct reference){module, HF_ROOT_GLOBAL, UNCOUNTED, .key = name});
}

static void find_tracked(struct object_scan *scan)
{
    for (size_t i = 0; i < Py_ARRAY_LENGTH(lists); i++) {
        for (PyGC_Head *link = _PyGCHead_NEXT(lists[i]); link != lists[i];
             link = _PyGCHead_NEXT(link)) {
            if (Py_REFCNT((PyObject *)(link + 1)))
                find(scan, (PyObject *)(link + 1));
            follow_waiting(scan);
        }
    }
}

/* The least that its block must have; 0 for a type whose instances are not looked for. */
static size_t size_in_block(PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    if (type == &PyUnicode_Type)
        return PyUnicode_IS_COMPACT(object) && (size_t)PyUnicode_GET_LENGTH(object) <= UINT32_MAX
                   ? (size_t)((char *)PyUnicode_DATA(object) - (char *)object) +
                         (size_t)PyUnicode_GET_LENGTH(object) * PyUnicode_KIND(object)
                   : 0;
    if (type == &PyLong_Type)
        return sizeof(PyVarObject);
    if (type == &PyBytes_Type || type == &PyTuple_Type)
        return (size_t)Py_SIZE(object) <= PY_SSIZE_T_MAX / sizeof object
                   ? (size_t)(type->tp_basicsize + Py_SIZE(object) * type->tp_itemsize)
                   : 0;
    return type->tp_itemsize || PyUnicode_Check(object) ? 0 : (size_t)type->tp_basicsize;
}

/* An object on a free list has a count of 0, or a pointer in its place. A buffer may still have
 * most of a dead object in it, so everything must fit. */
static bool looks_alive(struct object_scan *scan, char *block, size_t size, size_t header_size)
{
    PyObject *object = (PyObject *)(block + header_size);
    if (size < header_size + sizeof *object ||
        *(uintptr_t *)object - 1 >= LARGEST_PLAUSIBLE_COUNT || marks_of(scan, object))
        return false;
    PyTypeObject *type = Py_TYPE(object);
    if (!marks_of(scan, type) || !PyType_Check(type) ||
        _PyType_PreHeaderSize(type) != header_size ||
        size < header_size + Py_MIN((size_t)type->tp_basicsize, sizeof(PyASCIIObject)) -
                   (type == &PyLong_Type ? sizeof object : 0) ||
        (header_size && _PyGCHead_NEXT((PyGC_Head *)block)))
        return false;
    size_t needed = size_in_block(object);
    return needed && header_size + needed <= size &&
           (type->tp_itemsize || type == &PyUnicode_Type ||
            size - header_size - needed < CELL_BYTES);
}

/* What the collector does not track, and nothing refers to, shows only as a block of memory. */
static void find_in_block(void *context, char *block, size_t size)
{
    struct object_scan *scan = context;
    PyObject *second = (PyObject *)(block + sizeof(PyGC_Head));
    if (looks_alive(scan, block, size, 0))
        find(scan, (PyObject *)block);
    else if (looks_alive(scan, block, size, sizeof(PyGC_Head)) && PyDict_CheckExact(second))
        find(scan, second);
    follow_waiting(scan);
}

/* A tuple that was resized leaves a copy behind, so its items must be objects that are known. */
static void find_in_tuple_block(void *context, char *block, size_t size)
{
    struct object_scan *scan = context;
    PyObject *tuple = (PyObject *)(block + sizeof(PyGC_Head));
    if (!looks_alive(scan, block, size, sizeof(PyGC_Head)) || !PyTuple_CheckExact(tuple))
        return;
    for (Py_ssize_t i = 0; i < Py_SIZE(tuple); i++)
        if (!marks_of(scan, PyTuple_GET_ITEM(tuple, i)))
            return;
    find(scan, tuple);
    follow_waiting(scan);
}

static void find_types(struct object_scan *scan)
{
    const struct table *types = &scan->walker.layouts.by_type;
    for (size_t known = 0; known != types->count && !scan->walker.failed;) {
        known = types->count;
        for (size_t i = 0; i < types->capacity; i++)
            if (types->rows[i].key)
                find(scan, (PyObject *)types->rows[i].key);
        follow_waiting(scan);
    }
}

bool object_scan_take(struct object_scan *scan)
{
    scan->walker.on_reference = count_reference;
    scan->first_marks = FOUND | REACHED;
    walk_modules(&scan->walker);
    walk_callbacks(&scan->walker);
    for (PyThreadState *thread = NULL; (thread = next_thread(thread));)
        walk_thread(&scan->walker, thread);
    follow_waiting(scan);
    scan->first_marks = FOUND;
    find_tracked(scan);
    blocks_visit(find_in_block, scan);
    blocks_visit(find_in_tuple_block, scan);
    find_types(scan);
    return !scan->walker.failed;
}

void object_scan_free(struct object_scan *scan)
{
    walker_free(&scan->walker);
    cells_free(&scan->cells);
    table_free(&scan->overflow);
    table_free(&scan->thread_dicts);
    pointers_free(&scan->waiting);
    pointers_free(&scan->opaque);
}
