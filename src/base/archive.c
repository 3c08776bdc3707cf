/* Extracts a dump, and the files that go with it, from an archive.
 *
 * Layers are peeled one at a time, in one pass, so that a pipe will do. For a dump.hprof.gz in a
 * .tar.xz, libarchive reads the xz, then again the tar, and a decoder inflates the gzip. Each layer
 * is told by its first bytes and reads from the one outside it. The plain files at the bottom are
 * shown to a `role_finder`, and those that matter are written one after another to a single file:
 *
 *     member, member, ..., struct archive_member[count], struct member_list_end
 *
 * The list lets a later command use that file from the cache without reading the archive.
 *
 * libarchive is loaded when it is first needed. It brings libxml2, ICU and the C++ library with it,
 * which take longer to load than most commands take to answer. */
#include "base/archive_library.h"
#include "base/private_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/unpacking.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_LAYERS 8
#define MOST_MEMBERS 4096
#define NAMES_SHOWN_BYTES 600
#define FEED_SIZE (128 * KIB)
#define PIECE_SIZE (256 * KIB)

#define LIBRARY_MEMBER(name) __typeof__(archive_##name) *name##_;

static struct {
    ARCHIVE_FUNCTIONS(LIBRARY_MEMBER)
    char trouble[256];
} library;

static void load_library(void)
{
    errno = 0; /* glibc's own text does not always say that memory ran out */
    void *handle = dlopen(OS_LIBRARY("archive", "13"), RTLD_NOW);
#define FIND(name) &&(library.name##_ = dlsym(handle, "archive_" #name))
    if (!(handle ARCHIVE_FUNCTIONS(FIND)))
        snprintf(library.trouble, sizeof library.trouble, "%s",
                 errno == ENOMEM ? strerror(errno) : dlerror());
}

struct member_list_end {
    uint64_t checksum; /* of the members */
    uint64_t count;
    char trouble[sizeof(struct source){0}.trouble];
};

struct extraction {
    struct source *source;
    role_finder *role_of;
    struct progress *progress;
    int copy_fd;
    u8_array piece;
    uint64_t bytes_read; /* in all layers */
    size_t head_given;   /* of a pipe's head, which cannot be read again */

    bool has_dump;
    bool gave_up;         /* the failure ends the search, rather than one file's part in it */
    struct error trouble; /* the first failure that did not */
    struct text others;   /* the names of some of the files that are of no use */
    size_t other_count;
};

static void extraction_free(struct extraction *extraction)
{
    array_free(&extraction->piece);
    text_free(&extraction->others);
}

static void list_name(struct text *list, size_t *count, const char *name)
{
    if (list->chars.count + strlen(name) < NAMES_SHOWN_BYTES)
        text_printf(list, "%s%s", *count ? ", " : "", name);
    else if (!ends_with(text_string(list), "..."))
        text_add(list, *count ? ", ..." : "...");
    ++*count;
}

static bool give_up(struct extraction *extraction)
{
    extraction->gave_up = true;
    return false;
}

static bool fail_to_write(struct extraction *extraction, struct error *error)
{
    extraction->source->copy_errno = errno;
    (void)fail(error, "%s", strerror(errno));
    return give_up(extraction);
}

static enum file_role choose_role(const struct extraction *extraction, const char *name,
                                  size_t head_size)
{
    const char *wanted = extraction->source->wanted;
    if (!*name || !extraction->role_of || (wanted && strcmp(name, wanted) == 0))
        return FILE_DUMP;
    enum file_role role = extraction->role_of(file_name_of(name), extraction->piece.at,
                                              MIN(head_size, SOURCE_HEAD_SIZE));
    return !wanted                          ? role
           : role == FILE_DUMP_OR_COMPANION ? FILE_COMPANION
           : role == FILE_DUMP              ? FILE_OTHER
                                            : role;
}

