#pragma once

#include <curl/curl.h>

#include "net/shared_library.h"

// These are macros too, which only check their arguments.
#undef curl_easy_getinfo
#undef curl_easy_setopt

namespace parka {

struct CurlLibrary : SharedLibrary {
  CurlLibrary() : SharedLibrary("the network", {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    if (status().ok() && curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
      Fail(Unsupported("the installed libcurl cannot be started"));
    }
  }

  PARKA_IMPORT(curl_global_init);
  PARKA_IMPORT(curl_easy_init);
  PARKA_IMPORT(curl_easy_reset);
  PARKA_IMPORT(curl_easy_cleanup);
  PARKA_IMPORT(curl_easy_setopt);
  PARKA_IMPORT(curl_easy_getinfo);
  PARKA_IMPORT(curl_easy_perform);
  PARKA_IMPORT(curl_easy_send);
  PARKA_IMPORT(curl_easy_recv);
  PARKA_IMPORT(curl_easy_strerror);
  PARKA_IMPORT(curl_slist_append);
  PARKA_IMPORT(curl_slist_free_all);
};

}  // namespace parka
