#include "jvm/frozen_writer.h"

#include "common/channel.h"
#include "hotspot/hprof_writer.h"
#include "hotspot/named_locals.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel reads the new mask before it finds that there is no such way to apply it. */
bool is_own_word_mapped(uint64_t address)
{
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, WORD) != 0 && errno != EFAULT;
}

static bool send_fully(int stream, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(stream, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(sent, 0);
    }
    return true;
}

static bool send_piece(void *context, const uint8_t *bytes, size_t size)
{
    const struct channel *channel = context;
    return send_fully(channel->fd, &(uint64_t){size}, sizeof(uint64_t)) &&
           send_fully(channel->fd, bytes, size);
}

static void send_local(void *context, const struct named_local *local)
{
    struct channel *channel = context;
    if (local->has_new_method)
        CHANNEL_ADD(channel, "method", local->class_name, local->method_name);
    CHANNEL_ADD(channel, "place", decimal(local->line).text, decimal(local->location).text,
                decimal(local->slot).text, local->variable);
    CHANNEL_ADD(channel, "local", decimal(local->thread).text, decimal(local->depth).text,
                decimal((int64_t)local->size).text);
}

/* At a safepoint the heap is sound, so anything else means that it was misread. */
static bool find_objects(struct marking *marking)
{
    return mark_heap(marking, &(struct thread_search){0}) &&
           (!marking->lost ||
            hotspot_fail(&marking->vm, "its heap has references that Holdfast cannot follow")) &&
           (!marking->unwalked_chunks ||
            hotspot_fail(&marking->vm,
                         "a virtual thread has a kind of frame that Holdfast cannot read"));
}

bool write_frozen_heap(const struct hotspot *vm, int stream)
{
    static struct channel channel; /* the JVM's thread has a small stack */
    static struct marking marking;
    struct message reply;
    struct hprof_output output = {&channel, send_piece, .time = hprof_time_now()};
    channel.fd = stream;
    marking.vm = *vm;
    if (!find_objects(&marking))
        return CHANNEL_SEND(&channel, marking.vm.lacks_memory ? "failed" : "unknown",
                            marking.vm.failure);
    if (!CHANNEL_SEND(&channel, "marked", decimal((int64_t)marking.dump_bytes).text) ||
        !channel_receive(&channel, &reply) || !write_hprof(&marking, &output) ||
        !send_piece(&channel, NULL, 0))
        return false;
    visit_named_locals(&marking, send_local, &channel);
    return CHANNEL_SEND(&channel, "end");
}