static bool extract_file(struct extraction *extraction, struct decoder *file, const char *name,
                         struct error *error)
{
    struct source *source = extraction->source;
    uint8_t *piece = extraction->piece.at;
    size_t got = 0;
    if (!decoder_read(file, piece, PIECE_SIZE, &got, error))
        return false;
    struct archive_member member = {.offset = round_up(source->copy_size, 4 * KIB)};
    member.role = choose_role(extraction, name, got);
    snprintf(member.name, sizeof member.name, "%s", name);
    if (member.role == FILE_OTHER || source->members.count == MOST_MEMBERS) {
        list_name(&extraction->others, &extraction->other_count, name);
        return true;
    }
    /* A second dump is wanted only for its name. */
    bool is_second = member.role == FILE_DUMP && extraction->has_dump;
    extraction->has_dump |= member.role == FILE_DUMP;
    while (got && !is_second) {
        if (!write_unpacked(extraction->copy_fd, piece, got, member.offset + member.size))
            return fail_to_write(extraction, error);
        member.size += got;
        source->copy_size = member.offset + member.size;
        if (!decoder_read(file, piece, PIECE_SIZE, &got, error))
            return member.role == FILE_DUMP && give_up(extraction);
    }
    return array_push(&source->members, error, member);
}

/* What the layer inside reads from: a decoder's output, or the current file of a libarchive reader
 * that is fed with it. */
struct layer {
    struct extraction *extraction;
    struct decoder *input;
    struct archive *reader;
    bool is_open; /* before that it has no format, and libarchive crashes if asked about one */
    u8_array feed;
    bool ran_out; /* the reader asked for more than there was */
    bool cut;
    bool failed; /* in reading `input`, with this error */
    struct error error;
};

static void layer_free(struct layer *layer)
{
    if (layer->reader)
        library.read_free_(layer->reader);
    array_free(&layer->feed);
}

static la_ssize_t feed_reader(struct archive *reader, void *context, const void **bytes)
{
    (void)reader;
    struct layer *layer = context;
    size_t got = 0;
    *bytes = layer->feed.at;
    layer->failed = layer->failed ||
                    !decoder_read(layer->input, layer->feed.at, FEED_SIZE, &got, &layer->error);
    layer->ran_out = !got || decoder_gave_doubtful_end(layer->input);
    return layer->failed ? ARCHIVE_FATAL : (la_ssize_t)got;
}

static la_int64_t seek_input(struct archive *reader, void *context, la_int64_t offset, int whence)
{
    (void)reader;
    struct layer *layer = context;
    struct decoder *input = layer->input;
    uint64_t size = (uint64_t)layer->extraction->source->opened.st_size;
    uint64_t to = (uint64_t)offset + (whence == SEEK_SET   ? input->start
                                      : whence == SEEK_END ? size
                                                           : decoder_packed_offset(input));
    layer->ran_out = to > size;
    if (to < input->start || to > size)
        return ARCHIVE_FATAL;
    decoder_move_to(input, to);
    return (la_int64_t)(to - input->start);
}

static bool fail_layer(struct layer *layer, struct error *error)
{
    const struct decoder *input = layer->input;
    const char *name = layer->extraction->source->name;
    const char *packing = packing_name(input->packing);
    const char *cause = library.error_string_(layer->reader);
    if (layer->failed) {
        *error = layer->error;
        return false;
    }
    if (library.errno_(layer->reader) == ENOMEM)
        return fail_memory(error);
    if (layer->is_open && library.read_has_encrypted_entries_(layer->reader) > 0)
        return fail(error,
                    "%s: the %s archive is encrypted; extract the dump with its password first",
                    name, packing);
    if (input->packing == PACKING_7Z && !input->seekable)
        return fail(
            error,
            "%s: a 7-Zip archive can only be read as a file of its own; save or extract it first",
            name);
    if (layer->ran_out)
        return fail(error, "%s: the %s data is cut short at offset %" PRIu64, name, packing,
                    decoder_packed_offset(input));
    cause = cause ? cause : "cannot unpack";
    return fail(error, "%s: corrupt %s data before offset %" PRIu64 ": %.*s", name, packing,
                decoder_packed_offset(input), (int)strcspn(cause, "\n"), cause);
}

