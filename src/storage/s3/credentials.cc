#include "storage/s3/credentials.h"

#include <fstream>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "base/clock.h"
#include "base/text.h"
#include "net/retry.h"
#include "net/url.h"

namespace parka::s3 {
namespace {

std::string AwsFile(const char* variable, std::string_view name) {
  const std::string given = Variable(variable);
  return given.empty() ? fmt::format("{}/.aws/{}", Variable("HOME"), name) : given;
}

void ReadSection(const std::string& path, const std::string& section, Profile& profile) {
  std::ifstream file(path);
  bool inside = false;
  for (std::string raw; std::getline(file, raw);) {
    const std::string_view line = Trim(raw);
    if (line.starts_with('[')) {
      inside = Trim(line.substr(1, line.find(']') - 1)) == section;
    } else if (const size_t equals = line.find('='); inside && equals != std::string_view::npos) {
      profile[Lower(Trim(line.substr(0, equals)))] = Trim(line.substr(equals + 1));
    }
  }
}

Profile ProfileNamed(const std::string& name) {
  Profile profile;
  ReadSection(AwsFile("AWS_CONFIG_FILE", "config"), name == "default" ? name : "profile " + name,
              profile);
  ReadSection(AwsFile("AWS_SHARED_CREDENTIALS_FILE", "credentials"), name, profile);
  return profile;
}

Credentials KeysOf(const Profile& profile) {
  return {OptionOrVariable(profile, "aws_access_key_id"),
          OptionOrVariable(profile, "aws_secret_access_key"),
          OptionOrVariable(profile, "aws_session_token")};
}

Result<std::string> ReadToken(const std::string& path) {
  std::string token;
  if (!(std::ifstream(path) >> token)) return StorageFailure("cannot read a token from {}", path);
  return token;
}

Result<std::string> BodyOf(const Result<HttpResponse>& outcome, std::string_view source) {
  ARROW_RETURN_NOT_OK(About(source, outcome.status()));
  if (outcome->status != 200) return StorageFailure("{} answered {}", source, outcome->status);
  return outcome->body;
}

Result<Credentials> CredentialsOfJson(const Result<HttpResponse>& outcome,
                                      std::string_view source) {
  ARROW_ASSIGN_OR_RAISE(const std::string body, BodyOf(outcome, source));
  const auto json = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  const auto text = [&](const char* key) {
    return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "";
  };
  if (text("AccessKeyId").empty()) return StorageFailure("{} gave no credentials", source);
  return Credentials{text("AccessKeyId"), text("SecretAccessKey"), text("Token"),
                     ParseHttpTime(text("Expiration")).value_or(INT64_MAX)};
}

Result<Credentials> AskInstance() {
  constexpr std::string_view kSource = "the EC2 metadata service";
  std::string base = Variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");
  if (base.empty()) base = "http://169.254.169.254";
  if (base.ends_with('/')) base.pop_back();
  ARROW_ASSIGN_OR_RAISE(const auto http,
                        MakeHttpClient({.connect_millis = 1000, .silence_millis = 2000}));
  ARROW_ASSIGN_OR_RAISE(const std::string token,
                        BodyOf(http->Send({"PUT",
                                           base + "/latest/api/token",
                                           {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}}}),
                               kSource));
  HttpRequest request{"GET",
                      base + "/latest/meta-data/iam/security-credentials/",
                      {{"x-aws-ec2-metadata-token", token}}};
  ARROW_ASSIGN_OR_RAISE(const std::string role, BodyOf(SendWithRetries(*http, request), kSource));
  request.url += PercentEncode(Trim(role));
  return CredentialsOfJson(SendWithRetries(*http, request), kSource);
}

}  // namespace

void Credentials::Sign(HttpRequest& request, const std::string& region,
                       std::string_view service) const {
  if (key_id.empty()) return;
  request.aws_scope = fmt::format("aws:amz:{}:{}", region, service);
  request.user = key_id;
  request.password = secret;
  if (!token.empty()) request.headers["x-amz-security-token"] = token;
}

Profile ReadProfile(const StorageOptions& options) {
  const std::string name = OptionOrVariable(options, "profile", "AWS_PROFILE");
  return ProfileNamed(name.empty() ? "default" : name);
}

CredentialChain::CredentialChain(StorageOptions options, std::string region,
                                 std::string sts_endpoint, std::shared_ptr<HttpClient> http)
    : options_(std::move(options)),
      region_(std::move(region)),
      sts_endpoint_(std::move(sts_endpoint)),
      http_(std::move(http)) {}

