#include "probe/output.h"

#include "probe/checksum.h"
#include "probe/encoding.h"
#include "probe/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define PRIVATE_MODE 0600
#define LONGEST_COMMAND_LINE (64 * KIB)
#define TEMPORARY_NAME "%.*s.holdfast-%d-%u"
#define MOST_TEMPORARY_NAMES 1000

/* The kernel gives out the lowest free number, so a program that closes this one is unlikely to be
 * given it between our check and our write. */
#define HIGH_DESCRIPTOR 512

static char zeros[64 * KIB];

static int open_out_of_the_way(const char *path, int flags)
{
    int fd = open(path, flags | O_RDWR | O_CLOEXEC, PRIVATE_MODE);
    if (fd < 0)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (moved < 0)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved < 0)
        return fd;
    close(fd);
    return moved;
}

/* Btrfs would otherwise need new space for each store to a mapping, and raise SIGBUS without. */
static void overwrite_in_place(int fd)
{
    struct statfs system;
    int flags = 0;
    if (fstatfs(fd, &system) != 0 || (uint32_t)system.f_type != BTRFS_SUPER_MAGIC ||
        ioctl(fd, FS_IOC_GETFLAGS, &flags) != 0)
        return;
    flags |= FS_NOCOW_FL;
    ioctl(fd, FS_IOC_SETFLAGS, &flags);
}

/* Takes over `fd`, which is the result of a call that has just been made. */
static int adopt(struct output *output, int fd)
{
    struct stat status;
    if (fd < 0)
        return errno;
    if (fstat(fd, &status) != 0) {
        int failure = errno;
        close(fd);
        return failure;
    }
    flock(fd, LOCK_EX | LOCK_NB);
    overwrite_in_place(fd);
    output->fd = fd;
    output->device = status.st_dev;
    output->inode = status.st_ino;
    output->pid = getpid();
    return 0;
}

static int create(struct output *output, const char *path, int flags)
{
    return adopt(output, open_out_of_the_way(path, flags));
}