static void note_trouble(struct extraction *extraction, const struct error *error)
{
    if (!extraction->trouble.message[0])
        extraction->trouble = *error;
}

/* A file that was cut short simply ends early. */
static bool read_layer(void *context, uint8_t *bytes, size_t size, size_t *got, struct error *error)
{
    struct layer *layer = context;
    struct extraction *extraction = layer->extraction;
    *got = 0;
    if (!layer->reader) {
        if (!decoder_read(layer->input, bytes, size, got, error))
            return false;
    } else if (!layer->cut) {
        /* A call that fails gives nothing, so small calls lose least of a file that is cut. */
        la_ssize_t result = 1;
        while (*got < size && (result = library.read_data_(layer->reader, bytes + *got,
                                                           MIN(size - *got, 512))) > 0)
            *got += (size_t)result;
        if (result < 0) {
            fail_layer(layer, error);
            if (layer->failed || !layer->ran_out)
                return false;
            layer->cut = true;
            note_trouble(extraction, error);
        }
    }
    extraction->bytes_read += *got;
    extraction->progress->done = decoder_packed_offset(&extraction->source->chunks->decoder);
    return extraction->bytes_read <= MAX_UNPACKED_SIZE ||
           fail(error, "%s: it unpacks to more than 1 TiB, which is the limit",
                extraction->source->name) ||
           give_up(extraction);
}

static bool open_reader(struct layer *layer, struct error *error)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    enum packing packing = layer->input->packing;
    pthread_once(&loaded, load_library);
    if (library.trouble[0])
        return fail(error, "%s: reading %s needs libarchive: %s", layer->extraction->source->name,
                    packing_name(packing), library.trouble);
    if (!array_reserve(&layer->feed, FEED_SIZE, error))
        return false;
    struct archive *reader = layer->reader = library.read_new_();
    if (!reader)
        return fail_memory(error);
    int (*const support[PACKING_COUNT])(struct archive *) = {
        [PACKING_XZ] = library.read_support_filter_xz_,
        [PACKING_BZIP2] = library.read_support_filter_bzip2_,
        [PACKING_LZ4] = library.read_support_filter_lz4_,
        [PACKING_ZIP] = library.read_support_format_zip_,
        [PACKING_7Z] = library.read_support_format_7zip_,
        [PACKING_TAR] = library.read_support_format_tar_};
    library.read_set_callback_data_(reader, layer);
    library.read_set_read_callback_(reader, feed_reader);
    if (layer->input->seekable && packing >= PACKING_ZIP)
        library.read_set_seek_callback_(reader, seek_input);
    layer->is_open =
        support[packing](reader) == ARCHIVE_OK &&
        (packing >= PACKING_ZIP || library.read_support_format_raw_(reader) == ARCHIVE_OK) &&
        library.read_open1_(reader) == ARCHIVE_OK;
    return layer->is_open || fail_layer(layer, error);
}

/* False for what macOS adds to an archive, to carry a file's attributes. */
static bool name_entry(const char *outer, struct archive_entry *entry,
                       struct archive_member *member)
{
    const char *own = library.entry_pathname_(entry);
    own = own && *own ? own : "(unnamed)";
    while (starts_with(own, "./"))
        own += 2;
    snprintf(member->name, sizeof member->name, "%s%s%s", outer, *outer ? "/" : "", own);
    for (char *at = member->name; *at; at++)
        *at = (char)((uint8_t)*at < ' ' || *at == '\177' ? '?' : *at);
    return !starts_with(file_name_of(own), "._");
}

// NOLINTBEGIN(misc-no-recursion): to MOST_LAYERS
static bool peel(struct extraction *extraction, struct decoder *input, const char *name,
                 unsigned depth, struct error *error);

