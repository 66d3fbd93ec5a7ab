file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(brisk_ranks STATIC ${sources})
target_link_libraries(brisk_ranks PUBLIC brisk_model)

# The program and the plug-in call each other through this header, so both must have been built from the same.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ranks.hpp)
file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/ranks.hpp digest)
set(interface BRISK_RANKS_DIGEST="${digest}")
target_compile_definitions(brisk_ranks PRIVATE ${interface})

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS mpi/*.cpp)
add_library(brisk_mpi MODULE ${sources})
target_compile_definitions(brisk_mpi PRIVATE ${interface})
target_link_libraries(brisk_mpi PRIVATE brisk_ranks MPI::MPI_CXX)
target_link_options(brisk_mpi PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(brisk_mpi PROPERTIES CXX_VISIBILITY_PRESET hidden
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
