# What is installed where. The program and the library both look for the rules in ../share/, so
# these folders are fixed.
file(GLOB rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/standard/*.rules)
install(FILES ${rule_files} DESTINATION share/shapesat/rules)
install(TARGETS shapesat_program DESTINATION bin)
install(TARGETS shapesat_library EXPORT shapesat DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/frontend/include/shapesat DESTINATION include)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(shapesat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shapesat-config-version.cmake
  DESTINATION lib/cmake/shapesat)
install(EXPORT shapesat NAMESPACE shapesat:: FILE shapesat-config.cmake
  DESTINATION lib/cmake/shapesat)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/shapesat)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/shapesat)

# The program writes its own man page and completions.
function(install_generated kind name folder)
  add_custom_command(TARGET shapesat_program POST_BUILD VERBATIM
    COMMAND shapesat_program --generate ${kind} > ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION share/${folder})
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  install_generated(man shapesat.1 man/man1)
  install_generated(bash shapesat bash-completion/completions)
  install_generated(zsh _shapesat zsh/site-functions)
  install_generated(fish shapesat.fish fish/vendor_completions.d)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cli/debian/package.cmake)
endif()
