/*   com.acme.Cache -> a.b:
 *   # {"id":"sourceFile","fileName":"Cache.kt"}
 *       java.util.Map entries -> c
 *       1:2:void com.acme.Moved.run():0:0 -> e
 *       3:7:void put(java.lang.String):41:45 -> d
 */
#include "formats/jvm/mapping.h"

#include "base/unicode.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARROW " -> "
#define BLANKS " \t"

static bool intern(struct mapping *mapping, const char *string, const char *suffix, uint32_t *name,
                   struct error *error)
{
    text_clear(&mapping->scratch);
    text_add_modified_utf8(&mapping->scratch, (const uint8_t *)string, strlen(string));
    text_add(&mapping->scratch, suffix);
    return text_check(&mapping->scratch, error) &&
           names_intern(&mapping->names, text_string(&mapping->scratch), name, error);
}

/* Reads "first:last:" or ":first:last" or ":first", and returns what follows. */
static char *read_lines(char *at, uint32_t *first, uint32_t *last)
{
    for (uint32_t *line = first; line; line = line == first ? last : NULL) {
        at += *at == ':';
        if (isdigit((unsigned char)*at))
            *line = *last = (uint32_t)strtoul(at, &at, 10);
    }
    return at;
}

static bool add_member(struct mapping *mapping, uint32_t class, char *original,
                       const char *obfuscated, struct error *error)
{
    struct mapped_member member = {0};
    char *name = strchrnul(read_lines(original, &member.first_line, &member.last_line), ' ');
    name += *name == ' ';
    char *parameters = strchr(name, '(');
    if (parameters) {
        char *after = strchrnul(parameters, ')');
        after += *after == ')';
        member.has_original_lines = *after == ':';
        read_lines(after, &member.first_original_line, &member.last_original_line);
        *parameters = '\0';
    }
    char *dot = strrchr(name, '.');
    if (dot)
        *dot = '\0';
    uint32_t obfuscated_name = 0;
    if ((dot && !intern(mapping, name, "", &member.moved_from, error)) ||
        !intern(mapping, dot ? dot + 1 : name, "", &member.original, error) ||
        !intern(mapping, obfuscated, parameters ? "(" : "", &obfuscated_name, error))
        return false;
    uint64_t key = pair_key(class, obfuscated_name);
    member.next = map_get(&mapping->first_member, key);
    return map_put(&mapping->first_member, key, (uint32_t)mapping->members.count, error) &&
           array_push(&mapping->members, error, member);
}

static bool add_comment(struct mapping *mapping, uint32_t class, const char *comment,
                        struct error *error)
{
    if (!class || !strstr(comment, "sourceFile"))
        return true;
    json_auto_t *note = json_loads(comment, 0, NULL);
    const char *file = json_string_value(json_object_get(note, "fileName"));
    uint32_t name = 0;
    return !file ||
           (intern(mapping, file, "", &name, error) &&
            map_put(&mapping->source_file, map_get(&mapping->original_class, class), name, error));
}

/* Sets `*understood`, or leaves it if the line is not of a mapping. */
static bool add_line(struct mapping *mapping, char *line, uint32_t *class, bool *understood,
                     struct error *error)
{
    line += strspn(line, BLANKS);
    size_t length = strlen(line);
    while (length && isspace((unsigned char)line[length - 1]))
        line[--length] = '\0';
    char *arrow = strstr(line, ARROW);
    bool is_class = length && line[length - 1] == ':';
    *understood = !*line || *line == '#' || (arrow && (is_class || *class));
    if (*line == '#')
        return add_comment(mapping, *class, line + 1, error);
    if (!*understood || !arrow)
        return true;
    *arrow = '\0';
    if (!is_class)
        return add_member(mapping, *class, line, arrow + strlen(ARROW), error);
    line[length - 1] = '\0';
    uint32_t original = 0;
    return intern(mapping, line, "", &original, error) &&
           intern(mapping, arrow + strlen(ARROW), "", class, error) &&
           map_put(&mapping->original_class, *class, original, error);
}

