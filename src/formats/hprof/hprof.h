#pragma once

#include "formats/format.h"

extern const struct format HPROF_FORMAT;
