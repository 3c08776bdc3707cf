#pragma once

#include "formats/format.h"

extern const struct format HFR_FORMAT;
