// Compiles toml++'s parser with our settings. Every build does so, which makes the tests and the fuzzer run the
// code that users get.

// Bad input can fail the parser's assertions: `[[[node]]` fails one just before the check that reports the
// mistake. NDEBUG would not help, because it turns them into assumptions for the optimizer.
#define TOML_ASSERT(condition) static_assert(true)
// A valid config nests values four deep at most. Each level can also hold a dotted key, so this limit times
// the limit on the dots in a line (config.cpp) bounds how deeply the library recurses.
#define TOML_MAX_NESTED_VALUES 8
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
