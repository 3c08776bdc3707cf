/* lua-holdfast SCRIPT [ARGUMENT...] runs a script in which holdfast.snapshot(path) works. */
#include "binding.h"

#include <holdfast/probe.h>

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

static struct bound_lua lua;

static int snapshot(lua_State *L)
{
    struct hf_snapshot_options options = {.size = sizeof options,
                                          .path = luaL_checkstring(L, 1),
                                          .runtime = LUA_RELEASE,
                                          .language = "lua"};
    lua.running = L;
    hf_status status = hf_snapshot(lua.blocks.heap, &options);
    lua.running = lua.main;
    if (status == HF_OK)
        return 0;
    return luaL_error(L, "%s: %s", options.path,
                      status == HF_IO_ERROR ? strerror(errno) : hf_status_text(status));
}

static int run_script(lua_State *L)
{
    static const luaL_Reg FUNCTIONS[] = {{"snapshot", snapshot}, {NULL, NULL}};
    char **words = lua_touserdata(L, 1);
    luaL_openlibs(L);
    luaL_newlib(L, FUNCTIONS);
    lua_setglobal(L, "holdfast");
    if (luaL_loadfile(L, *words) != LUA_OK)
        return lua_error(L);
    int count = 0;
    for (; *++words; count++) {
        luaL_checkstack(L, 1, "too many arguments");
        lua_pushstring(L, *words);
    }
    lua_call(L, count, 0);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: lua-holdfast SCRIPT [ARGUMENT...]\n", stderr);
        return 2;
    }
    const char *failure = bound_lua_open(&lua) ? NULL : "out of memory";
    if (!failure) {
        lua_pushcfunction(lua.main, run_script);
        lua_pushlightuserdata(lua.main, argv + 1);
        if (lua_pcall(lua.main, 1, 0, 0) != LUA_OK)
            failure = lua_isstring(lua.main, -1) ? lua_tostring(lua.main, -1) : "the script failed";
    }
    if (failure)
        fprintf(stderr, "lua-holdfast: %s\n", failure);
    bound_lua_close(&lua);
    return failure != NULL;
}
