#include "emulate/mcu/board.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/error.hpp"
#include "base/module.hpp"
#include "emulate/mcu/estimates.hpp"
#include "emulate/mcu/tuned_weights.hpp"

namespace tessera::mcu {
namespace {

constexpr Index classes = std::ssize(nn::label_names);
/// What a device keeps besides a window, so that the event rule can look back.
constexpr Index history_samples = nn::lead_samples + nn::settling_samples + 2 * nn::posture_samples;
/// For the trial that measures the stack.
constexpr Index trial_stack_bytes = 1024;

/// The firmware's FallsRule, and its FallsContext: three addresses, each with a count.
struct RuleArguments {
  std::array<float, 3> limits;
  std::array<std::uint32_t, 6> parts;
};

void refuse_if_over(const char* memory, Index needed_bytes, Index bytes, const nn::LstmShape& shape,
                    const char* advice = "") {
  if (needed_bytes <= bytes) return;
  throw InputError(fmt::format(
      "a network of {} layers of {} units with a window of {} needs {} bytes of {}, but the target has {}{}",
      shape.layers, shape.units, shape.window, needed_bytes, memory, bytes, advice));
}

}  // namespace

std::unique_ptr<Core> make_core(const Target& target, const Program& program) {
  static const auto make = TESSERA_MODULE_FUNCTION("mcu", tessera_make_core, "libunicorn-dev and libcapstone-dev");
  return std::unique_ptr<Core>(make(target, program));
}

Board::Board(const Target& target, Program firmware, nn::LstmModel model, Weights weights)
    : target_(target),
      firmware_(std::move(firmware)),
      reads_in_place_(weights == Weights::flash),
      core_(make_core(target, firmware_)) {
  // The stack is as deep for any network. The real one then gets exactly that much, and would fault on more.
  auto smallest = nn::random_lstm({1, 1, 1}, 0, model.frame);
  load(smallest, trial_stack_bytes);
  std::array<float, classes> unused{};
  classify(std::array{1.0F, 1.0F, 1.0F}, unused);
  confirm({}, {.before = {1, 1, 1}, .window = {1, 1, 1}, .after = {1, 1, 1}});
  load(model, round_up(stack_top_ - lowest_stack_write_, 8));
}

void Board::load(nn::LstmModel& model, Index stack_bytes) {
  const auto& shape = model.shape;
  const auto weights = reads_in_place_ && firmware_.is_tuned ? tuned_weights(model) : nn::in_one_array(model.layers());
  network_ = flash_start + round_up(std::ssize(firmware_.code), 8);
  // The firmware's FallsNetwork, which its weights follow.
  using Network = std::array<std::uint32_t, 6>;
  const Address first_weight = network_ + sizeof(Network);
  const Network network = {static_cast<std::uint32_t>(shape.units),    static_cast<std::uint32_t>(shape.layers),
                           static_cast<std::uint32_t>(shape.window),   first_weight,
                           model.frame == nn::Frame::wearer ? 1U : 0U, reads_in_place_ ? 1U : 0U};
  flash_bytes_ = first_weight - flash_start + bytes_of<float>(std::ssize(weights));
  core_->write(network_, std::as_bytes(std::span(network)));
  // Several times what the slowest firmware takes when every access waits.
  max_cycles_ = (1'000'000 + 50 * estimated_operations(shape)) * (1 + target_.flash_wait_states);

  lowest_stack_write_ = stack_top_ = ram_start + stack_bytes;
  samples_ = stack_top_ + bytes_of<float>(call("falls_work_floats").result);
  probabilities_ = samples_ + bytes_of<float>((history_samples + shape.window) * nn::axes);
  rule_ = probabilities_ + bytes_of<float>(classes);
  end_ = rule_ + sizeof(RuleArguments);
  refuse_if_over("RAM", ram_bytes(), target_.ram_bytes, shape, reads_in_place_ ? "" : "; --weights flash needs less");
  refuse_if_over("flash", flash_bytes_, target_.flash_bytes, shape);
  core_->write(first_weight, std::as_bytes(std::span(weights)));
  const auto start = call("falls_start");
  startup_cycles_ = std::reduce(start.cycles.begin(), start.cycles.end());
}

Call Board::call(const char* function, std::array<std::uint32_t, 4> arguments) {
  auto done = core_->call(firmware_.address_of(function), arguments, stack_top_, max_cycles_);
  lowest_stack_write_ = std::min(lowest_stack_write_, done.lowest_stack_write);
  return done;
}

Call Board::classify(std::span<const float> samples, std::span<float> probabilities) {
  core_->write(samples_, std::as_bytes(samples));
  auto done = call("falls_classify");
  core_->read(probabilities_, std::as_writable_bytes(probabilities));
  return done;
}

Call Board::confirm(const nn::EventRule& rule, const nn::WindowContext& context) {
  RuleArguments arguments{{rule.max_cosine(), rule.max_movement(context), rule.min_impact()}, {}};
  Address next = samples_;
  for (std::size_t i = 0; const auto* part : {&context.before, &context.window, &context.after}) {
    core_->write(next, std::as_bytes(std::span(*part)));
    arguments.parts[i++] = next;
    arguments.parts[i++] = std::ssize(*part) / nn::axes;
    next += bytes_of<float>(std::ssize(*part));
  }
  core_->write(rule_, std::as_bytes(std::span(&arguments, 1)));
  const Address parts = rule_ + sizeof arguments.limits;
  return call("falls_confirm", {rule_, parts, 0, 0});
}

}  // namespace tessera::mcu
