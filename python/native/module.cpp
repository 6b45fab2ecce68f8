#include <nanobind/stl/shared_ptr.h>

#include <csignal>

#include "base/version.hpp"
#include "io/memory_input.hpp"
#include "linalg/fortran.hpp"
#include "python/native/exchange.hpp"
#include "python/native/files.hpp"
#include "python/native/session.hpp"
#include "python/native/tables.hpp"

namespace tessera::python {
namespace {

/// A folder of inputs in memory. The arrays outlive the paths that name them.
struct Inputs {
  explicit Inputs(std::optional<Index> number) : files(number ? io::MemoryInputs(*number) : io::MemoryInputs()) {}

  BorrowedArrays borrowed;
  io::MemoryInputs files;
};

/// A session that ends when the engine's thread says so. Python's collector may run on any thread, and a forked child
/// lacks the threads that a destructor would wait for, so one that is never closed is left as it is.
class SessionHandle {
 public:
  SessionHandle(const std::shared_ptr<Monitor>& monitor, std::optional<int> communicator) {
    const nb::gil_scoped_release released;
    session_ = new Session(monitor, communicator);
  }

  [[nodiscard]] nb::tuple run(const std::string& name, const std::vector<Path>& inputs,
                              const std::optional<Path>& output, const TypedOptions& options,
                              bool keeps_maps_on_gpu) const {
    const auto& job = job_named(name);
    const Invocation invocation{inputs, output.value_or(Path()), parse_options(job.parameters, options)};
    const auto [arrays, summary] = [&] {
      const nb::gil_scoped_release released;
      return session().run(job, invocation, keeps_maps_on_gpu);
    }();
    return nb::make_tuple(arrays ? nb::object(to_python(*arrays)) : nb::none(), to_python(summary));
  }

  [[nodiscard]] nb::tuple call(const std::string& name, const std::vector<Path>& inputs,
                               const std::optional<Path>& output, const TypedOptions& options,
                               const Path& program) const {
    const auto& command = command_named(name);
    const Invocation invocation{inputs, output.value_or(Path()), parse_options(command.parameters, options)};
    const auto [fields, text] = [&] {
      const nb::gil_scoped_release released;
      return session().call(command, invocation, program);
    }();
    return nb::make_tuple(to_python(fields), to_python(text));
  }

  void continue_video(bool continues) const { session().continue_video(continues); }

  void close() {
    const nb::gil_scoped_release released;
    delete std::exchange(session_, nullptr);
  }

 private:
  [[nodiscard]] Session& session() const {
    require(session_ != nullptr, "the session is closed");
    return *session_;
  }

  Session* session_;
};

/// Raises `Failure(exit code, message)`, which the package turns into its own exceptions.
void bind_failure(nb::module_& module) {
  const nb::handle failure = PyErr_NewException("tessera._native.Failure", nullptr, nullptr);
  module.attr("Failure") = failure;
  const auto translate = [](const std::exception_ptr& thrown, void* type) {
    const auto raise = [&](const Error& error) {
      const auto arguments = nb::make_tuple(static_cast<int>(error.code()), to_python(error.what()));
      PyErr_SetObject(static_cast<PyObject*>(type), arguments.ptr());
    };
    try {
      std::rethrow_exception(thrown);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& exception) {
      raise(as_error(exception));
    }
  };
  nb::register_exception_translator(translate, failure.ptr());
}

void bind_work(nb::module_& module) {
  nb::class_<Inputs>(module, "Inputs")
      .def(nb::init<std::optional<Index>>(), nb::arg().none())
      .def("folder", [](const Inputs& inputs) { return to_python(inputs.files.folder().native()); })
      .def("add_text", [](Inputs& inputs, const Path& name,
                          const nb::bytes& text) { inputs.files.add(name, std::string(text.c_str(), text.size())); })
      .def("add_arrays", [](Inputs& inputs, const Path& name, const nb::list& arrays, const nb::dict& attributes) {
        auto set = with_prefix(name, [&] { return inputs.borrowed.borrow(arrays, attributes); });
        inputs.files.add(name, std::make_shared<const ArraySet>(std::move(set)));
      });
  nb::class_<Monitor>(module, "Monitor")
      .def(nb::init<>())
      .def("ask_to_stop", [](const Monitor& monitor, bool stops) { monitor.stop.set(stops ? SIGINT : 0); })
      .def("clear", [](Monitor& monitor) { monitor.show(nullptr); })
      .def("progress",
           [](const Monitor& monitor) -> nb::object {
             const auto state = monitor.progress();
             if (!state) return nb::none();
             return nb::make_tuple(to_python(state->label), state->share, state->seconds_left);
           })
      .def("take_messages", [](Monitor& monitor) {
        nb::list messages;
        for (const auto& [level, text] : monitor.take_messages())
          messages.append(nb::make_tuple(level, to_python(text)));
        return messages;
      });
  nb::class_<SessionHandle>(module, "Session")
      .def(nb::init<const std::shared_ptr<Monitor>&, std::optional<int>>(), nb::arg(), nb::arg().none())
      .def("run", &SessionHandle::run, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("call", &SessionHandle::call, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("continue_video", &SessionHandle::continue_video)
      .def("close", &SessionHandle::close);
}

void bind_files(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<ResultReader>(module, "ResultReader")
      .def(nb::init<const Path&>(), without_gil)
      .def("describe", &ResultReader::describe)
      .def("read", &ResultReader::read);
  nb::class_<CubeReader>(module, "CubeReader")
      .def(nb::init<const Path&, const TypedOptions&>(), without_gil)
      .def("describe", &CubeReader::describe)
      .def("coordinates", &CubeReader::coordinates)
      .def("read", &CubeReader::read);
  module.def("save_result", save_result);
}

}  // namespace
}  // namespace tessera::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own
NB_MODULE(_native, module) {
  using namespace tessera;
#ifdef TESSERA_HAS_OWN_OPENBLAS
  linalg::choose_openblas_kernels();
#endif
  // The engine's thread outlives the interpreter, with what it holds.
  nanobind::set_leak_warnings(false);
  module.attr("version") = std::string(version());
  module.attr("is_gpu") = engine::Device::is_gpu();
  module.def("describe_tables", python::describe_tables);
  python::bind_failure(module);
  python::bind_work(module);
  python::bind_files(module);
}
