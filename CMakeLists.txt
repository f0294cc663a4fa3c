cmake_minimum_required(VERSION 3.22)
project(shapesat VERSION 0.1.0 DESCRIPTION "A shape optimizer" LANGUAGES CXX)

option(SHAPESAT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(SHAPESAT_PYTHON "Build the Python package, in python/" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The layers end up in one shared library, which exports the façade alone.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra -Wshadow)

# Each folder links only to the one below it.
add_subdirectory(egraph)
add_subdirectory(rules)
add_subdirectory(backend)
add_subdirectory(frontend)
if(SHAPESAT_PYTHON)
  add_subdirectory(frontend/python)
endif()

if(SHAPESAT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
