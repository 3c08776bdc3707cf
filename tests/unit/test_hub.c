#include "support.h"

#include <holdfast/probe.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEEPEST 200
#define EVERYTHING 0x7ffU

static struct hf_symbol methods[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}};
enum { A, B, C, D };

/* A runtime's thread: its real stack, and the exception that is pending on it. */
struct runner {
    hf_hub *hub;
    hf_strand *strand;
    struct hf_symbol *stack[DEEPEST];
    size_t depth;
    void *exception;
};

static size_t list_frames(void *context, struct hf_symbol **listed, size_t most)
{
    const struct runner *runner = context;
    for (size_t i = 0; i < MIN(most, runner->depth); i++)
        listed[i] = runner->stack[runner->depth - 1 - i];
    return runner->depth;
}

static void report(struct runner *runner, hf_happening kind, struct hf_symbol *method)
{
    if (hf_wanted(runner->hub, kind))
        hf_dispatch(runner->strand, &(struct hf_notice)HF_NOTICE_INIT(kind, method));
}

static void enter(struct runner *runner, int method)
{
    runner->stack[runner->depth++] = &methods[method];
    report(runner, HF_ENTERED, &methods[method]);
}

static void leave(struct runner *runner)
{
    report(runner, HF_EXITED, runner->stack[runner->depth - 1]);
    runner->depth--;
}

static void open_strand(struct runner *runner, hf_hub *hub, int64_t id)
{
    struct hf_thread thread = {sizeof thread, id, 0, "runner"};
    *runner = (struct runner){.hub = hub};
    assert_int_equal(hf_strand_open(hub, &thread, runner, &runner->strand), HF_OK);
}

static void start_with(struct runner *runner, struct hf_hub_options options)
{
    hf_hub *hub = NULL;
    options.size = sizeof options;
    options.list_frames = list_frames;
    assert_int_equal(hf_hub_open(&options, &hub), HF_OK);
    open_strand(runner, hub, 0);
}

static void start(struct runner *runner)
{
    start_with(runner, (struct hf_hub_options){0});
}

/* What it hears, as words: `+a` entered, `-a` exited, `!a` unwound, `.a` else; `*` if synthetic. */
struct diary {
    char text[4096];
    hf_listener *listener;
    int releases;
    void (*then)(struct diary *diary, const struct hf_notice *notice);
    struct runner *runner;
    struct diary *other;
};

static void append(char *text, const char *first, const char *second, const char *third)
{
    sprintf(text + strlen(text), "%s%s%s ", first, second, third);
}

static void note(void *context, const struct hf_thread *thread, const struct hf_notice *notice)
{
    static const char *const SIGNS[] = {[HF_ENTERED] = "+", [HF_EXITED] = "-", [HF_UNWOUND] = "!"};
    struct diary *diary = context;
    assert_string_equal(thread->name, "runner");
    assert_int_equal(diary->releases, 0);
    append(diary->text, notice->kind & HF_CALLS ? SIGNS[notice->kind] : ".", notice->method->name,
           notice->synthetic ? "*" : "");
    if (diary->then)
        diary->then(diary, notice);
}

static void count_release(void *context)
{
    ((struct diary *)context)->releases++;
}

static void listen_to(hf_hub *hub, uint32_t kinds, struct diary *diary)
{
    struct hf_listener_options options = {sizeof options, kinds, diary, note, count_release};
    assert_int_equal(hf_listen(hub, &options, &diary->listener), HF_OK);
}

TEST(a_listener_hears_only_its_kinds)
{
    struct runner runner;
    start(&runner);
    for (uint32_t kind = HF_MOVED; kind <= HF_ALLOCATED; kind *= 2) {
        struct diary diary = {0};
        assert_false(hf_wanted(runner.hub, EVERYTHING));
        listen_to(runner.hub, kind, &diary);
        assert_false(hf_wanted(runner.hub, EVERYTHING & ~kind));
        for (uint32_t told = HF_ENTERED; told <= HF_ALLOCATED; told *= 2)
            hf_dispatch(runner.strand, &(struct hf_notice)HF_NOTICE_INIT(told, &methods[A]));
        assert_int_equal(hf_unlisten(diary.listener), HF_OK);
        assert_string_equal(diary.text, ".a ");
        assert_int_equal(diary.releases, 1);
    }
    hf_hub_close(runner.hub);
}

