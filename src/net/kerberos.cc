#include "net/kerberos.h"

#include <gssapi/gssapi_krb5.h>
#include <krb5.h>
#include <netdb.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <map>
#include <mutex>
#include <optional>

#include <absl/cleanup/cleanup.h>

#include "base/pulse.h"
#include "base/text.h"
#include "net/shared_library.h"

namespace parka {
namespace {

struct KerberosLibrary : SharedLibrary {
  KerberosLibrary() : SharedLibrary("Kerberos", {"libgssapi_krb5.so.2"}) {}

  PARKA_IMPORT(gss_krb5_ccache_name);
  PARKA_IMPORT(krb5_cc_close);
  PARKA_IMPORT(krb5_cc_default);
  PARKA_IMPORT(krb5_cc_default_name);
  PARKA_IMPORT(krb5_cc_destroy);
  PARKA_IMPORT(krb5_cc_end_seq_get);
  PARKA_IMPORT(krb5_cc_get_name);
  PARKA_IMPORT(krb5_cc_initialize);
  PARKA_IMPORT(krb5_cc_new_unique);
  PARKA_IMPORT(krb5_cc_next_cred);
  PARKA_IMPORT(krb5_cc_start_seq_get);
  PARKA_IMPORT(krb5_cc_store_cred);
  PARKA_IMPORT(krb5_free_context);
  PARKA_IMPORT(krb5_free_cred_contents);
  PARKA_IMPORT(krb5_free_error_message);
  PARKA_IMPORT(krb5_free_keytab_entry_contents);
  PARKA_IMPORT(krb5_free_principal);
  PARKA_IMPORT(krb5_free_unparsed_name);
  PARKA_IMPORT(krb5_get_error_message);
  PARKA_IMPORT(krb5_get_init_creds_keytab);
  PARKA_IMPORT(krb5_get_renewed_creds);
  PARKA_IMPORT(krb5_init_context);
  PARKA_IMPORT(krb5_kt_close);
  PARKA_IMPORT(krb5_kt_end_seq_get);
  PARKA_IMPORT(krb5_kt_next_entry);
  PARKA_IMPORT(krb5_kt_resolve);
  PARKA_IMPORT(krb5_kt_start_seq_get);
  PARKA_IMPORT(krb5_parse_name);
  PARKA_IMPORT(krb5_unparse_name);
};

struct Lifetime {
  int64_t start = 0;
  int64_t end = 0;

  static Lifetime Of(const krb5_ticket_times& times) {
    // Kerberos counts these as unsigned.
    return {static_cast<uint32_t>(times.starttime != 0 ? times.starttime : times.authtime),
            static_cast<uint32_t>(times.endtime)};
  }
  bool IsYoung() const { return 2 * std::time(nullptr) < start + end; }
  bool IsValid() const { return std::time(nullptr) < end; }
};

class MemoryLogin final : public KerberosLogin {
 public:
  MemoryLogin(const KerberosLibrary& library, std::string keytab, std::string principal)
      : krb_(library), keytab_(std::move(keytab)), principal_(std::move(principal)) {}

  ~MemoryLogin() override {
    pulse_.reset();
    for (krb5_ccache cache : caches_) {
      if (cache != nullptr) krb_.krb5_cc_destroy(context_, cache);
    }
    if (context_ != nullptr) krb_.krb5_free_context(context_);
  }

  Status Start() {
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_init_context(&context_), "cannot read krb5.conf"));
    // A ticket from the cache can be renewed only while it lasts, whether or not it is in use.
    if (keytab_.empty()) pulse_.emplace(1000, [this] { std::ignore = FreshCache(); });
    return Status::OK();
  }

  Status With(const std::function<Status()>& body) override {
    ARROW_ASSIGN_OR_RAISE(const std::string cache, FreshCache());
    OM_uint32 minor = 0;
    krb_.gss_krb5_ccache_name(&minor, cache.c_str(), nullptr);
    const absl::Cleanup restore = [&] { krb_.gss_krb5_ccache_name(&minor, nullptr, nullptr); };
    return body();
  }

