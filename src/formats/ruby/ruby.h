/* Ruby's ObjectSpace.dump_all: a JSON object on each line, for the roots, then the objects, then
 * (from Ruby 3.2) the shapes that name instance variables.
 *
 *     {"type":"ROOT", "root":"vm", "references":["0x7f10", ...]}
 *     {"address":"0x7f10", "type":"HASH", "class":"0x7e88", "size":1, "references":[...], ...}
 *
 * The references are what the collector marks, in its order and without names. Integers, most
 * floats, static symbols, nil, true and false are no objects, and leave no trace in the list. */
#pragma once

#include "formats/format.h"

extern const struct format RUBY_FORMAT;
