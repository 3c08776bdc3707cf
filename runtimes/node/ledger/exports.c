#include "node/ledger/exports.h"

#include "common/macros.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct page {
    uintptr_t start;
    size_t size;
    int protection;
};

static int find_protection(struct dl_phdr_info *module, UNUSED size_t size, void *context)
{
    struct page *page = context;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < page->start + page->size &&
            page->start < start + segment->p_memsz)
            page->protection |= PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                                (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return page->protection;
}

struct symbol_search {
    Dl_info found;
    ElfW(Sym) * symbol;
};

/* glibc adds the base to these in place, and musl does not. */
static uintptr_t table_of(const struct dl_phdr_info *module, const ElfW(Dyn) * entry, int tag)
{
    while (entry->d_tag && entry->d_tag != tag)
        entry++;
    return entry->d_un.d_ptr + (entry->d_un.d_ptr < module->dlpi_addr ? module->dlpi_addr : 0);
}

/* dladdr gives a name that lies in its module's strings, so one of that module's symbols has it. */
static int find_symbol(struct dl_phdr_info *module, size_t size, void *context)
{
    struct symbol_search *search = context;
    struct page name = {(uintptr_t)search->found.dli_sname, 1, 0};
    if (!find_protection(module, size, &name))
        return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Dyn) *entries = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        uintptr_t offset = name.start - table_of(module, entries, DT_STRTAB);
        search->symbol = (void *)table_of(module, entries, DT_SYMTAB);
        while (search->symbol->st_name != offset)
            search->symbol++;
    }
    return 1;
}

bool redirect_export(const char *name, void (*hook)(void), void *real)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    struct symbol_search search = {0};
    if (!function || !dladdr(function, &search.found) || !search.found.dli_sname ||
        strcmp(search.found.dli_sname, name) != 0 || !dl_iterate_phdr(find_symbol, &search) ||
        !search.symbol)
        return false;
    ElfW(Sym) *symbol = search.symbol;
    memcpy(real, &function, sizeof function);
    struct page page = {.size = (size_t)getpagesize()};
    page.start = (uintptr_t)&symbol->st_value & -page.size;
    if (!dl_iterate_phdr(find_protection, &page) ||
        mprotect((void *)page.start, page.size, page.protection | PROT_WRITE) != 0)
        return false;
    symbol->st_value += (uintptr_t)hook - (uintptr_t)function;
    mprotect((void *)page.start, page.size, page.protection);
    return true;
}
