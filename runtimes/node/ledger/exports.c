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

bool redirect_export(const char *name, void (*hook)(void), void *real)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    ElfW(Sym) *symbol = NULL;
    Dl_info found;
    if (!function || !dladdr1(function, &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        strcmp(found.dli_sname, name) != 0)
        return false;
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
