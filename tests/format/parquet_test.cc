#include <random>

#include <arrow/io/memory.h>
#include <arrow/util/compression.h>

#include "format/parquet/footer.h"
#include "format/parquet/footer_gap.h"
#include "format/parquet/text_snappy.h"
#include "support/testing.h"

namespace parka::testing {
namespace {

/// Compresses the page of `values`, checks that Snappy restores it, and returns the size.
size_t CompressAndRestore(const std::string& levels, const std::vector<std::string>& values) {
  std::string page = levels;
  for (const std::string& value : values) {
    const auto length = static_cast<uint32_t>(value.size());
    page.append(reinterpret_cast<const char*>(&length), sizeof length).append(value);
  }
  std::vector<uint8_t> compressed(pq::MostTextSnappyBytes(page.size()));
  const size_t size =
      pq::CompressTextStarts(page, levels.size(), reinterpret_cast<char*>(compressed.data()));
  std::string restored(page.size(), '\0');
  Must(Must(arrow::util::Codec::Create(arrow::Compression::SNAPPY))
           ->Decompress(static_cast<int64_t>(size), compressed.data(), std::ssize(restored),
                        reinterpret_cast<uint8_t*>(restored.data())));
  EXPECT_EQ(restored, page);
  return size;
}

TEST(TextSnappy, SnappyRestoresAnyPage) {
  std::mt19937 random(1);
  for (int round = 0; round < Effort(400, 40); ++round) {
    const size_t longest = std::array{1, 5, 30, 70, 300, 70'000}[random() % 6];
    std::vector<std::string> values(random() % (longest > 1000 ? 5 : 600));
    for (size_t i = 0; i < values.size(); ++i) {
      if (i > 0 && random() % 2 == 0) values[i] = values[random() % i];
      values[i].resize(random() % 3 == 0 ? values[i].size() : random() % longest, 'x');
      for (size_t changes = random() % 3; changes > 0 && !values[i].empty(); --changes) {
        values[i][random() % values[i].size()] = static_cast<char>(random());
      }
    }
    CompressAndRestore(std::string(random() % 9, '\1'), values);
  }
}

TEST(TextSnappy, TwoAlternatingSeriesTakeAFewBytesAValue) {
  std::vector<std::string> values(1000);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = fmt::format("2026122509{}_0_{}", i % 2 == 0 ? 3000123 : 4500456, 1'000'000 + i / 2);
  }
  EXPECT_LT(CompressAndRestore("", values), 6 * values.size());
}

TEST(FooterGap, LeavesOutOneValueWhereverItIs) {
  for (const size_t before : {10, 200'000}) {
    pq::Footer footer{.schema = std::string(1, '\x0c')};
    footer.values = {{"a", std::string(before, 'a')},
                     {"filter", "<" + std::string(2'000'000, 'f') + ">"},
                     {"z", "last"}};
    const std::string bytes = "PAR1" + pq::EncodeFileEnd(footer);
    const auto file = arrow::io::BufferReader::FromString(bytes);
    const pq::FooterWithGap read = Must(pq::ReadFooterAround(*file, "filter")).value();
    EXPECT_EQ(bytes.substr(read.gap.offset, read.gap.length), footer.values["filter"]);
    footer.values["filter"] = "";
    EXPECT_EQ(read.file_end, pq::EncodeFileEnd(footer));
    EXPECT_FALSE(Must(pq::ReadFooterAround(*file, "absent")));
  }
}

}  // namespace
}  // namespace parka::testing
