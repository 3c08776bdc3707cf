#include "base/spool.h"

#include "base/os.h"
#include "base/resident.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_SIZE (4 * MIB)
#define BLOCKS 4

bool spool_open(struct spool *spool, FILE *out, bool is_own, unsigned threads, struct error *error)
{
    *spool = (struct spool){out, .wants_thread = threads > 1, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    /* An array this large begins on a page, as a direct write needs. */
    return !is_own || array_resize(&spool->ring, BLOCKS * BLOCK_SIZE, error);
}

static void write_to_stream(struct spool *spool, const uint8_t *bytes, size_t size)
{
    if (!ferror(spool->out) && !resident_fwrite(spool->out, (const char *)bytes, size))
        spool->cause = errno;
}

static void stop_being_direct(struct spool *spool)
{
    if (spool->is_direct)
        os_write_directly(fileno(spool->out), false);
    spool->is_direct = false;
}

/* Whatever keeps a block from being written directly, the stream then succeeds or says why not. */
static void write_block(struct spool *spool, uint64_t block)
{
    const uint8_t *bytes = spool->ring.at + block % BLOCKS * BLOCK_SIZE;
    if (!block)
        spool->is_direct = os_write_directly(fileno(spool->out), true);
    ssize_t written = spool->is_direct ? write(fileno(spool->out), bytes, BLOCK_SIZE) : 0;
    size_t done = (size_t)MAX(written, 0);
    if (done == BLOCK_SIZE)
        return;
    stop_being_direct(spool);
    write_to_stream(spool, bytes + done, BLOCK_SIZE - done);
}

static void *write_blocks(void *context)
{
    struct spool *spool = context;
    pthread_mutex_lock(&spool->lock);
    while (spool->written_blocks < spool->full_blocks || !spool->is_closing) {
        if (spool->written_blocks == spool->full_blocks) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        pthread_mutex_unlock(&spool->lock);
        write_block(spool, spool->written_blocks);
        pthread_mutex_lock(&spool->lock);
        spool->written_blocks++;
        pthread_cond_signal(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

/* Returns once the next block is free. A thread that cannot start costs only speed. */
static void pass_block_on(struct spool *spool)
{
    if (spool->added == BLOCK_SIZE && spool->wants_thread)
        spool->has_thread = pthread_create(&spool->thread, NULL, write_blocks, spool) == 0;
    if (!spool->has_thread) {
        write_block(spool, spool->added / BLOCK_SIZE - 1);
        return;
    }
    pthread_mutex_lock(&spool->lock);
    spool->full_blocks++;
    pthread_cond_signal(&spool->changed);
    while (spool->full_blocks - spool->written_blocks == BLOCKS)
        pthread_cond_wait(&spool->changed, &spool->lock);
    pthread_mutex_unlock(&spool->lock);
}

void spool_add(struct spool *spool, const void *bytes, size_t size)
{
    if (!spool->ring.count) {
        write_to_stream(spool, bytes, size);
        return;
    }
    for (size_t done = 0, part = 0; done < size; done += part) {
        part = MIN(size - done, BLOCK_SIZE - spool->added % BLOCK_SIZE);
        memcpy(spool->ring.at + spool->added % spool->ring.count, (const char *)bytes + done, part);
        spool->added += part;
        if (spool->added % BLOCK_SIZE == 0)
            pass_block_on(spool);
    }
}

void spool_close(struct spool *spool)
{
    if (spool->has_thread) {
        pthread_mutex_lock(&spool->lock);
        spool->is_closing = true;
        pthread_cond_signal(&spool->changed);
        pthread_mutex_unlock(&spool->lock);
        pthread_join(spool->thread, NULL);
    }
    stop_being_direct(spool);
    size_t rest = spool->added % BLOCK_SIZE;
    if (rest)
        write_to_stream(spool, spool->ring.at + (spool->added - rest) % spool->ring.count, rest);
    array_free(&spool->ring);
    errno = spool->cause ? spool->cause : errno;
}
