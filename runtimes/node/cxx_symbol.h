/* Declares a function or a table of Node's or V8's by the name that C++ gives it. A method takes
 * its object first. The symbol is weak: it is NULL in a build that lacks it. */
#pragma once

#define FROM_NODE(name) __asm__(name) __attribute__((weak))
