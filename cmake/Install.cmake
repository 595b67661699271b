# libparka.so, and what `cmake --install` leaves for `find_package(parka)`.
include(CMakePackageConfigHelpers)

file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(parka_shared SHARED ${PROJECT_BINARY_DIR}/empty.cc)
target_link_libraries(parka_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,parka_api>)
set(exported ${PROJECT_SOURCE_DIR}/cmake/exported.map)
target_link_options(parka_shared PRIVATE LINKER:--version-script=${exported})
set_target_properties(parka_shared PROPERTIES OUTPUT_NAME parka SOVERSION 0 LINK_DEPENDS ${exported})

install(TARGETS parka DESTINATION bin)
install(TARGETS parka_shared DESTINATION lib)
install(DIRECTORY include/parka DESTINATION include)
if(PARKA_ARROW_LIBRARIES)
  # No system has the Arrow of the wheel, so it goes along.
  set(PARKA_BUNDLES_ARROW ON)
  set_target_properties(parka PROPERTIES INSTALL_RPATH $ORIGIN/../lib/parka)
  set_target_properties(parka_shared PROPERTIES INSTALL_RPATH $ORIGIN/parka)
  install(FILES ${PARKA_ARROW_LIBRARIES} DESTINATION lib/parka)
  install(DIRECTORY ${PARKA_ARROW_INCLUDE}/arrow DESTINATION lib/parka/include)
else()
  set(PARKA_BUNDLES_ARROW OFF)
  set_target_properties(parka parka_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

configure_file(cmake/parkaConfig.cmake.in parkaConfig.cmake @ONLY)
write_basic_package_version_file(parkaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/parkaConfig.cmake ${PROJECT_BINARY_DIR}/parkaConfigVersion.cmake
        DESTINATION lib/cmake/parka)
