file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(brisk_model STATIC ${sources})
target_link_libraries(brisk_model PRIVATE ${CMAKE_DL_LIBS})
