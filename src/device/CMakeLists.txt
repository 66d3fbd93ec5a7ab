find_package(hwy REQUIRED)
find_package(OpenCL REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3f)

# Files named *.h are in the kernel dialect. The GPU backends compile their text at run time.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.h)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DROOT=${PROJECT_SOURCE_DIR}/src -DOUTPUT=embedded_files.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${kernel_files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/sycl/(plugin/.*|write_programs.cpp)$")
add_library(brisk_device STATIC ${sources} embedded_files.cpp)
target_compile_definitions(brisk_device PRIVATE CL_TARGET_OPENCL_VERSION=120)
# Host forms are built for AVX-512, AVX2 and the processor's baseline. They keep vectors in arrays, which rules out SVE.
target_compile_definitions(
  brisk_device PUBLIC "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Integer constants in the kernel dialect are enumerators, since C has nothing else.
target_compile_options(brisk_device PUBLIC -ffp-contract=off -fno-trapping-math -Wno-deprecated-enum-enum-conversion
                                           -Wno-deprecated-enum-float-conversion)
target_link_libraries(brisk_device PUBLIC brisk_model OpenMP::OpenMP_CXX hwy::hwy
                      PRIVATE OpenCL::OpenCL PkgConfig::fftw ${CMAKE_DL_LIBS})
# VkFFT only writes kernel text, and optimising it takes minutes.
set_source_files_properties(opencl/vkfft_transform.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")

add_subdirectory(sycl)
