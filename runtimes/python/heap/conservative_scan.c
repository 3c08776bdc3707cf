#include "python/heap/conservative_scan.h"

#include "python/heap/baseline.h"
#include "python/modules.h"

/* A docstring is known by a pointer to its characters. A sanitizer would object to the gaps between
 * variables. */
__attribute__((no_sanitize("address", "thread"))) static void mark_variables(void *context,
                                                                             struct variables range)
{
    struct object_scan *scan = context;
    for (void *const *word = range.begin; word < range.end; word++) {
        uintptr_t pointer = (uintptr_t)*word;
        if (pointer && !marks_of(scan, (void *)pointer))
            pointer -= sizeof(PyASCIIObject);
        if (pointer && marks_of(scan, (void *)pointer))
            *cell_at(&scan->cells, (void *)pointer, false) |= IS_IN_VARIABLE;
    }
}

void guess_from_variables(struct object_scan *scan)
{
    modules_visit_variables(mark_variables, scan);
}

static bool is_declared(const struct layout *layout, Py_ssize_t offset)
{
    for (size_t i = 0; i < layout->slot_count; i++)
        if (layout->slots[i].offset == offset)
            return true;
    return offset == layout->type->tp_dictoffset || offset == layout->type->tp_weaklistoffset;
}

bool guess_from_structs(struct object_scan *scan, struct table *members)
{
    for (size_t i = 0; i < scan->opaque.count; i++) {
        char *holder = scan->opaque.at[i];
        const struct layout *layout = layout_of(&scan->walker.layouts, Py_TYPE((PyObject *)holder));
        bool hides_some = !layout->traverse || layout->contents == HAS_UNTRAVERSED;
        for (size_t offset = sizeof(PyObject);
             hides_some && offset + sizeof(void *) <= layout->opaque_size;
             offset += sizeof(void *)) {
            PyObject *target = *(PyObject **)(holder + offset);
            if (!marks_of(scan, target) || is_immortal(target) ||
                count_unexplained(scan, target) <= 0 || is_declared(layout, (Py_ssize_t)offset))
                continue;
            uintptr_t *place = table_place(members, (uintptr_t)(holder + offset));
            if (!place)
                return false;
            *place = true;
            report_internal(&scan->walker, NULL, target);
        }
    }
    return !scan->walker.failed;
}

void walk_guesses(struct walker *walker, PyObject *object, const struct layout *layout,
                  const struct table *members)
{
    for (size_t offset = sizeof *object; offset < layout->opaque_size; offset += sizeof(void *)) {
        PyObject *const *member = (PyObject **)((char *)object + offset);
        if (table_get(members, (uintptr_t)member))
            report_internal(walker, name_for_unnamed(*member), *member);
    }
}
