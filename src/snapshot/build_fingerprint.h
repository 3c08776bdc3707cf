#pragma once

#include <stdint.h>

/* A hash of the sources, made by the build. It keeps one version from trusting another's index. */
extern const uint64_t BUILD_FINGERPRINT;
