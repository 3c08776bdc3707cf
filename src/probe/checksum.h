/* CRC-32C, for the reader too: ISA-L's reads past the end of its input. */
#pragma once

#include "base/common.h"

/* Start with 0, and pass each result to the next call. */
uint32_t checksum_add(uint32_t checksum, const void *bytes, size_t size);

/* What `checksum_add` falls back on where the processor has no instruction for it. */
uint32_t checksum_add_portably(uint32_t checksum, const void *bytes, size_t size);
