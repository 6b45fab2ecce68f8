#include <fmt/core.h>

#include "app/manual/manual.hpp"

namespace tessera::manual {
namespace {

constexpr auto opening = R"(.TH TESSERA 1 "" Tessera "User Commands"
.SH NAME
tessera \- run imaging workloads on a laptop, under mpirun or through Slurm
.SH SYNOPSIS
.nf
\fBtessera\fR JOB INPUT... \fB\-o\fR RESULT.h5 [\fB\-\-parameter\fR VALUE ...]
\fBtessera\fR \fBplan\fR|\fBrun\fR|\fBsubmit\fR|\fBstatus\fR CAMPAIGN.toml
\fBtessera\fR COMMAND \fB\-\-help\fR
.fi
.SH DESCRIPTION
Tessera spreads hyperspectral cubes, image sets and stereo video over MPI ranks and GPUs, and stores the results in HDF5.
With \fBmpirun\fR or \fBsrun\fR in front of a job, the ranks share its one task.
A campaign runs a job over many inputs and settings; there a flag is a key with underscores.
.SH OPTIONS OF EVERY JOB
)";

constexpr auto closing = R"(.SH EXIT STATUS
0 if all is done, 1 for an internal or system failure, 2 for bad usage or input, 3 if some tasks or items failed,
and 75 if it was stopped with work left.
.SH ENVIRONMENT
.TP
.B OMP_NUM_THREADS
Threads of a rank, in place of its share of the cores.
.TP
.B TESSERA_PROFILES
The folder of a site's Slurm profiles.
.SH FILES
.TP
.I ~/.config/tessera/profiles
The user's Slurm profiles.
.TP
.I PREFIX/share/tessera
Example campaigns, emulator targets, and profiles to copy.
.TP
.I PREFIX/share/doc/tessera
The manual.
.SH SEE ALSO
\fBmpirun\fR(1), \fBsbatch\fR(1)
)";

/// Text that roff takes for no request, and whose hyphens can be pasted into a shell.
std::string plain(const std::string& text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char letter : text) escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
  return escaped;
}

std::string options(const std::vector<Parameter>& parameters) {
  std::string list;
  for (const auto& parameter : parameters) {
    list += fmt::format(".TP\n\\fB{}\\fR", plain(parameter.flag()));
    if (const auto syntax = parameter.syntax(); !syntax.empty()) list += " " + plain(syntax);
    list += "\n" + plain(parameter.help) + ".\n";
    if (const auto range = range_of(parameter); !range.empty()) list += "Range: " + plain(range) + ".\n";
    if (!parameter.default_value.empty()) list += "Default: " + plain(parameter.default_value) + ".\n";
  }
  return list;
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  auto page = fmt::format(".\\\" {}\n{}{}.SH COMMANDS\n", generated_note, opening, options(with_common_parameters({})));
  for (const auto& command : commands) {
    page +=
        fmt::format(".SS {}\n{}.\n{}", plain(usage_of(command)), plain(command.help), options(own_parameters(command)));
  }
  return page + closing;
}

}  // namespace tessera::manual
