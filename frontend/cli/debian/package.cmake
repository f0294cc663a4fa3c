# The Debian package that `cpack` makes.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/conventions.cmake)

set(CPACK_PACKAGE_CONTACT "The shapesat project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "simplifier for tensor shape arithmetic")
set(CPACK_PACKAGE_DESCRIPTION "\
shapesat simplifies the integer arithmetic of tensor shapes, strides and
indices with an e-graph and rules that Z3 proves, and runs the result on a
CPU or through CUDA. This package holds the command line and REPL, the C++
library with its headers, and the manual.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# `shapesat run` compiles its CPU kernels.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | c++-compiler")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
