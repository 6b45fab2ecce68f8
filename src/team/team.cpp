#include "team/team.hpp"

#include <mpi.h>
#include <omp.h>

#include <algorithm>
#include <numeric>

#include "team/launcher.hpp"

// MPI's default error handler aborts the job, so no status needs checking here.

namespace tessera {
namespace {

/// An error that every rank of the team is throwing.
class AgreedError : public Error {
 public:
  AgreedError(const Error& error, const Team* team) : Error(error), team(team) {}
  const Team* team;
};

/// MPI counts are `int`.
constexpr std::size_t max_per_message = std::size_t{1} << 27;

template <class T, class Send>
void in_messages(std::span<T> values, const Send& send) {
  for (std::size_t first = 0; first < values.size(); first += max_per_message) {
    send(values.data() + first, static_cast<int>(std::min(max_per_message, values.size() - first)));
  }
}

template <class T>
void reduce_all(MPI_Comm comm, std::span<T> values, MPI_Op operation) {
  MPI_Datatype type = std::is_same_v<T, double> ? MPI_DOUBLE : MPI_INT64_T;
  in_messages(values, [&](T* data, int count) { MPI_Allreduce(MPI_IN_PLACE, data, count, type, operation, comm); });
}

/// For strings and vectors.
template <class Sequence>
std::vector<Sequence> gather_all(MPI_Comm comm, const Sequence& own, MPI_Datatype type) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  const std::uint64_t size = own.size();
  std::vector<std::uint64_t> sizes(ranks);
  MPI_Allgather(&size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, comm);
  std::vector<Sequence> parts(ranks);
  if (std::reduce(sizes.begin(), sizes.end()) > max_per_message) {
    parts[rank] = own;
    for (int sender = 0; sender < ranks; ++sender) {
      parts[sender].resize(sizes[sender]);
      in_messages(std::span(parts[sender]), [&](auto* data, int count) { MPI_Bcast(data, count, type, sender, comm); });
    }
    return parts;
  }
  const std::vector<int> counts(sizes.begin(), sizes.end());
  std::vector<int> starts(ranks + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  Sequence joined(starts.back(), 0);
  MPI_Allgatherv(own.data(), counts[rank], type, joined.data(), counts.data(), starts.data(), type, comm);
  for (int sender = 0; sender < ranks; ++sender)
    parts[sender].assign(joined.begin() + starts[sender], joined.begin() + starts[sender + 1]);
  return parts;
}

Placement place_among(MPI_Comm ranks) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int local_rank = 0;
  MPI_Comm_rank(node, &local_rank);
  const auto cores = gather_all(node, allowed_cores(), MPI_INT);
  MPI_Comm_free(&node);
  return place_rank(local_rank, cores);
}

}  // namespace

struct Team::Communicator {
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() {
    // A launcher kills the other ranks as soon as one exits with an error, so none leaves before the message is out.
    if (ends_mpi) MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    if (ends_mpi) MPI_Finalize();
  }

  MPI_Comm comm = MPI_COMM_NULL;
  bool ends_mpi = false;
};

Team Team::launch(StopFlag stop) {
  if (!needs_mpi()) {
    Team team(place_rank(0, {allowed_cores()}), std::move(stop));
    omp_set_num_threads(team.placement().threads);
    return team;
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  auto communicator = std::make_unique<Communicator>();
  communicator->ends_mpi = true;
  MPI_Comm_dup(MPI_COMM_WORLD, &communicator->comm);
  Team team(std::move(communicator), place_among(MPI_COMM_WORLD), std::move(stop));
  omp_set_num_threads(team.placement().threads);
  return team;
}

Team Team::borrow(int communicator, StopFlag stop) {
  int is_started = 0;
  int has_ended = 0;
  MPI_Initialized(&is_started);
  MPI_Finalized(&has_ended);
  if (is_started == 0 || has_ended != 0)
    throw InputError("the communicator is not of a running " + mpi_library() + ", the MPI that Tessera was built with");
  int level = 0;
  int is_main_thread = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main_thread);
  if (is_main_thread == 0 && level < MPI_THREAD_SERIALIZED)
    throw InputError("Tessera calls MPI from a thread of its own; start MPI at the thread level 'serialized' or above");
  auto own = std::make_unique<Communicator>();
  MPI_Comm_dup(MPI_Comm_f2c(communicator), &own->comm);
  MPI_Comm_set_errhandler(own->comm, MPI_ERRORS_ARE_FATAL);
  const auto placement = place_among(own->comm);
  return {std::move(own), placement, std::move(stop)};
}

