find_package(GTest REQUIRED)

# Builds every source in tests/unit/<layer>/ into one GoogleTest program, linked to that layer.
function(shapesat_layer_tests layer)
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${layer}_tests ${sources})
  target_link_libraries(${layer}_tests PRIVATE shapesat_${layer} GTest::gtest_main ${ARGN})
  target_compile_definitions(${layer}_tests PRIVATE SHAPESAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${layer} COMMAND ${layer}_tests)
  set_tests_properties(${layer} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

shapesat_layer_tests(egraph rapidcheck)
shapesat_layer_tests(rules)
shapesat_layer_tests(backend)
shapesat_layer_tests(frontend rapidcheck shapesat_api)

add_subdirectory(bench)
add_subdirectory(gpu/stand_in)
add_subdirectory(random/fuzz)

# The layers that every test spends its time in.
if(CMAKE_CXX_FLAGS MATCHES "sanitize=address")
  target_compile_options(shapesat_egraph PRIVATE -O1)
  target_compile_options(shapesat_rules PRIVATE -O1)
endif()

# Unoptimized builds and clang-tidy spend most of their time on the standard headers. The default
# build does without this, and so notices a missing #include.
option(SHAPESAT_PRECOMPILE "Precompile the standard headers" OFF)
if(SHAPESAT_PRECOMPILE)
  foreach(target shapesat_egraph shapesat_rules shapesat_backend shapesat_frontend shapesat_api
                 shapesat_program shapesat_bench egraph_tests rules_tests)
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono> <filesystem>
      <fstream> <functional> <map> <memory> <numeric> <optional> <ranges> <set> <span> <string>
      <unordered_map> <unordered_set> <variant> <vector> <fmt/format.h>)
  endforeach()
  foreach(target egraph_tests rules_tests)
    target_precompile_headers(${target} PRIVATE <random> <gtest/gtest.h>)
  endforeach()
endif()
