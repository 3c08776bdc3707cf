#pragma once

#include "formats/format.h"

extern const struct format V8_FORMAT;
