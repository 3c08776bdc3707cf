#include "hooks.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct hooks hooks;

/* All the closures of one definition. */
struct function {
    struct hf_symbol symbol;
    bool is_full;
    lua_CFunction native;
    int line;
    char file[LUA_IDSIZE];
    char module[LUA_IDSIZE];
    char name[LUA_IDSIZE];
};

struct coroutine {
    lua_State *state;
    hf_strand *strand;
    struct coroutine *previous;
    struct coroutine *next;
};

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left;
    const struct function *b = right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->native != b->native ? memcmp(&a->native, &b->native, sizeof a->native)
                                  : strcmp(a->file, b->file);
}

/* Pops the function. It has no name of its own, so it keeps the first that a caller gives it. */
static struct function *function_on_top(lua_State *L, const char *name)
{
    lua_Debug defined;
    struct function key = {.native = lua_tocfunction(L, -1)};
    lua_getinfo(L, ">S", &defined);
    key.line = defined.linedefined;
    snprintf(key.file, sizeof key.file, "%s", key.native ? "" : defined.short_src);
    struct function **found = tfind(&key, &hooks.functions, compare_functions);
    struct function *made = found ? NULL : malloc(sizeof *made);
    if (!made)
        return found ? *found : NULL;
    *made = key;
    const char *base = strrchr(key.file, '/') ? strrchr(key.file, '/') + 1 : key.file;
    snprintf(made->module, sizeof made->module, "%.*s", (int)strcspn(base, "."), base);
    if (name || key.line <= 0)
        snprintf(made->name, sizeof made->name, "%s", name ? name : key.native ? "(C)" : "(main)");
    else
        snprintf(made->name, sizeof made->name, "(line %d)", key.line);
    made->symbol = (struct hf_symbol){made->module, made->name, made->file, 0};
    if (tsearch(made, &hooks.functions, compare_functions))
        return made;
    free(made);
    return NULL;
}

struct hf_symbol *hooks_symbol(lua_State *L)
{
    return (struct hf_symbol *)function_on_top(L, NULL);
}

static struct function *function_of(lua_State *L, lua_Debug *frame)
{
    lua_getinfo(L, "nf", frame);
    return function_on_top(L, frame->name);
}

static size_t list_frames(void *context, struct hf_symbol **methods, size_t most)
{
    lua_State *L = ((struct coroutine *)context)->state;
    size_t count = 0;
    lua_Debug frame;
    for (int level = 0; lua_checkstack(L, 1) && lua_getstack(L, level, &frame); level++) {
        struct function *function = function_of(L, &frame);
        if (function && count++ < most)
            methods[count - 1] = &function->symbol;
    }
    return count;
}

static void report_return(lua_State *L, lua_Debug *frame, struct function *function)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_EXITED, &function->symbol);
    lua_getinfo(L, "r", frame);
    if (!frame->ntransfer || !lua_getlocal(L, frame, frame->ftransfer))
        lua_pushnil(L);
    if (lua_isinteger(L, -1))
        notice.value = (struct hf_value){HF_LONG, .integer = lua_tointeger(L, -1)};
    else if (lua_type(L, -1) == LUA_TNUMBER)
        notice.value = (struct hf_value){HF_DOUBLE, .real = lua_tonumber(L, -1)};
    else if (lua_isboolean(L, -1))
        notice.value = (struct hf_value){HF_BOOLEAN, .integer = lua_toboolean(L, -1)};
    lua_pop(L, 1);
    hf_dispatch(hooks.running->strand, &notice);
}

/* Lua has no hook for an error. The hub infers the unwinds when pcall returns. */
static void on_hook(lua_State *L, lua_Debug *frame)
{
    if (!hf_wanted(hooks.hub, frame->event == LUA_HOOKLINE ? HF_MOVED : HF_CALLS))
        return;
    hf_tag tag = 0;
    if (!hooks.running || hooks.running->state != L) {
        hf_tag_get(hooks.coroutines_by_block, (hf_id)lua_getextraspace(L), &tag);
        hooks.running = (struct coroutine *)tag;
    }
    hf_strand *strand = hooks.running->strand;
    struct function *function = function_of(L, frame);
    if (!function)
        return;
    if (frame->event == LUA_HOOKTAILCALL)
        hf_dispatch_exit(strand, NULL, HF_NO_VALUE, 0);
    if (frame->event == LUA_HOOKCALL || frame->event == LUA_HOOKTAILCALL) {
        hf_dispatch_entry(strand, &function->symbol);
    } else if (frame->event == LUA_HOOKRET) {
        report_return(L, frame, function);
    } else if (hooks.level == HF_LEVEL_FULL || function->is_full) {
        struct hf_notice notice = HF_NOTICE_INIT(HF_MOVED, &function->symbol);
        notice.line = frame->currentline;
        hf_dispatch(strand, &notice);
    }
}

