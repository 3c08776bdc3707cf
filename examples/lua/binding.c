/* Describes a Lua heap through the public API. That does not show compiled code or its constants,
 * so they are left out. A value in a table with weak keys is taken to be held by the table. */
#include "binding.h"

#include "hooks.h"

#include <lauxlib.h>
#include <string.h>

/* The scratch stack's first slots. Lua cannot make a value of an address, so while it is stopped a
 * table keeps each value that has been reported, under its id. */
enum { MODE_KEY = 1, NAME_KEY, VALUES_BY_ID };

/* A table with more entries than this is a collection, whatever its keys. */
#define LARGEST_RECORD 32

/* A record's keys up to this length are the program's own words, not memory that it holds. */
#define LONGEST_FIELD_NAME 40

#define WORKING_SLOTS 64

/* No Lua error may cross the library, so all that allocates is called through this. */
static bool call_protected(struct bound_lua *lua, lua_CFunction function, int arguments,
                           int results)
{
    lua_pushcfunction(lua->scratch, function);
    lua_insert(lua->scratch, -1 - arguments);
    if (lua_pcall(lua->scratch, arguments, results, 0) == LUA_OK)
        return true;
    lua_pop(lua->scratch, 1);
    lua->out_of_memory = true;
    return false;
}

static int set_raw(lua_State *L)
{
    lua_rawset(L, 1);
    return 0;
}

static int new_table(lua_State *L)
{
    lua_newtable(L);
    return 1;
}

static bool is_object(const struct bound_lua *lua, int index)
{
    lua_State *L = lua->scratch;
    if (!lua_iscfunction(L, index))
        return lua_type(L, index) >= LUA_TSTRING && lua_tothread(L, index) != L;
    return lua_upvalueid(L, index, 1); /* without upvalues it is a mere address */
}

/* 0 if the value is no object. */
static hf_id id_of(struct bound_lua *lua, int index)
{
    lua_State *L = lua->scratch;
    if (!is_object(lua, index))
        return 0;
    index = lua_absindex(L, index);
    hf_id id = block_around(&lua->blocks, lua_topointer(L, index));
    bool known = lua_rawgetp(L, VALUES_BY_ID, (void *)id) != LUA_TNIL;
    lua_pop(L, 1);
    if (known)
        return id;
    lua_pushvalue(L, VALUES_BY_ID);
    lua_pushlightuserdata(L, (void *)id);
    lua_pushvalue(L, index);
    return call_protected(lua, set_raw, 3, 0) ? id : 0;
}

static struct hf_edge edge_of(hf_kind kind, const char *name, int64_t index)
{
    struct hf_edge edge = HF_EDGE_INIT;
    edge.kind = kind;
    edge.name = name;
    edge.index = index;
    return edge;
}

/* Pops a value, and reports it if it is an object. */
static bool report_object(struct bound_lua *lua, hf_sink *sink, struct hf_edge edge)
{
    edge.target = id_of(lua, -1);
    lua_pop(lua->scratch, 1);
    return !edge.target || hf_report_edge(sink, &edge);
}

/* Pops a value, and reports it if it is none. */
static bool report_number(struct bound_lua *lua, hf_sink *sink, struct hf_edge place)
{
    lua_State *L = lua->scratch;
    struct hf_field field = {sizeof field, place.kind, HF_LONG, place.name, .index = place.index};
    bool is_number = !lua_isnil(L, -1) && !is_object(lua, -1);
    if (lua_isboolean(L, -1)) {
        field.type = HF_BOOLEAN;
        field.integer = lua_toboolean(L, -1);
    } else if (lua_isinteger(L, -1)) {
        field.integer = lua_tointeger(L, -1);
    } else if (lua_type(L, -1) == LUA_TNUMBER) {
        field.type = HF_DOUBLE;
        field.real = lua_tonumber(L, -1);
    } else {
        field.integer = (intptr_t)lua_topointer(L, -1);
    }
    lua_pop(L, 1);
    return !is_number || hf_report_field(sink, &field);
}

typedef bool reporter(struct bound_lua *lua, hf_sink *sink, struct hf_edge place);

