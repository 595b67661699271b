# The native half of the jars, in build/jni, with the libraries that it needs and a list of them all.
find_program(PARKA_JAVAC javac)
if(PARKA_JAVAC)
  file(REAL_PATH ${PARKA_JAVAC} javac)
  cmake_path(GET javac PARENT_PATH programs)
  add_library(parka_jni MODULE EXCLUDE_FROM_ALL jvm/native/jni.cc)
  target_include_directories(parka_jni SYSTEM PRIVATE ${programs}/../include ${programs}/../include/linux)
  target_link_libraries(parka_jni PRIVATE parka::parka)
  # Its threads may outlive the class loader that loaded it.
  target_link_options(parka_jni PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
  parka_compile_options(parka_jni library)

  set(folder ${PROJECT_BINARY_DIR}/jni)
  cmake_path(GET PARKA_PYTHON PARENT_PATH tools)
  add_custom_command(
    OUTPUT ${folder}/libraries.txt
    DEPENDS parka_jni scripts/bundle.py
    COMMAND rm -rf ${folder} && mkdir ${folder} && cp $<TARGET_FILE:parka_jni> ${folder}
    COMMAND env PATH=${tools}:$ENV{PATH} ${PARKA_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/bundle.py
            ${folder} ${folder}/libparka_jni.so
    COMMAND cd ${folder} && ls *.so* > libraries.txt)
  add_custom_target(jni DEPENDS ${folder}/libraries.txt)
endif()
