/* The explorer over HTTP, on loopback, with a thread for each connection. */
#pragma once

#include "web/explorer.h"

#define MOST_CONNECTIONS 128
#define TOKEN_LENGTH 32

struct server {
    struct explorer *explorer;
    struct MHD_Daemon *daemon;
    char token[TOKEN_LENGTH + 1];
    uint16_t port;
    struct text policy;

    /* The requests that are being answered. */
    pthread_mutex_t lock;
    struct running {
        bool is_taken;
        int socket;
        atomic_bool cancelled;
    } running[MOST_CONNECTIONS];
    bool is_stopping;
};

/* Port 0 is any that is free. `server` must be stopped even after a failure. */
bool server_start(struct server *server, struct explorer *explorer, uint16_t port,
                  struct error *error);

/* Cancels the queries whose askers have hung up. To be called often. */
void server_cancel_abandoned(struct server *server);

void server_stop(struct server *server);