/* The functions from here on are about the value on top of the scratch stack. */

static const char *metafield(lua_State *L, int key)
{
    if (!lua_getmetatable(L, -1))
        return NULL;
    lua_pushvalue(L, key);
    const char *text = lua_rawget(L, -2) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
    lua_pop(L, 2);
    return text;
}

/* One type serves for records, lists and maps, so this goes by the first keys. */
static hf_role role_of_table(lua_State *L, int64_t *length)
{
    int top = lua_gettop(L);
    lua_pushglobaltable(L);
    bool is_globals = lua_rawequal(L, top, -1);
    int names = 0;
    int indexes = 0;
    int count = 0;
    for (lua_pushnil(L); count <= LARGEST_RECORD && lua_next(L, top); lua_pop(L, 1), count++) {
        names += lua_type(L, -2) == LUA_TSTRING;
        indexes += lua_isinteger(L, -2);
    }
    lua_settop(L, top);
    *length = count <= LARGEST_RECORD ? count : HF_UNKNOWN;
    if (is_globals)
        return HF_ROLE_MODULE;
    if (indexes == count)
        return HF_ROLE_SEQUENCE;
    return names == *length ? HF_ROLE_PLAIN : HF_ROLE_MAP;
}

static void report_entries(struct bound_lua *lua, hf_sink *sink, reporter *report)
{
    lua_State *L = lua->scratch;
    const char *mode = metafield(L, MODE_KEY);
    bool weak_keys = mode && strchr(mode, 'k');
    bool weak_values = mode && strchr(mode, 'v');
    hf_role role = role_of_table(L, &(int64_t){0});
    bool is_record = role == HF_ROLE_PLAIN || role == HF_ROLE_MODULE;
    bool wanted = true;
    for (lua_pushnil(L); wanted && lua_next(L, -2);) {
        /* The collector never takes a string from a weak table. */
        bool has_name = lua_type(L, -2) == LUA_TSTRING;
        struct hf_edge value = edge_of(HF_REF_PROPERTY, has_name ? lua_tostring(L, -2) : NULL,
                                       lua_isinteger(L, -2) ? lua_tointeger(L, -2) : HF_UNKNOWN);
        value.strength = weak_values && lua_type(L, -1) != LUA_TSTRING ? HF_WEAK : HF_STRONG;
        value.key = has_name ? 0 : id_of(lua, -2);
        wanted = report(lua, sink, value);
        if (report != report_object ||
            (is_record && has_name && lua_rawlen(L, -1) <= LONGEST_FIELD_NAME))
            continue;
        struct hf_edge key = edge_of(HF_REF_KEY, NULL, HF_UNKNOWN);
        key.strength = weak_keys && !has_name ? HF_WEAK : HF_STRONG;
        lua_pushvalue(L, -1);
        wanted = report_object(lua, sink, key);
    }
}

static void report_contents(struct bound_lua *lua, hf_sink *sink, reporter *report)
{
    lua_State *L = lua->scratch;
    int type = lua_type(L, -1);
    const char *name = NULL;
    if (type == LUA_TTABLE)
        report_entries(lua, sink, report);
    for (int i = 1; type == LUA_TFUNCTION && (name = lua_getupvalue(L, -1, i)); i++)
        report(lua, sink,
               *name ? edge_of(HF_REF_UPVALUE, name, i) : edge_of(HF_REF_INTERNAL, "C upvalue", i));
    for (int i = 1; type == LUA_TUSERDATA && lua_getiuservalue(L, -1, i) != LUA_TNONE; i++)
        report(lua, sink, edge_of(HF_REF_INTERNAL, "user value", i));
}

