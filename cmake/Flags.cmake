# Link `kci_flags` into every target that holds our own code.
add_library(kci_flags INTERFACE)
target_compile_options(kci_flags INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                       $<$<BOOL:${KCI_WERROR}>:-Werror>)
# GCC takes the result of dig(tree, "/key") for a reference into the temporary key.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    target_compile_options(kci_flags INTERFACE -Wno-dangling-reference)
endif()

if(KCI_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

if(KCI_SANITIZE_THREADS)
    # GCC warns that TSan ignores fences. The driver's order its memory for a device, not for another thread.
    add_compile_options(-fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    add_link_options(-fsanitize=thread)
endif()
