#include "python/heap/census.h"

#include "python/blocks.h"
#include "python/heap/frames.h"

#define MOST_IN_CELL (UINT16_MAX / ONE_REFERENCE)

/* No real count is larger, and no pointer smaller. */
#define LARGEST_PLAUSIBLE_COUNT (1 << 21)

/* The collector's lists: three generations, and what gc.freeze() has set aside. */
static PyGC_Head *lists[NUM_GENERATIONS + 1];

bool census_prepare(void)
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

static uint16_t *find(struct census *census, PyObject *object)
{
    uint16_t *cell = cell_at(&census->cells, object, true);
    if (cell && !*cell) {
        *cell = census->first_marks | ((uintptr_t)object % CELL_BYTES ? MISALIGNED : 0);
        census->walker.failed |= !is_leaf(object) && !pointers_push(&census->waiting, object);
    }
    census->walker.failed |= !cell;
    return cell;
}

static void count_reference(struct walker *walker, const struct reference *reference)
{
    struct census *census = (struct census *)walker;
    uint16_t *cell = reference->traits & WEAK ? NULL : find(census, reference->target);
    if (!cell)
        return;
    *cell |= (reference->traits & TO_PART ? IS_PART : 0) |
             (reference->traits & TO_GLOBALS ? IS_GLOBALS : 0);
    if (reference->traits & UNCOUNTED)
        return;
    if (*cell / ONE_REFERENCE == MOST_IN_CELL) {
        uintptr_t *more = table_place(&census->overflow, (uintptr_t)reference->target);
        walker->failed |= !more;
        *(more ? more : &(uintptr_t){0}) += MOST_IN_CELL;
        *cell %= ONE_REFERENCE;
    }
    *cell += ONE_REFERENCE;
}

Py_ssize_t census_references_to(struct census *census, PyObject *object)
{
    return marks_of(census, object) / ONE_REFERENCE +
           (Py_ssize_t)table_get(&census->overflow, (uintptr_t)object);
}

static void follow_waiting(struct census *census)
{
    while (census->waiting.count && !census->walker.failed) {
        PyObject *object = census->waiting.at[--census->waiting.count];
        const struct layout *layout = layout_of(&census->walker.layouts, Py_TYPE(object));
        if (!layout || (layout->opaque_size && !pointers_push(&census->opaque, object)))
            census->walker.failed = true;
        else
            walk_object(&census->walker, object, layout);
    }
}

PyThreadState *next_thread(PyThreadState *thread)
{
    do
        thread = thread ? PyThreadState_Next(thread)
                        : PyInterpreterState_ThreadHead(PyInterpreterState_Get());
    while (thread && !top_frame(thread) && !thread->dict &&
           thread->native_thread_id != (unsigned long)getpid());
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

static void find_tracked(struct census *census)
{
    for (size_t i = 0; i < Py_ARRAY_LENGTH(lists); i++) {
        for (PyGC_Head *link = _PyGCHead_NEXT(lists[i]); link != lists[i];
             link = _PyGCHead_NEXT(link)) {
            if (Py_REFCNT((PyObject *)(link + 1)))
                find(census, (PyObject *)(link + 1));
            follow_waiting(census);
        }
    }
}

/* An object on a free list has a count of 0, or a pointer in its place. */
static bool looks_alive(struct census *census, PyObject *object, size_t size, size_t header_size)
{
    if (size < header_size + sizeof *object || *(uintptr_t *)object - 1 >= LARGEST_PLAUSIBLE_COUNT)
        return false;
    PyTypeObject *type = Py_TYPE(object);
    return marks_of(census, type) && PyType_Check(type) &&
           _PyType_PreHeaderSize(type) == header_size &&
           size >= header_size + Py_MIN((size_t)type->tp_basicsize, 4 * sizeof(void *)) -
                       (type == &PyLong_Type ? sizeof(void *) : 0) &&
           (!header_size || type == &PyTuple_Type || type == &PyDict_Type);
}

/* What the collector does not track, and nothing refers to, shows only as a block of memory. */
static bool find_in_block(void *context, char *block, size_t size)
{
    struct census *census = context;
    for (size_t header = 0; header <= sizeof(PyGC_Head); header += sizeof(PyGC_Head)) {
        PyObject *object = (PyObject *)(block + header);
        if (!marks_of(census, object) && looks_alive(census, object, size, header))
            find(census, object);
    }
    follow_waiting(census);
    return true;
}

static void find_types(struct census *census)
{
    const struct table *types = &census->walker.layouts.by_type;
    for (size_t known = 0; known != types->count && !census->walker.failed;) {
        known = types->count;
        for (size_t i = 0; i < types->capacity; i++)
            if (types->rows[i].key)
                find(census, (PyObject *)types->rows[i].key);
        follow_waiting(census);
    }
}

bool census_take(struct census *census)
{
    census->walker.on_reference = count_reference;
    census->first_marks = FOUND | REACHED;
    walk_modules(&census->walker);
    for (PyThreadState *thread = NULL; (thread = next_thread(thread));)
        walk_thread(&census->walker, thread);
    follow_waiting(census);
    census->first_marks = FOUND;
    find_tracked(census);
    census->walker.failed |= !blocks_visit(find_in_block, census);
    find_types(census);
    return !census->walker.failed;
}

void census_free(struct census *census)
{
    walker_free(&census->walker);
    cells_free(&census->cells);
    table_free(&census->overflow);
    pointers_free(&census->waiting);
    pointers_free(&census->opaque);
}