 private:
  Status Check(krb5_error_code code, std::string_view doing) const {
    if (code == 0) return Status::OK();
    const char* reason = krb_.krb5_get_error_message(context_, code);
    const std::string message = fmt::format("Kerberos: {}: {}", doing, reason);
    krb_.krb5_free_error_message(context_, reason);
    return Failure(code == KRB5_KDC_UNREACH ? ErrorKind::kStorage : ErrorKind::kUsage, message);
  }

  std::string NameOf(krb5_const_principal principal) const {
    char* text = nullptr;
    if (krb_.krb5_unparse_name(context_, principal, &text) != 0) return "";
    std::string name = text;
    krb_.krb5_free_unparsed_name(context_, text);
    return name;
  }

  Result<std::string> FreshCache() {
    const std::lock_guard lock(mutex_);
    const int64_t now = std::time(nullptr);
    if (!held_.IsValid() || (!held_.IsYoung() && now >= next_try_)) {
      const Status refreshed = keytab_.empty() ? DrawOnUsersCache() : LogIn();
      if (!held_.IsValid() && !refreshed.ok()) return refreshed;
      next_try_ = now + (held_.end - now) / 4;
    }
    return fmt::format("MEMORY:{}", krb_.krb5_cc_get_name(context_, caches_[0]));
  }

  Status Keep(krb5_creds& ticket) {
    krb5_ccache cache = nullptr;
    constexpr std::string_view kDoing = "cannot keep a ticket";
    ARROW_RETURN_NOT_OK(
        Check(krb_.krb5_cc_new_unique(context_, "MEMORY", nullptr, &cache), kDoing));
    if (caches_[1] != nullptr) krb_.krb5_cc_destroy(context_, caches_[1]);
    caches_ = {cache, caches_[0]};
    held_ = Lifetime::Of(ticket.times);
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_cc_initialize(context_, cache, ticket.client), kDoing));
    return Check(krb_.krb5_cc_store_cred(context_, cache, &ticket), kDoing);
  }

  Result<std::string> FirstPrincipal(krb5_keytab keytab) const {
    const std::string doing = "cannot read the keytab " + keytab_;
    krb5_kt_cursor cursor = nullptr;
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_kt_start_seq_get(context_, keytab, &cursor), doing));
    const absl::Cleanup end = [&] { krb_.krb5_kt_end_seq_get(context_, keytab, &cursor); };
    krb5_keytab_entry entry{};
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_kt_next_entry(context_, keytab, &entry, &cursor), doing));
    std::string name = NameOf(entry.principal);
    krb_.krb5_free_keytab_entry_contents(context_, &entry);
    return name;
  }

  Status LogIn() {
    krb5_keytab keytab = nullptr;
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_kt_resolve(context_, keytab_.c_str(), &keytab), keytab_));
    krb5_principal client = nullptr;
    krb5_creds ticket{};
    const absl::Cleanup release = [&] {
      krb_.krb5_free_cred_contents(context_, &ticket);
      krb_.krb5_free_principal(context_, client);
      krb_.krb5_kt_close(context_, keytab);
    };
    ARROW_ASSIGN_OR_RAISE(const std::string first, FirstPrincipal(keytab));
    const std::string& name = principal_.empty() ? first : principal_;
    const std::string doing =
        fmt::format("cannot log in as the principal {} with {}", name, keytab_);
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_parse_name(context_, name.c_str(), &client), doing));
    ARROW_RETURN_NOT_OK(Check(
        krb_.krb5_get_init_creds_keytab(context_, &ticket, client, keytab, 0, nullptr, nullptr),
        doing));
    return Keep(ticket);
  }

  /// Takes the cache's ticket for its own realm if that outlasts the one held.
  Status TakeUsersTicket(const std::string& doing) {
    krb5_ccache cache = nullptr;
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_cc_default(context_, &cache), doing));
    const absl::Cleanup close = [&] { krb_.krb5_cc_close(context_, cache); };
    krb5_cc_cursor cursor = nullptr;
    ARROW_RETURN_NOT_OK(Check(krb_.krb5_cc_start_seq_get(context_, cache, &cursor), doing));
    Status status;
    for (krb5_creds ticket{}; krb_.krb5_cc_next_cred(context_, cache, &cursor, &ticket) == 0;) {
      const std::string client = NameOf(ticket.client);
      const std::string realm = client.substr(client.rfind('@') + 1);
      if (!principal_.empty() && principal_ != client && principal_ + '@' + realm != client) {
        status =
            BadUsage("Kerberos: the ticket cache is of the principal {}, not {}; give a keytab",
                     client, principal_);
      } else if (NameOf(ticket.server) == fmt::format("krbtgt/{0}@{0}", realm) &&
                 Lifetime::Of(ticket.times).end > held_.end) {
        status = Keep(ticket);
        holder_ = client;
      }
      krb_.krb5_free_cred_contents(context_, &ticket);
    }
    krb_.krb5_cc_end_seq_get(context_, cache, &cursor);
    return status;
  }

  void Renew() {
    krb5_principal client = nullptr;
    krb5_creds ticket{};
    if (krb_.krb5_parse_name(context_, holder_.c_str(), &client) == 0 &&
        krb_.krb5_get_renewed_creds(context_, &ticket, client, caches_[0], nullptr) == 0) {
      std::ignore = Keep(ticket);
    }
    krb_.krb5_free_cred_contents(context_, &ticket);
    krb_.krb5_free_principal(context_, client);
  }

  Status DrawOnUsersCache() {
    const std::string none = "there is no ticket; run kinit, or give a keytab";
    const Status taken = TakeUsersTicket(none);
    if (held_.IsValid() && !held_.IsYoung()) Renew();
    if (held_.IsValid()) return Status::OK();
    ARROW_RETURN_NOT_OK(taken);
    if (holder_.empty()) return BadUsage("Kerberos: {}", none);
    return BadUsage("Kerberos: the ticket of {} in {} has expired; run kinit, or give a keytab",
                    holder_, krb_.krb5_cc_default_name(context_));
  }

  const KerberosLibrary& krb_;
  std::string keytab_;
  std::string principal_;
  std::string holder_;
  std::mutex mutex_;
  krb5_context context_ = nullptr;
  std::array<krb5_ccache, 2> caches_{};  // The newest, and one that a thread may still be using.
  Lifetime held_;
  int64_t next_try_ = 0;
  std::optional<Pulse> pulse_;
};

