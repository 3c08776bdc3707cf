/* Gives a snapshot the samples of `--allocs`, each with the object that its block belongs to. */
#pragma once

#include "python/heap/object_scan.h"

/* False without memory. */
bool report_samples(struct object_scan *scan, hf_sink *sink);
