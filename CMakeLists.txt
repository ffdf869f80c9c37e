cmake_minimum_required(VERSION 3.18)
project(tally VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Scheme runtime that runs untrusted programs under limits")

# Inside another project, Tally builds only the library, and its settings stay in this directory.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
if(is_top_level)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  string(REPLACE -O3 -O2 CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
else()
  # The parent's flags apply here too, but flonums need IEEE arithmetic.
  add_compile_options(-fno-fast-math)
endif()

option(TALLY_COMMAND "Build the tally command, which needs readline's headers" ${is_top_level})
option(TALLY_INSTALL "Add the install rules" ${is_top_level})
option(TALLY_WERROR "Treat warnings as errors" OFF)
option(TALLY_TESTS "Build the tests, which need cmocka" OFF)
option(TALLY_FUZZ "With the tests, build the libFuzzer targets, which need Clang" OFF)
set(TALLY_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD OFF)
include(CheckPIESupported)
check_pie_supported(LANGUAGES C)

# Names can be made local to the static library only in machine code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(NOT is_top_level OR CMAKE_C_FLAGS MATCHES "-flto")
  add_compile_options(-fno-lto)
endif()

# Fused multiply-adds would change flonum results, and objects are read both as words and structs.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-strict-aliasing -fno-math-errno)
add_compile_definitions(_GNU_SOURCE)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # GCC does not see that a ROOT is unlinked at the end of its block.
  add_compile_options(-Wno-dangling-pointer)
endif()
if(TALLY_WERROR)
  add_compile_options(-Werror)
endif()
if(TALLY_SANITIZE)
  add_compile_options(-fsanitize=${TALLY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TALLY_SANITIZE})
endif()

if(TALLY_FUZZ AND NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "TALLY_FUZZ needs Clang: add -DCMAKE_C_COMPILER=clang")
endif()

function(tally_find_system_library name header package)
  find_path(TALLY_${name}_INCLUDE_DIR ${header})
  find_library(TALLY_${name}_LIBRARY ${name})
  if(NOT TALLY_${name}_INCLUDE_DIR OR NOT TALLY_${name}_LIBRARY)
    message(FATAL_ERROR "lib${name} is missing. On Debian or Ubuntu: apt-get install ${package}")
  endif()
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION "${TALLY_${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${TALLY_${name}_INCLUDE_DIR}")
endfunction()

tally_find_system_library(gmp gmp.h libgmp-dev)
tally_find_system_library(unistring unistr.h libunistring-dev)
file(STRINGS "${TALLY_unistring_INCLUDE_DIR}/unictype.h" unistring_is_recent
  REGEX uc_is_property_extended_pictographic)
if(NOT unistring_is_recent)
  message(FATAL_ERROR "libunistring is too old: Tally needs version 1.0 or later")
endif()
tally_find_system_library(uv uv.h libuv1-dev)
set(dependencies system::gmp system::unistring system::uv m pthread)

function(tally_sources variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# All that does not need the image.
tally_sources(core_sources system object gc data account debug vm sched copy io native isolate run
  compiler sandbox builtins)
add_library(tally_core OBJECT ${core_sources})
target_include_directories(tally_core PUBLIC include src)
target_link_libraries(tally_core PUBLIC ${dependencies})
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # Left alone, GCC merges the instructions' jumps into one, which the processor predicts badly.
  set_source_files_properties(src/vm/interpreter.c PROPERTIES
    COMPILE_OPTIONS "-fno-gcse;-fno-crossjumping;-fno-tree-slp-vectorize")
endif()

if(TALLY_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL "Clang")
  # Clang takes many minutes over the interpreter's one function if each access has a branch.
  set(options -fno-sanitize=null,alignment,pointer-overflow,object-size
    -mllvm -asan-instrumentation-with-call-threshold=0)
  set_source_files_properties(src/vm/interpreter.c PROPERTIES COMPILE_OPTIONS "${options}")
endif()

# Unoptimized, the interpreter's frame holds the locals of every instruction at once: about 60 KiB,
# which is more than a host is asked to leave for the whole VM.
set_property(SOURCE src/vm/interpreter.c APPEND PROPERTY COMPILE_OPTIONS
  "$<$<CONFIG:Debug>:-O1>" "$<$<STREQUAL:$<CONFIG>,>:-O2>")
if(TALLY_FUZZ)
  # Counters in the collector and the interpreter would cost much and tell inputs apart badly.
  tally_sources(fuzzed_sources sched native io run compiler builtins)
  set_property(SOURCE ${fuzzed_sources} APPEND PROPERTY
    COMPILE_OPTIONS -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

# The program that compiles src/scheme/ into the image.
tally_sources(boot_sources boot)
add_custom_command(OUTPUT primitives.inc
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}/src -DOUTPUT=primitives.inc
          -P ${PROJECT_SOURCE_DIR}/src/boot/list_primitives.cmake
  DEPENDS ${core_sources} src/boot/list_primitives.cmake VERBATIM)
add_executable(tally_boot ${boot_sources} primitives.inc)
target_include_directories(tally_boot PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(tally_boot PRIVATE tally_core)

file(GLOB_RECURSE scheme_sources CONFIGURE_DEPENDS src/scheme/*.scm src/scheme/*.sld)
add_custom_command(OUTPUT image.c
  COMMAND tally_boot ${PROJECT_SOURCE_DIR}/src/scheme image.c
  DEPENDS tally_boot ${scheme_sources} COMMENT "Compiling the built-in libraries" VERBATIM)

tally_sources(runtime_sources runtime api)
add_library(tally_runtime OBJECT ${runtime_sources} image.c)
target_include_directories(tally_runtime PUBLIC include src)
target_compile_definitions(tally_runtime PRIVATE TALLY_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(tally_runtime PUBLIC ${dependencies})

include(src/packaging/libraries.cmake)

if(TALLY_COMMAND OR TALLY_TESTS)
  tally_sources(cli_sources cli)
  add_executable(tally_cli ${cli_sources})
  set_target_properties(tally_cli PROPERTIES OUTPUT_NAME tally)
  # The REPL loads readline when it needs it, so the build wants only its headers.
  tally_find_system_library(readline readline/readline.h libreadline-dev)
  target_include_directories(tally_cli SYSTEM PRIVATE ${TALLY_readline_INCLUDE_DIR})
  target_link_libraries(tally_cli PRIVATE tally m ${CMAKE_DL_LIBS})
endif()

if(TALLY_INSTALL)
  include(src/packaging/install.cmake)
endif()
if(TALLY_INSTALL AND TALLY_COMMAND AND is_top_level)
  include(src/packaging/deb.cmake)
endif()

if(TALLY_TESTS)
  tally_find_system_library(cmocka cmocka.h libcmocka-dev)
  enable_testing()
  add_subdirectory(tests)
endif()