int output_use(struct output *output, int fd)
{
    return adopt(output, fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

int output_create(struct output *output, const char *path)
{
    if (strlen(path) >= sizeof output->path)
        return ENAMETOOLONG;
    int failure = create(output, path, O_CREAT | O_EXCL);
    if (!failure)
        strcpy(output->path, path);
    return failure;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

struct descriptor_path {
    char text[32];
};

static struct descriptor_path path_of_descriptor(int fd)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Creates the file under a free name beside `path`, or links the nameless one there. */
static int take_temporary_name(struct output *output, const char *path)
{
    int failure = EEXIST;
    for (unsigned i = 0; failure == EEXIST && i < MOST_TEMPORARY_NAMES; i++) {
        if (snprintf(output->path, sizeof output->path, TEMPORARY_NAME, folder_length(path), path,
                     getpid(), i) >= (int)sizeof output->path)
            failure = ENAMETOOLONG;
        else if (output->fd < 0)
            failure = create(output, output->path, O_CREAT | O_EXCL);
        else if (linkat(AT_FDCWD, path_of_descriptor(output->fd).text, AT_FDCWD, output->path,
                        AT_SYMLINK_FOLLOW) != 0)
            failure = errno;
        else
            failure = 0;
    }
    if (failure)
        output->path[0] = '\0';
    return failure;
}

/* With no name, even SIGKILL leaves nothing behind. Naming it later takes /proc. */
int output_create_unpublished(struct output *output, const char *path)
{
    if (strlen(path) >= sizeof output->path)
        return ENAMETOOLONG;
    snprintf(output->path, sizeof output->path, "%.*s.", folder_length(path), path);
    bool nameless = access("/proc/self/fd", X_OK) == 0 && !create(output, output->path, O_TMPFILE);
    output->path[0] = '\0';
    return nameless ? 0 : take_temporary_name(output, path);
}

static bool is_ours(const struct output *output, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == output->device &&
           status.st_ino == output->inode;
}

int output_publish(struct output *output, const char *path)
{
    if (!is_ours(output, output->fd))
        return EBADF;
    int failure = output->path[0] ? 0 : take_temporary_name(output, path);
    if (!failure && rename(output->path, path) != 0)
        failure = errno;
    return failure;
}

/* Daemons close every descriptor, and the number may since have gone to a file of theirs. */
static int recover_descriptor(struct output *output)
{
    struct stat status;
    if (is_ours(output, output->fd))
        return 0;
    output->fd = -1;
    if (stat(output->path, &status) != 0 || status.st_ino != output->inode)
        return EBADF;
    int fd = open_out_of_the_way(output->path, 0);
    if (fd < 0)
        return errno;
    if (!is_ours(output, fd)) {
        close(fd);
        return EBADF;
    }
    output->fd = fd;
    return 0;
}

static int write_at_end(struct output *output, struct iovec *parts, int count, uint64_t size)
{
    uint64_t given = size_of_parts(parts, (size_t)count);
    int failure = guest_write(output->fd, parts, count, (int64_t)output->length);
    for (uint64_t at = given; !failure && at < size; at += sizeof zeros)
        failure = guest_write(output->fd, &(struct iovec){zeros, MIN(size - at, sizeof zeros)}, 1,
                              (int64_t)(output->length + at));
    if (!failure)
        output->length += size;
    else if (ftruncate(output->fd, (off_t)output->length) != 0)
        return failure; /* readers ignore the partial chunk, which only takes up space */
    return failure;
}

static int map_region(const struct output *output, uint64_t offset, size_t size,
                      struct region *region)
{
    size_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    char *mapping = mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, output->fd,
                         (off_t)(offset - lead));
    if (mapping == MAP_FAILED)
        return errno;
    *region = (struct region){mapping + lead, mapping, lead + size};
    return 0;
}

/* Asked anew for each chunk, since the program and other recordings fill the disk too. A file
 * system that gives no size has no known end. */
static bool would_crowd_disk(const struct output *output, uint64_t size)
{
    struct statfs disk;
    return fstatfs(output->fd, &disk) == 0 && disk.f_blocks &&
           output->length + 2 * size > disk.f_bavail * (uint64_t)disk.f_frsize;
}

static int add_chunk(struct output *output, struct hfr_chunk_header header, struct iovec head,
                     struct iovec body, struct region *region)
{
    header.header_checksum =
        checksum_add(0, &header, offsetof(struct hfr_chunk_header, header_checksum));
    uint64_t size = sizeof header + round_up(header.size, HFR_ALIGNMENT);
    struct iovec parts[] = {{&header, sizeof header},
                            head,
                            body,
                            {zeros, region ? 0 : size - sizeof header - header.size}};
    /* A child that the fork handlers did not see must leave its parent's file alone. */
    if (output->pid != getpid())
        return ECHILD;

    pthread_mutex_lock(&output->lock);
    uint64_t payload_offset = output->length + sizeof header;
    int failure = output->failure;
    if (!failure && output->limit && output->length + size > output->limit)
        failure = OUTPUT_AT_LIMIT;
    if (!failure)
        failure = recover_descriptor(output);
    if (!failure && output->spares_disk && would_crowd_disk(output, size))
        failure = OUTPUT_AT_DISK_SHARE;
    if (!failure)
        failure = write_at_end(output, parts, COUNT_OF(parts), size);
    if (!failure && region)
        failure = map_region(output, payload_offset, header.size, region);
    struct hfr_status *status = output->status.at;
    if (!failure && status)
        __atomic_store_n(&status->length, output->length, __ATOMIC_RELEASE);
    output->failure = failure;
    pthread_mutex_unlock(&output->lock);
    return failure;
}

int output_add_sealed(struct output *output, enum hfr_chunk_kind kind, struct iovec head,
                      struct iovec body)
{
    uint32_t checksum = checksum_add(0, head.iov_base, head.iov_len);
    struct hfr_chunk_header header = {
        .kind = (uint16_t)kind,
        .size = (uint32_t)(head.iov_len + body.iov_len),
        .checksum = checksum_add(checksum, body.iov_base, body.iov_len),
    };
    return add_chunk(output, header, head, body, NULL);
}

int output_add_open(struct output *output, enum hfr_chunk_kind kind, struct iovec head, size_t size,
                    struct region *region)
{
    struct hfr_chunk_header header = {
        .kind = (uint16_t)kind, .flags = HFR_CHUNK_OPEN, .size = (uint32_t)size};
    return add_chunk(output, header, head, (struct iovec){0}, region);
}

static int add_process(struct output *output, const struct output_header *header)
{
    const size_t room = LONGEST_COMMAND_LINE + 2 * HF_LONGEST_NAME + 16 * HFR_LONGEST_NUMBER;
    uint8_t *command = guest_map(room);
    if (!command)
        return ENOMEM;
    size_t length = guest_read_file("/proc/self/cmdline", command, LONGEST_COMMAND_LINE);
    uint8_t *head = command + length;
    uint8_t *at = put_number(head, (uint64_t)(header->original ? header->original : getpid()));
    at = put_number(at, header->original ? 0 : (uint64_t)getppid());
    at = put_number(at, header->forked ? HFR_PROCESS_FORKED : 0);
    at = put_number(at, header->clock);
    at = put_number(at, header->start.ticks);
    at = put_number(at, header->start.nanoseconds);
    uint64_t since_start = clock_nanoseconds(CLOCK_MONOTONIC) - header->start.nanoseconds;
    at = put_number(at, clock_nanoseconds(CLOCK_REALTIME) - since_start);
    at = put_string(at, part_of_name(header->runtime));
    at = put_string(at, part_of_name(header->language));
    at = put_number(at, length);
    int failure = output_add_sealed(output, HFR_PROCESS, part_between(head, at),
                                    (struct iovec){command, length});
    guest_unmap(command, room);
    return failure;
}

int output_begin(struct output *output, const struct output_header *header)
{
    struct hfr_file_header start = {.version = HFR_VERSION};
    memcpy(start.magic, HFR_MAGIC, sizeof start.magic);
    int failure = write_at_end(output, &(struct iovec){&start, sizeof start}, 1, sizeof start);
    if (!failure)
        failure = add_process(output, header);
    if (!failure)
        failure = output_add_open(output, HFR_STATUS, (struct iovec){0}, sizeof(struct hfr_status),
                                  &output->status);
    struct hfr_status *status = output->status.at;
    if (status)
        status->length = output->length;
    return failure;
}

void output_set_state(struct output *output, enum hfr_condition state, int error_number)
{
    struct hfr_status *status = output->status.at;
    if (!status)
        return;
    status->error_number = (uint32_t)error_number;
    __atomic_store_n(&status->state, state, __ATOMIC_RELEASE);
}

bool output_is_busy(struct output *output)
{
    if (pthread_mutex_trylock(&output->lock) != 0)
        return true;
    pthread_mutex_unlock(&output->lock);
    return false;
}

void region_unmap(struct region *region)
{
    guest_unmap(region->mapping, region->mapped_size);
    *region = (struct region){0};
}

void output_close(struct output *output)
{
    if (is_ours(output, output->fd))
        close(output->fd);
    region_unmap(&output->status);
    output->fd = -1;
    output->length = 0;
    output->failure = 0;
}

void output_discard(struct output *output)
{
    if (output->path[0] && output->pid == getpid())
        unlink(output->path);
    output_close(output);
}

int output_check_target(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return 0;
    return S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
}

bool output_is_in_use(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool in_use = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return in_use;
}
