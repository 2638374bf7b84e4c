find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(sim)

# The other tests spend their time compiling and waiting, not computing.
add_compile_options(-O0)

set(test_programs_dir ${CMAKE_CURRENT_BINARY_DIR}/programs/bin)
add_subdirectory(unit)
add_subdirectory(programs)
add_subdirectory(conformance)
add_subdirectory(cluster)
add_subdirectory(campaign)
add_subdirectory(lab)
add_subdirectory(fuzz)
add_subdirectory(bench)

add_precompiled_headers(sc_test_headers GTest::gmock <gmock/gmock.h> <gtest/gtest.h>)
reuse_precompiled_headers(sc_test_headers ${CMAKE_CURRENT_SOURCE_DIR})