/// Hadoop's way to name this machine in a principal.
std::string WithOwnHost(std::string principal) {
  if (const size_t at = principal.find("/_HOST"); at != std::string::npos) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    principal.replace(at + 1, std::string_view("_HOST").size(), CanonicalHost(host.data()));
  }
  return principal;
}

}  // namespace

std::string CanonicalHost(const std::string& host) {
  const addrinfo wanted{.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0) return Lower(host);
  std::array<char, NI_MAXHOST> name{};
  const bool is_named = getnameinfo(found->ai_addr, found->ai_addrlen, name.data(), name.size(),
                                    nullptr, 0, NI_NAMEREQD) == 0;
  std::string canonical = Lower(is_named ? name.data() : found->ai_canonname);
  freeaddrinfo(found);
  return canonical;
}

Result<std::shared_ptr<KerberosLogin>> KerberosLogin::Open(const std::string& keytab,
                                                           const std::string& principal) {
  ARROW_ASSIGN_OR_RAISE(const KerberosLibrary* library, Load<KerberosLibrary>());
  static std::mutex mutex;
  static auto& logins = *new std::map<std::string, std::shared_ptr<KerberosLogin>>;
  const char* cache = std::getenv("KRB5CCNAME");
  const std::lock_guard lock(mutex);
  std::shared_ptr<KerberosLogin>& kept = logins[fmt::format(
      "{}\n{}\n{}\n{}", getpid(), cache == nullptr ? "" : cache, keytab, principal)];
  if (kept != nullptr) return kept;
  const auto login = std::make_shared<MemoryLogin>(*library, keytab, WithOwnHost(principal));
  ARROW_RETURN_NOT_OK(login->Start());
  return kept = login;
}

}  // namespace parka
