#pragma once

#include "common/monotonic.h"
