cmake_minimum_required(VERSION 3.25)
project(brisk VERSION 0.1.0 LANGUAGES CXX)

option(BRISK_TESTS "Build the tests" OFF)
option(BRISK_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
set(BRISK_SYCL_COMPILER "" CACHE FILEPATH "Build the SYCL plug-in with this compiler: icpx, DPC++'s clang++ or acpp")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno)
if(BRISK_SANITIZE)
  # With the sanitizers, GCC sees uninitialised values in <regex> that are not there.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -Wno-maybe-uninitialized)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(src include)

find_package(fmt REQUIRED)

# Each folder depends only on those before it.
add_subdirectory(src/model)
add_subdirectory(src/formats)
add_subdirectory(src/device)
set(below brisk_device)
foreach(folder physics atoms pairs mesh bonded applied motion alchemy engine ensemble library)
  file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  add_library(brisk_${folder} STATIC ${sources})
  # Highway includes each of these once more for every instruction set.
  list(FILTER sources INCLUDE REGEX "_cpu\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(brisk_${folder} PUBLIC ${below})
  set(below brisk_${folder})
endforeach()
target_link_libraries(brisk_engine PUBLIC brisk_formats)
target_compile_definitions(brisk_engine PRIVATE BRISK_VERSION="${PROJECT_VERSION}")

find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(brisk ${sources})
target_link_libraries(brisk PRIVATE brisk_ensemble CLI11::CLI11)

if(NOT BRISK_SANITIZE)
  include(cmake/packaging.cmake)
endif()

if(BRISK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
