/* Python's functions and classes as symbols, which last for good, and which of them are traced. */
#pragma once

#include "python/cpython.h"

struct function {
    struct hf_symbol symbol;
    bool is_traced;
};

/* Reads the patterns. */
bool functions_prepare(void);

/* Each is NULL without memory. */
struct function *function_of_code(PyCodeObject *code, PyObject *globals);
struct hf_symbol *symbol_of_type(PyTypeObject *type);
struct hf_symbol *symbol_of_callable(PyObject *callable);

/* If a pattern has matched nothing, records the names that the reader may find near it. */
void functions_offer_candidates(void);