static bool peel_inside(struct layer *layer, const char *name, unsigned depth, struct error *error)
{
    SCOPED(decoder_close) struct decoder inner = {0};
    return decoder_open_stream(&inner, layer->input->name, read_layer, layer, error) &&
           peel(layer->extraction, &inner, name, depth + 1, error);
}

static bool peel_entries(struct layer *layer, const char *name, unsigned depth, struct error *error)
{
    struct extraction *extraction = layer->extraction;
    while (!layer->cut) {
        struct archive_entry *entry = NULL;
        struct archive_member named;
        int status = library.read_next_header_(layer->reader, &entry);
        if (status == ARCHIVE_EOF)
            break;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return fail_layer(layer, error);
        if (layer->input->packing < PACKING_ZIP)
            return peel_inside(layer, name, depth, error);
        if (library.entry_filetype_(entry) != AE_IFREG || !name_entry(name, entry, &named))
            continue;
        if (library.entry_is_encrypted_(entry) ? fail_layer(layer, error)
                                               : peel_inside(layer, named.name, depth, error))
            continue;
        if (extraction->gave_up || layer->failed || error_is_memory(error))
            return false;
        note_trouble(extraction, error);
    }
    return true;
}

static bool peel(struct extraction *extraction, struct decoder *input, const char *name,
                 unsigned depth, struct error *error)
{
    SCOPED(layer_free) struct layer layer = {.extraction = extraction, .input = input};
    if (!input->packing)
        return extract_file(extraction, input, name, error);
    if (depth == MOST_LAYERS)
        return fail(error, "%s: it is packed more than %d times over", input->name, MOST_LAYERS);
    size_t members_before = extraction->source->members.count;
    bool peeled = input->packing <= PACKING_ZSTD
                      ? peel_inside(&layer, name, depth, error)
                      : open_reader(&layer, error) && peel_entries(&layer, name, depth, error);
    /* A compressed tar file has one checksum for all its files, after the last. */
    for (size_t got = input->packing == PACKING_TAR && !input->seekable; peeled && got;)
        peeled = decoder_read(input, layer.feed.at, FEED_SIZE, &got, error);
    extraction->gave_up |= !peeled && input->packing < PACKING_ZIP &&
                           extraction->source->members.count > members_before;
    return peeled;
}
// NOLINTEND(misc-no-recursion)

static bool read_pipe_again(void *context, uint8_t *bytes, size_t size, size_t *got,
                            struct error *error)
{
    struct extraction *extraction = context;
    const struct source *source = extraction->source;
    *got = MIN(size, source->head_size - extraction->head_given);
    memcpy(bytes, source->head + extraction->head_given, *got);
    extraction->head_given += *got;
    return *got || decoder_read(&source->chunks->decoder, bytes, size, got, error);
}

static bool peel_source(struct extraction *extraction, struct error *error)
{
    struct source *source = extraction->source;
    SCOPED(decoder_close) struct decoder again = {0};
    if (source_is_file(source))
        return peel(extraction, &source->chunks->decoder, "", 0, error);
    return decoder_open_stream(&again, source->name, read_pipe_again, extraction, error) &&
           peel(extraction, &again, "", 0, error);
}

static bool is_companion(const struct source *source, const struct archive_member *member)
{
    const char *name = file_name_of(member->name);
    for (size_t i = 0; member->role == FILE_DUMP_OR_COMPANION && i < source->members.count; i++) {
        const char *dump = file_name_of(source->members.at[i].name);
        size_t length = length_without_packing(dump);
        if (source->members.at[i].role == FILE_DUMP && strncmp(name, dump, length) == 0 &&
            name[length] == '.')
            return true;
    }
    return member->role == FILE_COMPANION;
}

