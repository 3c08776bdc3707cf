#include "analysis/suspects/naming.h"

#define SAMPLES 9

/* How many references may lie between one object of a structure and the next. */
#define LONGEST_LINK 3

/* A key is looked for among this many entries. */
#define MOST_ENTRIES_READ 200000
#define FEW_ENTRIES_READ 500

bool namer_init(struct namer *namer, struct interpreter *interpreter, const struct tree *tree,
                unsigned threads, struct error *error)
{
    *namer =
        (struct namer){interpreter, interpreter->inspector.heap, tree, threads, .error = error};
    bool ready = path_finder_init(&namer->paths, interpreter, tree, error);
    namer->paths.threads = threads;
    return ready;
}

void namer_free(struct namer *namer)
{
    path_finder_free(&namer->paths);
    array_free(&namer->samples);
}

bool namer_read_holder(struct namer *namer, const struct path *path, struct holder *holder)
{
    const struct language *language = namer->interpreter->language;
    read_holder(namer->interpreter, path, holder);
    return !language->refine_holder || namer->heap->reader->lacks_fields ||
           language->refine_holder(namer, path, holder);
}

/* Objects that lead to one another, perhaps through arrays or links as in a B-tree, are held by
 * whatever holds the first. */
static void trim_to_first_of_kind(const struct interpreter *interpreter, u32_array *trail)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t type = heap_type_of(heap, trail->at[trail->count - 1]);
    size_t longest = owner_of_type(interpreter, type) == OWNER_RUNTIME ? 1 : LONGEST_LINK;
    for (size_t back = 1; back <= longest && back + 1 < trail->count; back++) {
        if (heap_type_of(heap, trail->at[trail->count - 1 - back]) == type) {
            trail->count -= back;
            back = 0;
        }
    }
}

/* Of the node at the trail's end. */
static bool add_sample(struct namer *namer, bool one_of_many)
{
    struct interpreter *interpreter = namer->interpreter;
    u32_array *trail = &namer->paths.trail;
    if (!array_push(&namer->samples, namer->error,
                    (struct suspect){.example = trail->at[trail->count - 1]}))
        return false;
    if (one_of_many)
        trim_to_first_of_kind(interpreter, trail);

    struct suspect *sample = &namer->samples.at[namer->samples.count - 1];
    path_from_trail(interpreter, trail, &sample->path);
    while (sample->path.length > 1 &&
           (leads_inside(suspect_step(sample)->link) ||
            (role_of_node(interpreter, suspect_step(sample)->node) == ROLE_HIDDEN &&
             role_of_node(interpreter, suspect_step(sample)->from) != ROLE_STACK)))
        sample->path.length--;
    return namer_read_holder(namer, &sample->path, &sample->holder);
}

bool find_common_dominator(const struct tree *tree, uint32_t first, uint32_t last,
                           uint32_t *position, struct error *error)
{
    SCOPED_ARRAY u32_array above = {0};
    if (!tree_ancestors(tree, first, &above, error))
        return false;
    while (tree_end(tree, above.at[above.count - 1]) <= last)
        above.count--;
    *position = above.at[above.count - 1];
    return true;
}

static bool is_rare_name(const struct suspect *samples, const struct step *step, size_t index)
{
    size_t alike = 0;
    for (const struct suspect *other = samples; other < samples + SAMPLES; other++)
        alike += index < other->path.length && other->path.steps[index].via.name == step->via.name;
    return alike < SAMPLES / 3;
}

/* Where any object can serve as a map, samples that have one anchor, and then each go by properties
 * of their own, show that those are keys. */
static bool read_properties_as_keys(struct namer *namer)
{
    struct suspect *samples = namer->samples.at;
    if (!namer->interpreter->language->has_module_scopes || namer->samples.count < SAMPLES)
        return true;
    /* Each may even begin at a global of its own. */
    bool are_own = true;
    for (size_t i = 0; i < SAMPLES; i++)
        are_own &= holder_anchor(&samples[i].holder)->owner == OWNER_APPLICATION;
    for (size_t i = 0; i < SAMPLES; i++) {
        struct path *path = &samples[i].path;
        size_t fork = count_common_steps(path, &samples[(i + 1) % SAMPLES].path);
        size_t anchor = holder_anchor(&samples[i].holder)->step;
        bool has_keys = false;
        size_t first = are_own && anchor == fork && path->steps[anchor].link == LINK_FIELD
                           ? anchor
                           : anchor + 1;
        for (size_t at = first; first <= fork && at < path->length; at++) {
            struct step *step = &path->steps[at];
            if (step->link != LINK_FIELD || !is_rare_name(samples, step, at))
                continue;
            step->via.kind = FIELD_KEY;
            step->link = LINK_KEY;
            has_keys = true;
        }
        if (has_keys && !namer_read_holder(namer, path, &samples[i].holder))
            return false;
    }
    return true;
}

