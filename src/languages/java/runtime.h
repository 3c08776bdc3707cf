/* How the JVM was started, and its class loaders, as the JDK's own objects tell. */
#pragma once

#include "heap/inspector.h"

/* 0 if the heap does not tell. */
uint64_t java_heap_limit(struct inspector *inspector);

bool java_loader_is_stopped(struct inspector *inspector, uint32_t node);
