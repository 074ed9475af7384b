# Runs after the tools are installed for the wheel. Copies the shared libraries
# that they need, bar the C library's own, into lib/ beside their bin/.

set(root $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
file(GLOB tools ${root}/bin/*)
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES ${tools}
  RESOLVED_DEPENDENCIES_VAR libraries
  # One library can be reached through several links to its folder.
  CONFLICTING_DEPENDENCIES_PREFIX several
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|mvec|pthread|resolv|rt|util)\\.so")
foreach(name IN LISTS several_FILENAMES)
  list(GET several_${name} 0 library)
  list(APPEND libraries ${library})
endforeach()

find_program(dpkg_query dpkg-query)
foreach(library IN LISTS libraries)
  # A wheel holds no links, so the file takes the name that the loader asks for.
  get_filename_component(name ${library} NAME)
  get_filename_component(real ${library} REALPATH)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib RENAME ${name})

  if(dpkg_query)
    # Debian may know /usr/lib as /lib.
    string(REGEX REPLACE "^/usr" "*" pattern ${real})
    execute_process(COMMAND ${dpkg_query} --search ${pattern}
      OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX REPLACE ":.*" "" owner "${owner}")
    get_filename_component(licence /usr/share/doc/${owner}/copyright REALPATH)
    if(EXISTS ${licence})
      file(INSTALL ${licence}
        DESTINATION ${CMAKE_INSTALL_PREFIX}/licenses RENAME ${owner})
    endif()
  endif()
endforeach()