static void report_frame(struct bound_lua *lua, hf_sink *sink, lua_State *thread, int depth,
                         lua_Debug *call)
{
    lua_getinfo(thread, "Slnf", call);
    lua_xmove(thread, lua->scratch, 1);
    bool is_native = *call->what == 'C';
    struct hf_frame frame = HF_FRAME_INIT;
    frame.depth = depth;
    frame.method = *call->what == 'm' ? "main chunk" : call->name;
    frame.file = is_native ? NULL : call->short_src;
    frame.line = is_native ? HF_LINE_NATIVE : call->currentline;
    hf_report_frame(sink, &frame);
    report_object(lua, sink, edge_of(HF_ROOT_STACK_LOCAL, "(function)", HF_UNKNOWN));

    /* Locals count up from 1, and the arguments in `...` down from -1. */
    for (int step = 1; step >= -1; step -= 2) {
        const char *name = NULL;
        for (int i = step; (name = lua_getlocal(thread, call, i)); i += step) {
            lua_xmove(thread, lua->scratch, 1);
            report_object(lua, sink, edge_of(HF_ROOT_STACK_LOCAL, name, i > 0 ? i : HF_UNKNOWN));
        }
    }
}

static void report_stack(struct bound_lua *lua, hf_sink *sink, lua_State *thread)
{
    if (!lua_checkstack(thread, 1)) {
        lua->out_of_memory = true;
        return;
    }
    lua_Debug call;
    int depth = 0;
    for (; lua_getstack(thread, depth, &call); depth++)
        report_frame(lua, sink, thread, depth, &call);
    /* A coroutine that has not started has no frame, but has its function. */
    for (int i = 1; !depth && i <= lua_gettop(thread); i++) {
        lua_pushvalue(thread, i);
        lua_xmove(thread, lua->scratch, 1);
        report_object(lua, sink, edge_of(HF_REF_INTERNAL, "stack", i));
    }
}

static void report_running(struct bound_lua *lua, hf_sink *sink, lua_State *thread,
                           const char *name)
{
    lua->out_of_memory |= !lua_checkstack(thread, 1);
    if (lua->out_of_memory)
        return;
    lua_pushthread(thread);
    lua_xmove(thread, lua->scratch, 1);
    hf_report_thread(
        sink, &(struct hf_thread){sizeof(struct hf_thread), HF_UNKNOWN, id_of(lua, -1), name});
    report_stack(lua, sink, thread);
    report_object(lua, sink, edge_of(HF_ROOT_THREAD, NULL, HF_UNKNOWN));
}

static hf_status finish(const struct bound_lua *lua, int top)
{
    lua_settop(lua->scratch, top);
    return lua->out_of_memory ? HF_NO_MEMORY : HF_OK;
}

static hf_status roots(void *context, hf_sink *sink)
{
    struct bound_lua *lua = context;
    lua_State *L = lua->scratch;
    int top = lua_gettop(L);
    lua_pushglobaltable(L);
    report_object(lua, sink, edge_of(HF_ROOT_GLOBAL, "_G", HF_UNKNOWN));
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    report_object(lua, sink, edge_of(HF_ROOT_JNI_GLOBAL, "registry", HF_UNKNOWN));
    if (lua_getmetatable(L, NAME_KEY))
        report_object(lua, sink, edge_of(HF_ROOT_OTHER, "string metatable", HF_UNKNOWN));
    report_running(lua, sink, lua->main, "main");
    if (lua->running != lua->main)
        report_running(lua, sink, lua->running, "running coroutine");
    return finish(lua, top);
}

static hf_status references(void *context, hf_id object, hf_sink *sink)
{
    struct bound_lua *lua = context;
    lua_State *L = lua->scratch;
    int top = lua_gettop(L);
    int type = lua_rawgetp(L, VALUES_BY_ID, (void *)object);
    lua_State *thread = lua_tothread(L, -1);
    if ((type == LUA_TTABLE || type == LUA_TUSERDATA) && lua_getmetatable(L, -1))
        report_object(lua, sink, edge_of(HF_REF_INTERNAL, "metatable", HF_UNKNOWN));
    if (thread && thread != lua->main && thread != lua->running)
        report_stack(lua, sink, thread);
    report_contents(lua, sink, report_object);
    return finish(lua, top);
}

static hf_status values(void *context, hf_id object, hf_sink *sink)
{
    struct bound_lua *lua = context;
    lua_State *L = lua->scratch;
    int top = lua_gettop(L);
    if (lua_rawgetp(L, VALUES_BY_ID, (void *)object) == LUA_TSTRING)
        hf_report_string(sink, lua_tostring(L, -1), lua_rawlen(L, -1), true);
    report_contents(lua, sink, report_number);
    return finish(lua, top);
}

