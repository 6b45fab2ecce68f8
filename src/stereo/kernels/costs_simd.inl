// SGM's costs for one row. Included once for each of Highway's targets, inside its namespace.

/// `depth` is the disparities, padded to whole vectors.
template <int planes>
HWY_NOINLINE void compare_rows(const SweepScratch& scratch, int columns, int depth, int clip_at) {
  constexpr int weight = max_hamming_cost / (8 * planes);
  const auto clip = hn::Set(bytes, clip_at);
  const std::uint8_t* const left_planes = scratch.left.planes;
  const Index left_stride = scratch.left.stride;
  const Index stride = scratch.right.stride;
  const std::uint8_t* right = scratch.right.planes + columns - 1;
  std::uint8_t* costs = scratch.costs;
  for (int x = 0; x < columns; ++x, --right, costs += depth) {
    Bytes left[planes + 1];
    for (int plane = 0; plane <= planes; ++plane) left[plane] = hn::Set(bytes, left_planes[plane * left_stride + x]);
    for (int d = 0; d < depth; d += byte_lanes) {
      const auto grey = hn::LoadU(bytes, right + planes * stride + d);
      const auto apart = hn::Or(hn::SaturatedSub(grey, left[planes]), hn::SaturatedSub(left[planes], grey));
      const auto distance = hn::Min(hamming<planes>(bytes, left, right + d, stride), clip);
      auto cost = hn::Min(apart, hn::Set(bytes, max_grey_cost));
      for (int times = 0; times < weight; ++times) cost += distance;
      hn::Store(cost, bytes, costs + d);
    }
  }
}

void find_pixel_costs(const Pairs& pairs, Index frame, const Search& search, int y, const SweepScratch& scratch) {
  const auto columns = static_cast<int>(pairs.size.columns);
  const auto depth = static_cast<int>(round_up(search.count, byte_lanes));
  transform_row(pairs.image(frame, 0), pairs.size, y, 0, columns, scratch.left);
  transform_row(pairs.image(frame, 1), pairs.size, y, 1 - search.first - depth, columns - search.first, scratch.right);
  // Disparities rise towards the left.
  for (int plane = 0; plane <= scratch.right.bit_planes(); ++plane) {
    std::reverse(scratch.right.plane(plane), scratch.right.plane(plane) + columns + depth - 1);
  }
  switch (search.pattern) {
    case Pattern::checker24: return compare_rows<3>(scratch, columns, depth, search.clip);
    case Pattern::grid16: return compare_rows<2>(scratch, columns, depth, search.clip);
    case Pattern::dense48: return compare_rows<6>(scratch, columns, depth, search.clip);
  }
}

/// Fills `scratch.costs`.
void find_costs(const Pairs& pairs, Index frame, const Search& search, int y, const SweepScratch& scratch) {
  if (search.window == 1) return find_pixel_costs(pairs, frame, search, y, scratch);
  const hn::Half<ByteTag> half;
  const auto columns = static_cast<int>(pairs.size.columns);
  const Index depth = round_up(search.count, byte_lanes);
  std::uint16_t* const sums = scratch.window_sums;
  std::uint8_t* const costs = scratch.costs;
  const int radius = search.radius();
  for (int dy = -radius; dy <= radius; ++dy) {
    find_pixel_costs(pairs, frame, search, clamped(y + dy, static_cast<int>(pairs.size.rows)), scratch);
    for (Index i = 0; i < columns * depth; i += word_lanes) {
      const auto so_far = dy == -radius ? hn::Zero(words) : hn::Load(words, sums + i);
      hn::Store(so_far + hn::PromoteTo(words, hn::Load(half, costs + i)), words, sums + i);
    }
  }
  const auto reciprocal = hn::Set(words, window_reciprocal(search.window));
  for (int x = 0; x < columns; ++x) {
    for (Index d = 0; d < depth; d += word_lanes) {
      auto sum = hn::Zero(words);
      for (int dx = -radius; dx <= radius; ++dx) sum += hn::Load(words, sums + clamped(x + dx, columns) * depth + d);
      const auto mean = hn::BitCast(hn::RebindToSigned<WordTag>(), hn::MulHigh(sum, reciprocal));
      hn::Store(hn::DemoteTo(half, mean), half, costs + x * depth + d);
    }
  }
}
