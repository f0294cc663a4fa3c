# CPack runs this on the staged files, to fit them to Debian's conventions.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

execute_process(COMMAND gzip -9n ${share}/man/man1/shapesat.1 COMMAND_ERROR_IS_FATAL ANY)
# Under /usr, Debian's zsh reads only this folder.
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
# The builder's umask must not reach the package.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