/* With a search, samples only those that it reaches. */
static bool take_samples(struct namer *namer, struct search *search, uint32_t dominator,
                         const u32_array *members)
{
    struct path_finder *paths = &namer->paths;
    SCOPED_ARRAY u32_array above = {0};
    namer->samples.count = 0;
    if (!find_trail_to_position(paths, dominator) ||
        !array_append(&above, paths->trail.at, paths->trail.count, namer->error))
        return false;
    size_t count = MIN(members->count, SAMPLES);
    for (size_t i = 0; i < count; i++) {
        uint32_t node =
            namer->tree->node.at[members->at[(2 * i + 1) * members->count / (2 * count)]];
        if (search && !search_reach(search, node))
            continue;
        paths->trail.count = 0;
        bool found =
            search ? search_trail(search, node, &paths->scratch, namer->error) &&
                         array_append(&paths->trail, above.at, above.count - 1, namer->error) &&
                         array_append(&paths->trail, paths->scratch.at, paths->scratch.count,
                                      namer->error)
                   : array_append(&paths->trail, above.at, above.count, namer->error) &&
                         extend_trail(paths, dominator, node);
        if (!found || !add_sample(namer, members->count > 1))
            return false;
    }
    return read_properties_as_keys(namer);
}

size_t count_common_steps(const struct path *a, const struct path *b)
{
    size_t count = 0;
    while (count < MIN(a->length, b->length) && a->steps[count].node == b->steps[count].node)
        count++;
    return count;
}

/* Returns whether those with that holder all lead to one object. */
static bool choose_commonest(const struct namer *namer, struct suspect *suspect)
{
    const struct suspect *samples = namer->samples.at;
    uint64_t patterns[SAMPLES] = {0};
    size_t best = 0;
    size_t best_votes = 0;
    for (size_t i = 0; i < namer->samples.count; i++)
        patterns[i] = holder_hash(namer->interpreter, &samples[i].holder, HOLDER_PATTERN);
    for (size_t i = 0; i < namer->samples.count; i++) {
        size_t votes = 0;
        for (size_t j = i; j < namer->samples.count; j++)
            votes += patterns[i] == patterns[j];
        best = votes > best_votes ? i : best;
        best_votes = MAX(best_votes, votes);
    }

    *suspect = samples[best];
    suspect->one_holder = true;
    suspect->common_steps = suspect->path.length;
    suspect->scattered = best_votes * 2 < namer->samples.count;
    suspect->unrelated = best_votes == 1 && namer->samples.count == SAMPLES;
    bool one_object = true;
    for (size_t i = 0; i < namer->samples.count; i++) {
        if (patterns[i] != patterns[best])
            continue;
        suspect->one_holder &=
            same_holder(namer->interpreter, &samples[i].holder, &suspect->holder, HOLDER_EXACT);
        size_t common = count_common_steps(&samples[i].path, &suspect->path);
        suspect->common_steps = MIN(suspect->common_steps, common);
        one_object &= suspect_step(&samples[i])->node == suspect_step(suspect)->node;
    }
    return one_object;
}

bool name_by_search(struct namer *namer, struct search *search, uint32_t dominator,
                    const u32_array *members, struct suspect *named)
{
    named->path.length = 0;
    if (!take_samples(namer, search, dominator, members))
        return false;
    if (namer->samples.count * 2 > MIN(members->count, SAMPLES))
        choose_commonest(namer, named);
    return true;
}

bool name_accumulation(struct namer *namer, struct accumulation *accumulation,
                       struct suspect *suspect)
{
    const u32_array *members = &accumulation->members;
    uint32_t dominator = 0;
    if (!find_common_dominator(namer->tree, members->at[0], members->at[members->count - 1],
                               &dominator, namer->error) ||
        !take_samples(namer, NULL, dominator, members))
        return false;
    bool one_object = choose_commonest(namer, suspect);
    suspect->count = members->count;
    suspect->accumulation = *accumulation;
    accumulation->members = (u32_array){0};

