# Every test has one of these labels: unit, api, scheme, cases, cli, examples, package, fuzz; and
# `light` too if its heap stays small enough for it to run under TALLY_GC_STRESS.

# An archive, so that a test links only the modules that it uses.
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
list(FILTER unit_support EXCLUDE REGEX "_test\\.c$")
add_library(tally_internals STATIC ${unit_support} $<TARGET_OBJECTS:tally_core>)
target_include_directories(tally_internals
  PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src unit)
target_link_libraries(tally_internals
  PUBLIC system::gmp system::unistring system::uv system::cmocka m)

function(tally_add_c_tests folder labels)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN})
    add_test(NAME ${folder}/${name} COMMAND ${name})
    set_tests_properties(${folder}/${name} PROPERTIES LABELS "${labels}" TIMEOUT 300)
  endforeach()
endfunction()

tally_add_c_tests(unit unit tally_internals)
tally_add_c_tests(runtime unit tally_runtime tally_internals) # these need the image too
set_tests_properties(runtime/faults_test PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/runtime COST 100)
tally_add_c_tests(api "api;light" tally system::cmocka system::uv pthread)
target_link_libraries(gmp_test PRIVATE system::gmp)
target_link_libraries(long_arithmetic_test PRIVATE system::gmp ${CMAKE_DL_LIBS})
target_link_options(slow_disk_test PRIVATE
  LINKER:--wrap=open,--wrap=read,--wrap=preadv2,--wrap=write,--wrap=close,--wrap=unlink)
target_link_options(native_test PRIVATE LINKER:--wrap=mprotect)
set_tests_properties(api/native_test api/billing_test api/gmp_test api/handover_test api/neighbour_test
  api/long_arithmetic_test api/slow_disk_test api/small_stack_test PROPERTIES LABELS api)
target_compile_definitions(isolate_stress_test PRIVATE
  PROGRAM="${CMAKE_CURRENT_SOURCE_DIR}/api/isolate_stress.scm")

function(tally_add_scheme_tests folder labels)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/*.scm)
  list(FILTER programs EXCLUDE REGEX "/check\\.scm$")
  foreach(program IN LISTS programs)
    get_filename_component(name ${program} NAME_WE)
    add_test(NAME ${folder}/${name}
      COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/scheme/run $<TARGET_FILE:tally_cli> ${name}.scm
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    set_tests_properties(${folder}/${name} PROPERTIES LABELS "${labels}" TIMEOUT 300)
  endforeach()
endfunction()

tally_add_scheme_tests(scheme "scheme;light")
tally_add_scheme_tests(scheme/heavy scheme)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

foreach(name folders_test headers_test)
  add_test(NAME unit/${name} COMMAND Python3::Interpreter -B -m unittest ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/unit)
  set_tests_properties(unit/${name} PROPERTIES LABELS unit)
endforeach()

if(TALLY_SANITIZE)
  set(case_options --sanitized)
endif()
file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cases/*/*.scm)
foreach(case IN LISTS cases)
  string(REGEX REPLACE "\\.scm$" "" name ${case})
  add_test(NAME ${name}
    COMMAND Python3::Interpreter cases/run_case.py $<TARGET_FILE:tally_cli> ${case}
            ${case_options}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS cases TIMEOUT 300)
endforeach()

# These are about the pages of the C library's malloc, which a sanitizer replaces with its own.
if(TALLY_SANITIZE)
  set_tests_properties(cases/neighbours/resident-many-tenants cases/neighbours/stranded-by-threads
    cases/neighbours/stranded-by-custodians PROPERTIES DISABLED ON)
endif()

# What these tests find depends on how much runs in a given time, so their time is counted in steps.
# The runaway cases keep the real clock, since they are about work that takes time without steps.
set(timed_tests ${cases})
list(FILTER timed_tests INCLUDE REGEX "^cases/(accounting|neighbours|pools|sandbox|threads)/")
list(TRANSFORM timed_tests REPLACE "\\.scm$" "")
set_tests_properties(${timed_tests}
  cases/reported/limit-follows-thread cases/reported/tiny-limit-small-job
  scheme/custodians scheme/sandbox scheme/resize scheme/serial api/request_test
  scheme/heavy/scheduling scheme/heavy/plug-in-charges
  scheme/heavy/isolate-turns scheme/heavy/overdue-limits
  scheme/heavy/guest-calls scheme/heavy/guest-mail scheme/heavy/non-interference
  scheme/heavy/collector-bills scheme/heavy/hiding api/billing_test api/call_test
  PROPERTIES ENVIRONMENT TALLY_STEP_CLOCK=50)
# The system schedules isolates. A slow clock lets them get little ahead while their parent waits.
set_tests_properties(scheme/heavy/isolate-limits PROPERTIES ENVIRONMENT TALLY_STEP_CLOCK=1)

