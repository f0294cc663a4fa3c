find_package(GTest REQUIRED)

# Builds every source in tests/<layer>/ into one GoogleTest program, linked to that layer.
function(shapesat_layer_tests layer)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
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
shapesat_layer_tests(frontend rapidcheck)

add_subdirectory(bench)
add_subdirectory(gpu)
add_subdirectory(stand_in)
