# How the manylinux wheel is linked and laid out. auditwheel then adds the shared libraries.

# The tag's libstdc++ is too old for C++20. Ours is private, so that it neither takes the place of
# the one that PyTorch or Z3 loads nor is replaced by it.
foreach(target shapesat_python shapesat_program)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
endforeach()
target_link_options(shapesat_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
# Nor may nanobind share its C++ objects with another package's module.
target_compile_definitions(shapesat_python PRIVATE NB_DOMAIN=shapesat)
# The tag's libgcc_s lacks the conversions of _Float16. The archive must follow the lowest layer.
target_link_libraries(shapesat_egraph INTERFACE gcc)

# No fixed path leads from a scripts folder to the libraries, so the program is in the package.
install(TARGETS shapesat_program DESTINATION shapesat COMPONENT wheel)
configure_file(${CMAKE_CURRENT_LIST_DIR}/launcher.sh.in launcher.sh @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/launcher.sh RENAME shapesat
  DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)

# licenses/ has the texts that their own packages leave out.
set(licenses ${SKBUILD_METADATA_DIR}/licenses)
file(GLOB nanobind_license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES "${nanobind_license}" DESTINATION ${licenses}/nanobind COMPONENT wheel)
install(DIRECTORY ${SHAPESAT_WHEEL_LICENSES}/ ${CMAKE_CURRENT_LIST_DIR}/licenses/
  DESTINATION ${licenses} COMPONENT wheel)
