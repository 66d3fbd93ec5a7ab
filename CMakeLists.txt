cmake_minimum_required(VERSION 3.25)
project(brisk VERSION 0.1.0 LANGUAGES CXX)

option(BRISK_TESTS "Build the tests" OFF)
option(BRISK_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno)
if(BRISK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(src include)

find_package(fmt REQUIRED)

# Each folder depends only on those before it.
add_subdirectory(src/model)
add_subdirectory(src/formats)

if(BRISK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
