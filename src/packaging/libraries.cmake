# Makes the static and the shared library from the same objects. Each defines only tally_ names.

set(objects $<TARGET_OBJECTS:tally_core> $<TARGET_OBJECTS:tally_runtime>)

# Hidden names in an archive would still clash with a host's, so the objects are linked into one,
# and those names made local. Section groups go, or a host's copy of one would displace ours.
add_custom_command(OUTPUT tally.o
  COMMAND ${CMAKE_LINKER} -r -o prelinked.o "${objects}"
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --remove-section=.group prelinked.o tally.o
  DEPENDS tally_core tally_runtime ${objects}
  BYPRODUCTS prelinked.o COMMENT "Hiding the library's internal names" COMMAND_EXPAND_LISTS VERBATIM)
add_library(tally STATIC ${PROJECT_BINARY_DIR}/tally.o)
set_target_properties(tally PROPERTIES LINKER_LANGUAGE C EXPORT_NAME static)

add_library(tally_shared SHARED ${objects})
set_target_properties(tally_shared PROPERTIES LINKER_LANGUAGE C OUTPUT_NAME tally EXPORT_NAME tally
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# It is never unloaded, as a thread that is looking a name up may outlast the last VM.
target_link_options(tally_shared PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)

foreach(library tally tally_shared)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  foreach(dependency IN LISTS dependencies)
    # Once installed, tally-config.cmake finds these again.
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:${dependency}>)
  endforeach()
endforeach()

add_library(tally::static ALIAS tally)
if(BUILD_SHARED_LIBS)
  add_library(tally::tally ALIAS tally_shared)
else()
  add_library(tally::tally ALIAS tally)
endif()
if(NOT is_top_level AND NOT TALLY_INSTALL)
  set_target_properties(tally tally_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
