#include "analysis/holder_tree/holder_groups.h"

#include "analysis/holder_tree/holder_tree.h"

#include <ctype.h>

/* Past this many groups, only what retains this fraction of the heap gets a new one. That bounds
 * the memory for a heap whose paths are all different. */
#define USUAL_GROUPS (1U << 20)

/* Set on a step whose object is among the insides of the group that it leads to. */
#define INSIDE (1U << 31)

/* The positions up to `end` are under an object of this group. */
struct scope {
    uint32_t end;
    uint32_t group;
};

struct grouping {
    holder_groups *groups;
    struct names *names;
    const struct holder_links *links;
    struct interpreter *interpreter;
    const struct heap *heap;
    const struct tree *tree;
    struct error *error;

    bitset has_subjects; /* by type */
    struct map steps;    /* from a group, by label, to a group */
    struct map labels;   /* of objects with subjects, by plain label and subject */
    ARRAY(struct scope) scopes;
    struct text subject;
};

static void grouping_free(struct grouping *grouping)
{
    array_free(&grouping->has_subjects);
    map_free(&grouping->steps);
    map_free(&grouping->labels);
    array_free(&grouping->scopes);
    text_free(&grouping->subject);
}

static bool find_types_with_subjects(struct grouping *grouping)
{
    const struct heap *heap = grouping->heap;
    if (!bitset_init(&grouping->has_subjects, heap->types.count, grouping->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        enum role role = grouping->interpreter->roles.at[type];
        if (role == ROLE_CLASS || role == ROLE_STACK)
            bitset_add(&grouping->has_subjects, type);
    }
    return true;
}

/* The threads of a pool differ only in their numbers. */
static void star_numbers(struct text *text)
{
    size_t kept = 0;
    bool in_number = false;
    for (size_t i = 0; i < text->chars.count; i++) {
        bool is_digit = isdigit((unsigned char)text->chars.at[i]);
        if (!is_digit || !in_number)
            text->chars.at[kept++] = (char)(is_digit ? '*' : text->chars.at[i]);
        in_number = is_digit;
    }
    if (kept)
        text->chars.at[text->chars.count = kept] = '\0';
}

/* Labels with subjects are numbered down from the top, and the others up from 0. */
static bool add_subject(struct grouping *grouping, uint32_t node, uint32_t *subject,
                        uint32_t *label)
{
    struct text *text = &grouping->subject;
    text_clear(text);
    grouping->interpreter->language->add_label(grouping->interpreter, node, text);
    if (heap_thread_of_object(grouping->heap, node) != NONE)
        star_numbers(text);
    if (!text_check(text, grouping->error) ||
        !names_intern(grouping->names, text_string(text), subject, grouping->error))
        return false;
    uint64_t key = pair_key(*label, *subject);
    *label = map_get(&grouping->labels, key);
    if (*label != NONE)
        return true;
    *label = NONE - 1 - (uint32_t)grouping->labels.count;
    return map_put(&grouping->labels, key, *label, grouping->error);
}

static enum role role_of_group(const struct grouping *grouping, const struct holder_group *group)
{
    return grouping->interpreter->roles.at[group->type];
}

static bool is_inside(const struct grouping *grouping, const struct holder_group *holder,
                      const struct holder_group *held)
{
    static const struct field ELEMENT = {.kind = FIELD_ELEMENT};
    if (holder->depth == DEEPEST_HOLDER || held->link == HANGS_INSIDE)
        return true;
    if (held->link >= FIRST_NAMED_LINK)
        return grouping->links->named.at[held->link - FIRST_NAMED_LINK].is_inside;
    return leads_inside(
        classify_edge(grouping->interpreter, holder->type, false, held->type, &ELEMENT));
}

/* The group that a path returns to if the step goes on with a list, tree or cycle; else NONE. */
static uint32_t repeated_group(const struct grouping *grouping, const struct holder_group *held)
{
    const struct holder_group *groups = grouping->groups->at;
    const struct holder_group *holder = &groups[held->parent];
    if (held->parent && held->type == holder->type && held->subject == holder->subject &&
        role_of_group(grouping, held) == ROLE_PLAIN &&
        owner_of_type(grouping->interpreter, held->type) != OWNER_RUNTIME)
        return held->parent;
    /* A list of lists of lists is not yet a cycle. */
    unsigned allowed = held->link < FIRST_NAMED_LINK && has_elements(role_of_group(grouping, held));
    uint32_t nearest = NONE;
    for (uint32_t at = held->parent; at; at = groups[at].parent) {
        if (groups[at].link != held->link || groups[at].type != held->type ||
            groups[at].subject != held->subject || groups[groups[at].parent].type != holder->type)
            continue;
        nearest = nearest == NONE ? at : nearest;
        if (!allowed--)
            return nearest;
    }
    return NONE;
}

/* Leaves `*step` NONE if the object is to stay ungrouped. */
static bool add_step(struct grouping *grouping, struct holder_group held, uint32_t label,
                     uint32_t position, uint32_t *step)
{
    holder_groups *groups = grouping->groups;
    if (groups->count >= USUAL_GROUPS &&
        tree_retained(grouping->tree, position) <= tree_retained(grouping->tree, 0) / USUAL_GROUPS)
        return true;
    if (is_inside(grouping, &groups->at[held.parent], &held)) {
        *step = held.parent | INSIDE;
    } else if ((*step = repeated_group(grouping, &held)) != NONE) {
        groups->at[*step].repeats = true;
    } else {
        *step = (uint32_t)groups->count;
        held.depth = groups->at[held.parent].depth + 1;
        if (!array_push(groups, grouping->error, held))
            return false;
    }
    return map_put(&grouping->steps, pair_key(held.parent, label), *step, grouping->error);
}

HOT_INLINE bool find_step(struct grouping *grouping, uint32_t from, uint32_t position,
                          uint32_t type, uint32_t *step)
{
    const struct holder_links *links = grouping->links;
    uint32_t node = grouping->tree->node.at[position];
    size_t ahead = MIN((size_t)position + POSITIONS_AHEAD, grouping->tree->node.count - 1);
    __builtin_prefetch(&links->hangings.at[grouping->tree->node.at[ahead]]);
    uint32_t link = links->hangings.at[node].link;
    if (link == HANGS_SHARED && bitset_has(&links->listed, node) &&
        has_elements(role_of_group(grouping, &grouping->groups->at[from])))
        link = HANGS_AS_ELEMENT;
    uint32_t types = (uint32_t)grouping->heap->types.count;
    uint32_t label = (link < FIRST_NAMED_LINK ? type : types) * FIRST_NAMED_LINK + link;
    uint32_t subject = 0;
    if (UNLIKELY(bitset_has(&grouping->has_subjects, type)) &&
        !add_subject(grouping, node, &subject, &label))
        return false;
    *step = map_get(&grouping->steps, pair_key(from, label));
    return LIKELY(*step != NONE) ||
           add_step(
               grouping,
               (struct holder_group){
                   .parent = from, .link = link, .type = type, .subject = subject, .example = node},
               label, position, step);
}

HOT_INLINE void add_positions(const struct grouping *grouping, uint32_t begin, uint32_t end,
                              struct amount *sum)
{
    for (uint32_t position = begin; position < end; position++) {
        const struct shape *shape =
            &grouping->heap->shapes.at[tree_shape_at(grouping->tree, position)];
        sum->count += shape_is_counted(shape);
        sum->bytes += shape->size;
    }
}

static bool group_positions(struct grouping *grouping)
{
    const struct tree *tree = grouping->tree;
    struct scope scope = {(uint32_t)tree->node.count, 0};
    for (uint32_t position = 1, next; position < tree->node.count; position = next) {
        while (position >= scope.end)
            scope = grouping->scopes.at[--grouping->scopes.count];
        uint32_t type = tree_type_at(tree, grouping->heap, position);
        uint32_t end = tree_end(tree, position);
        uint32_t step = NONE;
        if (!find_step(grouping, scope.group, position, type, &step))
            return false;
        if (UNLIKELY(step == NONE)) {
            add_positions(grouping, position, next = end,
                          &grouping->groups->at[scope.group].ungrouped);
            continue;
        }
        uint32_t index = step & ~INSIDE;
        struct holder_group *group = &grouping->groups->at[index];
        if (!(step & INSIDE)) {
            uint64_t retained = tree_retained(tree, position);
            group->instances++;
            if (UNLIKELY(retained > group->example_bytes)) {
                group->example_bytes = retained;
                group->example = tree->node.at[position];
            }
        }
        next = grouping->interpreter->roles.at[type] == ROLE_DATA ? end : position + 1;
        add_positions(grouping, position, next, &group->own);
        /* A scope that ends with the new one is not needed again, so a list needs no stack. */
        if (next < end && index != scope.group) {
            if (end < scope.end && !array_push(&grouping->scopes, grouping->error, scope))
                return false;
            scope = (struct scope){end, index};
        }
    }
    return true;
}

bool group_holders(holder_groups *groups, struct names *names, const struct holder_links *links,
                   struct interpreter *interpreter, const struct tree *tree, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    SCOPED(grouping_free)
    struct grouping grouping = {groups, names, links, interpreter, heap, tree, .error = error};
    struct holder_group root = {.type = tree_type_at(tree, heap, 0),
                                .example = heap->graph.root,
                                .instances = 1,
                                .own.bytes = heap->totals.bytes_outside_objects};
    add_positions(&grouping, 0, 1, &root.own);
    if (!array_push(groups, error, root) || !find_types_with_subjects(&grouping) ||
        !group_positions(&grouping))
        return false;
    for (size_t i = groups->count; i-- > 0;) {
        struct holder_group *group = &groups->at[i];
        amount_add(&group->retained, group->own);
        amount_add(&group->retained, group->ungrouped);
        if (i)
            amount_add(&groups->at[group->parent].retained, group->retained);
    }
    return true;
}
