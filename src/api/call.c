#include "api/call.h"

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
        error_set(&latest, false, "%s", message);
    return status;
}

hf_status conclude_failure(const struct error *error, hf_status otherwise)
{
    return conclude(error->wrong_usage       ? HF_BAD_ARGUMENT
                    : error_is_memory(error) ? HF_NO_MEMORY
                                             : otherwise,
                    error->message);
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
