/* How full the JDK's collections are, and how long an array each needs for what it holds. */
#pragma once

#include "languages/waste_rules.h"

/* TRAIT_NONE unless the class is, or extends, a collection whose layout is known. */
struct waste_class java_classify_collection(struct interpreter *interpreter, uint32_t type);

struct occupancy java_measure_collection(struct interpreter *interpreter, uint32_t node,
                                         const struct waste_class *class);
