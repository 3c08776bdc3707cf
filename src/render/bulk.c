#include "render/bulk.h"

#include "base/parallel.h"

#include <errno.h>

#define BUFFER_SIZE MIB

struct bulk_order {
    FILE *out;
    bulk_task *task;
    void *context;
    ARRAY(struct bulk) bulks; /* by worker */

    struct turns turns; /* to write */
    int cause; /* the errno of a failure to write, which belongs to the thread that met it */
};

bool bulk_open(struct bulk *bulk, FILE *out, struct error *error)
{
    bulk->out = out;
    return array_reserve(&bulk->buffer, BUFFER_SIZE, error);
}

void bulk_free(struct bulk *bulk)
{
    array_free(&bulk->buffer);
}

static void write_in_turn(const struct bulk *bulk, const char *bytes, size_t length)
{
    struct bulk_order *order = bulk->order;
    if (order)
        turn_await(&order->turns, bulk->task);
    if (!ferror(bulk->out) && fwrite(bytes, 1, length, bulk->out) != length && order)
        order->cause = errno;
}

void bulk_flush(struct bulk *bulk)
{
    write_in_turn(bulk, bulk->buffer.at, bulk->buffer.count);
    bulk->buffer.count = 0;
}

void bulk_add_past_buffer(struct bulk *bulk, const char *bytes, size_t length)
{
    bulk_flush(bulk);
    write_in_turn(bulk, bytes, length);
}

static bool run_in_order(void *context, unsigned worker, size_t index, struct error *error)
{
    struct bulk_order *order = context;
    struct bulk bulk = order->bulks.at[worker]; /* a copy, which shares no cache line */
    bulk.task = index;
    bool done = ferror(order->out) || order->task(order->context, worker, index, &bulk, error);
    bulk_flush(&bulk);
    turn_pass(&order->turns);
    return done;
}

bool bulk_for(FILE *out, unsigned threads, size_t count, bulk_task *task, void *context,
              struct error *error)
{
    struct bulk_order order = {out, task, context, .turns = FIRST_TURN};
    bool done = array_resize(&order.bulks, threads, error);
    for (size_t i = 0; done && i < threads; i++) {
        order.bulks.at[i].order = &order;
        done = bulk_open(&order.bulks.at[i], out, error);
    }
    done = done && parallel_for(threads, count, run_in_order, &order, error);
    for (size_t i = 0; i < order.bulks.count; i++)
        bulk_free(&order.bulks.at[i]);
    array_free(&order.bulks);
    errno = order.cause ? order.cause : errno;
    return done;
}
