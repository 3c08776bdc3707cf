#include "base/ascending.h"

uint64_t ascending_high(const struct ascending *column, size_t index)
{
    size_t low = 0;
    size_t high = column->carries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (column->carries.at[middle] <= index)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint64_t)low << 32;
}

void ascending_free(struct ascending *column)
{
    array_free(&column->low);
    array_free(&column->carries);
}