/* Puts the one dump first. */
static bool choose_dump(struct extraction *extraction, struct error *error)
{
    struct source *source = extraction->source;
    SCOPED_TEXT struct text names = {0};
    size_t count = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < source->members.count; i++) {
        const struct archive_member *member = &source->members.at[i];
        if (is_companion(source, member)) {
            list_name(&extraction->others, &extraction->other_count, member->name);
            continue;
        }
        chosen = count ? chosen : i;
        list_name(&names, &count, member->name);
    }
    if (count > 1 && source_is_file(source) && !source->wanted)
        return fail(error, "%s: the archive holds %zu dumps: %s. Name one, as in %s/%s",
                    source->name, count, text_string(&names), source->name,
                    source->members.at[chosen].name);
    if (count > 1)
        return fail(error, "%s: the archive holds %zu dumps: %s. Extract the one that you want",
                    source->name, count, text_string(&names));
    if ((!count || !source->members.at[chosen].size) && extraction->trouble.message[0]) {
        *error = extraction->trouble;
        return false;
    }
    if (!count)
        return fail(error, "%s: the archive holds no %s; %s%s", source->name,
                    source->wanted ? "such file" : "heap dump",
                    extraction->other_count ? "it has " : "it is empty",
                    text_string(&extraction->others));
    struct archive_member dump = source->members.at[chosen];
    source->members.at[chosen] = source->members.at[0];
    source->members.at[0] = dump;
    return true;
}

static uint64_t checksum_of_members(const struct archive_member *members, size_t count)
{
    return crc64_ecma_refl(0, (const uint8_t *)members, count * sizeof *members);
}

bool write_member_list(int copy_fd, uint64_t offset, const struct archive_member *members,
                       size_t count, const char *trouble)
{
    struct member_list_end end = {checksum_of_members(members, count), .count = count};
    snprintf(end.trouble, sizeof end.trouble, "%.250s", trouble);
    return write_fully(copy_fd, members, count * sizeof *members, offset) &&
           write_fully(copy_fd, &end, sizeof end, offset + count * sizeof *members);
}

static bool end_extraction(struct extraction *extraction, struct error *error)
{
    struct source *source = extraction->source;
    uint64_t offset = source->copy_size;
    /* Without the archive's name, which may have changed by the next command. */
    const char *trouble = extraction->trouble.message;
    trouble += starts_with(trouble, source->name) ? strlen(source->name) + strlen(": ") : 0;
    snprintf(source->trouble, sizeof source->trouble, "%.250s", trouble);
    source->copy_size +=
        source->members.count * sizeof(struct archive_member) + sizeof(struct member_list_end);
    return write_member_list(extraction->copy_fd, offset, source->members.at, source->members.count,
                             trouble) ||
           fail_to_write(extraction, error);
}

bool read_member_list(struct source *source, uint64_t copy_size, struct error *error)
{
    struct member_list_end end;
    if (copy_size < sizeof end ||
        !source_read(source, copy_size - sizeof end, &end, sizeof end, error) || !end.count ||
        end.count > MIN(MOST_MEMBERS, (copy_size - sizeof end) / sizeof(struct archive_member)))
        return false;
    size_t size = end.count * sizeof(struct archive_member);
    snprintf(source->trouble, sizeof source->trouble, "%.250s", end.trouble);
    source->copy_size = copy_size;
    return array_resize(&source->members, end.count, error) &&
           source_read(source, copy_size - sizeof end - size, source->members.at, size, error) &&
           checksum_of_members(source->members.at, end.count) == end.checksum;
}

bool extract_archive(struct source *source, role_finder *role_of, int copy_fd, struct work *work,
                     struct error *error)
{
    SCOPED(extraction_free)
    struct extraction extraction = {source, role_of, &work->progress, .copy_fd = copy_fd};
    source->members.count = 0;
    if (!array_reserve(&extraction.piece, PIECE_SIZE, error))
        return false;
    /* libarchive gives names in the locale's encoding, and no name at all if it does not fit. */
    locale_t before = uselocale(utf8_locale());
    bool peeled = peel_source(&extraction, error);
    uselocale(before);
    if (!peeled && (extraction.gave_up || error_is_memory(error)))
        return false;
    if (!peeled)
        note_trouble(&extraction, error);
    return choose_dump(&extraction, error) && end_extraction(&extraction, error);
}
