find_package(PkgConfig REQUIRED)
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(brisk_formats STATIC ${sources})
target_link_libraries(brisk_formats PUBLIC brisk_model PkgConfig::md)
