/* Messages between holdfast and a binding, over a Unix socket. A message is its number of words as
 * one byte, and the words, each with a zero byte after it. Numbers are in decimal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHANNEL_BUFFER_SIZE 32768
#define CHANNEL_MOST_WORDS 8
#define CHANNEL_LONGEST_WORD 4095 /* longer ones are cut */

struct channel {
    int fd;
    bool broken;
    size_t unsent;
    size_t taken;
    size_t received;
    char outgoing[CHANNEL_BUFFER_SIZE + CHANNEL_MOST_WORDS];
    char incoming[CHANNEL_BUFFER_SIZE + CHANNEL_MOST_WORDS];
};

/* Its words last until the next is received. Those that it lacks are empty. */
struct message {
    const char *words[CHANNEL_MOST_WORDS];
};

struct decimal {
    char text[24];
};

struct decimal decimal(int64_t number);

/* `words` end with NULL. Nothing need leave before `channel_flush`, which is false if any failed.
 */
void channel_add(struct channel *channel, const char *const *words);
bool channel_flush(struct channel *channel);

#define CHANNEL_ADD(channel, ...) channel_add(channel, (const char *const[]){__VA_ARGS__, NULL})
#define CHANNEL_SEND(channel, ...) (CHANNEL_ADD(channel, __VA_ARGS__), channel_flush(channel))

/* Whether something has come, or the other side has gone. False too if a signal came first. */
bool channel_wait(struct channel *channel, int milliseconds);

/* False if the other side has gone. */
bool channel_receive(struct channel *channel, struct message *message);

bool message_is(const struct message *message, const char *verb);
int64_t message_number(const struct message *message, size_t index);
