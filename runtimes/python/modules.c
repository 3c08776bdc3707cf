#include "python/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

struct module {
    uintptr_t begin;
    uintptr_t end;
    const char *path;
    struct variables variables;
};

struct search {
    uintptr_t address;
    struct module found;
};

#define INTERPRETER_MODULES 3
#define RUNTIME_MODULES 5

/* More words than this are a numeric library's buffer, not worth faulting in. */
#define MOST_VARIABLES (1 << 20)

static struct module runtime[RUNTIME_MODULES];

static struct module module_of(const struct dl_phdr_info *info)
{
    struct module module = {.begin = UINTPTR_MAX, .path = info->dlpi_name};
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uintptr_t begin = info->dlpi_addr + part->p_vaddr;
        uintptr_t end = begin + part->p_memsz;
        if (part->p_type != PT_LOAD)
            continue;
        module.begin = Py_MIN(module.begin, begin);
        module.end = Py_MAX(module.end, end);
        /* Of several, the last has .bss. */
        if (part->p_flags & PF_W && end > (uintptr_t)module.variables.end)
            module.variables = (struct variables){_Py_ALIGN_UP(begin, sizeof(void *)),
                                                  _Py_ALIGN_DOWN(end, sizeof(void *))};
    }
    return module;
}

static int look_in(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    struct search *search = context;
    struct module module = module_of(info);
    if (search->address < module.begin || search->address >= module.end)
        return false;
    search->found = module;
    return true;
}

static struct module module_at(const void *address)
{
    struct search search = {.address = (uintptr_t)address};
    dl_iterate_phdr(look_in, &search);
    return search.found;
}

void modules_prepare(void)
{
    /* A sanitizer may stand in for the function that starts threads. */
    const void *const inside[RUNTIME_MODULES] = {
        (void *)getauxval(AT_ENTRY), (void *)PyLong_Type.tp_repr, runtime,
        dlsym(RTLD_NEXT, "getauxval"), dlsym(RTLD_DEFAULT, "pthread_create")};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(runtime); i++)
        runtime[i] = module_at(inside[i]);
}

static bool is_among_first(const void *address, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((uintptr_t)address - runtime[i].begin < runtime[i].end - runtime[i].begin)
            return true;
    return false;
}

bool is_runtime_address(const void *address)
{
    return is_among_first(address, RUNTIME_MODULES);
}

bool is_interpreter_address(const void *address)
{
    return is_among_first(address, INTERPRETER_MODULES);
}

void modules_record_runtime(hf_recording *recording)
{
    char program[PATH_MAX];
    for (size_t i = 0; i < Py_ARRAY_LENGTH(runtime); i++) {
        const char *path = runtime[i].path;
        if (path)
            hf_record_runtime_path(recording, *path ? path : realpath("/proc/self/exe", program));
    }
}

struct variables variables_near(const void *address)
{
    return module_at(address).variables;
}

struct tour {
    void (*visit)(void *context, struct variables range);
    void *context;
};

static int visit_module(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    const struct tour *tour = context;
    struct variables range = module_of(info).variables;
    if (range.end - range.begin < MOST_VARIABLES)
        tour->visit(tour->context, range);
    return false;
}

void modules_visit_variables(void (*visit)(void *context, struct variables range), void *context)
{
    dl_iterate_phdr(visit_module, &(struct tour){visit, context});
}