TEST(each_listener_hears_a_balanced_trace)
{
    struct runner runner;
    struct diary early = {0};
    struct diary late = {0};
    start(&runner);
    enter(&runner, A);
    listen_to(runner.hub, HF_CALLS, &early);
    enter(&runner, B);
    listen_to(runner.hub, HF_CALLS, &late);
    enter(&runner, C);
    leave(&runner);
    hf_unlisten(early.listener);
    assert_string_equal(early.text, "+a* +b +c -c -b* -a* ");
    leave(&runner);
    hf_hub_close(runner.hub);
    assert_string_equal(late.text, "+a* +b* +c -c -b -a* ");
    assert_int_equal(early.releases + late.releases, 2);
}

TEST(missed_ends_and_entries_are_inferred)
{
    struct runner runner;
    struct diary diary = {0};
    start(&runner);
    listen_to(runner.hub, HF_CALLS | HF_CAUGHT, &diary);
    enter(&runner, A);
    enter(&runner, B);
    enter(&runner, C);
    report(&runner, HF_CAUGHT, &methods[B]);
    report(&runner, HF_EXITED, &methods[D]);
    report(&runner, HF_EXITED, NULL);
    assert_string_equal(diary.text, "+a +b +c !c* .b +d* -d -b ");

    *diary.text = '\0';
    runner.depth = 0;
    while (runner.depth < DEEPEST)
        runner.stack[runner.depth++] = &methods[D];
    hf_strand_sync(runner.strand, true);
    assert_memory_equal(diary.text, "!a* +d* +d* ", 12);
    assert_int_equal(hf_strand_depth(runner.strand), DEEPEST - 1);
    hf_hub_close(runner.hub);
}

static void hand_over(struct diary *diary, const struct hf_notice *notice)
{
    if (notice->method != &methods[B] || notice->synthetic)
        return;
    assert_int_equal(hf_dispatch(diary->runner->strand, notice), HF_BUSY);
    assert_int_equal(hf_unlisten(diary->listener), HF_OK);
    assert_int_equal(diary->releases, 0);
    listen_to(diary->runner->hub, HF_CALLS, diary->other);
}

TEST(listeners_come_and_go_inside_a_callback)
{
    struct runner runner;
    struct runner idle;
    struct diary second = {0};
    struct diary first = {.then = hand_over, .runner = &runner, .other = &second};
    start(&runner);
    open_strand(&idle, runner.hub, 1);
    listen_to(runner.hub, HF_CALLS, &first);
    enter(&idle, D);
    enter(&runner, A);
    enter(&runner, B);
    assert_string_equal(first.text, "+d +a +b -b* -a* -d* ");
    assert_int_equal(first.releases, 1);
    leave(&runner);
    assert_string_equal(second.text, "+a* +b* -b ");
    hf_hub_close(runner.hub);
}

static void *take_exception(void *context)
{
    struct runner *runner = context;
    void *exception = runner->exception;
    runner->exception = NULL;
    return exception;
}

static void give_exception(void *context, void *exception)
{
    ((struct runner *)context)->exception = exception;
}

static void fail_oneself(struct diary *diary, const struct hf_notice *notice)
{
    (void)notice;
    assert_null(diary->runner->exception);
    diary->runner->exception = diary;
}

TEST(a_pending_exception_is_set_aside)
{
    struct runner runner;
    struct diary diary = {.then = fail_oneself, .runner = &runner};
    start_with(&runner, (struct hf_hub_options){.set_exception_aside = take_exception,
                                                .restore_exception = give_exception});
    listen_to(runner.hub, HF_THROWN, &diary);
    runner.exception = methods;
    report(&runner, HF_THROWN, &methods[A]);
    report(&runner, HF_THROWN, &methods[B]);
    assert_string_equal(diary.text, ".a .b ");
    assert_ptr_equal(runner.exception, methods);
    hf_hub_close(runner.hub);
}

static void note_level(void *text, hf_level level)
{
    append(text, (const char *[]){"none", "calls", "full"}[level], "", "");
}

static void note_method(void *text, struct hf_symbol *method, bool full)
{
    append(text, full ? "raise-" : "lower-", method->name, "");
}

static void note_hooks(void *text, bool installed)
{
    append(text, installed ? "hook" : "unhook", "", "");
}

