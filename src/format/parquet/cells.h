#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <arrow/array.h>

#include "format/parquet/footer.h"

// The values of flat columns. T is int32_t, int64_t, float, double or std::string_view.
namespace parka::pq {

template <typename T>
inline constexpr bool kIsText = std::is_same_v<T, std::string_view>;

/// Equality of stored bytes: NaN equals itself, and -0 differs from 0.
template <typename T>
bool SameBytes(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    return std::bit_cast<Bits>(left) == std::bit_cast<Bits>(right);
  } else if constexpr (kIsText<T>) {
    // Short text is compared as two words, which may overlap, and so without a call.
    const size_t size = left.size();
    const auto same_ends = [&]<size_t kBytes>() {
      return std::memcmp(left.data(), right.data(), kBytes) == 0 &&
             std::memcmp(&left[size - kBytes], &right[size - kBytes], kBytes) == 0;
    };
    if (size != right.size()) return false;
    if (size < 4) return left == right;
    if (size <= 8) return same_ends.template operator()<4>();
    if (size <= 16) return same_ends.template operator()<8>();
    return same_ends.template operator()<16>() && (size <= 32 || left == right);
  } else {
    return left == right;
  }
}

/// The bytes that a value takes in a PLAIN page.
template <typename T>
size_t PlainSize(const T& value) {
  if constexpr (kIsText<T>) {
    return sizeof(uint32_t) + value.size();
  } else {
    return sizeof(T);
  }
}

/// Rows of one column, as Parquet holds them. Text is viewed, not owned.
template <typename T>
struct Cells {
  std::vector<T> values;         ///< Of the rows that are not null.
  std::vector<uint32_t> levels;  ///< 1 or, for null, 0 in each row. Empty if none is null.

  size_t rows() const { return levels.empty() ? values.size() : levels.size(); }
  size_t nulls() const { return rows() - values.size(); }
};

template <typename T>
T ValueAt(const arrow::Array& array, int64_t row) {
  if constexpr (kIsText<T>) {
    return static_cast<const arrow::BinaryArray&>(array).GetView(row);
  } else {
    return array.data()->GetValues<T>(1)[row];
  }
}

template <typename T>
Cells<T> CellsOf(const arrow::Array& array) {
  Cells<T> cells;
  const int64_t rows = array.length();
  if (array.null_count() > 0) {
    cells.levels.resize(rows);
    cells.values.reserve(rows - array.null_count());
    for (int64_t row = 0; row < rows; ++row) {
      if (array.IsNull(row)) continue;
      cells.levels[row] = 1;
      cells.values.push_back(ValueAt<T>(array, row));
    }
  } else if constexpr (kIsText<T>) {
    cells.values.resize(rows);
    for (int64_t row = 0; row < rows; ++row) cells.values[row] = ValueAt<T>(array, row);
  } else if (rows > 0) {
    const T* values = array.data()->GetValues<T>(1);
    cells.values.assign(values, values + rows);
  }
  return cells;
}

/// The least and greatest of the values that it is shown.
template <typename T>
class Bounds {
 public:
  void Add(std::span<const T> values) {
    if (values.empty()) return;
    T low = values.front();
    T high = low;
    if constexpr (kIsText<T>) {
      // Most comparisons are settled by the first eight bytes, taken as one number.
      uint64_t low_start = Start(low);
      uint64_t high_start = low_start;
      for (const T& value : values) {
        const uint64_t start = Start(value);
        if (start >= high_start && value > high) {
          high = value, high_start = start;
        } else if (start <= low_start && value < low) {
          low = value, low_start = start;
        }
      }
    } else {
      for (const T value : values) {
        low = value < low ? value : low;
        high = value > high ? value : high;
        if constexpr (std::is_floating_point_v<T>) unordered_ |= std::isnan(value);
      }
    }
    if (!min_ || low < *min_) min_ = low;
    if (!max_ || high > *max_) max_ = high;
  }

  /// Adds the bounds of stored statistics. False if they have none.
  bool Add(const Statistics& statistics) {
    const std::optional<T> low = Decode(statistics.min);
    const std::optional<T> high = Decode(statistics.max);
    if (low && high) Add(std::vector<T>{*low, *high});
    return low && high;
  }

  /// Whether `value` is the least or the greatest.
  bool IsExtreme(const T& value) const {
    if (!min_) return false;
    if constexpr (kIsText<T>) return SameBytes<T>(value, *min_) || SameBytes<T>(value, *max_);
    return value == *min_ || value == *max_;
  }

  /// With no bounds where readers could not trust them: beside a NaN, or for very long text.
  Statistics ToStatistics(int64_t nulls) const {
    if (!min_ || unordered_) return {.nulls = nulls};
    if constexpr (kIsText<T>) {
      constexpr size_t kLongestBound = 1024;
      if (min_->size() > kLongestBound || max_->size() > kLongestBound) return {.nulls = nulls};
      return {nulls, min_, max_};
    } else {
      // Parquet asks for a zero minimum as -0, and a zero maximum as +0.
      const T low = *min_ == 0 ? -T{0} : *min_;
      const T high = *max_ == 0 ? T{0} : *max_;
      return {nulls, std::string(reinterpret_cast<const char*>(&low), sizeof low),
              std::string(reinterpret_cast<const char*>(&high), sizeof high)};
    }
  }

 private:
  using Owned = std::conditional_t<kIsText<T>, std::string, T>;

  static uint64_t Start(std::string_view text) {
    uint64_t start = 0;
    if (text.size() >= sizeof start) {
      std::memcpy(&start, text.data(), sizeof start);
    } else {
      for (size_t i = 0; i < text.size(); ++i) start |= uint64_t{uint8_t(text[i])} << (8 * i);
    }
    return __builtin_bswap64(start);
  }

  static std::optional<T> Decode(const std::optional<std::string>& bytes) {
    if constexpr (kIsText<T>) {
      return bytes;
    } else {
      if (!bytes || bytes->size() != sizeof(T)) return std::nullopt;
      T value;
      std::memcpy(&value, bytes->data(), sizeof value);
      return value;
    }
  }

  std::optional<Owned> min_;
  std::optional<Owned> max_;
  bool unordered_ = false;
};

/// Calls `visit(T{})` with the T that holds `type`. Returns false, with no call, if none does.
template <typename Visit>
bool VisitCellType(const arrow::DataType& type, Visit visit) {
  switch (type.id()) {
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
    case arrow::Type::TIME32:
      visit(int32_t{});
      return true;
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      visit(int64_t{});
      return true;
    case arrow::Type::FLOAT:
      visit(float{});
      return true;
    case arrow::Type::DOUBLE:
      visit(double{});
      return true;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      visit(std::string_view{});
      return true;
    default:
      return false;
  }
}

}  // namespace parka::pq
