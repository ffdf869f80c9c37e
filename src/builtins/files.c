/* files.c: (scheme file) and the working directory. Every file port takes both text and bytes. */
#include "io/file.h"

PRIMITIVE(prim_open_input_file, "open-input-file", ARITY(1, 1), CAP_FILE_READ,
          "(open-input-file path) A port that reads the file at PATH.") {
    return file_open(vm, args[0], GRANT_READ);
}

PRIMITIVE(prim_open_binary_input_file, "open-binary-input-file", ARITY(1, 1), CAP_FILE_READ,
          "(open-binary-input-file path) A port that reads the file at PATH.") {
    return file_open(vm, args[0], GRANT_READ);
}

PRIMITIVE(prim_open_output_file, "open-output-file", ARITY(1, 1), CAP_FILE_WRITE,
          "(open-output-file path) A port that writes the file at PATH, replacing what it held.") {
    return file_open(vm, args[0], GRANT_WRITE);
}

PRIMITIVE(prim_open_binary_output_file, "open-binary-output-file", ARITY(1, 1), CAP_FILE_WRITE,
          "(open-binary-output-file path) A port that writes the file at PATH, replacing what it "
          "held.") {
    return file_open(vm, args[0], GRANT_WRITE);
}

PRIMITIVE(prim_open_source_file, "%open-source-file", ARITY(1, 1), CAP_FILE_READ,
          "(%open-source-file path) A port on the program at PATH.") {
    return file_open(vm, args[0], GRANT_READ);
}

PRIMITIVE(prim_open_library_file, "%open-library-file", ARITY(1, 1), CAP_NONE,
          "(%open-library-file path) The same for a library, or a file that a library includes.") {
    return file_open(vm, args[0], GRANT_LIBRARY | GRANT_READ);
}

PRIMITIVE(prim_open_shared_file, "%open-file-for-sharing", ARITY(1, 1), CAP_NONE,
          "(%open-file-for-sharing path) The same, if a guest's neighbours may rely on the file.") {
    return file_open_for_sharing(vm, args[0]);
}

PRIMITIVE(prim_library_file_exists, "%library-file-exists?", ARITY(1, 1), CAP_NONE,
          "(%library-file-exists? path) As file-exists?, for %open-library-file.") {
    return file_exists(vm, args[0], GRANT_LIBRARY | GRANT_READ);
}

PRIMITIVE(prim_file_exists, "file-exists?", ARITY(1, 1), CAP_FILE_READ,
          "(file-exists? path) Whether there is a file or a directory at PATH.") {
    return file_exists(vm, args[0], GRANT_READ | GRANT_WRITE);
}

PRIMITIVE(prim_delete_file, "delete-file", ARITY(1, 1), CAP_FILE_WRITE,
          "(delete-file path) Remove the file at PATH, or raise a file error.") {
    return file_delete(vm, args[0]);
}

PRIMITIVE(prim_current_directory, "%current-directory", ARITY(1, 1), CAP_ENVIRONMENT,
          "(%current-directory path) The directory PATH, in the form that the parameter holds.") {
    return file_directory_path(vm, args[0]);
}

PRIMITIVE(prim_inspect_path, "%inspect-path", ARITY(1, 1), CAP_ENVIRONMENT,
          "(%inspect-path path) Its real path and what is there, or a string that says why not.") {
    return file_inspect(vm, args[0]);
}