static hf_status describe(void *context, hf_id id, struct hf_object *object)
{
    struct bound_lua *lua = context;
    lua_State *L = lua->scratch;
    int top = lua_gettop(L);
    int type = lua_rawgetp(L, VALUES_BY_ID, (void *)id);
    const char *own_name = metafield(L, NAME_KEY);
    object->bytes = block_size(&lua->blocks, id);
    object->class_name = lua_typename(L, type);
    if (type == LUA_TTABLE || type == LUA_TTHREAD)
        object->bytes += size_of_parts(&lua->blocks, id);

    if (type == LUA_TTABLE) {
        object->role = role_of_table(L, &object->length);
        object->class_name = object->role == HF_ROLE_SEQUENCE ? "list"
                             : object->role == HF_ROLE_MAP    ? "map"
                             : object->role == HF_ROLE_MODULE ? "globals"
                                                              : "table";
    } else if (type == LUA_TFUNCTION) {
        object->role = HF_ROLE_FUNCTION;
        lua_getinfo(L, ">S", &lua->described);
        object->file = lua->described.short_src;
        object->line = lua->described.linedefined;
    } else if (type == LUA_TTHREAD) {
        object->role = HF_ROLE_STACK;
        object->class_name = "coroutine";
    } else if (type == LUA_TSTRING) {
        object->role = HF_ROLE_DATA;
    }
    if (own_name)
        object->class_name = own_name;
    lua_settop(L, top);
    return type == LUA_TNIL ? HF_NOT_FOUND : HF_OK;
}

static hf_status collect(void *context)
{
    const struct bound_lua *lua = context;
    return lua_gc(lua->running, LUA_GCCOLLECT) == 0 ? HF_OK : HF_BUSY;
}

static hf_status stop(void *context)
{
    struct bound_lua *lua = context;
    lua->out_of_memory = false;
    if (!lua_checkstack(lua->scratch, WORKING_SLOTS) || !call_protected(lua, new_table, 0, 1))
        return HF_NO_MEMORY;
    lua->was_collecting = lua_gc(lua->scratch, LUA_GCISRUNNING) == 1;
    lua_gc(lua->scratch, LUA_GCSTOP);
    return HF_OK;
}

static void resume(void *context)
{
    struct bound_lua *lua = context;
    lua_settop(lua->scratch, NAME_KEY);
    if (lua->was_collecting)
        lua_gc(lua->scratch, LUA_GCRESTART);
}

static const struct hf_binding BINDING = {
    .size = sizeof BINDING,
    .roots = roots,
    .references = references,
    .describe = describe,
    .values = values,
    .collect = collect,
    .stop = stop,
    .resume = resume,
};

static int make_scratch(lua_State *L)
{
    struct bound_lua *lua = lua_touserdata(L, 1);
    lua->scratch = lua_newthread(L);
    luaL_ref(L, LUA_REGISTRYINDEX);
    lua_pushliteral(L, "__mode");
    lua_pushliteral(L, "__name");
    lua_xmove(L, lua->scratch, 2);
    return 0;
}

bool bound_lua_open(struct bound_lua *lua)
{
    if (hf_heap_create(&BINDING, lua, &lua->blocks.heap) != HF_OK ||
        hf_tags_create(lua->blocks.heap, NULL, &lua->blocks.sizes) != HF_OK ||
        !hooks_open(&lua->blocks))
        return false;
    lua->running = lua->main = lua_newstate(blocks_allocate, &lua->blocks);
    if (!lua->main)
        return false;
    lua_pushcfunction(lua->main, make_scratch);
    lua_pushlightuserdata(lua->main, lua);
    return lua_pcall(lua->main, 1, 0, 0) == LUA_OK;
}

void bound_lua_close(struct bound_lua *lua)
{
    if (lua->main)
        lua_close(lua->main);
    hf_close(lua->blocks.heap);
    hooks_close();
}
