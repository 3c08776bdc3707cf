#include "formats/core/stopped_jvm.h"

#include "base/quantity.h"

#include <stdio.h>

#define COLLECTING "it was in the middle of a collection"

void stopped_jvm_free(struct stopped_jvm *jvm)
{
    marking_free(&jvm->marking);
    paged_memory_free(&jvm->paged);
}

static bool check(const struct stopped_jvm *jvm, struct error *error)
{
    const struct hotspot *vm = &jvm->marking.vm;
    if (vm->lacks_memory)
        return fail_memory(error);
    if (*jvm->paged.trouble.message)
        return fail_as(error, ERROR_IO, "%s", jvm->paged.trouble.message);
    if (!jvm->paged.views_left)
        return fail(error, "its memory is damaged: one of the JVM's lists has no end");
    return !*vm->failure || fail(error, "%s", vm->failure);
}

bool stopped_jvm_open(struct stopped_jvm *jvm, uint64_t library, struct error *error)
{
    struct memory memory;
    return paged_memory_open(&jvm->paged, &memory, error) &&
           (hotspot_open(&jvm->marking.vm, memory, library) || check(jvm, error));
}

bool stopped_jvm_mark(struct stopped_jvm *jvm, const struct thread_registers *registers,
                      size_t count, struct error *error)
{
    struct marking *marking = &jvm->marking;
    bool is_collecting = peek_u8(&marking->vm.memory, hotspot_collection_flag(&marking->vm));
    mark_heap(marking,
              &(struct thread_search){registers, count, hotspot_crashed_for_memory(&marking->vm),
                                      .may_guess = true});
    if (!check(jvm, error))
        return is_collecting && error->code == ERROR_FAILED
                   ? fail(error, COLLECTING ", with its objects half moved")
                   : false;
    uint64_t lost = marking->lost + marking->unwalked_chunks;
    if (is_collecting)
        snprintf(jvm->partial, sizeof jvm->partial,
                 COLLECTING ", so objects that were being moved may be missing or there twice");
    else if (lost)
        snprintf(jvm->partial, sizeof jvm->partial,
                 "%s reference%s in its memory could not be followed", readable_count(lost).text,
                 plural(lost));
    return true;
}

bool stopped_jvm_write(struct stopped_jvm *jvm, struct hprof_output output, struct error *error)
{
    output.partial = *jvm->partial ? jvm->partial : NULL;
    bool written = write_hprof(&jvm->marking, &output);
    return check(jvm, error) && written;
}
