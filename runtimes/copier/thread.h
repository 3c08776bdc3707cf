/* What each page of injected code (live/injection.h) has in common: it starts a thread of its own,
 * gives the borrowed one back, and unmaps itself when its work is done. It is built with no C
 * library, and may have no variables, so all that it calls is in the page of data before it. */
#pragma once

#include <stdint.h>

#define INJECTED_SIZE 8192 /* of the data's page and the code's */

/* Each is given with its type, name and parameters. */
#define THREAD_FUNCTIONS(EACH)                                                            \
    EACH(int *, __errno_location, (void))                                                 \
    EACH(int, pthread_create, (unsigned long *, const void *, void *(*)(void *), void *)) \
    EACH(int, pthread_detach, (unsigned long))                                            \
    EACH(int, sem_init, (void *, int, unsigned))                                          \
    EACH(int, sem_post, (void *))                                                         \
    EACH(int, sem_wait, (void *))                                                         \
    EACH(int, munmap, (void *, unsigned long))                                            \
    EACH(void *, dlopen, (const char *, int))                                             \
    EACH(void *, dlsym, (void *, const char *))                                           \
    EACH(const char *, dlerror, (void))

#define FUNCTION_MEMBER(type, name, parameters) type(*name) parameters;

/* The data begins with this. */
struct injected_thread {
    uint64_t semaphore[4]; /* first, so that its address is the mapping's */
    THREAD_FUNCTIONS(FUNCTION_MEMBER)
};

/* Each page defines this, which runs on the new thread with every signal blocked. It has `syscall`
 * too, for which a failure is a negative errno. */
void injected_work(struct injected_thread *thread);
