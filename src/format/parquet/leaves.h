#pragma once

#include <vector>

#include <parquet/arrow/schema.h>

namespace parka::pq {

/// Appends the numbers of the leaf columns that hold `field`.
inline void CollectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) CollectLeaves(child, leaves);
}

}  // namespace parka::pq
