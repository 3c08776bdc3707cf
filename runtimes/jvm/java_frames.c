#include "jvm/java_frames.h"

#include "common/own_stack.h"

#include <pthread.h>

#define LARGEST_COPY (64 << 10)

/* The C library keeps a thread's own variables at the far end of its stack, where they would spoil
 * the comparison. Ours are the nearest, and take less than this. */
#define OWN_VARIABLES 256

struct last_stack {
    uintptr_t low; /* the stack's bounds */
    uintptr_t high;
    uint64_t *copy; /* of the stack's far end, when the frames were decoded */
    size_t size;
    size_t capacity;
    jint count;
    jvmtiFrameInfo frames[MOST_JAVA_FRAMES];
};

static pthread_key_t key;
static bool has_key;

static void forget(void *last)
{
    free(((struct last_stack *)last)->copy);
    free(last);
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, forget) == 0;
}

static void find_bounds(struct last_stack *last)
{
    static QUICK_THREAD_LOCAL char among_variables;
    struct stack_extent stack = own_stack_extent();
    uintptr_t variables = (uintptr_t)&among_variables - OWN_VARIABLES;
    last->low = stack.low;
    last->high = variables - stack.low < stack.size ? variables : stack.low + stack.size;
}

/* It is too large for a thread-local variable in a library that is loaded late. */
static struct last_stack *own_last_stack(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    struct last_stack *last = has_key ? pthread_getspecific(key) : NULL;
    if (last || !has_key || !(last = calloc(1, sizeof *last)))
        return last;
    find_bounds(last);
    if (pthread_setspecific(key, last) == 0)
        return last;
    free(last);
    return NULL;
}

/* Not memcmp(), which a sanitizer would stop at the frames that it guards. */
__attribute__((no_sanitize("address"))) static bool
update_copy(uint64_t *restrict copy, const uint64_t *restrict words, size_t count)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < count; i++) {
        difference |= copy[i] ^ words[i];
        copy[i] = words[i];
    }
    return !difference;
}

/* While not one byte of the Java frames has changed, neither have their methods and positions. */
static bool is_unchanged(struct last_stack *last, uintptr_t start)
{
    size_t size =
        start && start >= last->low && last->high - start <= LARGEST_COPY ? last->high - start : 0;
    if (size > last->capacity) {
        free(last->copy);
        last->copy = calloc(1, size);
        last->capacity = last->copy ? size : 0;
        size = last->capacity;
    }
    bool same_size = size && size == last->size;
    last->size = size;
    return update_copy(last->copy, (const uint64_t *)start, size / sizeof(uint64_t)) && same_size;
}

jint own_java_frames(JNIEnv *jni, jint depth, const void *rest, const jvmtiFrameInfo **frames)
{
    struct last_stack *last = own_last_stack();
    if (!last)
        return 0;
    *frames = last->frames;
    if (is_unchanged(last, (uintptr_t)rest))
        return last->count;
    if ((*jvm.jvmti)->GetStackTrace(jvm.jvmti, NULL, 0, depth, last->frames, &last->count))
        last->count = 0;
    /* Some of a virtual thread's frames may be in the heap. */
    if (last->size && jvm_may_be_on_virtual_thread(jni))
        last->size = 0;
    return last->count;
}
