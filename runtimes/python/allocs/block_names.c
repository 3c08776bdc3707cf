#include "python/allocs/block_names.h"

#include "python/modules.h"
#include "python/table.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/uio.h>

#define PACKAGES "-packages/"
#define KNOWN_TYPES 256

/* The kernel reads it, so any address will do. */
static bool copy_type(const void *address, PyTypeObject *copy)
{
    return (uintptr_t)address % sizeof address == 0 &&
           process_vm_readv(getpid(), &(struct iovec){copy, sizeof *copy}, 1,
                            &(struct iovec){(void *)address, sizeof *copy}, 1,
                            0) == (ssize_t)sizeof *copy;
}

/* Every type's class, or that one's class and so on, is soon `type`. */
static bool reads_as_type(const PyTypeObject *address)
{
    PyTypeObject copy;
    for (int depth = 0; depth < 4 && copy_type(address, &copy); depth++) {
        if (!Py_REFCNT((PyObject *)&copy) || !(copy.tp_flags & Py_TPFLAGS_READY) ||
            (depth && !(copy.tp_flags & Py_TPFLAGS_TYPE_SUBCLASS)))
            return false;
        if ((address = Py_TYPE((PyObject *)&copy)) == &PyType_Type)
            return true;
    }
    return false;
}

/* Most samples are of a few static types, which never go away and are worth no system call. */
static bool is_type(const PyTypeObject *address)
{
    static const PyTypeObject *known[KNOWN_TYPES];
    const PyTypeObject **place = &known[table_hash((uintptr_t)address) % KNOWN_TYPES];
    if (*place == address)
        return true;
    if (!reads_as_type(address))
        return false;
    if (!(address->tp_flags & Py_TPFLAGS_HEAPTYPE))
        *place = address;
    return true;
}

const char *name_python_block(const char *block, size_t size, name_buffer buffer)
{
    for (size_t header = 0; header <= LARGEST_HEADER && header + sizeof(PyObject) <= size;
         header += sizeof(PyGC_Head)) {
        PyObject *object = (PyObject *)(block + header);
        if (((size_t)Py_REFCNT(object) <= LARGEST_PLAUSIBLE_COUNT || is_immortal(object)) &&
            (uintptr_t)Py_TYPE(object) > UINT16_MAX && is_type(Py_TYPE(object)) &&
            _PyType_PreHeaderSize(Py_TYPE(object)) == header)
            return type_name(Py_TYPE(object), buffer);
    }
    return BUFFER_NAME;
}

#ifndef DLFO_STRUCT_HAS_EH_DBASE
/* As glibc has it from 2.35, for a build with other headers that comes to run on that. */
struct dl_find_object {
    uint64_t flags;
    void *start, *end;
    struct link_map *dlfo_link_map;
    uint64_t more[8];
};
int _dl_find_object(void *address, struct dl_find_object *found);
#pragma weak _dl_find_object
#define CAN_FIND_OBJECTS (_dl_find_object != NULL)
#else
#define CAN_FIND_OBJECTS true
#endif

/* The other ways to ask take the loader's lock, which the caller of malloc may be holding up. */
static const char *file_at(const void *address)
{
    struct dl_find_object found;
    return CAN_FIND_OBJECTS && _dl_find_object((void *)address, &found) == 0
               ? found.dlfo_link_map->l_name
               : NULL;
}

const char *name_native_block(const void *caller, name_buffer buffer)
{
    if (is_interpreter_address(caller))
        return "(raw memory)";
    const char *file = file_at(caller);
    if (!file)
        return "(malloc)";
    const char *package = strstr(file, PACKAGES);
    const char *slash = strrchr(file, '/');
    const char *name = package ? package + strlen(PACKAGES) : slash ? slash + 1 : file;
    snprintf(buffer, LONGEST_NAME, "(malloc by %.*s)", (int)strcspn(name, "./"), name);
    return buffer;
}
