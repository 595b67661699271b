// PostgreSQL, by binary COPY. That takes no parameters, so values are bound to settings of the
// transaction, which the query reads.
#include <libpq-fe.h>
#include <sys/socket.h>

#include <arrow/type.h>

#include "base/text.h"
#include "ingest/database.h"
#include "ingest/postgres_values.h"
#include "net/shared_library.h"

namespace parka {
namespace {

struct PostgresLibrary : SharedLibrary {
  PostgresLibrary() : SharedLibrary("PostgreSQL", {"libpq.so.5"}) {}

  PARKA_IMPORT(PQclear);
  PARKA_IMPORT(PQconndefaults);
  PARKA_IMPORT(PQconnectdbParams);
  PARKA_IMPORT(PQconninfoFree);
  PARKA_IMPORT(PQerrorMessage);
  PARKA_IMPORT(PQexecParams);
  PARKA_IMPORT(PQfinish);
  PARKA_IMPORT(PQfmod);
  PARKA_IMPORT(PQfname);
  PARKA_IMPORT(PQfreemem);
  PARKA_IMPORT(PQftype);
  PARKA_IMPORT(PQgetCopyData);
  PARKA_IMPORT(PQgetResult);
  PARKA_IMPORT(PQgetvalue);
  PARKA_IMPORT(PQnfields);
  PARKA_IMPORT(PQntuples);
  PARKA_IMPORT(PQpingParams);
  PARKA_IMPORT(PQresultErrorField);
  PARKA_IMPORT(PQresultStatus);
  PARKA_IMPORT(PQsetNoticeProcessor);
  PARKA_IMPORT(PQsocket);
  PARKA_IMPORT(PQstatus);
};

/// libpq's own keywords, from the URL's parts and from its parameters in either spelling.
std::map<std::string, std::string> TakeKeywords(const PostgresLibrary& pq, DatabaseUrl& url) {
  std::vector<std::string> hosts;
  std::vector<std::string> ports;
  for (const Endpoint& server : url.servers) {
    hosts.push_back(server.BareHost());
    ports.push_back(std::to_string(server.port));
  }
  const std::string ssl = url.Take({"ssl"});
  std::map<std::string, std::string> keywords = {
      {"host", Join(hosts)},
      {"port", Join(ports)},
      {"dbname", url.database},
      {"user", url.user},
      {"password", url.password},
      {"sslmode", ssl == "true" ? "verify-full" : ""},
      {"application_name", url.Take({"applicationname"})},
      {"fallback_application_name", "parka"},
      {"connect_timeout", "10"},
      {"keepalives_idle", "60"}};
  PQconninfoOption* known = pq.PQconndefaults();
  for (const PQconninfoOption* option = known; option != nullptr && option->keyword != nullptr;
       ++option) {
    if (url.parameters.contains(option->keyword))
      keywords[option->keyword] = url.Take({option->keyword});
  }
  pq.PQconninfoFree(known);
  keywords["client_encoding"] = "UTF8";
  return keywords;
}

class Postgres final : public Database {
 public:
  explicit Postgres(const PostgresLibrary& library) : pq_(library) {}
  ~Postgres() override { pq_.PQfinish(link_); }

  Status Connect(DatabaseUrl& url) {
    const std::string schemas = url.Take({"currentschema"});
    const std::map<std::string, std::string> keywords = TakeKeywords(pq_, url);
    ARROW_RETURN_NOT_OK(CheckUnknownParameters(url));
    std::vector<const char*> names;
    std::vector<const char*> values;
    for (const auto& [name, value] : keywords) {
      names.push_back(name.c_str());
      values.push_back(value.c_str());
    }
    names.push_back(nullptr);
    link_ = pq_.PQconnectdbParams(names.data(), values.data(), 0);
    if (pq_.PQstatus(link_) != CONNECTION_OK) {
      const std::string message = LinkMessage();
      const bool is_refused = message.find("certificate") != std::string::npos ||
                              pq_.PQpingParams(names.data(), values.data(), 0) == PQPING_OK;
      return Failure(is_refused ? ErrorKind::kUsage : ErrorKind::kStorage, message);
    }
    socket_ = pq_.PQsocket(link_);
    pq_.PQsetNoticeProcessor(link_, [](void*, const char*) {}, nullptr);
    ARROW_RETURN_NOT_OK(Run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"));
    ARROW_RETURN_NOT_OK(Set("TimeZone", "UTC"));
    ARROW_RETURN_NOT_OK(Set("DateStyle", "ISO, YMD"));
    ARROW_RETURN_NOT_OK(Set("IntervalStyle", "iso_8601"));
    return schemas.empty() ? Status::OK() : Set("search_path", schemas);
  }

  std::string Quote(const std::string& name) const override { return QuoteWith('"', name); }

  Result<std::vector<SourceColumn>> Describe(const std::string& from, bool) override {
    ARROW_ASSIGN_OR_RAISE(const Rows none, Run("SELECT * FROM " + from + " LIMIT 0"));
    ARROW_ASSIGN_OR_RAISE(const Rows arrays,
                          Run("SELECT oid FROM pg_catalog.pg_type WHERE typcategory = 'A'"));
    const std::vector<std::string> array_types = FirstColumn(arrays);
    std::vector<SourceColumn> columns;
    for (int i = 0; i < pq_.PQnfields(none.get()); ++i) {
      const Oid type = pq_.PQftype(none.get(), i);
      const std::string name = pq_.PQfname(none.get(), i);
      columns.push_back(
          DescribePostgresColumn(name, Quote(name), type, pq_.PQfmod(none.get(), i),
                                 std::ranges::count(array_types, std::to_string(type)) > 0));
    }
    return columns;
  }

  Result<PrimaryKey> KeyOf(const QualifiedName& table) override {
    // A key does not hold across the tables that inherit from one.
    ARROW_ASSIGN_OR_RAISE(const Rows rows, Run(R"(
        SELECT attname, relhassubclass AND relkind = 'r'
        FROM pg_catalog.pg_constraint
        JOIN pg_catalog.pg_class ON pg_class.oid = conrelid
        JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY(conkey)
        WHERE conrelid = $1::regclass AND contype = 'p'
        ORDER BY array_position(conkey, attnum))",
                                               {QuoteAll(table).c_str()}));
    PrimaryKey key{FirstColumn(rows)};
    key.is_enforced = !key.columns.empty() && *pq_.PQgetvalue(rows.get(), 0, 1) == 'f';
    return key;
  }

