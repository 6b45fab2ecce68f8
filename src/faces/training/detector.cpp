#include "faces/training/detector.hpp"

#include "base/error.hpp"
#include "faces/finder.hpp"
#include "learn/linear.hpp"

namespace tessera::faces {
namespace {

constexpr Index window_features = root_size - 1;
constexpr Index max_positives = 4000;
constexpr Index negatives_in_round = 3000;
constexpr Index max_negatives = 7000;
constexpr Index sceneries_in_round = 1000;

/// The window of the first two octaves that fits a face best.
dpm::Candidate window_on(const dpm::Model& model, const Box& face) {
  const double cell_px = face.size() * window_in_faces / detector_cells;
  const auto level = static_cast<int>(std::lround(model.interval * std::log2(cell_px / dpm::cell_size_px(model, 0))));
  dpm::Candidate candidate;
  candidate.position.level = std::clamp(level, 0, 2 * model.interval - 1);
  const auto first = face_in(model, candidate).centre();
  const double step = dpm::cell_size_px(model, candidate.position.level);
  candidate.position.x = static_cast<int>(std::lround((face.centre().x - first.x) / step));
  candidate.position.y = static_cast<int>(std::lround((face.centre().y - first.y) / step));
  return candidate;
}

/// Cuts the margins at random, so that faces lie anywhere on the cells, and some touch the image's edge.
LabelledFace trimmed(const LabelledFace& face, Random& random) {
  const auto box = box_of(face.points);
  const auto size = face.image.size;
  const auto edge = [&](float side, float direction, Index length) {
    const float at = side + direction * between(random, -0.05, 0.6) * box.size();
    return std::clamp<Index>(std::lround(at), 0, length - 1);
  };
  const Index left = edge(box.x0, -1, size.columns);
  const Index right = std::max(left, edge(box.x1, 1, size.columns));
  const Index top = edge(box.y0 - box.size() / 5, -1, size.rows);
  const Index bottom = std::max(top, edge(box.y1, 1, size.rows));
  LabelledFace result{{{bottom - top + 1, right - left + 1}, {}}, face.points};
  for (Index y = top; y <= bottom; ++y) {
    const auto row = face.image.pixels.begin() + y * size.columns;
    result.image.pixels.insert(result.image.pixels.end(), row + left, row + right + 1);
  }
  for (auto& point : result.points) point = {point.x - static_cast<float>(left), point.y - static_cast<float>(top)};
  return result;
}

class DetectorTrainer {
 public:
  DetectorTrainer(const TrainingContext& context, const Examples& examples)
      : context_(context),
        examples_(examples),
        model_(make_detector(std::vector<float>(Index{view_count} * root_size))) {}

  void add_positives() {
    const DetectorMemory memory(context_.engine.budget(), context_.memory_bytes() / 4);
    auto detector = start_detector(context_.engine.device(), model_, 0, memory);
    auto chosen = examples_.all();
    std::erase_if(chosen, [&](const Example& example) { return example.face == blurred(example.source); });
    for (Index number = 0; const auto& example : thinned(chosen, max_positives)) {
      auto random = context_.random(Draw::window, 0, number++);
      const double size = min_face_px * std::exp2(between(random, 0, 1.8));
      const auto face = trimmed(scaled(*example.face, size / box_of(example.face->points).size()), random);
      const auto window = window_on(model_, box_of(face.points));
      positives_.emplace_back(std::move(detector.windows(to_planar(face.image), {&window, 1}).front()), example.yaw);
    }
  }

  /// Keeps the highest-scoring windows that are no faces; before there is a detector, any.
  void mine(Index round, std::span<const GreyImage> backgrounds) {
    const DetectorMemory memory(context_.engine.budget(), context_.memory_bytes() / 4);
    auto detector = start_detector(context_.engine.device(), model_, round == 0 ? 1 : -1, memory);
    const auto sources = std::min(examples_.sources(), sceneries_in_round);
    const Index quota = divide_up(negatives_in_round, sources + 4 * std::ssize(backgrounds));
    const auto search = [&](const GreyImage& image, Index count, const std::function<bool(const Box&)>& is_negative) {
      const auto planar = to_planar(image);
      const dpm::Sampling sampling{round == 0 ? 64U : 0U, static_cast<std::uint32_t>(negatives_.size())};
      auto candidates = detector.scan(planar, sampling).candidates;
      std::erase_if(candidates, [&](const dpm::Candidate& own) { return !is_negative(face_in(model_, own)); });
      std::ranges::sort(candidates, {}, [&](const dpm::Candidate& own) {
        return std::tuple(-own.score, dpm::position_hash(sampling.key + 1, own.component, own.position), own.position);
      });
      std::vector<dpm::Candidate> kept;
      for (auto own = candidates.begin(); own != candidates.end() && std::ssize(kept) < count; ++own) {
        const auto is_near = [&](const dpm::Candidate& other) {
          return overlap(face_in(model_, *own), face_in(model_, other)) > 0.5;
        };
        if (std::ranges::none_of(kept, is_near)) kept.push_back(*own);
      }
      std::ranges::move(detector.windows(planar, kept), std::back_inserter(negatives_));
    };
    for (Index i = 0; i < sources; ++i) {
      const Index source = (i * examples_.sources() / sources + round) % examples_.sources();
      const auto& face = *examples_.all()[source * Examples::versions].face;
      if (i % 4 == 3) {
        search(face.image, quota, [own = box_of(face.points)](const Box& box) {
          return overlap(box, own) < 0.25 && containment(box, own) > 0.5;
        });
      } else {
        const auto scenery = scenery_of(face, i / 4 + round);
        search(scenery.image, quota, [&](const Box& box) { return overlap(box, scenery.face) < 0.3; });
      }
    }
    for (const auto& image : backgrounds) search(image, 4 * quota, [](const Box&) { return true; });
    // The oldest are the easiest.
    negatives_.erase(negatives_.begin(), negatives_.end() - std::min(std::ssize(negatives_), max_negatives));
    if (negatives_.empty()) throw InputError("the images are too small to show what is no face; add --negatives");
  }

