#include "net/shared_library.h"

#include <dlfcn.h>

namespace parka {
namespace {

/// Arrow's wheel exports a second OpenSSL, which a client would mix with its own. Deep binding
/// prevents that, but would also bypass a replaced malloc, such as a sanitizer's.
int LoadFlags() {
  constexpr int kUsual = RTLD_NOW | RTLD_LOCAL;
  void* program = dlopen(nullptr, RTLD_LAZY);
  void* libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  const bool is_shadowed = dlsym(program, "OPENSSL_init_crypto") != nullptr;
  const bool has_plain_malloc = libc != nullptr && dlsym(program, "free") == dlsym(libc, "free");
  return is_shadowed && has_plain_malloc ? kUsual | RTLD_DEEPBIND : kUsual;
}

}  // namespace

SharedLibrary::SharedLibrary(std::string_view needed_by,
                             std::initializer_list<const char*> file_names)
    : name_(*file_names.begin()) {
  for (const char* name : file_names) {
    if (handle_ == nullptr) handle_ = dlopen(name, LoadFlags());
  }
  if (handle_ == nullptr) {
    status_ = Unsupported("{} needs {}, which is not installed", needed_by, name_);
  }
}

void* SharedLibrary::Find(const char* function) {
  if (handle_ == nullptr) return nullptr;
  void* found = dlsym(handle_, function);
  if (found == nullptr) status_ = Unsupported("the installed {} lacks {}", name_, function);
  return found;
}

}  // namespace parka
