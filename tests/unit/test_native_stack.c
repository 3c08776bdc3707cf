/* The probe's unwinder, beside the C library's. */
#include "support.h"

#include <alloca.h>
#include <execinfo.h>
#include <holdfast/probe.h>
#include <pthread.h>
#include <stdlib.h>

#define MOST 200

static volatile size_t deepest;

__attribute__((noinline)) static void compare_unwinders(void)
{
    void *ours[MOST];
    void *theirs[MOST];
    size_t count = hf_native_stack(__builtin_return_address(0), ours, MOST, NULL);
    size_t their_count = (size_t)backtrace(theirs, MOST);
    size_t first = 0;
    while (first < their_count && theirs[first] != __builtin_return_address(0))
        first++;
    assert_int_equal(count, their_count - first);
    assert_memory_equal(ours, theirs + first, count * sizeof *ours);
    assert_int_equal(hf_native_stack(NULL, ours, 2, NULL), 2);
    assert_ptr_equal(ours[1], __builtin_return_address(0));
    deepest = count;
}

static int compare_on_the_way(const void *left, const void *right)
{
    compare_unwinders();
    return *(const char *)left - *(const char *)right;
}

/* Frames of many kinds: with alloca, large, and the C library's own. */
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(size_t depth)
{
    volatile char large[40000];
    char *varying = alloca(3 + depth * 24);
    large[depth] = varying[0] = varying[1] = varying[2] = (char)depth;
    if (depth)
        descend(depth - 1);
    else
        qsort(varying, 3, 1, compare_on_the_way);
    deepest += large[depth] != varying[0];
}

static void *descend_twice(void *unused)
{
    descend(9);
    descend(20);
    return unused;
}

static void agrees_with_backtrace(void **state)
{
    descend_twice(state);
    assert_true(deepest > 22);
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, descend_twice, NULL), 0);
        pthread_join(threads[i], NULL);
    }
}

static void gives_no_address_that_is_in_no_module(void **state)
{
    void *addresses[4];
    assert_int_equal(hf_native_stack(&state, addresses, 4, NULL), 0);
    assert_int_equal(hf_native_stack(NULL, NULL, 4, NULL), 0);
    assert_int_equal(hf_native_stack(NULL, addresses, 0, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_backtrace),
                                       cmocka_unit_test(gives_no_address_that_is_in_no_module)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
