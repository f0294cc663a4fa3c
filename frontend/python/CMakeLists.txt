option(SHAPESAT_PYTHON "Build the Python package" OFF)
if(NOT SHAPESAT_PYTHON)
  return()
endif()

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

# What a wheel holds besides the Python sources. The module and the program share the rule files.
file(GLOB rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.rules)
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS shapesat_python DESTINATION shapesat ${in_wheel})
install(TARGETS shapesat_program DESTINATION shapesat/bin ${in_wheel})
install(FILES ${rule_files} DESTINATION shapesat/share/shapesat/rules ${in_wheel})
