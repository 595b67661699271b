// MySQL and MariaDB, by prepared statements, whose rows come in binary and one at a time.
#include <errmsg.h>
#include <mysqld_error.h>
#include <sys/socket.h>

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <arrow/type.h>

#include "base/text.h"
#include "ingest/database.h"
#include "ingest/mysql_values.h"

namespace parka {
namespace {

enum class TlsMode : uint8_t { kOff, kPreferred, kRequired, kVerified };

Result<TlsMode> TakeTlsMode(DatabaseUrl& url, bool has_certificates) {
  using enum TlsMode;
  static const std::map<std::string, TlsMode> kModes = {
      {"disable", kOff},          {"disabled", kOff},
      {"prefer", kPreferred},     {"preferred", kPreferred},
      {"require", kRequired},     {"required", kRequired},
      {"trust", kRequired},       {"verify-ca", kVerified},
      {"verify-full", kVerified}, {"verify-identity", kVerified}};
  const std::string wanted = Lower(url.Take({"usessl", "ssl", "requiressl"}));
  const std::string verifies = Lower(url.Take({"verifyservercertificate"}));
  const bool trusts = Lower(url.Take({"trustservercertificate"})) == "true" || verifies == "false";
  std::string mode = Lower(url.Take({"sslmode", "ssl-mode", "ssl_mode"}));
  std::ranges::replace(mode, '_', '-');
  if (kModes.contains(mode)) return kModes.at(mode);
  if (!mode.empty()) return BadUsage("sslmode must be disable, prefer, require or verify-full");
  if (wanted == "false") return kOff;
  if (!trusts && (has_certificates || verifies == "true")) return kVerified;
  return wanted.empty() ? kPreferred : kRequired;
}

Status MySqlFailure(unsigned code, const char* message) {
  constexpr unsigned kConnectionKilled = 1927;
  const bool is_passing =
      (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR && code != CR_SSL_CONNECTION_ERROR) ||
      code == ER_CON_COUNT_ERROR || code == ER_SERVER_SHUTDOWN || code == ER_QUERY_INTERRUPTED ||
      code == ER_LOCK_WAIT_TIMEOUT || code == ER_TABLE_DEF_CHANGED || code == kConnectionKilled;
  return Failure(is_passing ? ErrorKind::kStorage : ErrorKind::kUsage, message);
}

class MySql final : public Database {
 public:
  explicit MySql(const MySqlLibrary& library) : my_(library) {}
  ~MySql() override { my_.mysql_close(link_); }

