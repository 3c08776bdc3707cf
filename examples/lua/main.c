/* lua-holdfast SCRIPT [ARGUMENT...] runs a script in which these work:
 *
 *   holdfast.snapshot(path)
 *   holdfast.trace(path, "calls" or "full", with_allocations)     and with no path, it stops
 *   holdfast.detail(f, on)                                        the lines of that function too */
#include "binding.h"
#include "hooks.h"

#include <holdfast/probe.h>

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

static struct bound_lua lua;

static int fail(lua_State *L, const char *subject, hf_status status)
{
    return luaL_error(L, "%s: %s", subject,
                      status == HF_IO_ERROR ? strerror(errno) : hf_status_text(status));
}

static int snapshot(lua_State *L)
{
    struct hf_snapshot_options options = {.size = sizeof options,
                                          .path = luaL_checkstring(L, 1),
                                          .runtime = LUA_RELEASE,
                                          .language = "lua"};
    lua.running = L;
    hf_status status = hf_snapshot(lua.blocks.heap, &options);
    lua.running = lua.main;
    return status == HF_OK ? 0 : fail(L, options.path, status);
}

static struct {
    hf_recording *recording;
    hf_listener *listener;
    bool has_allocations;
} tracing;

static void stop_tracing(void)
{
    if (!tracing.recording)
        return;
    hf_request_level(hooks.hub, &tracing, HF_LEVEL_NONE);
    if (tracing.has_allocations)
        hf_request_allocations(hooks.hub, false);
    hf_unlisten(tracing.listener);
    hf_recording_close(tracing.recording);
    tracing.recording = NULL;
}

static int trace(lua_State *L)
{
    struct hf_recording_options options = {sizeof options, luaL_optstring(L, 1, NULL), LUA_RELEASE,
                                           "lua", .flags = HF_RECORDING_REPLACE};
    bool is_full = luaL_checkoption(L, 2, "calls", (const char *[]){"calls", "full", NULL});
    stop_tracing();
    if (!options.path)
        return 0;
    tracing.has_allocations = false;
    hf_status status = hf_recording_open(&options, &tracing.recording);
    if (status == HF_OK)
        status = hf_trace(hooks.hub, tracing.recording, HF_CALLS | HF_MOVED | HF_ALLOCATED,
                          &tracing.listener);
    if (status == HF_OK)
        status = hf_request_level(hooks.hub, &tracing, is_full ? HF_LEVEL_FULL : HF_LEVEL_CALLS);
    if (status != HF_OK)
        return fail(L, options.path, status);
    tracing.has_allocations =
        lua_toboolean(L, 3) && hf_request_allocations(hooks.hub, true) == HF_OK;
    return 0;
}

static int detail(lua_State *L)
{
    bool on = lua_toboolean(L, 2);
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    hf_status status = hf_request_method(hooks.hub, &tracing, hooks_symbol(L), on);
    return status == HF_OK ? 0 : fail(L, "detail", status);
}

static int run_script(lua_State *L)
{
    static const luaL_Reg FUNCTIONS[] = {
        {"snapshot", snapshot}, {"trace", trace}, {"detail", detail}, {NULL, NULL}};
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
    stop_tracing();
    bound_lua_close(&lua);
    return failure != NULL;
}