file(GLOB suites CONFIGURE_DEPENDS cli/*_test.py)
foreach(suite IN LISTS suites)
  get_filename_component(name ${suite} NAME_WE)
  add_test(NAME cli/${name} COMMAND Python3::Interpreter -B -m unittest ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli/${name} PROPERTIES
    ENVIRONMENT TALLY=$<TARGET_FILE:tally_cli> LABELS cli TIMEOUT 300)
endforeach()

add_test(NAME examples/demo
  COMMAND ${PROJECT_SOURCE_DIR}/docs/examples/demo $<TARGET_FILE:tally_cli>)
set_tests_properties(examples/demo PROPERTIES LABELS examples TIMEOUT 300 PASS_REGULAR_EXPRESSION
  "78498 primes.*status 0.*memory limit.*status 124.*cpu limit.*status 124.*output limit.*status 124")

option(TALLY_PACKAGE_TESTS "Test the installed package too, in a build without sanitizers" OFF)
if(TALLY_PACKAGE_TESTS)
  foreach(suite subproject install deb manual)
    add_test(NAME package/${suite} COMMAND Python3::Interpreter -B -m unittest ${suite}_test
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/package)
    set_tests_properties(package/${suite} PROPERTIES
      ENVIRONMENT TALLY_BUILD=${PROJECT_BINARY_DIR} LABELS package TIMEOUT 900)
  endforeach()
  set_tests_properties(package/subproject PROPERTIES COST 200)
  set_tests_properties(package/install package/deb PROPERTIES RESOURCE_LOCK install_manifest)
endif()

add_test(NAME fuzz/changing-forms COMMAND tally_cli changing-forms.scm
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/fuzz)
set_tests_properties(fuzz/changing-forms PROPERTIES LABELS fuzz TIMEOUT 300 COST 100)

# Adds FOLDER/every-export in parts, so that cores share it.
function(add_export_tests folder)
  foreach(part RANGE 1 4)
    add_test(NAME ${folder}/every-export-${part} COMMAND ${ARGN}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    set_tests_properties(${folder}/every-export-${part} PROPERTIES
      ENVIRONMENT TALLY_PART=${part}/4 LABELS fuzz TIMEOUT 600 COST 100)
  endforeach()
endfunction()

add_export_tests(fuzz tally_cli every-export.scm)

# These objects count their work, and take the place of the archive's.
if(NOT TALLY_SANITIZE AND NOT TALLY_FUZZ)
  tally_sources(counted_sources data copy vm sched io isolate compiler sandbox builtins)
  list(FILTER counted_sources EXCLUDE REGEX "/interpreter\\.c$")
  add_library(tally_counted OBJECT ${counted_sources})
  target_link_libraries(tally_counted PUBLIC tally_internals)
  target_compile_options(tally_counted PRIVATE
    -O1 -g0 -U_FORTIFY_SOURCE -fsanitize-coverage=trace-pc)
  foreach(name memcpy memmove memset memcmp memchr)
    target_compile_definitions(tally_counted PRIVATE ${name}=counted_${name})
  endforeach()
  add_executable(work_test work/work_test.c)
  target_link_libraries(work_test PRIVATE tally_counted tally_runtime)
  target_link_options(work_test PRIVATE LINKER:--wrap=vm_run)
  add_export_tests(work work_test)
endif()

if(TALLY_FUZZ)
  foreach(target read evaluate)
    add_executable(${target}_fuzzer fuzz/${target}_fuzzer.c)
    target_link_libraries(${target}_fuzzer PRIVATE tally -fsanitize=fuzzer)
    add_test(NAME fuzz/${target} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run
      ${PROJECT_BINARY_DIR} ${target} -seed=1 -max_total_time=10)
    set_tests_properties(fuzz/${target} PROPERTIES LABELS fuzz TIMEOUT 300 COST 100)
  endforeach()
endif()

enable_language(CXX)
foreach(source IN ITEMS hello.c game.c server.c workers.c objects.cpp)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${PROJECT_SOURCE_DIR}/docs/examples/embed/${source})
  target_link_libraries(example_${name} PRIVATE tally system::uv)
endforeach()
target_compile_features(example_objects PRIVATE cxx_std_17)
add_test(NAME examples/hosts COMMAND Python3::Interpreter -B -m unittest hosts_test
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/hosts)
set_tests_properties(examples/hosts PROPERTIES
  ENVIRONMENT HOSTS=${CMAKE_CURRENT_BINARY_DIR} LABELS examples TIMEOUT 300)
if(NOT TALLY_SANITIZE AND NOT TALLY_FUZZ)
  set_property(TEST examples/hosts APPEND PROPERTY ENVIRONMENT LIBTALLY=$<TARGET_FILE:tally_shared>)
endif()

set(service ${PROJECT_SOURCE_DIR}/docs/examples/service)
add_executable(example_service ${service}/service.c ${service}/http.c)
target_link_libraries(example_service PRIVATE tally system::uv)
add_test(NAME examples/service COMMAND Python3::Interpreter -B -m unittest service_test
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/hosts)
set_tests_properties(examples/service PROPERTIES
  ENVIRONMENT HOSTS=${CMAKE_CURRENT_BINARY_DIR} LABELS examples TIMEOUT 300)

add_test(NAME examples/pool COMMAND tally_cli ${PROJECT_SOURCE_DIR}/docs/examples/pool.scm)
set_tests_properties(examples/pool PROPERTIES LABELS examples TIMEOUT 300 PASS_REGULAR_EXPRESSION
  "^\\(#f #f evicted\\)\n$")

add_test(NAME examples/isolates COMMAND tally_cli -I . count.scm
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/docs/examples/isolates)
set_tests_properties(examples/isolates PROPERTIES LABELS examples TIMEOUT 300
  PASS_REGULAR_EXPRESSION "^There are 78498 primes below 1000000.\n$")
