#include "live/injected_thread.h"

#include "base/descriptor.h"
#include "copier/thread.h"
#include "live/bindings.h"

#include <string.h>

bool import_functions(const struct process *process, const struct process_image *image,
                      const struct imported_function *functions, size_t count, void *data,
                      struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t address = process_image_symbol(image, functions[i].name);
        if (!address)
            return fail(error, "process %d has no %s, without which it cannot be attached to",
                        process->pid, functions[i].name);
        memcpy((char *)data + functions[i].offset, &address, sizeof address);
    }
    return true;
}

bool inject_thread(const struct process *process, const struct process_image *image,
                   const char *file, struct injection injection, struct injected *injected,
                   struct error *error)
{
#define IMPORT(type, name, parameters) {#name, offsetof(struct injected_thread, name)},
    static const struct imported_function FUNCTIONS[] = {THREAD_FUNCTIONS(IMPORT)};
    uint8_t data[INJECTED_DATA_SIZE];
    uint8_t code[INJECTED_SIZE - INJECTED_DATA_SIZE];
    SCOPED_DESCRIPTOR int fd = binding_open(file, process);
    ssize_t size = read(fd, code, sizeof code);
    if (size <= 0)
        return fail(error,
                    "this Holdfast cannot trace a process: it lacks %s, which is built only on "
                    "x86-64",
                    file);
    injection.data = memcpy(data, injection.data, injection.data_size);
    injection.code = code;
    injection.code_size = (size_t)size;
    return import_functions(process, image, FUNCTIONS, COUNT_OF(FUNCTIONS), data, error) &&
           inject(process, image, &injection, injected, error) &&
           (!injected->failure || fail(error, "process %d could not start a thread: %s",
                                       process->pid, strerror(injected->failure)));
}
