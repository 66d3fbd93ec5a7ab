find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Every library named brisk_* that the folders under src/ define.
set(libraries)
get_directory_property(folders DIRECTORY ${PROJECT_SOURCE_DIR} SUBDIRECTORIES)
list(APPEND folders ${PROJECT_SOURCE_DIR})
while(folders)
  list(POP_BACK folders folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(target MATCHES "^brisk_" AND type MATCHES "^(STATIC|SHARED|INTERFACE)_LIBRARY$")
      list(APPEND libraries ${target})
    endif()
  endforeach()
  if(folder MATCHES "^${PROJECT_SOURCE_DIR}/src")
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    list(APPEND folders ${children})
  endif()
endwhile()

# What all tests share: the libraries, the test frameworks, and headers included as "reference/...".
add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support INTERFACE BRISK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support INTERFACE ${libraries} rapidcheck GTest::gtest)

# The double-precision reference is a library; its own tests are the files named *_test.cpp.
file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cpp)
list(FILTER reference_sources EXCLUDE REGEX "_test\\.cpp$")
if(reference_sources)
  add_library(test_reference STATIC ${reference_sources})
  target_link_libraries(test_reference PUBLIC test_support)
endif()

# One executable for each folder: tests/formats/*.cpp become bin/formats_test.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
if(reference_sources)
  list(REMOVE_ITEM sources ${reference_sources})
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(NOT TARGET ${name}_test)
    add_executable(${name}_test)
    target_link_libraries(${name}_test PRIVATE $<TARGET_NAME_IF_EXISTS:test_reference> test_support GTest::gtest_main)
    # Tests take longer to compile than to run, and name only the fields that matter to them.
    target_compile_options(${name}_test PRIVATE -O1 -Wno-missing-field-initializers)
    add_test(NAME ${name} COMMAND ${name}_test)
    # PoCL compiles five times faster without its optimiser, and threads that spin are slow on a busy machine.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable;OMP_WAIT_POLICY=passive")
  endif()
  target_sources(${name}_test PRIVATE ${source})
endforeach()

# The tests of the command run the program that lies beside them.
add_dependencies(engine_test brisk)
# The tests of the library reach its device arrays as a caller would.
target_compile_definitions(engine_test PRIVATE CL_TARGET_OPENCL_VERSION=120)
