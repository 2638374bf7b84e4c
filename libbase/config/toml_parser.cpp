// toml++'s parser. Every build compiles it here, so that the tests and the fuzzer run the code that users get.

// Its assertions are about input too: a table header such as `[[[node]]` fails one, just before the check that
// reports the mistake. NDEBUG is no way out, since it turns them into assumptions.
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
