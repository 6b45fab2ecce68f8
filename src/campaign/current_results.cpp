#include "campaign/current_results.hpp"

#include "campaign/survey.hpp"

namespace tessera::campaign {

CurrentResults current_results(const Survey& survey) {
  CurrentResults results{{}, survey.count(State::failed), survey.count(State::pending) + survey.count(State::running)};
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state == State::done)
      results.files.push_back(result_of(survey.campaign(), survey.entries()[task]));
  }
  return results;
}

}  // namespace tessera::campaign