Result<Credentials> CredentialChain::Get() {
  constexpr int64_t kRenewalMillis = 300'000;
  const std::lock_guard lock(mutex_);
  const int64_t now = SystemClock()->NowMillis();
  if (!current_ || current_->expires_millis < now + kRenewalMillis) {
    Result<Credentials> found = Find();
    if (found.ok()) current_ = *found;
    if (!current_ || current_->expires_millis <= now) return found;
  }
  return *current_;
}

Result<Credentials> CredentialChain::Find() const {
  ARROW_ASSIGN_OR_RAISE(const bool anonymous, FlagOption(options_, "anonymous", false));
  if (anonymous) return Credentials();
  ARROW_ASSIGN_OR_RAISE(const Credentials own, FindOwn(ReadProfile(options_)));
  const std::string role = OptionOrVariable(options_, "role_arn");
  return role.empty() ? own : CallSts({{"Action", "AssumeRole"}, {"RoleArn", role}}, own);
}

Result<Credentials> CredentialChain::FindOwn(const Profile& profile) const {
  Credentials keys{OptionOrVariable(options_, "access_key_id"),
                   OptionOrVariable(options_, "secret_access_key"),
                   OptionOrVariable(options_, "session_token")};
  if (keys.key_id.empty() && !options_.contains("profile")) {
    keys = {Variable("AWS_ACCESS_KEY_ID"), Variable("AWS_SECRET_ACCESS_KEY"),
            Variable("AWS_SESSION_TOKEN")};
  }
  if (!keys.key_id.empty()) {
    if (keys.secret.empty()) return BadUsage("an S3 access key is given without its secret");
    return keys;
  }
  const std::string token_file =
      OptionOrVariable(profile, "web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE");
  if (!token_file.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::string token, ReadToken(token_file));
    return CallSts({{"Action", "AssumeRoleWithWebIdentity"},
                    {"RoleArn", OptionOrVariable(profile, "role_arn", "AWS_ROLE_ARN")},
                    {"WebIdentityToken", token}},
                   {});
  }
  if (profile.contains("role_arn") && profile.contains("source_profile")) {
    return CallSts({{"Action", "AssumeRole"}, {"RoleArn", profile.at("role_arn")}},
                   KeysOf(ProfileNamed(profile.at("source_profile"))));
  }
  if (keys = KeysOf(profile); !keys.key_id.empty()) return keys;
  if (const std::string name = OptionOrVariable(options_, "profile", "AWS_PROFILE");
      !name.empty()) {
    return BadUsage("the AWS profile {} has no keys; see `aws configure export-credentials`",
                    Quoted(name));
  }
  const std::string relative = Variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  if (!relative.empty()) return AskContainer("http://169.254.170.2" + relative);
  const std::string full = Variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (!full.empty()) return AskContainer(full);
  if (Lower(Variable("AWS_EC2_METADATA_DISABLED")) != "true") {
    if (Result<Credentials> found = AskInstance(); found.ok()) return found;
  }
  return BadUsage(
      "found no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the storage "
      "option profile or anonymous");
}

Result<Credentials> CredentialChain::CallSts(std::map<std::string, std::string> query,
                                             const Credentials& caller) const {
  query["RoleSessionName"] = "parka";
  query["Version"] = "2011-06-15";
  const std::string form = EncodeQuery(query);
  HttpRequest request{
      "POST", sts_endpoint_ + "/", {{"content-type", "application/x-www-form-urlencoded"}}, form};
  caller.Sign(request, region_, "sts");
  ARROW_ASSIGN_OR_RAISE(const HttpResponse response, SendWithRetries(*http_, request));
  pugi::xml_document xml;
  xml.load_buffer(response.body.data(), response.body.size());
  const pugi::xml_node found = xml.first_child().first_child().child("Credentials");
  if (found.empty()) {
    return StorageFailure("cannot assume the role {}: {} {}", Quoted(query["RoleArn"]),
                          response.status, xml.first_child().child("Error").child_value("Code"));
  }
  return Credentials{found.child_value("AccessKeyId"), found.child_value("SecretAccessKey"),
                     found.child_value("SessionToken"),
                     ParseHttpTime(found.child_value("Expiration")).value_or(INT64_MAX)};
}

Result<Credentials> CredentialChain::AskContainer(const std::string& url) const {
  const std::optional<Url> parts = SplitUrl(url);
  if (!parts || !(parts->scheme == "https" || parts->IsLoopback() || parts->IsLinkLocal())) {
    return BadUsage("AWS_CONTAINER_CREDENTIALS_FULL_URI must be https, or on this machine");
  }
  std::string token = Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
  if (const std::string file = Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); !file.empty()) {
    ARROW_ASSIGN_OR_RAISE(token, ReadToken(file));
  }
  HttpRequest request{.url = url};
  if (!token.empty()) request.headers["authorization"] = token;
  return CredentialsOfJson(SendWithRetries(*http_, request), "the container's credential service");
}

}  // namespace parka::s3
