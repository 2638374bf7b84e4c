# The programs that the tests' jobs run. The harness puts their folder in $PATH.
add_executable(scribe scribe.cpp)
target_link_libraries(scribe PRIVATE sc_base)
add_executable(run_spans run_spans.cpp)
target_link_libraries(run_spans PRIVATE sc_base)
add_executable(read_output read_output.cpp)
target_link_libraries(read_output PRIVATE sc_comm sc_config)
add_executable(fill_queue fill_queue.cpp)
target_link_libraries(fill_queue PRIVATE sc_comm sc_config)
add_executable(idle_nodes idle_nodes.cpp)
target_link_libraries(idle_nodes PRIVATE sc_comm sc_config sc_node_core)
add_executable(enter_host enter_host.cpp)
# enter_host is linked statically, so that it starts at once.
target_compile_options(enter_host PRIVATE -fno-sanitize=all)
target_link_options(enter_host PRIVATE -static -fno-sanitize=all)
add_executable(pmix_only pmix_only.cpp)
target_link_libraries(pmix_only PRIVATE PkgConfig::pmix)
# pmix_only is built without sanitizers, because it does not free its memory before it exits.
target_compile_options(pmix_only PRIVATE -fno-sanitize=all)
target_link_options(pmix_only PRIVATE -fno-sanitize=all)
# stay_put keeps all its frames and their lines, and runs in a container that has no libraries.
add_executable(stay_put stay_put.cpp)
target_compile_options(stay_put PRIVATE -O0 -g -fno-sanitize=all)
target_link_options(stay_put PRIVATE -static -fno-sanitize=all)
set(programs enter_host fill_queue pmix_only read_output run_spans scribe stay_put idle_nodes)
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${test_programs_dir})

# Without NVIDIA's header, which scripts/nvml-header fetches, the tests of GPUs say so.
if(EXISTS ${PROJECT_SOURCE_DIR}/build/nvml/nvml.h)
  add_library(nvml_stand_in SHARED nvml_stand_in.cpp)
  target_include_directories(nvml_stand_in SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/build/nvml)
  set_target_properties(nvml_stand_in PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${test_programs_dir}/nvml)
  list(APPEND programs nvml_stand_in)
endif()

foreach(script gate serve_once_there.py torch_checkpoints.py torch_crash.py torch_deadlock.py
  torch_elastic.py torch_loop.py torch_serve.py torch_steps.py torch_stuck.py torch_sum.py torch_train.py)
  configure_file(${script} ${test_programs_dir}/${script} COPYONLY)
endforeach()

# If MPICH is missing, the tests that need it say so.
find_program(MPICH_COMPILER mpicc.mpich)
if(MPICH_COMPILER)
  set(mpi_ring ${test_programs_dir}/mpi_ring)
  add_custom_command(OUTPUT ${mpi_ring}
    COMMAND ${MPICH_COMPILER} -Wall -Wextra -o ${mpi_ring} ${CMAKE_CURRENT_SOURCE_DIR}/mpi_ring.c
    COMMAND ${MPICH_COMPILER} -Wall -Wextra -o mpi_sum ${CMAKE_CURRENT_SOURCE_DIR}/mpi_sum.c
    COMMAND ${MPICH_COMPILER} -Wall -Wextra -o mpi_stuck ${CMAKE_CURRENT_SOURCE_DIR}/mpi_stuck.c
    WORKING_DIRECTORY ${test_programs_dir} DEPENDS mpi_ring.c mpi_stuck.c mpi_sum.c VERBATIM)
endif()

find_program(OPEN_MPI_COMPILER mpicc.openmpi)
if(OPEN_MPI_COMPILER)
  # ring_in_library has all its code, and its link to MPI, in a shared library.
  set(open_mpi_ring ${test_programs_dir}/open_mpi_ring)
  add_custom_command(OUTPUT ${open_mpi_ring}
    COMMAND ${OPEN_MPI_COMPILER} -Wall -Wextra -o open_mpi_ring ${CMAKE_CURRENT_SOURCE_DIR}/mpi_ring.c
    COMMAND ${OPEN_MPI_COMPILER} -Wall -Wextra -o open_mpi_sum ${CMAKE_CURRENT_SOURCE_DIR}/mpi_sum.c
    COMMAND ${OPEN_MPI_COMPILER} -Wall -Wextra -g -o open_mpi_stuck ${CMAKE_CURRENT_SOURCE_DIR}/mpi_stuck.c
    COMMAND ${OPEN_MPI_COMPILER} -shared -fPIC -o libring.so ${CMAKE_CURRENT_SOURCE_DIR}/mpi_ring.c
    COMMAND ${CMAKE_CXX_COMPILER} -o ring_in_library -L. -lring -Wl,-rpath,$ORIGIN
    WORKING_DIRECTORY ${test_programs_dir} DEPENDS mpi_ring.c mpi_stuck.c mpi_sum.c VERBATIM)
endif()

add_custom_target(test_programs DEPENDS ${programs} ${mpi_ring} ${open_mpi_ring})
