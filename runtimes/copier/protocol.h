/* The copier is all of Holdfast that ever runs in an unprepared Python: a page of code that is
 * injected (live/injection.h) and starts a thread. The thread takes the GIL, forks, gives the GIL
 * back, waits for the copy to end, and unmaps its own code. Only the copy loads the binding.
 *
 * The copier opens no descriptor in the program. Holdfast follows it by reading this struct, in the
 * program and then in the copy, and takes its ends of the copy's two sockets with pidfd_getfd. On
 * the channel it sends the binding as a descriptor; python/protocol.h has the rest. */
#pragma once

#include "copier/thread.h"

#define COPIER_FILE "python/copier.bin"

/* The copy makes its sockets when it has no other descriptor. */
enum copier_descriptor { COPY_LIFELINE, FAR_LIFELINE, FAR_CHANNEL, COPY_CHANNEL };

#define COPIER_FUNCTIONS(EACH)           \
    EACH(int, Py_IsInitialized, (void))  \
    EACH(int, PyGILState_Ensure, (void)) \
    EACH(void, PyGILState_Release, (int))

enum copier_stage {
    COPIER_WAITS,     /* for the GIL */
    COPIER_FORKED,    /* `copy` and `pause` are set */
    COPIER_REFUSED,   /* the fork was; `failure` is its errno */
    COPIER_NO_PYTHON, /* it has not begun, or is ending */
    COPIER_IS_COPY,   /* only in the copy, once it has its sockets */
};

struct copier {
    struct injected_thread thread;
    uint64_t token;             /* tells this struct from whatever is mapped here later */
    uint64_t patience;          /* in nanoseconds; if the GIL takes longer, nobody wants the copy */
    void (*serve)(int channel); /* if the program has the binding already */
    COPIER_FUNCTIONS(FUNCTION_MEMBER)

    _Atomic int32_t stage;
    int32_t failure;
    int32_t copy; /* as the program sees it */
    uint64_t pause;
};