/* A new coroutine takes its hook from the one that makes it. */
static void set_hooks(void)
{
    int mask = hooks.level || hooks.full_functions ? LUA_MASKCALL | LUA_MASKRET : 0;
    if (hooks.level == HF_LEVEL_FULL || hooks.full_functions)
        mask |= LUA_MASKLINE;
    for (const struct coroutine *each = hooks.coroutines; each; each = each->next)
        lua_sethook(each->state, on_hook, mask, 0);
}

static void set_level(void *context, hf_level level)
{
    (void)context;
    hooks.level = level;
    set_hooks();
}

static void set_method_full(void *context, struct hf_symbol *method, bool full)
{
    (void)context;
    ((struct function *)method)->is_full = full;
    hooks.full_functions += full ? 1 : (size_t)-1;
    set_hooks();
}

static void set_allocation_hooks(void *context, bool installed)
{
    (void)context;
    hooks.reports_allocations = installed;
}

static void remove_coroutine(void *context, hf_tag tag)
{
    (void)context;
    struct coroutine *freed = (struct coroutine *)tag;
    *(freed->previous ? &freed->previous->next : &hooks.coroutines) = freed->next;
    if (freed->next)
        freed->next->previous = freed->previous;
    hooks.running = hooks.running == freed ? NULL : hooks.running;
    hf_strand_close(freed->strand);
    free(freed);
}

/* A state's block begins with its extra space. */
static bool add_coroutine(void *block)
{
    static int64_t last_id;
    struct hf_thread thread = {sizeof thread, last_id, (hf_id)block, last_id ? NULL : "main"};
    struct coroutine *made = calloc(1, sizeof *made);
    if (!made)
        return false;
    last_id++;
    made->state = (lua_State *)((char *)block + LUA_EXTRASPACE);
    made->next = hooks.coroutines;
    if (made->next)
        made->next->previous = made;
    hooks.coroutines = made;
    if (hf_strand_open(hooks.hub, &thread, made, &made->strand) == HF_OK &&
        hf_tag_set(hooks.coroutines_by_block, (hf_id)block, (hf_tag)made) == HF_OK)
        return true;
    remove_coroutine(NULL, (hf_tag)made);
    return false;
}

static bool on_new_object(void *block, int type, size_t size)
{
    static struct hf_symbol types[] = {[LUA_TSTRING] = {.class_name = "string"},
                                       [LUA_TTABLE] = {.class_name = "table"},
                                       [LUA_TFUNCTION] = {.class_name = "function"},
                                       [LUA_TUSERDATA] = {.class_name = "userdata"},
                                       [LUA_TTHREAD] = {.class_name = "thread"}};
    if (hooks.reports_allocations && hooks.running && type <= LUA_TTHREAD &&
        hf_wanted(hooks.hub, HF_ALLOCATED)) {
        struct hf_notice notice = HF_NOTICE_INIT(HF_ALLOCATED, NULL);
        notice.value = (struct hf_value){HF_OBJECT, .object = (hf_id)block, &types[type], NULL};
        notice.bytes = (int64_t)size;
        hf_dispatch(hooks.running->strand, &notice);
    }
    return type != LUA_TTHREAD || add_coroutine(block);
}

bool hooks_open(struct blocks *blocks)
{
    struct hf_hub_options options = {
        sizeof options, .set_level = set_level, .set_method_full = set_method_full,
        .set_allocation_hooks = set_allocation_hooks, .list_frames = list_frames};
    blocks->on_new_object = on_new_object;
    return hf_hub_open(&options, &hooks.hub) == HF_OK &&
           hf_tags_create(
               blocks->heap,
               &(struct hf_tags_options){sizeof(struct hf_tags_options), remove_coroutine, NULL},
               &hooks.coroutines_by_block) == HF_OK;
}

void hooks_close(void)
{
    hf_hub_close(hooks.hub);
    tdestroy(hooks.functions, free);
}
