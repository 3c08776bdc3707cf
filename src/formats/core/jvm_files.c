#include "formats/core/jvm_files.h"

#include "base/private_file.h"
#include "base/text.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_PAGE 4096
#define DEEPEST_SEARCH 7
#define DELETED " (deleted)"

void jvm_files_close(struct jvm_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        source_close(&files->opened[i].source);
}

static void path_of(const struct mapped_file *mapping, char path[PATH_MAX])
{
    size_t length =
        strlen(mapping->path) - (ends_with(mapping->path, DELETED) ? strlen(DELETED) : 0);
    snprintf(path, PATH_MAX, "%.*s", (int)MIN(length, PATH_MAX), mapping->path);
}

struct file_search {
    struct jvm_file *file;
    const char *name;
    /* A core has the first page of a library, and that has its build id. */
    bool has_first_page;
    uint8_t first_page[FIRST_PAGE];
};

static bool try_path(const struct file_search *search, const char *path)
{
    struct jvm_file *file = search->file;
    struct stat status;
    snprintf(file->path, sizeof file->path, "%s", path);
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        source_open(&file->source, file->path, &(struct error){0}) &&
        !source_needs_unpacking(&file->source) &&
        (!search->has_first_page ||
         (file->source.head_size >= FIRST_PAGE &&
          memcmp(file->source.head, search->first_page, FIRST_PAGE) == 0)))
        return true;
    source_close(&file->source);
    file->source = (struct source){0};
    return false;
}

/* `folder` is literal, and `between` is a pattern that ends with a slash or is empty. */
static bool try_under(const struct file_search *search, const char *folder, const char *between)
{
    SCOPED_TEXT struct text pattern = {0};
    text_add_glob_literal(&pattern, folder, strlen(folder));
    text_printf(&pattern, "/%s%s", between, search->name);
    glob_t paths = {0};
    bool found = false;
    if (glob(text_string(&pattern), 0, NULL, &paths) == 0)
        for (size_t i = 0; !found && i < paths.gl_pathc; i++)
            found = try_path(search, paths.gl_pathv[i]);
    globfree(&paths);
    return found;
}

static bool try_anywhere_under(const struct file_search *search, const char *folder)
{
    char between[2 * DEEPEST_SEARCH + 1] = "";
    for (size_t depth = 0; depth < DEEPEST_SEARCH; strcpy(between + 2 * depth++, "*/"))
        if (try_under(search, folder, between))
            return true;
    return false;
}

static bool find_library(const struct file_search *search, const char *own_path, const char *folder)
{
    const char *home = getenv("JAVA_HOME");
    return (folder && try_anywhere_under(search, folder)) || try_path(search, own_path) ||
           (search->has_first_page && ((home && try_under(search, home, "lib/*/")) ||
                                       try_under(search, "/usr/lib/jvm", "*/lib/*/")));
}

/* The JDK's own archive lies beside its library. */
static bool find_archive(const struct file_search *search, const struct jvm_files *files,
                         const char *own_path, const char *folder)
{
    char beside[PATH_MAX];
    folder_of(files->opened[0].path, beside);
    return (files->count && try_under(search, beside, "")) || try_path(search, own_path) ||
           (folder && try_anywhere_under(search, folder));
}

/* What the core has of a mapping is its beginning. */
static struct memory_piece left_out(const struct elf_core *core, const struct mapped_file *mapping)
{
    const struct memory_piece *piece = elf_core_piece(core, mapping->address);
    uint64_t there = piece ? MIN(piece->size, mapping->size) : 0;
    return (struct memory_piece){mapping->address + there, mapping->size - there, NULL,
                                 mapping->offset + there};
}

static bool add_file(struct jvm_files *files, const struct elf_core *core,
                     const struct mapped_file *first, const char *folder,
                     struct paged_memory *paged, struct error *error)
{
    char path[PATH_MAX];
    path_of(first, path);
    struct jvm_file *file = &files->opened[files->count];
    struct file_search search = {file, .name = file_name_of(path)};
    bool is_library = first->address == files->library;
    const struct memory_piece *head = is_library ? elf_core_piece(core, first->address) : NULL;
    search.has_first_page = head && head->size >= FIRST_PAGE;
    if (search.has_first_page &&
        !source_read(core->source, head->offset, search.first_page, FIRST_PAGE, error))
        return false;
    bool is_sought = false;
    for (const struct mapped_file *mapping = first; mapping < array_end(&core->files); mapping++) {
        struct memory_piece piece = left_out(core, mapping);
        if (!piece.size || strcmp(mapping->path, first->path) != 0)
            continue;
        if (!is_sought && !(is_library ? find_library(&search, path, folder)
                                       : find_archive(&search, files, path, folder))) {
            if (!*files->lacking)
                snprintf(files->lacking, sizeof files->lacking, "%s", path);
            return true;
        }
        files->count += !is_sought;
        is_sought = true;
        piece.source = &file->source;
        piece.size =
            MIN(piece.size,
                round_up(file->source.size - MIN(piece.offset, file->source.size), FIRST_PAGE));
        if (!array_push(&paged->pieces, error, piece))
            return false;
    }
    return true;
}

bool jvm_files_open(struct jvm_files *files, const struct elf_core *core, const char *folder,
                    struct paged_memory *paged, struct error *error)
{
    const struct mapped_file *chosen[MOST_JVM_FILES] = {0};
    size_t count = 1;
    for (const struct mapped_file *mapping = core->files.at; mapping < array_end(&core->files);
         mapping++) {
        char path[PATH_MAX];
        path_of(mapping, path);
        if (!chosen[0] && !mapping->offset && strcmp(file_name_of(path), JVM_LIBRARY) == 0)
            chosen[0] = mapping;
        bool is_new = ends_with(path, ".jsa") && count < MOST_JVM_FILES;
        for (size_t i = 1; is_new && i < count; i++)
            is_new = strcmp(chosen[i]->path, mapping->path) != 0;
        if (is_new)
            chosen[count++] = mapping;
    }
    files->library = chosen[0] ? chosen[0]->address : 0;
    for (size_t i = 0; files->library && i < count; i++)
        if (!add_file(files, core, chosen[i], folder, paged, error))
            return false;
    return true;
}
