#include "render/bulk.h"

#define BUFFER_SIZE MIB

struct bulk_order {
    bulk_task *task;
    void *context;
    ARRAY(struct bulk) bulks; /* by worker */
    struct turns turns;       /* to write */
};

bool bulk_open(struct bulk *bulk, struct spool *spool, struct error *error)
{
    bulk->spool = spool;
    return array_reserve(&bulk->buffer, BUFFER_SIZE, error);
}

void bulk_free(struct bulk *bulk)
{
    array_free(&bulk->buffer);
}

void bulk_flush(struct bulk *bulk)
{
    if (bulk->turns)
        turn_await(bulk->turns, bulk->task);
    spool_add(bulk->spool, bulk->buffer.at, bulk->buffer.count);
    bulk->buffer.count = 0;
}

void bulk_add_past_buffer(struct bulk *bulk, const char *bytes, size_t length)
{
    bulk_flush(bulk);
    spool_add(bulk->spool, bytes, length);
}

static bool run_in_order(void *context, unsigned worker, size_t index, struct error *error)
{
    struct bulk_order *order = context;
    struct bulk bulk = order->bulks.at[worker]; /* a copy, which shares no cache line */
    bulk.task = index;
    bool done = bulk.spool->cause || order->task(order->context, worker, index, &bulk, error);
    bulk_flush(&bulk);
    turn_pass(&order->turns);
    return done;
}

bool bulk_for(struct spool *spool, unsigned threads, size_t count, bulk_task *task, void *context,
              struct error *error)
{
    struct bulk_order order = {task, context, .turns = FIRST_TURN};
    bool done = array_resize(&order.bulks, threads, error);
    for (size_t i = 0; done && i < threads; i++) {
        order.bulks.at[i].turns = &order.turns;
        done = bulk_open(&order.bulks.at[i], spool, error);
    }
    done = done && parallel_for(threads, count, run_in_order, &order, error);
    for (size_t i = 0; i < order.bulks.count; i++)
        bulk_free(&order.bulks.at[i]);
    array_free(&order.bulks);
    return done;
}
