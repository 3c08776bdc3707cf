#include "live/jvm_snapshot.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "base/quantity.h"
#include "common/monotonic.h"
#include "formats/hprof/companion_layout.h"
#include "formats/recording/hfr.h"
#include "live/agent.h"
#include "live/attach.h"
#include "live/shared_folder.h"

#include <string.h>
#include <sys/statvfs.h>

#define DUMP_NAME "dump.hprof"
#define COMPANION_NAME "dump.hfr"

/* A dump spells out references and headers that the heap compresses, and has the classes too. */
#define BYTES_A_HEAP_BYTE 1.5
#define BYTES_OF_CLASSES (8 * MIB)
#define USUAL_COMPRESSION 3

struct taking {
    const struct snapshot_order *order;
    struct snapshot_receipt *receipt;
    struct jvm_process process;
    struct shared_folder folder;
    struct channel agent; /* its `fd` is -1 if there is none */
    char their_path[PATH_MAX];
};

static void taking_free(struct taking *taking)
{
    shared_folder_remove(&taking->folder);
    agent_disconnect(&taking->agent);
    jvm_process_close(&taking->process);
}

static bool check_space_in(const struct taking *taking, const char *folder, const char *spoken,
                           struct error *error)
{
    const struct jvm_process *process = &taking->process;
    uint64_t heap =
        process->counters.heap_used ? process->counters.heap_used : process->resident_bytes;
    uint64_t wanted = ((uint64_t)((double)heap * BYTES_A_HEAP_BYTE) + BYTES_OF_CLASSES) /
                      (taking->order->gzip ? USUAL_COMPRESSION : 1);
    struct statvfs disk;
    return taking->order->force || statvfs(folder, &disk) != 0 ||
           disk.f_bavail * disk.f_frsize >= wanted ||
           fail(error,
                "the dump may take %s, and %s has only %s of free space. Make room, %sor add "
                "--force if much of the heap is garbage",
                readable_size(wanted).text, spoken,
                readable_size(disk.f_bavail * disk.f_frsize).text,
                taking->order->gzip ? "" : "add --gzip, ");
}

static bool check_space(const struct taking *taking, struct error *error)
{
    char folder[PATH_MAX];
    folder_of(taking->order->output, folder);
    return check_space_in(taking, folder, strcmp(folder, ".") == 0 ? "this folder" : folder,
                          error) &&
           (taking->folder.beside_output ||
            check_space_in(taking, path_through(taking->folder.fd, NULL).text,
                           "the JVM's /tmp, by way of which it goes,", error));
}

static bool run_command(const struct taking *taking, const char *command,
                        struct attach_reply *reply, struct error *error)
{
    return attach_ask(&taking->process, (const char *[]){"jcmd", command, "", ""}, reply, error);
}

static bool dump(struct taking *taking, bool collects, struct error *error)
{
    SCOPED(attach_reply_free) struct attach_reply reply = {0};
    SCOPED_TEXT struct text command = {0};
    text_printf(&command, "GC.heap_dump %s%s\"%s\"", collects ? "" : "-all ",
                taking->order->gzip ? "-gz=1 " : "", taking->their_path);
    uint64_t start = monotonic_nanoseconds();
    if (!text_check(&command, error) || !run_command(taking, text_string(&command), &reply, error))
        return false;
    taking->receipt->dumping = monotonic_nanoseconds() - start;
    const char *said = text_string(&reply.text);
    if (!reply.status && strstr(said, "Heap dump file created"))
        return true;
    if (taking->order->gzip && strstr(said, "Unknown argument"))
        return fail(error, "JVM %d is too old to compress a dump; leave out --gzip and .gz",
                    taking->process.pid);
    const char *after_path = strstr(said, " ... ");
    return fail(error,
                "JVM %d could not write the dump; check the disk's free space. It said: %.500s",
                taking->process.pid, after_path ? after_path + strlen(" ... ") : said);
}

static bool add_companion(struct taking *taking, struct error *error)
{
    struct short_path dump_path = path_through(taking->folder.fd, DUMP_NAME);
    SCOPED(source_close) struct source source = {0};
    if (!source_open(&source, dump_path.text, error))
        return false;
    taking->receipt->bytes = (uint64_t)source.opened.st_size;
    if (taking->agent.fd < 0)
        return true;
    struct error trouble;
    CHANNEL_SEND(&taking->agent, "dumped");
    taking->receipt->has_companion = companion_write(
        &taking->process, &taking->agent, dump_fingerprint(&source),
        path_through(taking->folder.fd, COMPANION_NAME).text, &taking->receipt->totals, &trouble);
    if (!taking->receipt->has_companion)
        error_set(&taking->receipt->totals.missing, false,
                  "the dump is a plain one, without the names of locals: %.800s", trouble.message);
    return true;
}

static bool is_recording(const char *path)
{
    SCOPED(source_close) struct source source = {0};
    struct error ignored;
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           source_open(&source, path, &ignored) &&
           HFR_FORMAT.recognises(source.head, source.head_size);
}

static bool deliver(struct taking *taking, const char *companion, struct error *error)
{
    if (!shared_folder_deliver(&taking->folder, DUMP_NAME, taking->order->output, error))
        return false;
    if (taking->receipt->has_companion)
        return shared_folder_deliver(&taking->folder, COMPANION_NAME, companion, error);
    if (is_recording(companion)) /* that of the dump which this one replaced */
        unlink(companion);
    return true;
}

static void ready_agent(struct taking *taking)
{
    struct error trouble;
    if (agent_connect(&taking->process, &taking->agent, &trouble)) {
        CHANNEL_SEND(&taking->agent, "snapshot", taking->their_path);
        if (agent_expect(&taking->agent, "ready", &trouble))
            return;
    }
    agent_disconnect(&taking->agent);
    error_set(
        &taking->receipt->totals.missing, false,
        "the dump is a plain one, without the names of locals or a recording's stacks: %.800s",
        trouble.message);
}

bool jvm_snapshot(const struct snapshot_order *order, struct snapshot_receipt *receipt,
                  struct error *error)
{
    SCOPED(taking_free)
    struct taking taking = {order, receipt, JVM_PROCESS_CLOSED, SHARED_FOLDER_CLOSED,
                            .agent.fd = -1};
    SCOPED_TEXT struct text companion = {0};
    text_printf(&companion, "%s" COMPANION_SUFFIX, order->output);
    if (!text_check(&companion, error) || !check_output(order->output, error) ||
        !check_output(text_string(&companion), error) ||
        !attach_begin(&taking.process, order->pid, error) ||
        !shared_folder_create(&taking.folder, &taking.process, order->output, error) ||
        !shared_folder_hand_over(&taking.folder, &taking.process, NULL, error) ||
        !check_space(&taking, error))
        return false;
    snprintf(taking.their_path, sizeof taking.their_path, "%.950s/" DUMP_NAME,
             taking.folder.their_path);

    /* Such a collection would be no pause at all, were the threads not suspended during it. */
    bool collects_first = !order->no_gc && taking.process.counters.collects_concurrently;
    SCOPED(attach_reply_free) struct attach_reply ignored = {0};
    if (collects_first && !run_command(&taking, "GC.run", &ignored, error))
        return false;
    ready_agent(&taking);
    return dump(&taking, !order->no_gc && !collects_first, error) &&
           add_companion(&taking, error) && deliver(&taking, text_string(&companion), error);
}
