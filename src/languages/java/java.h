/* Java's objects, as HotSpot and the JDK have laid them out from version 5 on. */
#pragma once

#include "languages/holder.h"
#include "languages/waste_rules.h"

extern const struct language JAVA;

/* How many collections may lie one around another, as a synchronized set around a map. */
#define MOST_WRAPPERS 6

/* The parts of JAVA, by file. */

/* classes.c */
enum role java_role_of(const struct heap *heap, uint32_t type);
bool java_is_runtime_class(const char *class_name);
const char *java_short_name(const char *class_name);
bool java_extends(const struct heap *heap, uint32_t type, const char *class_name);
bool java_is_a(const struct heap *heap, uint32_t node, const char *class_name); /* exactly */

/* The strongly reachable instances of the class and its subclasses. `strength` is by node. */
bool java_find_instances(const struct heap *heap, const struct strengths *strength,
                         const char *class_name, u32_array *nodes, struct error *error);

/* The bytes of the value in a box such as an Integer; 0 if that much of the name is no box's. */
unsigned java_box_width(const char *class_name, size_t length);

/* java.c. The object in a static field; NONE if there is none. */
uint32_t java_static(struct inspector *inspector, const char *class_name, const char *field);

uint32_t java_version_string(struct inspector *inspector);

/* owners.c */
bool java_find_owners(struct interpreter *interpreter, struct error *error);

/* generated.c */
void java_add_lasting_name(const char *class_name, bool loosely, struct text *text);

/* threads.c */
struct thread_facts java_describe_thread(const struct heap *heap, uint32_t thread);
struct thread_status java_read_thread(struct inspector *inspector, uint32_t thread,
                                      struct text *name);

/* strings.c. The first is for a node known to be a String. The others take a String, a
 * StringBuilder, a StringBuffer or a char[], and find no text in anything else. */
struct string_parts java_string_parts(struct inspector *inspector, uint32_t node);
struct string_parts java_find_characters(struct inspector *inspector, uint32_t node);
enum text_extent java_add_text(struct inspector *inspector, uint32_t node, size_t most,
                               struct text *text);

/* Sets `*sign` as String.compareTo would. False unless both are Strings whose text the dump has. */
bool java_compare_strings(struct inspector *inspector, uint32_t a, uint32_t b, int *sign);

/* collections/, which has a row for each class. */
enum role java_collection_role(const struct heap *heap, uint32_t type);
enum collection_code java_collection_code_of(const struct heap *heap, uint32_t type);
bool java_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries);
struct waste_class java_classify_collection(struct interpreter *interpreter, uint32_t type);
struct occupancy java_measure_collection(struct interpreter *interpreter, uint32_t node,
                                         const struct waste_class *class);
struct collection java_describe_collection(struct interpreter *interpreter, uint32_t node,
                                           bool sample);

/* Whether a number that a class declares says only how a collection is laid out or filled. */
bool java_collection_keeps(const char *class_name, const char *field_name);

/* Whether a class may keep its size in another object, such as an AtomicInteger; and that object,
 * or NONE. */
bool java_has_counter(const struct heap *heap, uint32_t type);
uint32_t java_counter_of(struct inspector *inspector, uint32_t node);

/* phrases.c */
void java_add_site(const struct heap *heap, const struct frame *frame, struct text *text);
void java_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void java_read_holder(struct interpreter *interpreter, const struct path *path,
                      struct holder *holder);
extern const struct link_phrases JAVA_LINKS;

/* causes/ */
extern const struct detector JAVA_DETECTORS[];
bool java_refine_holder(struct namer *namer, const struct path *path, struct holder *holder);

/* off_heap/ */
bool java_find_off_heap(struct interpreter *interpreter, const struct strengths *strength,
                        struct off_heap *found, struct error *error);

/* Whether the account depends on a number that a class declares. */
bool java_off_heap_keeps(const char *class_name, const char *field_name);

/* redaction.c and waste.c */
extern const struct redaction_rules JAVA_REDACTION;
extern const struct waste_rules JAVA_WASTE;

/* runtime.c and strings.c */
extern const struct runtime_rules JAVA_RUNTIME;
extern const struct text_rules JAVA_TEXTS;

/* findings.c */
extern const struct finding_rules JAVA_FINDINGS;
