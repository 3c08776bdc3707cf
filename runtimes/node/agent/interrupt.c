#include "node/agent/interrupt.h"

#include "common/macros.h"
#include "common/monotonic.h"
#include "node/agent/runtime.h"

#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TICK_MILLISECONDS 20
#define LONGEST_HOLD_MILLISECONDS 200

/* A call goes from PENDING either to TAKEN and FINISHED, or to FINISHED if we give up. Node may run
 * our callback long after that, so each call's states begin at a number of its own. */
enum { PENDING, TAKEN, FINISHED, CALL_STATES };
enum { RELEASED, WANTED, HELD };

struct thread_wait {
    int socket;
    pid_t thread;
    double deadline;
};

static atomic_bool is_in_use; /* all below is one session's at a time */
static atomic_uint hold;
static _Atomic pid_t held_thread;
static atomic_uint call_state;
static void (*call_function)(void *);
static void *call_context;

static void sleep_while(atomic_uint *state, unsigned value, long milliseconds)
{
    syscall(SYS_futex, state, FUTEX_WAIT_PRIVATE, value,
            &(struct timespec){0, milliseconds * 1000000});
}

static bool change(atomic_uint *state, unsigned from, unsigned to)
{
    bool changed = atomic_compare_exchange_strong(state, &from, to);
    syscall(SYS_futex, state, FUTEX_WAKE_PRIVATE, INT32_MAX);
    return changed;
}

static bool signal_thread(pid_t thread, int number)
{
    return syscall(SYS_tgkill, getpid(), thread, number) == 0;
}

static bool may_go_on(const struct thread_wait *wait)
{
    return monotonic_seconds() < wait->deadline && signal_thread(wait->thread, 0) &&
           poll(&(struct pollfd){wait->socket, POLLIN, 0}, 1, 0) == 0;
}

static enum node_verb why_not(const struct thread_wait *wait)
{
    return signal_thread(wait->thread, 0) ? NODE_THREAD_STUCK : NODE_THREAD_GONE;
}

/* The hold has a limit, since the thread may have a lock that the request needs. */
static void hold_still(UNUSED int number)
{
    int saved = errno;
    if (syscall(SYS_gettid) == held_thread && change(&hold, WANTED, HELD))
        sleep_while(&hold, HELD, LONGEST_HOLD_MILLISECONDS);
    errno = saved;
}

/* These are ignored by default, so one that comes after we have left does nothing. */
static int borrow_signal(struct sigaction *before)
{
    static const int NUMBERS[] = {SIGURG, SIGWINCH};
    struct sigaction ours = {.sa_handler = hold_still, .sa_flags = SA_RESTART};
    sigfillset(&ours.sa_mask);
    for (size_t i = 0; i < COUNT_OF(NUMBERS); i++)
        if (sigaction(NUMBERS[i], NULL, before) == 0 &&
            (before->sa_handler == SIG_DFL || before->sa_handler == SIG_IGN) &&
            sigaction(NUMBERS[i], &ours, NULL) == 0)
            return NUMBERS[i];
    return 0;
}

/* The program may have set a handler of its own meanwhile. */
static void return_signal(int number, const struct sigaction *before)
{
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 && now.sa_handler == hold_still)
        sigaction(number, before, NULL);
}

static void on_interrupt(void *argument)
{
    unsigned call = (unsigned)(uintptr_t)argument;
    int saved = errno;
    if (change(&call_state, call + PENDING, call + TAKEN)) {
        call_function(call_context);
        change(&call_state, call + TAKEN, call + FINISHED);
    }
    errno = saved;
}

/* A thread frees its environment when it ends, so it is held still while we use that. */
static enum node_verb request(const struct memory_reader *reader, const struct thread_wait *wait,
                              unsigned call)
{
    struct sigaction before;
    int number = borrow_signal(&before);
    if (!number)
        return NODE_NO_SIGNAL;
    held_thread = wait->thread;
    hold = WANTED;
    signal_thread(wait->thread, number);
    while (hold == WANTED && may_go_on(wait))
        sleep_while(&hold, WANTED, TICK_MILLISECONDS);
    bool is_held = !change(&hold, WANTED, RELEASED);
    void *environment = is_held ? environment_of(reader, wait->thread) : NULL;
    if (environment)
        node_request_interrupt(environment, on_interrupt, (void *)(uintptr_t)call);
    change(&hold, HELD, RELEASED);
    return_signal(number, &before);
    return environment ? NODE_DONE : is_held ? NODE_THREAD_GONE : why_not(wait);
}

enum node_verb run_on_thread(const struct memory_reader *reader, int socket, pid_t thread,
                             void (*function)(void *), void *context)
{
    static unsigned last_call;
    struct thread_wait wait = {socket, thread, monotonic_seconds() + NODE_PATIENCE_SECONDS};
    while (atomic_exchange(&is_in_use, true)) {
        if (!may_go_on(&wait))
            return why_not(&wait);
        poll(NULL, 0, TICK_MILLISECONDS);
    }
    unsigned call = last_call += CALL_STATES;
    call_function = function;
    call_context = context;
    call_state = call + PENDING;
    enum node_verb outcome = request(reader, &wait, call);
    while (outcome == NODE_DONE && call_state == call + PENDING && may_go_on(&wait))
        sleep_while(&call_state, call + PENDING, TICK_MILLISECONDS);
    if (change(&call_state, call + PENDING, call + FINISHED) && outcome == NODE_DONE)
        outcome = why_not(&wait);
    while (call_state == call + TAKEN)
        sleep_while(&call_state, call + TAKEN, TICK_MILLISECONDS);
    is_in_use = false;
    return outcome;
}