TEST(the_runtime_is_told_only_of_changes)
{
    struct runner runner;
    char told[256] = "";
    start_with(&runner, (struct hf_hub_options){.context = told,
                                                .set_level = note_level,
                                                .set_method_full = note_method,
                                                .set_allocation_hooks = note_hooks});
    hf_hub *hub = runner.hub;
    hf_request_level(hub, "profiler", HF_LEVEL_CALLS);
    hf_request_level(hub, &runner, HF_LEVEL_CALLS);
    hf_request_method(hub, &runner, &methods[A], true);
    hf_request_method(hub, told, &methods[A], true);
    hf_request_level(hub, &runner, HF_LEVEL_FULL);
    hf_request_level(hub, "profiler", HF_LEVEL_NONE);
    hf_request_method(hub, told, &methods[B], true);
    hf_request_method(hub, &runner, &methods[A], false);
    hf_request_level(hub, &runner, HF_LEVEL_NONE);
    hf_request_method(hub, told, &methods[A], false);
    assert_string_equal(told, "calls raise-a full raise-b none lower-a ");

    *told = '\0';
    hf_request_allocations(hub, true);
    hf_request_allocations(hub, true);
    hf_request_allocations(hub, false);
    assert_string_equal(told, "hook ");
    hf_request_allocations(hub, false);
    assert_int_equal(hf_request_allocations(hub, false), HF_BAD_ARGUMENT);
    assert_string_equal(told, "hook unhook ");
    hf_hub_close(hub);
}

TEST(frames_end_when_the_level_falls_to_none)
{
    struct runner runner;
    struct diary diary = {0};
    start(&runner);
    listen_to(runner.hub, HF_CALLS, &diary);
    hf_request_level(runner.hub, NULL, HF_LEVEL_CALLS);
    enter(&runner, A);
    enter(&runner, B);
    hf_request_level(runner.hub, NULL, HF_LEVEL_NONE);
    assert_string_equal(diary.text, "+a +b -b* -a* ");
    runner.depth--;
    hf_request_level(runner.hub, NULL, HF_LEVEL_FULL);
    enter(&runner, C);
    assert_string_equal(diary.text, "+a +b -b* -a* +a* +c ");
    hf_hub_close(runner.hub);
}

