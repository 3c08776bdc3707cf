#include "formats/jvm/primitives.h"

const struct value_type JVM_PRIMITIVES[8] = {
    {"boolean", VALUE_BOOLEAN, 1, HF_BOOLEAN}, {"char", VALUE_CHARACTER, 2, HF_CHAR},
    {"float", VALUE_REAL, 4, HF_FLOAT},        {"double", VALUE_REAL, 8, HF_DOUBLE},
    {"byte", VALUE_INTEGER, 1, HF_BYTE},       {"short", VALUE_INTEGER, 2, HF_SHORT},
    {"int", VALUE_INTEGER, 4, HF_INT},         {"long", VALUE_INTEGER, 8, HF_LONG},
};

const struct value_type *jvm_primitive(uint64_t letter)
{
    for (size_t i = 0; i < COUNT_OF(JVM_PRIMITIVES); i++)
        if (JVM_PRIMITIVES[i].reported_as == letter)
            return &JVM_PRIMITIVES[i];
    return NULL;
}
