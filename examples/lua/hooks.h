/* Lua's debug hooks and its allocator, wired to a hub. */
#pragma once

#include "blocks.h"

#include <holdfast/probe.h>
#include <lua.h>

struct hooks {
    hf_hub *hub;
    hf_level level;
    size_t full_functions;
    bool reports_allocations;
    struct coroutine *coroutines;
    hf_tags *coroutines_by_block;
    struct coroutine *running; /* as of the last hook */
    void *functions;           /* a tree of tsearch() */
};

/* There is one set, since a Lua hook has no context. Open it before the state, close it after. */
extern struct hooks hooks;

bool hooks_open(struct blocks *blocks);
void hooks_close(void);

/* Of the function on top of the stack, which it pops. NULL without memory. */
struct hf_symbol *hooks_symbol(lua_State *L);