    /* The members may be only the insides of the collection that the path ends at. */
    const struct heap *heap = namer->interpreter->inspector.heap;
    uint32_t node = suspect_step(suspect)->node;
    if (heap_type_of(heap, node) !=
            tree_type_at(namer->tree, heap, suspect->accumulation.members.at[0]) ||
        (one_object && suspect->count > 1 &&
         role_of_node(namer->interpreter, node) == ROLE_COLLECTION)) {
        suspect->accumulation.kind = ACCUMULATES_ELEMENTS;
        suspect->count = one_object ? 1 : 0;
    }
    /* Parts whose collection is lost, and owners of hidden objects, have no elements to count. */
    bool is_array = heap->types.at[heap_type_of(heap, node)].kind == TYPE_OBJECT_ARRAY;
    if (suspect->accumulation.kind == ACCUMULATES_ELEMENTS && !is_array &&
        role_of_node(namer->interpreter, node) != ROLE_COLLECTION)
        suspect->accumulation.kind = ACCUMULATES_NOTHING;
    return true;
}

static uint32_t if_string(struct interpreter *interpreter, uint32_t key)
{
    SCOPED_TEXT struct text text = {0};
    return key < UNRECORDED &&
                   interpreter->language->add_text(&interpreter->inspector, key, 1, &text)
               ? key
               : NONE;
}

/* Most maps have a node for each entry, which saves walking the map. */
static uint32_t find_key_among(struct interpreter *interpreter, const struct path *path,
                               size_t step, uint64_t most_entries)
{
    struct inspector *inspector = &interpreter->inspector;
    const struct step *last = &path->steps[step];
    size_t first = step;
    while (first && path->steps[first - 1].link == LINK_INSIDE)
        first--;
    uint32_t map = path->steps[first].from;
    if (last->link != LINK_ELEMENT || !shows_text(interpreter) ||
        role_of_node(interpreter, map) != ROLE_COLLECTION)
        return NONE;
    struct collection collection =
        interpreter->language->describe_collection(interpreter, map, false);
    uint32_t key = collection.is_map && role_of_node(interpreter, last->from) == ROLE_PART
                       ? inspect_reference(inspector, last->from, "key")
                       : NONE;
    if (key == last->node || (key = if_string(interpreter, key)) != NONE)
        return key == last->node ? NONE : key;
    SCOPED(entries_free) struct entries entries = {.most = most_entries};
    if (!collection.is_map ||
        (most_entries == FEW_ENTRIES_READ && collection.size > most_entries) ||
        !interpreter->language->list_entries(inspector, map, &entries))
        return NONE;
    for (size_t i = 0; i < entries.list.count; i++)
        if (entries.list.at[i].value == last->node && entries.list.at[i].key < UNRECORDED)
            return if_string(interpreter, entries.list.at[i].key);
    return NONE;
}

uint32_t find_key_of_step(struct interpreter *interpreter, const struct path *path, size_t step)
{
    return find_key_among(interpreter, path, step, MOST_ENTRIES_READ);
}

static const struct phrase KEY = {TERM_LINK, "[$subject]", add_quoted_text};
static const struct phrase UNDER_KEY = {TERM_CLAUSE, ", in the entry $subject", add_quoted_text};

static void name_first_entries(struct interpreter *interpreter, const struct path *path,
                               size_t steps, uint64_t most_entries, struct holder *holder)
{
    for (size_t i = 0; i < holder->count; i++) {
        struct term *term = &holder->terms[i];
        uint32_t key = term->link == LINK_ELEMENT && term->step < steps &&
                               term->node == path->steps[term->step].node
                           ? find_key_among(interpreter, path, term->step, most_entries)
                           : NONE;
        if (key != NONE)
            *term = (struct term){&KEY,           .type = NONE,       .node = key,
                                  .index = key,   .step = term->step, .link = LINK_KEY,
                                  .is_data = true};
    }
}

void name_entries(struct interpreter *interpreter, const struct path *path, struct holder *holder)
{
    name_first_entries(interpreter, path, path->length, FEW_ENTRIES_READ, holder);
}

void name_keys(struct interpreter *interpreter, struct suspect *suspect)
{
    struct holder *holder = &suspect->holder;
    if (suspect->one_holder)
        name_first_entries(interpreter, &suspect->path, suspect->common_steps, MOST_ENTRIES_READ,
                           holder);
    /* An object that the holder leads with, such as a bean, may be known by its key. */
    uint32_t step = holder_anchor(holder)->step;
    uint32_t key =
        holder_anchor(holder)->phrase == &FIELD_ANCHOR && step && step <= suspect->common_steps
            ? find_key_of_step(interpreter, &suspect->path, step - 1)
            : NONE;
    if (key != NONE)
        holder_add(holder, &UNDER_KEY, key)->is_data = true;
}
