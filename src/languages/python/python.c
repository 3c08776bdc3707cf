#include "languages/python/python.h"

#include <stdio.h>
#include <string.h>

/* The built-in types, and the parts of the standard library that keep tables or run threads. */
static const char RUNTIME[] =
    " NoneType bool builtin_function_or_method bytearray bytes cell code complex coroutine dict "
    "float frame frozenset function generator getset_descriptor globals int list mappingproxy "
    "member_descriptor method method_descriptor module object property set str traceback tuple "
    "type "
    "wrapper_descriptor _abc _frozen_importlib _frozen_importlib_external _io _thread abc asyncio "
    "builtins collections concurrent contextlib encodings enum functools importlib linecache "
    "multiprocessing queue re runpy selectors socket socketserver sys threading typing weakref ";

/* Also asked of a frame's module. NumPy's own tables are a megabyte that native code holds. */
static bool is_runtime_class(const char *class_name)
{
    char word[48];
    snprintf(word, sizeof word, " %.*s ", (int)MIN(strcspn(class_name, "."), 40), class_name);
    return *class_name == '(' || strstr(RUNTIME, word) ||
           (starts_with(class_name, "numpy.") && strcmp(class_name, "numpy.ndarray") != 0);
}

static const char *short_name(const char *class_name)
{
    const char *dot = strrchr(class_name, '.');
    return dot ? dot + 1 : class_name;
}

bool python_is_a(const struct heap *heap, uint32_t node, const char *class_name)
{
    return heap_is_object(heap, node) && strcmp(heap_class_name(heap, node), class_name) == 0;
}

/* A module's name stands for its globals. Any other is a global of the main module, if it has it.
 */
static uint32_t find_global(struct inspector *inspector, const char *name)
{
    uint32_t main = generic_find_global(inspector, "__main__");
    uint32_t found =
        inspect_reference(inspector, inspect_reference(inspector, main, "__dict__"), name);
    found = found == NONE ? generic_find_global(inspector, name) : found;
    return python_is_a(inspector->heap, found, "module")
               ? inspect_reference(inspector, found, "__dict__")
               : found;
}

const struct language PYTHON = {
    .name = "python",
    GENERIC_MEMBERS,
    .redaction = &PYTHON_REDACTION,
    .counts_references = true,
    .is_runtime_class = is_runtime_class,
    .short_name = short_name,
    .add_label = python_add_label,
    .read_holder = python_read_holder,
    .detectors = PYTHON_DETECTORS,
    .find_global = find_global,
    .refine_holder = python_refine_holder,
    .find_off_heap = python_find_off_heap,
    .owner_of_file = python_owner_of_file,
    .find_owners = python_find_owners,
};