  void fit() {
    std::vector<float> roots(Index{view_count} * root_size);
    const auto store = [&](Index own_view, const dpm::Filter& filter, float constant) {
      *std::ranges::copy(filter.weights, roots.begin() + own_view * root_size).out = constant;
    };
    const Index bytes = learn::linear_training_bytes(std::ssize(positives_) + std::ssize(negatives_), window_features);
    context_.share(2, 2 * bytes, [&](Index i) {
      const Index own_view = view::frontal + i;
      auto svm = fit_view(own_view);
      const dpm::Filter filter{{detector_cells, detector_cells}, std::move(svm.weights)};
      store(view::right - own_view, dpm::mirrored(filter), svm.bias);
      store(own_view, filter, svm.bias);
    });
    model_ = make_detector(roots);
  }

  [[nodiscard]] const dpm::Model& model() const { return model_; }

 private:
  [[nodiscard]] const LabelledFace* blurred(Index source) const {
    return examples_.all()[source * Examples::versions + Examples::blurred].face;
  }

  [[nodiscard]] learn::LinearModel fit_view(Index own_view) const {
    std::vector<float> rows;
    std::vector<double> targets;
    rows.reserve((positives_.size() + negatives_.size()) * window_features);
    const auto add = [&](const dpm::Filter& window, double target) {
      rows.insert(rows.end(), window.weights.begin(), window.weights.end());
      targets.push_back(target);
    };
    for (const auto& [window, yaw] : positives_) {
      if (own_view == view::frontal ? std::abs(yaw) < side_view_yaw : std::abs(yaw) > side_view_yaw * 0.75F)
        add(own_view == view::right && yaw < 0 ? dpm::mirrored(window) : window, 1);
    }
    if (targets.empty()) {
      for (const auto& positive : positives_) add(positive.first, 1);
    }
    for (const auto& window : negatives_) add(targets.size() % 2 == 0 ? window : dpm::mirrored(window), -1);
    return learn::train_linear(rows, targets, {.cost = 0.01, .tolerance = 0.02});
  }

  const TrainingContext& context_;
  const Examples& examples_;
  dpm::Model model_;
  std::vector<std::pair<dpm::Filter, float>> positives_;  ///< with their yaw
  std::vector<dpm::Filter> negatives_;
};

}  // namespace

Scenery scenery_of(const LabelledFace& face, Index number) {
  const Image upright{
      {face.image.size},
      {std::as_bytes(std::span(face.image.pixels)).begin(), std::as_bytes(std::span(face.image.pixels)).end()}};
  const auto [x0, y0, x1, y1] = box_of(face.points);
  const auto bottom = static_cast<float>(face.image.size.rows - 1);
  if (number % 2 == 0)
    return {to_grey_image(turn_upright(upright, Orientation::flipped)), {x0, bottom - y1, x1, bottom - y0}};
  return {to_grey_image(turn_upright(upright, Orientation::transposed)), {y0, x0, y1, x1}};
}

Index detector_training_bytes(Index faces) {
  // The windows are kept, and copied into the rows that the solver then widens.
  const Index windows = std::min(2 * faces, max_positives) + max_negatives;
  return bytes_of<float>((2 * windows + negatives_in_round) * window_features) +
         learn::linear_training_bytes(windows, window_features);
}

dpm::Model train_detector(const TrainingContext& context, const Examples& examples,
                          std::span<const GreyImage> backgrounds) {
  DetectorTrainer trainer(context, examples);
  trainer.add_positives();
  for (Index round = 0; round < detector_rounds; ++round) {
    trainer.mine(round, backgrounds);
    trainer.fit();
    context.advance();
  }
  return trainer.model();
}

}  // namespace tessera::faces
