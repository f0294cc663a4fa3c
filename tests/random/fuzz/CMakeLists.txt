# Without the `fuzz` preset's instrumentation a target can still run the files that it is given.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_CXX_FLAGS MATCHES "address")
  return()
endif()

add_custom_target(fuzzers)
foreach(reader program rules npy)
  add_executable(fuzz_${reader} ${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE shapesat_api)
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${reader})
endforeach()

add_library(fuzz_mutator OBJECT mutator.cpp)
target_link_libraries(fuzz_program PRIVATE fuzz_mutator)
target_link_libraries(fuzz_rules PRIVATE fuzz_mutator)
