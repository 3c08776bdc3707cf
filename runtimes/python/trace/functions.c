#include "python/trace/functions.h"

#include "common/notes.h"
#include "python/names.h"
#include "python/recorder.h"

#include <fnmatch.h>
#include <search.h>

#if !PYTHON_FROM(12)
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#endif

static struct pattern {
    const char *text;
    bool has_matched;
} patterns[LONGEST_LIST / 2 + 1];

static size_t pattern_count;
static size_t matched_count;
static Py_ssize_t extra_index;
static void *tree;

bool functions_prepare(void)
{
    static char list[LONGEST_LIST + 1];
    memcpy(list, recorder.settings.trace, sizeof list);
    for (char *rest = list, *text; (text = strsep(&rest, ","));) {
        if (!*text)
            continue;
        patterns[pattern_count++].text = text;
        note_pattern(recorder.recording, text, false, false);
    }
    return (extra_index = PyUnstable_Eval_RequestCodeExtraIndex(NULL)) >= 0;
}

static bool matches(int module_length, const char *module, const char *name)
{
    char whole[2 * LONGEST_NAME];
    bool has_match = false;
    snprintf(whole, sizeof whole, "%.*s.%s", module_length, module, name);
    for (struct pattern *pattern = patterns; pattern < patterns + pattern_count; pattern++) {
        if (fnmatch(pattern->text, whole, FNM_NOESCAPE) != 0)
            continue;
        if (!pattern->has_matched)
            note_pattern(recorder.recording, pattern->text, false, true);
        matched_count += !pattern->has_matched;
        has_match = pattern->has_matched = true;
    }
    return has_match;
}

/* The main module also goes by its file's name. */
static bool is_traced(const struct hf_symbol *symbol)
{
    const char *file = strrchr(symbol->file, '/') ? strrchr(symbol->file, '/') + 1 : symbol->file;
    bool by_file = strcmp(symbol->class_name, "__main__") == 0 &&
                   matches((int)strcspn(file, "."), file, symbol->name);
    return matches(LONGEST_NAME, symbol->class_name, symbol->name) || by_file;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct hf_symbol *a = left;
    const struct hf_symbol *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->class_name, b->class_name);
    return order ? order : strcmp(a->file, b->file);
}

/* Code that is compiled again and again still has one. Only Python's functions have files. */
static struct function *keep(const char *module, const char *name, const char *file)
{
    struct hf_symbol key = {module ? module : "", name ? name : "", file ? file : "", 0};
    struct function **found = tfind(&key, &tree, compare_symbols);
    if (found)
        return *found;
    struct function *made =
        calloc(1, sizeof *made + strlen(key.class_name) + strlen(key.name) + strlen(key.file) + 3);
    if (!made)
        return NULL;
    char *text = (char *)(made + 1);
    made->symbol.class_name = text;
    made->symbol.name = text = stpcpy(text, key.class_name) + 1;
    made->symbol.file = text = stpcpy(text, key.name) + 1;
    stpcpy(text, key.file);
    made->is_traced = file && is_traced(&key);
    if (tsearch(made, &tree, compare_symbols))
        return made;
    free(made);
    return NULL;
}

struct function *function_of_code(PyCodeObject *code, PyObject *globals)
{
    void *known = NULL;
    PyUnstable_Code_GetExtra((PyObject *)code, extra_index, &known);
    if (known)
        return known;
    name_buffer module, name, file;
    struct function *function =
        keep(text_of(module_name(globals), module), text_of(code->co_qualname, name),
             text_of(code->co_filename, file));
    if (function && PyUnstable_Code_SetExtra((PyObject *)code, extra_index, function))
        PyErr_Clear();
    return function;
}

struct hf_symbol *symbol_of_type(PyTypeObject *type)
{
    name_buffer name;
    return (struct hf_symbol *)keep(type_name(type, name), NULL, NULL);
}

struct hf_symbol *symbol_of_callable(PyObject *callable)
{
    name_buffer name;
    callable = PyMethod_Check(callable) ? PyMethod_GET_FUNCTION(callable) : callable;
    if (PyFunction_Check(callable))
        return (struct hf_symbol *)function_of_code((PyCodeObject *)PyFunction_GET_CODE(callable),
                                                    PyFunction_GET_GLOBALS(callable));
    if (PyCFunction_Check(callable)) {
        const PyCFunctionObject *builtin = (PyCFunctionObject *)callable;
        return (struct hf_symbol *)keep(builtin->m_module || !builtin->m_self
                                            ? text_of(builtin->m_module, name)
                                            : type_name(Py_TYPE(builtin->m_self), name),
                                        builtin->m_ml->ml_name, NULL);
    }
    if (Py_IS_TYPE(callable, &PyMethodDescr_Type))
        return (struct hf_symbol *)keep(type_name(PyDescr_TYPE(callable), name),
                                        ((PyMethodDescrObject *)callable)->d_method->ml_name, NULL);
    return PyType_Check(callable)
               ? symbol_of_type((PyTypeObject *)callable)
               : (struct hf_symbol *)keep(type_name(Py_TYPE(callable), name), "__call__", NULL);
}

static void offer(const void *node, VISIT visit, UNUSED int depth)
{
    const struct hf_symbol *symbol = *(struct hf_symbol *const *)node;
    if ((visit != leaf && visit != postorder) || !*symbol->file)
        return;
    note_candidate(recorder.recording, symbol->class_name,
                   strcmp(symbol->name, "<module>") == 0 ? NULL : symbol->name, false);
}

void functions_offer_candidates(void)
{
    if (matched_count < pattern_count)
        twalk(tree, offer);
}
