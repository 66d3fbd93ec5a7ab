# What `cmake --install`, CPack and a wheel hold. All have the command; a wheel has briskmd in place of the C++ library.
include(GNUInstallDirs)

if(SKBUILD)
  set(command_folder ${SKBUILD_SCRIPTS_DIR})
  set(data_folder ${SKBUILD_DATA_DIR}/share)
  set(plugin_folder ${SKBUILD_DATA_DIR}/lib/brisk)
else()
  set(command_folder ${CMAKE_INSTALL_BINDIR})
  set(data_folder ${CMAKE_INSTALL_DATADIR})
  set(plugin_folder lib/brisk)
endif()
install(TARGETS brisk DESTINATION ${command_folder})
if(TARGET brisk_mpi)
  # An MPI from outside the system's folders is still found.
  set_target_properties(brisk_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS brisk_mpi DESTINATION ${plugin_folder})
endif()
install(DIRECTORY examples/ DESTINATION ${data_folder}/brisk/examples USE_SOURCE_PERMISSIONS)

add_custom_command(
  OUTPUT brisk.1 brisk.bash
  COMMAND brisk --man > brisk.1
  COMMAND brisk --completion > brisk.bash
  DEPENDS brisk)
add_custom_target(manual ALL DEPENDS brisk.1 brisk.bash)
install(FILES ${PROJECT_BINARY_DIR}/brisk.1 DESTINATION ${data_folder}/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/brisk.bash DESTINATION ${data_folder}/bash-completion/completions RENAME brisk)

if(SKBUILD)
  add_subdirectory(python)
  return()
endif()

# One shared library, so that its users need none of Brisk's build dependencies. The command does not use it, as
# thread-local variables cost more there.
add_library(libbrisk SHARED $<TARGET_OBJECTS:brisk_library> $<TARGET_OBJECTS:brisk_ensemble>
                            $<TARGET_OBJECTS:brisk_engine>)
target_link_libraries(libbrisk PRIVATE brisk_library)
target_link_options(libbrisk PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
target_compile_features(libbrisk INTERFACE cxx_std_20)
set_target_properties(libbrisk PROPERTIES OUTPUT_NAME brisk EXPORT_NAME brisk VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS libbrisk EXPORT brisk INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/brisk TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ TYPE DOC)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(briskConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT brisk NAMESPACE brisk:: FILE briskConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/brisk)
install(FILES ${PROJECT_BINARY_DIR}/briskConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/brisk)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Brisk project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "molecular dynamics engine for GROMACS run input files")
set(CPACK_PACKAGE_DESCRIPTION "The brisk command, and the C++ library with its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS gromacs)
if(TARGET brisk_mpi)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
  set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackDependencies.cmake)
  file(WRITE ${CPACK_PROJECT_CONFIG_FILE}
       "set(SHLIBDEPS_EXECUTABLE [[${CMAKE_CURRENT_LIST_DIR}/dependencies-but-mpi]])\n"
       # CPack would warn that the plug-in has no version.
       "cmake_diagnostic(SET CMD_AUTHOR IGNORE)\n")
endif()
include(CPack)
