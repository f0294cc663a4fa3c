find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/shapesat)
file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(shapesat_python NOMINSIZE NB_SUPPRESS_WARNINGS PROTECT_STACK ${sources})
set_target_properties(shapesat_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(shapesat_python PRIVATE shapesat_api)
target_compile_options(nanobind-static-ps PRIVATE -w)

# With links to the sources beside the module, PYTHONPATH=build/python imports the package in place.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/shapesat shapesat/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shapesat/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

# What a wheel holds besides the Python sources. The module and the program each find the rule files
# relative to themselves.
if(SKBUILD)
  file(GLOB rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/standard/*.rules)
  install(TARGETS shapesat_python DESTINATION shapesat COMPONENT wheel)
  install(FILES ${rule_files} DESTINATION shapesat/rules COMPONENT wheel)
  if(SHAPESAT_MANYLINUX)
    include(manylinux/layout.cmake)
  else()
    install(TARGETS shapesat_program DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
    install(FILES ${rule_files} DESTINATION ${SKBUILD_DATA_DIR}/share/shapesat/rules COMPONENT wheel)
  endif()
endif()
