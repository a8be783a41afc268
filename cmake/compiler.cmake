# How every C file of the project is compiled.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE LISTWATCH_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wundef -Wno-missing-field-initializers -fstack-protector-strong
                    -ffunction-sections -fdata-sections)

# Fibers cannot run under a shadow stack, as fiber.c explains. Indirect branches stay protected.
# Link-time optimisation would merge that object, and its marks, with the others.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|i.86)$")
  set(no_shadow_stack -fcf-protection=branch)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(no_shadow_stack -mbranch-protection=pac-ret+bti)
endif()
set_source_files_properties(src/server/loop/fiber.c PROPERTIES COMPILE_OPTIONS
                            "-fno-lto;${no_shadow_stack}")

if(LISTWATCH_WERROR)
  add_compile_options(-Werror)
endif()
if(LISTWATCH_SANITIZE)
  add_compile_options(-fsanitize=${LISTWATCH_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LISTWATCH_SANITIZE})

  # No sanitizer sees a read of an uninitialised local, so make it a wild pointer every time.
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-ftrivial-auto-var-init=pattern can_poison_locals)
  if(can_poison_locals)
    add_compile_options(-ftrivial-auto-var-init=pattern)
  endif()
endif()
