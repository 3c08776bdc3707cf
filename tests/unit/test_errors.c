/* Each thread answers for its own failures to get memory, and for those of its parallel loops. */
#include "support.h"

#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

static void *lack_memory(void *error)
{
    error_set(error, ERROR_MEMORY, OUT_OF_MEMORY);
    return NULL;
}

TEST(another_threads_failure_does_not_fail_this_one)
{
    uint64_t before = memory_failures();
    struct error theirs;
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, lack_memory, &theirs) == 0);
    pthread_join(thread, NULL);
    assert_true(error_is_memory(&theirs));
    assert_ok(check_memory_held(before, &problem));
}

/* The two tasks wait for each other, so that each is on its own thread. */
static bool fail_on_helper(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker, (void)index, (void)error;
    static atomic_int arrived;
    for (arrived++; arrived < 2;)
        sched_yield();
    if (!pthread_equal(*(pthread_t *)context, pthread_self()))
        note_memory_failure();
    return true;
}

TEST(a_failure_that_a_helper_passes_over_fails_the_caller)
{
    uint64_t before = memory_failures();
    assert_ok(parallel_for(2, 2, fail_on_helper, &(pthread_t){pthread_self()}, &problem));
    assert_false(check_memory_held(before, &problem));
    assert_int_equal(problem.code, ERROR_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_threads_failure_does_not_fail_this_one),
        cmocka_unit_test(a_failure_that_a_helper_passes_over_fails_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