Team::Team(Placement placement, StopFlag stop) : placement_(placement), stop_(std::move(stop)) {}

Team::Team(std::unique_ptr<Communicator> communicator, Placement placement, StopFlag stop)
    : communicator_(std::move(communicator)), placement_(placement), stop_(std::move(stop)) {
  MPI_Comm_rank(communicator_->comm, &rank_);
  MPI_Comm_size(communicator_->comm, &size_);
}

Team::Team(Team&&) noexcept = default;
Team::~Team() = default;

int Team::communicator_handle() const { return MPI_Comm_c2f(communicator_->comm); }

void Team::settle(const Error* own_failure, bool stop_asked) {
  // The least verdict wins: a failed rank's number, then a stop, then all well.
  const int stopped = size_;
  const int all_well = size_ + 1;
  int verdict = stop_asked ? stopped : all_well;
  if (own_failure != nullptr) verdict = rank_;
  if (size_ > 1) MPI_Allreduce(MPI_IN_PLACE, &verdict, 1, MPI_INT, MPI_MIN, communicator_->comm);
  if (verdict == all_well) return;
  if (verdict == stopped) throw AgreedError(stop_error(), this);

  std::string report;
  if (verdict == rank_) report = static_cast<char>(own_failure->code()) + std::string(own_failure->what());
  if (size_ > 1) {
    auto length = static_cast<int>(report.size());
    MPI_Bcast(&length, 1, MPI_INT, verdict, communicator_->comm);
    report.resize(length);
    MPI_Bcast(report.data(), length, MPI_CHAR, verdict, communicator_->comm);
  }
  throw AgreedError(Error(static_cast<ExitCode>(report.front()), report.substr(1)), this);
}

void Team::together(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& exception) {
    const auto* agreed = dynamic_cast<const AgreedError*>(&exception);
    if (agreed != nullptr && agreed->team == this) throw;
    const auto failure = as_error(exception);
    settle(&failure, false);
  }
  agree();
}

void Team::agree() { settle(nullptr, false); }

void Team::poll_stop() { settle(nullptr, stop_.signal() != 0); }

template <class T>
void Team::sum(std::span<T> values) {
  agree();
  if (size_ > 1) reduce_all(communicator_->comm, values, MPI_SUM);
}

template <class T>
void Team::max(std::span<T> values) {
  agree();
  if (size_ > 1) reduce_all(communicator_->comm, values, MPI_MAX);
}

template void Team::sum(std::span<std::int64_t>);
template void Team::sum(std::span<double>);
template void Team::max(std::span<std::int64_t>);
template void Team::max(std::span<double>);

Index Team::min(Index value) {
  Index negated = -value;
  max(std::span(&negated, 1));
  return -negated;
}

void Team::broadcast_bytes(std::span<std::byte> bytes) {
  agree();
  if (size_ == 1) return;
  in_messages(bytes, [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, 0, communicator_->comm); });
}

std::vector<std::string> Team::gather(const std::string& text) {
  agree();
  if (size_ == 1) return {text};
  return gather_all(communicator_->comm, text, MPI_CHAR);
}

void Team::collect(std::string bytes, const std::function<void(std::string)>& take) {
  agree();
  std::uint64_t size = bytes.size();
  if (!is_first()) {
    MPI_Send(&size, 1, MPI_UINT64_T, 0, 0, communicator_->comm);
    return in_messages(std::span(bytes),
                       [&](char* data, int count) { MPI_Send(data, count, MPI_CHAR, 0, 0, communicator_->comm); });
  }
  take(std::move(bytes));
  for (int sender = 1; sender < size_; ++sender) {
    MPI_Recv(&size, 1, MPI_UINT64_T, sender, 0, communicator_->comm, MPI_STATUS_IGNORE);
    std::string theirs(size, 0);
    in_messages(std::span(theirs), [&](char* data, int count) {
      MPI_Recv(data, count, MPI_CHAR, sender, 0, communicator_->comm, MPI_STATUS_IGNORE);
    });
    take(std::move(theirs));
  }
}

Team Team::split(int ranks) {
  agree();
  if (ranks == 1 || size_ == 1) return alone();
  auto communicator = std::make_unique<Communicator>();
  MPI_Comm_split(communicator_->comm, rank_ / ranks, rank_, &communicator->comm);
  return {std::move(communicator), placement_, stop_};
}

Index Team::auto_memory_bytes() { return min(node_memory_bytes() / 2 / placement_.local_ranks); }

}  // namespace tessera