TEST(bad_arguments_are_refused)
{
    struct runner runner;
    struct diary diary = {0};
    hf_listener *listener = NULL;
    start(&runner);
    struct hf_listener_options options = {sizeof options, 1U << 20, &diary, note, NULL};
    assert_int_equal(hf_listen(runner.hub, &options, &listener), HF_UNSUPPORTED);
    options.kinds = EVERYTHING;
    for (int i = 0; i < HF_MOST_LISTENERS; i++)
        assert_int_equal(hf_listen(runner.hub, &options, &diary.listener), HF_OK);
    assert_int_equal(hf_listen(runner.hub, &options, &listener), HF_NO_MEMORY);
    assert_int_equal(hf_unlisten(diary.listener), HF_OK);
    assert_int_equal(hf_unlisten(diary.listener), HF_BAD_ARGUMENT);
    report(&runner, HF_MOVED, &methods[A]);
    const struct hf_notice bad[] = {HF_NOTICE_INIT(HF_ENTERED, NULL),
                                    HF_NOTICE_INIT(HF_MOVED | HF_THROWN, methods),
                                    HF_NOTICE_INIT(0, methods),
                                    {0}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(hf_dispatch(runner.strand, &bad[i]), HF_BAD_ARGUMENT);
    hf_hub_close(runner.hub);
}

/* ---- Under threads ---- */

#define RUNNERS 3
#define CHANGERS 2
#define CHANGES 400

static atomic_bool stopping;
static atomic_int auditors_alive;
static atomic_long notices_audited;

/* Checks each strand's balance in plain memory, and frees itself: the sanitizers see the rest. */
struct auditor {
    struct hf_symbol *stacks[RUNNERS][DEEPEST];
    size_t depths[RUNNERS];
    _Atomic(hf_listener *) to_remove; /* by itself, from inside */
};

static void insist(bool condition)
{
    if (!condition)
        abort();
}

static void audit(void *context, const struct hf_thread *thread, const struct hf_notice *notice)
{
    struct auditor *auditor = context;
    struct hf_symbol **stack = auditor->stacks[thread->id];
    size_t *depth = &auditor->depths[thread->id];
    if (notice->kind == HF_ENTERED)
        stack[(*depth)++] = notice->method;
    else
        insist(notice->kind == HF_EXITED && *depth && stack[--*depth] == notice->method);
    atomic_fetch_add_explicit(&notices_audited, 1, memory_order_relaxed);
    hf_listener *itself = atomic_load_explicit(&auditor->to_remove, memory_order_relaxed)
                              ? atomic_exchange(&auditor->to_remove, NULL)
                              : NULL;
    insist(!itself || hf_unlisten(itself) == HF_OK);
}

static void dismiss(void *context)
{
    struct auditor *auditor = context;
    for (size_t i = 0; i < RUNNERS; i++)
        insist(!auditor->depths[i]);
    free(auditor);
    auditors_alive--;
}

static void *run_at_random(void *context)
{
    struct runner *runner = context;
    unsigned seed = 7;
    while (!atomic_load_explicit(&stopping, memory_order_relaxed)) {
        int choice = rand_r(&seed);
        if (runner->depth < 20 && (!runner->depth || choice % 2))
            enter(runner, choice / 2 % 4);
        else
            leave(runner);
        if (choice % 256 == 0)
            usleep(50);
    }
    return NULL;
}

static void *come_and_go(void *hub)
{
    for (int i = 0; i < CHANGES; i++) {
        struct auditor *auditor = calloc(1, sizeof *auditor);
        struct hf_listener_options options = {sizeof options, HF_CALLS, auditor, audit, dismiss};
        hf_listener *listener = NULL;
        auditors_alive++;
        while (hf_listen(hub, &options, &listener) == HF_NO_MEMORY)
            usleep(100);
        hf_request_level(hub, &listener, (hf_level)(i % 3));
        usleep(100);
        if (i % 2)
            auditor->to_remove = listener;
        else
            insist(hf_unlisten(listener) == HF_OK);
    }
    return NULL;
}

TEST(listeners_come_and_go_while_threads_dispatch)
{
    struct runner runners[RUNNERS];
    pthread_t threads[RUNNERS + CHANGERS];
    start(runners);
    for (int i = 1; i < RUNNERS; i++)
        open_strand(&runners[i], runners->hub, i);
    for (int i = 0; i < RUNNERS + CHANGERS; i++)
        pthread_create(&threads[i], NULL, i < RUNNERS ? run_at_random : come_and_go,
                       i < RUNNERS ? (void *)&runners[i] : runners->hub);
    for (int i = RUNNERS + CHANGERS; i--;) {
        stopping = i < RUNNERS;
        pthread_join(threads[i], NULL);
    }
    hf_hub_close(runners->hub);
    assert_int_equal(auditors_alive, 0);
    assert_true(notices_audited > (long)CHANGERS * CHANGES);
}

static atomic_bool stuck;

static void stick(struct diary *diary, const struct hf_notice *notice)
{
    (void)diary;
    for (stuck = !notice->synthetic; stuck;)
        usleep(100);
}

static void *enter_one(void *runner)
{
    enter(runner, A);
    return NULL;
}

TEST(a_child_does_not_wait_for_its_parents_threads)
{
    struct runner runner;
    struct diary diary = {.then = stick};
    pthread_t thread;
    int status = 1;
    start(&runner);
    listen_to(runner.hub, HF_CALLS, &diary);
    pthread_create(&thread, NULL, enter_one, &runner);
    while (!stuck)
        usleep(100);
    pid_t child = fork();
    if (!child) {
        alarm(20);
        hf_unlisten(diary.listener);
        execlp(diary.releases == 1 ? "true" : "false", "child", NULL);
    }
    waitpid(child, &status, 0);
    stuck = false;
    pthread_join(thread, NULL);
    hf_hub_close(runner.hub);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listener_hears_only_its_kinds),
        cmocka_unit_test(each_listener_hears_a_balanced_trace),
        cmocka_unit_test(missed_ends_and_entries_are_inferred),
        cmocka_unit_test(listeners_come_and_go_inside_a_callback),
        cmocka_unit_test(a_pending_exception_is_set_aside),
        cmocka_unit_test(the_runtime_is_told_only_of_changes),
        cmocka_unit_test(frames_end_when_the_level_falls_to_none),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(listeners_come_and_go_while_threads_dispatch),
        cmocka_unit_test(a_child_does_not_wait_for_its_parents_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
