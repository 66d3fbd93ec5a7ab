# The plug-in. CMake knows one C++ compiler in a build, so the SYCL compiler runs through custom commands.
add_executable(write_sycl_programs EXCLUDE_FROM_ALL write_programs.cpp)
target_link_libraries(write_sycl_programs PRIVATE brisk_device)
set_target_properties(write_sycl_programs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(NOT BRISK_SYCL_COMPILER)
  return()
endif()

# Every part pays for SYCL's headers, so there are few.
set(programs ${CMAKE_CURRENT_BINARY_DIR}/programs_a.cpp ${CMAKE_CURRENT_BINARY_DIR}/programs_b.cpp)
add_custom_command(OUTPUT ${programs} COMMAND write_sycl_programs ${programs} DEPENDS write_sycl_programs VERBATIM)

set(flags -std=c++23 -O1 -fPIC -fvisibility=hidden)
cmake_path(GET BRISK_SYCL_COMPILER FILENAME compiler)
if(compiler STREQUAL "acpp")
  # For a CPU it may use GCC, which does not know Clang's hints to unroll.
  list(APPEND flags -Wno-unknown-pragmas -Wno-deprecated-enum-enum-conversion)
else()
  # The driver optimises each kernel anyway, once it knows the constants.
  list(APPEND flags -fsycl -fsycl-device-code-split=per_kernel -fno-sycl-early-optimizations -ffp-model=precise
       -Wno-overriding-option)
  # Left to itself, Clang takes the C++ library of the system's GCC, which may be older than that of the program.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-libgcc-file-name OUTPUT_VARIABLE libgcc)
  cmake_path(GET libgcc PARENT_PATH gcc_folder)
  list(APPEND flags --gcc-install-dir=${gcc_folder})
endif()
list(APPEND flags -ffp-contract=off)

file(GLOB sources CONFIGURE_DEPENDS plugin/*.cpp)
set(objects)
foreach(source IN LISTS programs sources)
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND ${BRISK_SYCL_COMPILER} ${flags} -Wall $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
            -Wno-deprecated-anon-enum-enum-conversion -Wno-deprecated-enum-float-conversion -Wno-pass-failed
            -Wno-unused-variable -Wno-unused-const-variable
            -DCL_TARGET_OPENCL_VERSION=300 -I${PROJECT_SOURCE_DIR}/src -MD -MF ${name}.d -c ${source} -o ${name}.o
    DEPENDS ${source}
    DEPFILE ${name}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND objects ${name}.o)
endforeach()

set(plugin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/libbrisk_sycl.so)
cmake_path(GET BRISK_SYCL_COMPILER PARENT_PATH tools)
add_custom_command(
  OUTPUT ${plugin}
  COMMAND ${BRISK_SYCL_COMPILER} ${flags} -shared ${objects} $<TARGET_FILE:brisk_device> $<TARGET_FILE:brisk_model>
          $<TARGET_FILE:OpenCL::OpenCL> -Wl,--exclude-libs,ALL -Wl,-rpath,${tools}/../lib
          -o ${plugin}
  DEPENDS ${objects} brisk_device
  VERBATIM)
add_custom_target(brisk_sycl DEPENDS ${plugin})
