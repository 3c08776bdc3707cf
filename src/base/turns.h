/* Lets the tasks of a parallel loop do one part of their work in order. Every task must take its
 * turn, even one that has failed, or later ones would wait for ever. */
#pragma once

#include <pthread.h>
#include <stddef.h>

struct turns {
    pthread_mutex_t lock;
    pthread_cond_t passed;
    size_t current;
};

#define FIRST_TURN ((struct turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0})

/* Returns at once if the task has its turn already. */
static inline void turn_await(struct turns *turns, size_t task)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->current != task)
        pthread_cond_wait(&turns->passed, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

static inline void turn_pass(struct turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    turns->current++;
    pthread_cond_broadcast(&turns->passed);
    pthread_mutex_unlock(&turns->lock);
}
