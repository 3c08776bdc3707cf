#include "events/symbols.h"

#include "base/descriptor.h"
#include "base/private_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_SCOPES 128

/* From the C++ library, whose header is not C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes = NULL;
    SCOPED_TEXT struct text found = {0};
    int size = dwfl_module_build_id(module, &bytes, &(GElf_Addr){0});
    for (int i = 0; i < size; i++)
        text_printf(&found, "%02x", bytes[i]);
    return !*wanted || strcmp(text_string(&found), wanted) == 0;
}

/* By the build id, or for a module that has none by the checksum in its .gnu_debuglink. */
static bool is_debug_file_of(Dwfl_Module *module, int fd, uint32_t checksum)
{
    const unsigned char *wanted = NULL;
    int size = dwfl_module_build_id(module, &wanted, &(GElf_Addr){0});
    if (size <= 0) {
        uint8_t bytes[16 * KIB];
        uint32_t found = 0;
        for (ssize_t got; (got = read(fd, bytes, sizeof bytes)) > 0;)
            found = crc32_gzip_refl(found, bytes, (uint64_t)got);
        return found == checksum;
    }
    const void *found = NULL;
    Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
    bool matches = dwarf && dwelf_elf_gnu_build_id(dwarf_getelf(dwarf), &found) == size &&
                   memcmp(found, wanted, (size_t)size) == 0;
    dwarf_end(dwarf);
    return matches;
}

/* Looks where GDB does, on this machine alone. libdw's standard search goes on to the servers in
 * DEBUGINFOD_URLS, which tells them what libraries a recording has, and waits for them. */
static int find_local_debug_file(Dwfl_Module *module, void **data, const char *name,
                                 Dwarf_Addr base, const char *path, const char *link,
                                 GElf_Word checksum, char **found)
{
    static const char *const PLACES[][2] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug/", ""}};
    int fd = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, checksum, found);
    char resolved[PATH_MAX];
    if (fd >= 0 || !path || !link || !realpath(path, resolved))
        return fd;
    for (size_t i = 0; fd < 0 && i < 2 * COUNT_OF(PLACES); i++) {
        /* A link to the library and the library itself may be in different folders. */
        char folder[PATH_MAX];
        folder_of(i % 2 ? resolved : path, folder);
        SCOPED_TEXT struct text candidate = {0};
        text_printf(&candidate, "%s%s%s/%s", PLACES[i / 2][0], folder, PLACES[i / 2][1], link);
        fd = open(text_string(&candidate), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
            is_debug_file_of(module, fd, checksum))
            *found = strdup(text_string(&candidate));
        else
            close_descriptor(&fd);
    }
    return fd;
}

bool symbols_open(struct symbols *symbols, const char *path, const char *build_id)
{
    static const Dwfl_Callbacks CALLBACKS = {.find_debuginfo = find_local_debug_file};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(symbols->session = dwfl_begin(&CALLBACKS)))
        return false;
    symbols->module = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
    dwfl_report_end(symbols->session, NULL, NULL);
    if (!symbols->module || !has_build_id(symbols->module, build_id))
        symbols_close(symbols);
    return symbols->module;
}

void symbols_close(struct symbols *symbols)
{
    dwfl_end(symbols->session);
    *symbols = (struct symbols){0};
}

static bool visit_demangled(struct source_place place, place_visitor *visit, void *context)
{
    char *plain = place.function && starts_with(place.function, "_Z")
                      ? __cxa_demangle(place.function, NULL, NULL, &(int){0})
                      : NULL;
    place.function = plain ? plain : place.function;
    bool going = visit(context, place);
    free(plain);
    return going;
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

static struct source_place caller_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files *files = NULL;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    bool has_file = !dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) &&
                    !dwarf_getsrcfiles(unit, &files, NULL);
    return (struct source_place){NULL, has_file ? dwarf_filesrc(files, file, NULL, NULL) : NULL,
                                 (int)line};
}

/* The scopes around an address, outermost first; returns how many. dwarf_getscopes finds none where
 * a function of another unit was inlined, as link-time optimisation does. */
static size_t find_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die scopes[MOST_SCOPES])
{
    size_t count = 0;
    size_t around = 0; /* the rest are namespaces that are being searched */
    for (bool has_next = unit && dwarf_child(unit, scopes) == 0; has_next || count > around;) {
        Dwarf_Die *scope = &scopes[has_next ? count : --count];
        bool is_around = has_next && dwarf_haspc(scope, address) > 0;
        around = is_around ? count + 1 : around;
        if (!is_around && !(has_next && dwarf_tag(scope) == DW_TAG_namespace))
            has_next = dwarf_siblingof(scope, scope) == 0;
        else
            has_next = ++count < MOST_SCOPES && dwarf_child(scope, scope + 1) == 0;
    }
    return around;
}

/* libdw goes by .debug_aranges alone, which clang does not write. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    return NULL;
}

bool symbols_visit(const struct symbols *symbols, uint64_t address, place_visitor *visit,
                   void *context)
{
    struct source_place place = {0};
    if (!symbols->module)
        return visit(context, place);
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = find_unit(symbols->module, address, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    if (line && dwarf_lineno(line, &place.line) == 0)
        place.file = dwarf_linesrc(line, NULL, NULL);
    Dwarf_Die scopes[MOST_SCOPES];
    bool going = true;
    for (size_t i = find_scopes(unit, address - bias, scopes); going && !place.function && i--;) {
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram)
            place.function = name_of(&scopes[i]);
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        place.function = name_of(&scopes[i]);
        going = visit_demangled(place, visit, context);
        place = caller_of(unit, &scopes[i]);
    }

    /* In a stripped file the nearest symbol may be another function's. */
    GElf_Sym symbol;
    GElf_Off offset = 0;
    const char *nearest =
        dwfl_module_addrinfo(symbols->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (!place.function && nearest && offset < symbol.st_size)
        place.function = nearest;
    return going && visit_demangled(place, visit, context);
}

uint64_t symbols_start(const struct symbols *symbols, uint64_t address)
{
    GElf_Sym symbol;
    GElf_Off offset = 0;
    return symbols->module &&
                   dwfl_module_addrinfo(symbols->module, address, &offset, &symbol, NULL, NULL,
                                        NULL) &&
                   offset < symbol.st_size
               ? address - offset
               : 0;
}

uint64_t symbols_find(const struct symbols *symbols, const char *name)
{
    uint64_t found = 0;
    for (int i = symbols->module ? dwfl_module_getsymtab(symbols->module) : 0; i-- > 1;) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *own =
            dwfl_module_getsym_info(symbols->module, i, &symbol, &address, NULL, NULL, NULL);
        if (!own || !symbol.st_size || !starts_with(own, name) ||
            (own[strlen(name)] && !starts_with(own + strlen(name), "__")))
            continue;
        if (found && found != address)
            return 0;
        found = address;
    }
    return found;
}
