#include "hotspot/named_locals.h"

#define GUESSED_NAME "(guessed)"
#define SOME_FIELD ".(field)"

struct naming {
    const struct marking *marking;
    local_visitor *visit;
    void *context;
    uint32_t thread_id_field;
    uint64_t last_method;
    struct named_local named;
};

static void copy_symbol(const struct hotspot *vm, uint64_t address, char text[LONGEST_LOCAL_NAME])
{
    struct symbol symbol = symbol_at(vm, address);
    size_t length = MIN(symbol.length, LONGEST_LOCAL_NAME - 1);
    memcpy(text, length ? symbol.at : "", length);
    text[length] = '\0';
}

static void name_local(struct naming *naming, const struct vm_thread *thread,
                       const struct vm_local *local, bool is_guess)
{
    const struct marking *marking = naming->marking;
    const struct hotspot *vm = &marking->vm;
    const struct vm_class *class = class_of(&marking->classes, local->object);
    struct named_local *named = &naming->named;
    struct vm_method method;
    if (!class || !thread->object || local->kind == LOCAL_JNI ||
        local->depth >= thread->frame_count)
        return;
    const struct vm_site *site =
        &marking->stacks.sites.at[marking->stacks.frames.at[thread->first_frame + local->depth]];
    if (!method_read(&marking->classes, site->method, &method))
        return;
    if ((named->has_new_method = site->method != naming->last_method)) {
        copy_symbol(vm, method.class->name, named->class_name);
        copy_symbol(vm, method.name, named->method_name);
        for (char *slash = named->class_name; (slash = strchr(slash, '/'));)
            *slash = '.';
    }
    if (named->has_new_method || named->location != site->location)
        named->line = method_line(vm, &method, site->location);
    naming->last_method = site->method;
    if (is_guess)
        strcpy(named->variable, GUESSED_NAME);
    else
        copy_symbol(vm, method_variable(vm, &method, site->location, local->slot), named->variable);
    size_t length = strlen(named->variable);
    if (local->kind == LOCAL_IN_FIELD && length &&
        length + sizeof SOME_FIELD <= sizeof named->variable)
        strcpy(named->variable + length, SOME_FIELD);
    named->thread = (int64_t)word_at(vm, thread->object + naming->thread_id_field);
    named->depth = local->depth;
    named->size = object_size(vm, class, local->object);
    named->location = site->location;
    named->slot = is_guess ? method.local_count + local->slot : local->slot;
    naming->visit(naming->context, named);
}

void visit_named_locals(const struct marking *marking, local_visitor *visit, void *context)
{
    const struct vm_classes *classes = &marking->classes;
    const struct vm_stacks *stacks = &marking->stacks;
    struct naming naming = {
        marking, visit, context,
        .thread_id_field = field_offset(classes, boot_class(classes, "java/lang/Thread"), "tid")};
    for (size_t i = 0; i < stacks->threads.count; i++)
        for (uint32_t k = 0; k < stacks->threads.at[i].local_count; k++)
            name_local(&naming, &stacks->threads.at[i],
                       &stacks->locals.at[stacks->threads.at[i].first_local + k], false);
    /* A guess has no slot, so it is given one past the variables. */
    for (size_t i = 0; i < marking->guesses.count; i++)
        name_local(&naming, &stacks->threads.at[marking->guesses.at[i].thread],
                   &(struct vm_local){marking->guesses.at[i].object, 0, (uint16_t)i, LOCAL_IN_SLOT},
                   true);
}
