/* Opens a heap dump of any supported format, and asks of it what the commands ask. The heap that
 * hf_open() gives also serves all of walk.h, whose rules on growth and threads hold here.
 *
 * The functions that take a heap give HF_UNSUPPORTED for one that is not from hf_open(). They are
 * allowed inside a walk's callback, and do not wait for a walk on another thread. */
#ifndef HOLDFAST_HEAP_H
#define HOLDFAST_HEAP_H

#include "walk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of the library that is running, such as "1.0.0"; in static storage. */
const char *hf_version(void);

/* Why this thread's latest call of a function below failed, as the command would say it; "" if it
 * did not. It lasts until the next such call. It may quote the dump, and is not escaped. */
const char *hf_message(void);

#define HF_OPEN_NO_CACHE 0x1U       /* --no-cache */
#define HF_OPEN_ALL_REFERENCES 0x2U /* --references all */

/* Zero means the command's default. */
struct hf_open_options {
    size_t size;
    uint64_t flags;
    uint32_t threads;         /* --threads */
    uint32_t dump;            /* --dump */
    const char *mapping;      /* --mapping */
    const char *android_heap; /* --heap */
};

/* Reads the dump, or its cached index. A recording with no snapshot has an empty heap. `options`
 * may be NULL. The file stays open, and must not change, until hf_close(). HF_IO_ERROR if it cannot
 * be opened, HF_FAILED if not understood. */
hf_status hf_open(const char *path, const struct hf_open_options *options, hf_heap **heap);

/* Runs a command that takes a file, but for `report` and `serve`, and gives what it prints with
 * --json. The caller releases `*json` with free().
 *
 * `words` are those of the command line after `holdfast`, without the file, and end with NULL:
 * {"why", "shop.Item", "--limit", "3", NULL}. For a command that takes several files, the heap is
 * the last. Wrong usage is HF_BAD_ARGUMENT, and so is changing an option of hf_open(). A passed
 * --fail-over limit is HF_OK, with a message. */
hf_status hf_ask(hf_heap *heap, const char *const *words, char **json);

/* Finds an object as the commands do: "0x7f3a10", "@7249", "shop.Stock.ITEMS[3]". */
hf_status hf_find(hf_heap *heap, const char *name, hf_id *object);

#define HF_ID_TEXT_SIZE 32

/* Writes an id as the commands print and take it. */
hf_status hf_id_text(hf_heap *heap, hf_id object, char text[HF_ID_TEXT_SIZE]);

/* The bytes that would be freed with the object; 0 for garbage. The first call takes a pass over
 * the heap, and later ones are look-ups. */
hf_status hf_retained(hf_heap *heap, hf_id object, uint64_t *bytes);

#ifdef __cplusplus
}
#endif

#endif
