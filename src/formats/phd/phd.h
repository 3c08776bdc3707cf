#pragma once

#include "formats/format.h"

extern const struct format PHD_FORMAT;
