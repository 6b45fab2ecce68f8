#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "base/progress.hpp"
#include "base/timers.hpp"
#include "base/workers.hpp"
#include "engine/budget.hpp"
#include "engine/device.hpp"
#include "team/team.hpp"

namespace tessera::engine {

class Reducer;

/// How one task may use the machine.
struct TaskSettings {
  std::string job{};
  std::optional<Index> memory_bytes{};  ///< by default half of the rank's share of its node
  std::optional<Index> gpu_bytes{};     ///< by default its share of what is free
  Kernels kernels = Kernels::tuned;
};

/// All that a rank works with: its team with the flag that stops it, its device, threads and memory, and what a job
/// keeps from task to task. It holds no global state, so one process may use several in turn. For the main thread.
class Context {
 public:
  /// Starts nothing. Until `begin_task`, memory is unlimited.
  explicit Context(Team& team, Progress::Show show = nullptr);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Collective. Starts new timers and a full budget. Drops what was kept for another job, or for other kernels.
  void begin_task(const TaskSettings& settings);

  [[nodiscard]] Team& team() { return is_alone_ ? alone_ : team_; }
  [[nodiscard]] const StopFlag& stop() const { return team_.stop(); }
  [[nodiscard]] int threads() const { return team_.placement().threads; }
  [[nodiscard]] Progress& progress() { return progress_; }
  [[nodiscard]] Budget& budget() { return budget_; }
  [[nodiscard]] Timers& timers() { return *timers_; }
  /// For a writer that outlives the task.
  [[nodiscard]] std::shared_ptr<Timers> shared_timers() const { return timers_; }

  /// Started on first use.
  Device& device();
  [[nodiscard]] bool has_device() const { return device_.has_value(); }
  /// Collective on first use.
  Reducer& reducer();
  /// That many threads, which wait between uses.
  Workers& workers(int threads);

  /// The one `T` that lasts from task to task, with its buffers and models. It is made from this context, or from
  /// nothing.
  template <class T>
  T& kept() {
    for (const auto& [type, object] : kept_) {
      if (type == typeid(T)) return *static_cast<T*>(object.get());
    }
    std::shared_ptr<T> object;
    if constexpr (requires { T{*this}; }) {
      object.reset(new T{*this});
    } else {
      object = std::make_shared<T>();
    }
    kept_.emplace_back(typeid(T), object);
    return *object;
  }

  /// While one lives, the team is this rank alone: for work that one rank does by itself, such as a whole scene.
  class Alone {
   public:
    explicit Alone(Context& context) : context_(context), was_alone_(std::exchange(context.is_alone_, true)) {}
    Alone(const Alone&) = delete;
    Alone& operator=(const Alone&) = delete;
    ~Alone() { context_.is_alone_ = was_alone_; }

   private:
    Context& context_;
    bool was_alone_;
  };

 private:
  void drop_kept();

  Team& team_;
  Team alone_;
  bool is_alone_ = false;
  TaskSettings settings_;
  Progress progress_;
  Budget budget_;
  std::shared_ptr<Timers> timers_ = std::make_shared<Timers>();
  std::optional<Device> device_;
  std::array<std::unique_ptr<Reducer>, 2> reducers_;  ///< of the team, and of this rank alone
  std::map<int, Workers> workers_;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> kept_;
};

}  // namespace tessera::engine
