# The rules for what `cmake --install` and the .deb install.
include(GNUInstallDirs)

# All the programs go in one folder, since each looks for the others beside itself.
set(helpers sccopy scdocker scentry scfabric schardware scignore scpmix scready scstack)
install(TARGETS score scored scwatch scbcast sckeeper ${helpers})
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sc_watch TYPE BIN)

set(docdir ${CMAKE_INSTALL_DATADIR}/doc/scorewatch)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${docdir})
install(DIRECTORY ../docs ../conf DESTINATION ${docdir} PATTERN systemd EXCLUDE PATTERN needrestart EXCLUDE)
if(etcd_program)
  install(PROGRAMS ${etcd_program} TYPE BIN RENAME scetcd)
  install(FILES ${SCOREWATCH_ETCD_DIR}/copyright DESTINATION ${docdir} RENAME copyright.etcd)
endif()
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME score)

# The units are filled in at install time, because the prefix is not known before then.
install(CODE "set(bindir [[${CMAKE_INSTALL_BINDIR}]])
              set(units [[${PROJECT_SOURCE_DIR}/conf/systemd]])
              set(needrestart_rule [[${PROJECT_SOURCE_DIR}/conf/needrestart/scorewatch.conf]])")
install(SCRIPT install_units.cmake)

# add_man_page(NAME SECTION [COMMAND ...] [ALIASES ...]): builds and installs a man page. Its list of options comes
# from the --help of the target COMMAND.
function(add_man_page name section)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" COMMAND ALIASES)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.${section}.gz)
  if(arg_COMMAND)
    set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${arg_COMMAND}>)
  endif()
  add_custom_command(OUTPUT ${page}
    COMMAND man/make-page man/${name}.${section} ${page} ${PROJECT_VERSION} ${program}
    DEPENDS man/make-page man/${name}.${section} ../conf/cluster.toml ${arg_COMMAND}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
  add_custom_target(${name}_man_page ALL DEPENDS ${page})
  foreach(alias ${name} ${arg_ALIASES})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} RENAME ${alias}.${section}.gz)
  endforeach()
endfunction()

add_man_page(score 1 COMMAND score)
add_man_page(cluster.toml 5)
add_man_page(scored 8 COMMAND scored)
add_man_page(scwatch 8 COMMAND scwatch ALIASES sc_watch)
add_man_page(scbcast 8 COMMAND scbcast)
add_man_page(sckeeper 8 ALIASES ${helpers} scetcd)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME scorewatch)
set(CPACK_PACKAGE_CONTACT "The Scorewatch developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cluster job runtime with a watchdog")
set(CPACK_PACKAGE_DESCRIPTION "Scorewatch runs parallel jobs on a Linux cluster, over TCP and RDMA. When a rank,
a daemon, a cable or a node fails, it says which, stops the job everywhere, waits
for stable links and starts it again, never with two attempts alive at once.")
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The RDMA drivers are loaded at run time, so dpkg-shlibdeps cannot find this dependency.
set(CPACK_DEBIAN_PACKAGE_DEPENDS ibverbs-providers)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bash-completion, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS graphviz)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
