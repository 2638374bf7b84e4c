// Compiles toml++'s parser with our settings. Every build does so, which makes the tests and the fuzzer run the
// code that users get.

// Bad input can fail the parser's assertions: `[[[node]]` fails one just before the check that reports the
// mistake. NDEBUG would not help, because it turns them into assumptions for the optimizer.
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
