#include "api/call.h"

#include "base/json_memory.h"
#include "views/view.h"

#include <stdio.h>

static _Thread_local struct error latest;

const char *hf_version(void)
{
    return HOLDFAST_VERSION;
}

const char *hf_message(void)
{
    return latest.message;
}

hf_status conclude(hf_status status, const char *message)
{
    latest.message[0] = '\0';
    if (*message)
        error_set(&latest, ERROR_FAILED, "%s", message);
    return status;
}

hf_status conclude_failure(const struct error *error)
{
    static const hf_status STATUSES[] = {
        [ERROR_FAILED] = HF_FAILED,       [ERROR_USAGE] = HF_BAD_ARGUMENT,
        [ERROR_NOT_FOUND] = HF_NOT_FOUND, [ERROR_IO] = HF_IO_ERROR,
        [ERROR_MEMORY] = HF_NO_MEMORY,    [ERROR_CANCELLED] = HF_FAILED,
    };
    return conclude(STATUSES[error->code], error->message);
}

static sigset_t file_size_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    return signals;
}

void call_begin(struct call *call)
{
    count_json_failures();
    sigset_t blocked = file_size_signal();
    *call = (struct call){.own_locale = newlocale(LC_ALL_MASK, "C", NULL)};
    call->callers_locale = uselocale(call->own_locale);
    pthread_sigmask(SIG_BLOCK, &blocked, &call->callers_signals);
}

void call_end(struct call *call)
{
    sigset_t blocked = file_size_signal();
    if (!sigismember(&call->callers_signals, SIGXFSZ))
        sigtimedwait(&blocked, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &call->callers_signals, NULL);
    uselocale(call->callers_locale);
    if (call->own_locale)
        freelocale(call->own_locale);
}
