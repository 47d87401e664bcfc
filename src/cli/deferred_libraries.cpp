// libcurl, libgit2 and libjq bring in 30 more libraries, which take longer to load than most renders take. The program
// defines the functions that it calls in them, and each loads its library when first called. One that is missing here
// still works: the linker then adds the library as usual, and `Program.LoadsNoNetworkLibraryToStart` fails.
#include <cstdint>
#include <stdexcept>

#include <dlfcn.h>

namespace {

// All of them take up to six integers or pointers and answer at most two, which 64-bit Linux passes in the same
// registers whatever their types. So one signature serves.
using Word = uintptr_t;
struct Answer {
  Word first;
  Word second;
};
using Function = Answer (*)(...);
static_assert(sizeof(Word) == 8);

Function find(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY);
  void* address = handle == nullptr ? nullptr : dlsym(handle, name);
  if (address == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
  return reinterpret_cast<Function>(address);
}

}  // namespace

// Hidden, so that the libraries' calls to themselves do not come here.
#define DEFER(library, name)                                                                             \
  extern "C" [[gnu::visibility("hidden")]] Answer name(Word a, Word b, Word c, Word d, Word e, Word f) { \
    static const Function function = find(library, #name);                                               \
    return function(a, b, c, d, e, f);                                                                   \
  }

DEFER(CURL_LIBRARY, curl_easy_cleanup)
DEFER(CURL_LIBRARY, curl_easy_escape)
DEFER(CURL_LIBRARY, curl_easy_getinfo)
DEFER(CURL_LIBRARY, curl_easy_init)
DEFER(CURL_LIBRARY, curl_easy_setopt)
DEFER(CURL_LIBRARY, curl_easy_strerror)
DEFER(CURL_LIBRARY, curl_free)
DEFER(CURL_LIBRARY, curl_global_init)
DEFER(CURL_LIBRARY, curl_multi_add_handle)
DEFER(CURL_LIBRARY, curl_multi_cleanup)
DEFER(CURL_LIBRARY, curl_multi_info_read)
DEFER(CURL_LIBRARY, curl_multi_init)
DEFER(CURL_LIBRARY, curl_multi_remove_handle)
DEFER(CURL_LIBRARY, curl_multi_setopt)
DEFER(CURL_LIBRARY, curl_multi_socket_action)
DEFER(CURL_LIBRARY, curl_slist_append)
DEFER(CURL_LIBRARY, curl_slist_free_all)
DEFER(CURL_LIBRARY, curl_url)
DEFER(CURL_LIBRARY, curl_url_cleanup)
DEFER(CURL_LIBRARY, curl_url_get)
DEFER(CURL_LIBRARY, curl_url_set)

DEFER(GIT2_LIBRARY, git_commit_free)
DEFER(GIT2_LIBRARY, git_commit_lookup)
DEFER(GIT2_LIBRARY, git_commit_tree)
DEFER(GIT2_LIBRARY, git_error_last)
DEFER(GIT2_LIBRARY, git_libgit2_init)
DEFER(GIT2_LIBRARY, git_object_free)
DEFER(GIT2_LIBRARY, git_object_id)
DEFER(GIT2_LIBRARY, git_object_lookup_prefix)
DEFER(GIT2_LIBRARY, git_object_peel)
DEFER(GIT2_LIBRARY, git_object_type)
DEFER(GIT2_LIBRARY, git_odb_free)
DEFER(GIT2_LIBRARY, git_odb_object_data)
DEFER(GIT2_LIBRARY, git_odb_object_free)
DEFER(GIT2_LIBRARY, git_odb_object_size)
DEFER(GIT2_LIBRARY, git_odb_open)
DEFER(GIT2_LIBRARY, git_odb_read)
DEFER(GIT2_LIBRARY, git_odb_read_header)
DEFER(GIT2_LIBRARY, git_oid_fromstr)
DEFER(GIT2_LIBRARY, git_oid_fromstrn)
DEFER(GIT2_LIBRARY, git_repository_free)
DEFER(GIT2_LIBRARY, git_repository_odb)
DEFER(GIT2_LIBRARY, git_repository_wrap_odb)
DEFER(GIT2_LIBRARY, git_tree_entry_byindex)
DEFER(GIT2_LIBRARY, git_tree_entry_byname)
DEFER(GIT2_LIBRARY, git_tree_entry_filemode)
DEFER(GIT2_LIBRARY, git_tree_entry_id)
DEFER(GIT2_LIBRARY, git_tree_entry_name)
DEFER(GIT2_LIBRARY, git_tree_entry_type)
DEFER(GIT2_LIBRARY, git_tree_entrycount)
DEFER(GIT2_LIBRARY, git_tree_free)
DEFER(GIT2_LIBRARY, git_tree_lookup)

DEFER(JQ_LIBRARY, jq_compile)
DEFER(JQ_LIBRARY, jq_init)
DEFER(JQ_LIBRARY, jq_next)
DEFER(JQ_LIBRARY, jq_set_error_cb)
DEFER(JQ_LIBRARY, jq_start)
DEFER(JQ_LIBRARY, jq_teardown)
DEFER(JQ_LIBRARY, jv_dump_string)
DEFER(JQ_LIBRARY, jv_free)
DEFER(JQ_LIBRARY, jv_get_kind)
DEFER(JQ_LIBRARY, jv_parse)
DEFER(JQ_LIBRARY, jv_string_value)
