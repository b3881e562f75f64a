# What `cmake --install` adds to the kci binary, and the Debian package that `cpack` makes of it all.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(TARGET kci-dra-driver)
    install(TARGETS kci-dra-driver nvme-probe kci-network-policy DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/kci)
endif()

# kci writes its own man page. It gets no settings from the environment, so a bad one cannot break the build.
add_custom_command(
    OUTPUT kci.1.gz
    COMMAND env -i HOME=/nonexistent $<TARGET_FILE:kci> manual man > kci.1
    COMMAND gzip -9nf kci.1
    DEPENDS kci
    COMMENT "Writing the man page"
    VERBATIM)
add_custom_target(man-page ALL DEPENDS kci.1.gz)
install(FILES ${PROJECT_BINARY_DIR}/kci.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(FILES templates/completion/kci.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME kci)
# Debian's zsh looks in the first for /usr, and in the second for /usr/local.
foreach(folder vendor-completions site-functions)
    install(FILES templates/completion/kci.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} RENAME _kci)
endforeach()

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} FILES_MATCHING PATTERN *.md PATTERN *.schema.json)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
set(CPACK_PACKAGE_CONTACT "The kci authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "kubeadm clusters in QEMU for testing device work on Kubernetes")
set(CPACK_PACKAGE_DESCRIPTION "kci brings up clusters with Dynamic Resource Allocation and emulated NVMe
devices. It needs no root, no container engine and no KVM.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "qemu-system-x86 (>= 1:7.2), qemu-utils")
# Only building a node image needs these, and only add-ons' images need skopeo.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "mmdebstrap, skopeo, gpg, uidmap, fakeroot, e2fsprogs, ca-certificates, debian-archive-keyring (>= 2023.3+deb12u2)")
include(CPack)