  Status Connect(DatabaseUrl& url, const Endpoint& server) {
    const auto set = [&](mysql_option option, auto value) {
      my_.mysql_options(link_, option, &value);
    };
    const auto set_text = [&](mysql_option option, const std::string& text) {
      if (!text.empty()) my_.mysql_options(link_, option, text.c_str());
    };
    const std::string authority = url.Take({"sslrootcert", "ssl-ca", "ssl_ca", "serversslcert"});
    ARROW_ASSIGN_OR_RAISE(const TlsMode tls, TakeTlsMode(url, !authority.empty()));
    if (tls != TlsMode::kOff) set_text(MYSQL_OPT_SSL_CA, authority);
    set_text(MYSQL_OPT_SSL_CERT, url.Take({"sslcert", "ssl-cert", "ssl_cert"}));
    set_text(MYSQL_OPT_SSL_KEY, url.Take({"sslkey", "ssl-key", "ssl_key"}));
    set_text(MYSQL_OPT_TLS_VERSION, url.Take({"tlsversions", "enabledtlsprotocols"}));
    set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(tls != TlsMode::kOff));
    set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(tls == TlsMode::kVerified));
    set(MYSQL_OPT_LOCAL_INFILE, 0U);
    set(MYSQL_OPT_CONNECT_TIMEOUT, 10U);
    set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
    const std::string socket = url.Take({"socket", "localsocket"});
    set(MYSQL_OPT_PROTOCOL, socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
    // The session is always in UTF-8 and UTC.
    url.Take(
        {"useunicode", "characterencoding", "charset", "servertimezone", "connectiontimezone"});
    ARROW_RETURN_NOT_OK(CheckUnknownParameters(url));

    if (url.password.empty()) url.password = Variable("MYSQL_PWD");
    if (my_.mysql_real_connect(link_, server.BareHost().c_str(), url.user.c_str(),
                               url.password.c_str(),
                               url.database.empty() ? nullptr : url.database.c_str(), server.port,
                               socket.empty() ? nullptr : socket.c_str(), 0) == nullptr) {
      return LinkFailure();
    }
    if (tls >= TlsMode::kRequired && my_.mysql_get_ssl_cipher(link_) == nullptr) {
      return BadUsage("the server does not offer TLS");
    }
    is_logged_in_ = true;
    socket_ = my_.mysql_get_socket(link_);
    const int on = 1;
    setsockopt(socket_, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    // The server must wait for a writer that is slower than it is, and must not cut a result short.
    for (const char* statement : {"SET time_zone = '+00:00', net_write_timeout = 86400, "
                                  "sql_select_limit = 18446744073709551615",
                                  "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                                  "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"}) {
      ARROW_RETURN_NOT_OK(Run(statement));
    }
    return Status::OK();
  }

  std::string Quote(const std::string& name) const override { return QuoteWith('`', name); }

  Result<std::vector<SourceColumn>> Describe(const std::string& from, bool) override {
    ARROW_ASSIGN_OR_RAISE(const Rows none, Run("SELECT * FROM " + from + " LIMIT 0"));
    std::vector<SourceColumn> columns;
    for (const MYSQL_FIELD& field : FieldsOf(none)) columns.push_back(DescribeMySqlColumn(field));
    return columns;
  }

  Result<PrimaryKey> KeyOf(const QualifiedName& table) override {
    constexpr int kColumnName = 4;
    ARROW_ASSIGN_OR_RAISE(const Rows rows,
                          Run("SHOW KEYS FROM " + QuoteAll(table) + " WHERE Key_name = 'PRIMARY'"));
    PrimaryKey key{.is_enforced = true};
    while (MYSQL_ROW row = my_.mysql_fetch_row(rows.get()))
      key.columns.emplace_back(row[kColumnName]);
    return key;
  }

  Result<std::string> Bind(const arrow::DataType& type, const std::string& value) override {
    bound_.push_back(value);
    if (type.id() == arrow::Type::STRING) return "?";
    if (arrow::is_temporal(type.id())) return "CAST(? AS DATETIME(6))";
    if (arrow::is_integer(type.id())) return "CAST(? AS SIGNED)";
    return fmt::format("CAST(? AS DECIMAL(65, {}))",
                       static_cast<const arrow::DecimalType&>(type).scale());
  }

  Status Read(const std::string& query, RowSink& sink) override {
    std::vector<std::string> values = std::exchange(bound_, {});
    std::vector<MYSQL_BIND> parameters;
    parameters.reserve(values.size());
    for (std::string& value : values) {
      parameters.push_back({.buffer = value.data(),
                            .buffer_length = value.size(),
                            .buffer_type = MYSQL_TYPE_STRING});
    }
    MYSQL_STMT* statement = my_.mysql_stmt_init(link_);
    if (statement == nullptr) return LinkFailure();
    const absl::Cleanup close = [&] { my_.mysql_stmt_close(statement); };
    if (my_.mysql_stmt_prepare(statement, query.data(), query.size()) != 0 ||
        (!values.empty() && my_.mysql_stmt_bind_param(statement, parameters.data()) != 0) ||
        my_.mysql_stmt_execute(statement) != 0) {
      return StatementFailure(statement);
    }
    const Status status = Fetch(statement, sink);
    if (!status.ok()) Interrupt();  // Or else closing would read all the other rows.
    return status;
  }

  void Interrupt() override { shutdown(socket_, SHUT_RDWR); }

 private:
  using Rows = std::unique_ptr<MYSQL_RES, decltype(&::mysql_free_result)>;

  Status LinkFailure() const {
    return SessionFailure(my_.mysql_errno(link_), my_.mysql_error(link_));
  }
  Status StatementFailure(MYSQL_STMT* statement) const {
    // A TLS connection that ends among the rows leaves the statement with no error of its own.
    if (my_.mysql_stmt_errno(statement) == 0)
      return MySqlFailure(CR_SERVER_LOST, "the connection was lost");
    return SessionFailure(my_.mysql_stmt_errno(statement), my_.mysql_stmt_error(statement));
  }
  /// Past the login, a failure of TLS is a dropped connection and not a wrong certificate.
  Status SessionFailure(unsigned code, const char* message) const {
    return MySqlFailure(is_logged_in_ && code == CR_SSL_CONNECTION_ERROR ? CR_SERVER_LOST : code,
                        message);
  }

  Result<Rows> Run(const std::string& statement) {
    if (my_.mysql_real_query(link_, statement.data(), statement.size()) != 0) return LinkFailure();
    Rows rows(my_.mysql_store_result(link_), my_.mysql_free_result);
    if (my_.mysql_errno(link_) != 0) return LinkFailure();
    return rows;
  }

  std::span<const MYSQL_FIELD> FieldsOf(const Rows& rows) const {
    return {my_.mysql_fetch_fields(rows.get()), my_.mysql_num_fields(rows.get())};
  }

  Status Fetch(MYSQL_STMT* statement, RowSink& sink) {
    const Rows metadata(my_.mysql_stmt_result_metadata(statement), my_.mysql_free_result);
    const std::span<const MYSQL_FIELD> fields = FieldsOf(metadata);
    std::vector<MySqlCell> cells(fields.size());
    std::vector<MYSQL_BIND> binds(fields.size());
    for (size_t i = 0; i < cells.size(); ++i) binds[i] = cells[i].Bind(fields[i], sink.column(i));
    for (bool rebinds = true;;) {
      if (std::exchange(rebinds, false) && my_.mysql_stmt_bind_result(statement, binds.data()) != 0)
        break;
      const int outcome = my_.mysql_stmt_fetch(statement);
      if (outcome == MYSQL_NO_DATA) return Status::OK();
      if (outcome == 1) break;
      int64_t bytes = 0;
      for (size_t i = 0; i < cells.size(); ++i) {
        MySqlCell& cell = cells[i];
        if (cell.is_null != 0) {
          ARROW_RETURN_NOT_OK(cell.builder->AppendNull());
          continue;
        }
        if (!cell.bytes.empty() && cell.length > cell.bytes.size()) {
          cell.bytes.resize(cell.length + cell.length / 2);
          binds[i].buffer = cell.bytes.data();
          binds[i].buffer_length = cell.bytes.size();
          rebinds = true;
          if (my_.mysql_stmt_fetch_column(statement, &binds[i], i, 0) != 0)
            return StatementFailure(statement);
        }
        bytes += cell.bytes.empty() ? 4 : static_cast<int64_t>(cell.length);
        ARROW_RETURN_NOT_OK(sink.Settle(i, cell.Append()));
      }
      ARROW_RETURN_NOT_OK(sink.EndRows(1, bytes));
    }
    return StatementFailure(statement);
  }

  const MySqlLibrary& my_;
  MYSQL* link_ = my_.mysql_init(nullptr);
  bool is_logged_in_ = false;
  int socket_ = -1;
  std::vector<std::string> bound_;
};

}  // namespace

Result<std::unique_ptr<Database>> ConnectMySql(DatabaseUrl& url, const Endpoint& server) {
  ARROW_ASSIGN_OR_RAISE(const MySqlLibrary* library, Load<MySqlLibrary>());
  auto database = std::make_unique<MySql>(*library);
  ARROW_RETURN_NOT_OK(database->Connect(url, server));
  return database;
}

}  // namespace parka
