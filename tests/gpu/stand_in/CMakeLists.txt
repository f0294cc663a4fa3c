# With build/stand_in on LD_LIBRARY_PATH, shapesat finds this library in place of CUDA's.
set(folder ${PROJECT_BINARY_DIR}/stand_in)
add_library(cuda_stand_in SHARED driver.cpp threads.cpp toolkit.cpp)
set_target_properties(cuda_stand_in PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder} CXX_VISIBILITY_PRESET default)
target_include_directories(cuda_stand_in PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(cuda_stand_in PRIVATE STAND_IN_INCLUDE="${CMAKE_CURRENT_SOURCE_DIR}/include")
target_link_libraries(cuda_stand_in PRIVATE ${CMAKE_DL_LIBS})
add_custom_command(TARGET cuda_stand_in POST_BUILD WORKING_DIRECTORY ${folder}
  COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 libnvrtc.so.13
  COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 libcublas.so.13)
