/* symbols.h in a build without libdw. No module can be opened, so native frames keep their module
 * and offset, as they do when its file is missing. */
#include "events/symbols.h"

bool symbols_open(struct symbols *symbols, const char *path, const char *build_id)
{
    (void)symbols, (void)path, (void)build_id;
    return false;
}

void symbols_close(struct symbols *symbols)
{
    (void)symbols;
}

bool symbols_visit(const struct symbols *symbols, uint64_t address, place_visitor *visit,
                   void *context)
{
    (void)symbols, (void)address;
    return visit(context, (struct source_place){0});
}

uint64_t symbols_start(const struct symbols *symbols, uint64_t address)
{
    (void)symbols, (void)address;
    return 0;
}

uint64_t symbols_find(const struct symbols *symbols, const char *name)
{
    (void)symbols, (void)name;
    return 0;
}
