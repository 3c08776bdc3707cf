#include "cli/progress_bar.h"

#include "render/page.h"

#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TICK_NANOSECONDS 100000000L
#define QUIET_TICKS 3
#define BAR_WIDTH 20
#define WIPE "\r\033[K"

static atomic_bool drawn;

static void wipe(void)
{
    if (atomic_exchange(&drawn, false) && write(STDERR_FILENO, WIPE, strlen(WIPE)) < 0)
        return;
}

static void wipe_and_die(int number)
{
    wipe();
    raise(number);
}

static void draw(const struct progress *progress, size_t width)
{
    static const char FILLED[BAR_WIDTH + 1] = "####################";
    const char *phase = progress->phase;
    uint64_t total = progress->total;
    uint64_t done = MIN(progress->done, total);
    char line[128];
    if (!phase) {
        wipe();
        return;
    }
    if (total)
        snprintf(line, sizeof line, "%s [%-*.*s] %d%%", phase, BAR_WIDTH,
                 (int)(done * BAR_WIDTH / total), FILLED, (int)(done * 100 / total));
    else
        snprintf(line, sizeof line, "%s...", phase);
    drawn = true;
    fprintf(stderr, WIPE "%.*s", (int)(width ? width - 1 : sizeof line), line);
}

static void *run(void *argument)
{
    struct progress_bar *bar = argument;
    pthread_mutex_lock(&bar->lock);
    for (unsigned tick = 0; !bar->stopping; tick++) {
        if (tick >= QUIET_TICKS)
            draw(bar->progress, page_open(stderr).width);
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_nsec += TICK_NANOSECONDS;
        next.tv_sec += next.tv_nsec / 1000000000L;
        next.tv_nsec %= 1000000000L;
        pthread_cond_timedwait(&bar->stop, &bar->lock, &next);
    }
    pthread_mutex_unlock(&bar->lock);
    return NULL;
}

void progress_bar_start(struct progress_bar *bar, const struct progress *progress)
{
    *bar = (struct progress_bar){
        .progress = progress, .lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};
    if (!is_capable_terminal(stderr))
        return;
    struct sigaction action = {.sa_handler = wipe_and_die, .sa_flags = (int)SA_RESETHAND};
    struct sigaction before;
    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &action, NULL);
    bar->running = pthread_create(&bar->thread, NULL, run, bar) == 0;
}

void progress_bar_stop(struct progress_bar *bar)
{
    if (!bar->running)
        return;
    pthread_mutex_lock(&bar->lock);
    bar->stopping = true;
    pthread_cond_signal(&bar->stop);
    pthread_mutex_unlock(&bar->lock);
    pthread_join(bar->thread, NULL);
    wipe();
}