  Result<std::string> Bind(const arrow::DataType& type, const std::string& value) override {
    const std::string name = fmt::format("parka.value{}", ++values_);
    ARROW_RETURN_NOT_OK(Set(name, value));
    std::string cast = arrow::is_integer(type.id())   ? "int8"
                       : arrow::is_decimal(type.id()) ? "numeric"
                                                      : "text";
    if (arrow::is_temporal(type.id())) cast = "timestamp";  // Which compares with zoned times too.
    return fmt::format("current_setting('{}')::{}", name, cast);
  }

  Status Read(const std::string& query, RowSink& sink) override {
    ARROW_RETURN_NOT_OK(Run("COPY (" + query + ") TO STDOUT (FORMAT binary)"));
    PostgresRows rows(sink);
    char* message = nullptr;
    for (int size = 0; (size = pq_.PQgetCopyData(link_, &message, 0)) >= 0;) {
      const Status taken = rows.Take({message, static_cast<size_t>(size)});
      pq_.PQfreemem(message);
      ARROW_RETURN_NOT_OK(taken);
    }
    ARROW_ASSIGN_OR_RAISE(const Rows end, Checked(pq_.PQgetResult(link_)));
    if (pq_.PQresultStatus(end.get()) != PGRES_COMMAND_OK)
      return StorageFailure("{}", LinkMessage());
    return Status::OK();
  }

  void Interrupt() override { shutdown(socket_, SHUT_RDWR); }

 private:
  using Rows = std::unique_ptr<PGresult, decltype(&::PQclear)>;

  std::string LinkMessage() const { return Join(SplitList(pq_.PQerrorMessage(link_), '\n'), " "); }

  Result<Rows> Checked(PGresult* result) const {
    Rows rows(result, pq_.PQclear);
    const ExecStatusType status = pq_.PQresultStatus(result);
    if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) return rows;
    const char* state = pq_.PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state == nullptr) return StorageFailure("{}", LinkMessage());
    // Connections, rollbacks, resources and operators.
    const std::string_view group(state, 2);
    const bool is_passing = group == "08" || group == "40" || group == "53" || group == "57";
    return Failure(is_passing ? ErrorKind::kStorage : ErrorKind::kUsage,
                   pq_.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
  }

  Result<Rows> Run(const std::string& statement, std::initializer_list<const char*> values = {}) {
    return Checked(pq_.PQexecParams(link_, statement.c_str(), static_cast<int>(values.size()),
                                    nullptr, values.begin(), nullptr, nullptr, 0));
  }

  Status Set(const std::string& name, const std::string& value) {
    return Run("SELECT set_config($1, $2, true)", {name.c_str(), value.c_str()}).status();
  }

  std::vector<std::string> FirstColumn(const Rows& rows) const {
    std::vector<std::string> texts(pq_.PQntuples(rows.get()));
    for (int i = 0; i < std::ssize(texts); ++i) texts[i] = pq_.PQgetvalue(rows.get(), i, 0);
    return texts;
  }

  const PostgresLibrary& pq_;
  PGconn* link_ = nullptr;
  int socket_ = -1;
  int values_ = 0;
};

}  // namespace

Result<std::unique_ptr<Database>> ConnectPostgres(DatabaseUrl& url) {
  ARROW_ASSIGN_OR_RAISE(const PostgresLibrary* library, Load<PostgresLibrary>());
  auto database = std::make_unique<Postgres>(*library);
  ARROW_RETURN_NOT_OK(database->Connect(url));
  return database;
}

}  // namespace parka