bool mapping_read(struct mapping *mapping, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(error, "%s: %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    uint32_t class = 0;
    bool sound = true;
    for (size_t number = 1; sound && getline(&line, &capacity, file) >= 0; number++) {
        bool understood = false;
        size_t skipped = starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        const char *carriage_return = strchr(line, '\r');
        if (carriage_return && carriage_return[strspn(carriage_return, "\r\n")] &&
            isprint((unsigned char)*line))
            sound = fail(error, "%s: line %zu ends with CR alone; save it with LF or CRLF", path,
                         number);
        sound = sound && add_line(mapping, line + skipped, &class, &understood, error) &&
                (understood ||
                 fail(error, "%s: line %zu is not part of an R8 or ProGuard mapping in UTF-8", path,
                      number));
    }
    sound = sound && (feof(file) || fail(error, "%s: %s", path, strerror(errno)));
    free(line);
    fclose(file);
    return sound && (class || fail(error, "%s: there is no class in this mapping", path));
}

void mapping_free(struct mapping *mapping)
{
    names_free(&mapping->names);
    map_free(&mapping->source_file);
    map_free(&mapping->original_class);
    map_free(&mapping->first_member);
    array_free(&mapping->members);
    text_free(&mapping->scratch);
}

static bool find_member(struct mapping *mapping, const char *class_name, const char *name,
                        const char *suffix, uint32_t *member, struct error *error)
{
    uint32_t class = 0;
    uint32_t obfuscated = 0;
    if (!intern(mapping, class_name, "", &class, error) ||
        !intern(mapping, name, suffix, &obfuscated, error))
        return false;
    *member = map_get(&mapping->first_member, pair_key(class, obfuscated));
    return true;
}

/* Leaves the name as it is if `original` is NONE. */
static bool restore(const struct mapping *mapping, struct heap *heap, uint32_t original,
                    uint32_t *name, struct error *error)
{
    return original == NONE ||
           names_intern(&heap->names, names_get(&mapping->names, original), name, error);
}

bool mapping_rename_field(struct mapping *mapping, struct heap *heap, uint32_t class_name,
                          uint32_t *name, struct error *error)
{
    uint32_t index = NONE;
    if (!find_member(mapping, heap_name(heap, class_name), heap_name(heap, *name), "", &index,
                     error))
        return false;
    /* Fields of different types may share an obfuscated name, and a dump cannot tell them apart. */
    return index == NONE || mapping->members.at[index].next != NONE ||
           restore(mapping, heap, mapping->members.at[index].original, name, error);
}

bool mapping_rename_site(struct mapping *mapping, struct heap *heap, struct site *site,
                         struct error *error)
{
    uint32_t first = NONE;
    if (!find_member(mapping, heap_name(heap, site->class_name), heap_name(heap, site->method), "(",
                     &first, error))
        return false;
    /* Members are in reverse order, so of an inlined stack the method that owns the frame is met
     * first. Without a line to go by, all candidates must agree. */
    const struct mapped_member *found = NULL;
    bool agreed = true;
    uint32_t line = site->line > 0 ? (uint32_t)site->line : 0;
    for (uint32_t i = first; i != NONE && !found; i = mapping->members.at[i].next) {
        const struct mapped_member *member = &mapping->members.at[i];
        agreed &= member->original == mapping->members.at[first].original;
        found = line && member->first_line <= line && line <= member->last_line ? member : NULL;
    }
    if (found && found->has_original_lines)
        site->line = (int32_t)MIN(found->first_original_line + (line - found->first_line),
                                  found->last_original_line);
    if (!found && agreed && first != NONE)
        found = &mapping->members.at[first];
    uint32_t class = 0;
    if (!intern(mapping, heap_name(heap, site->class_name), "", &class, error))
        return false;
    class =
        found && found->moved_from ? found->moved_from : map_get(&mapping->original_class, class);
    return restore(mapping, heap, found ? found->original : NONE, &site->method, error) &&
           restore(mapping, heap, class, &site->class_name, error) &&
           restore(mapping, heap, map_get(&mapping->source_file, class), &site->file, error);
}

bool mapping_rename_class(struct mapping *mapping, struct heap *heap, uint32_t *name,
                          struct error *error)
{
    SCOPED_TEXT struct text element = {0};
    const char *full = heap_name(heap, *name);
    const char *brackets = strchrnul(full, '[');
    uint32_t obfuscated = 0;
    text_add_bytes(&element, full, (size_t)(brackets - full));
    if (!text_check(&element, error) ||
        !intern(mapping, text_string(&element), "", &obfuscated, error))
        return false;
    uint32_t original = map_get(&mapping->original_class, obfuscated);
    return original == NONE || heap_printf_name(heap, name, error, "%s%s",
                                                names_get(&mapping->names, original), brackets);
}
