#include "common/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

struct decimal decimal(int64_t number)
{
    struct decimal written;
    snprintf(written.text, sizeof written.text, "%" PRId64, number);
    return written;
}

bool channel_flush(struct channel *channel)
{
    for (size_t sent = 0; sent < channel->unsent && !channel->broken;) {
        ssize_t more =
            send(channel->fd, channel->outgoing + sent, channel->unsent - sent, MSG_NOSIGNAL);
        channel->broken = more < 0 && errno != EINTR;
        sent += more > 0 ? (size_t)more : 0;
    }
    channel->unsent = 0;
    return !channel->broken;
}

void channel_add(struct channel *channel, const char *const *words)
{
    size_t count = 0;
    size_t size = 1;
    for (; count < CHANNEL_MOST_WORDS && words[count]; count++)
        size += strnlen(words[count], CHANNEL_LONGEST_WORD) + 1;
    if (size > sizeof channel->outgoing - channel->unsent)
        channel_flush(channel);
    char *at = channel->outgoing + channel->unsent;
    *at++ = (char)count;
    for (size_t i = 0; i < count; i++) {
        at = mempcpy(at, words[i], strnlen(words[i], CHANNEL_LONGEST_WORD));
        *at++ = '\0';
    }
    channel->unsent += size;
}

bool channel_wait(struct channel *channel, int milliseconds)
{
    return channel->broken || channel->taken < channel->received ||
           poll(&(struct pollfd){channel->fd, POLLIN, 0}, 1, milliseconds) > 0;
}

static bool take_message(struct channel *channel, struct message *message)
{
    const char *at = channel->incoming + channel->taken;
    const char *end = channel->incoming + channel->received;
    if (at == end)
        return false;
    size_t count = (unsigned char)*at++;
    for (size_t i = 0; i < CHANNEL_MOST_WORDS; i++) {
        message->words[i] = i < count ? at : "";
        const char *last = i < count ? memchr(at, '\0', (size_t)(end - at)) : at - 1;
        if (!last)
            return false;
        at = last + 1;
    }
    channel->taken = (size_t)(at - channel->incoming);
    return true;
}

bool channel_receive(struct channel *channel, struct message *message)
{
    while (!take_message(channel, message)) {
        channel->received -= channel->taken;
        memmove(channel->incoming, channel->incoming + channel->taken, channel->received);
        channel->taken = 0;
        ssize_t more = recv(channel->fd, channel->incoming + channel->received,
                            sizeof channel->incoming - channel->received, 0);
        if (more == 0 || (more < 0 && errno != EINTR)) {
            channel->broken = true;
            return false;
        }
        channel->received += more > 0 ? (size_t)more : 0;
    }
    return true;
}

bool message_is(const struct message *message, const char *verb)
{
    return strcmp(message->words[0], verb) == 0;
}

int64_t message_number(const struct message *message, size_t index)
{
    return strtoll(message->words[index], NULL, 10);
}
