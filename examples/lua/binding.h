/* Lua 5.4's heap as an hf_heap, through Lua's public API alone. */
#pragma once

#include "blocks.h"

#include <lua.h>

struct bound_lua {
    struct blocks blocks; /* which has the heap */
    lua_State *main;
    lua_State *running; /* set it to the thread that calls the library */
    lua_State *scratch; /* a stack of our own, which is never reported */
    bool was_collecting;
    bool out_of_memory;
    lua_Debug described;
};

/* Makes a new state. `lua` starts zeroed, must not move, and must be closed even after a failure.
 */
bool bound_lua_open(struct bound_lua *lua);
void bound_lua_close(struct bound_lua *lua);
