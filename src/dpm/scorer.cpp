#include "dpm/scorer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/matrix.hpp"

namespace tessera::dpm {
namespace {

/// Whether each component is a fixed root, followed by parts that lie in the banks from `first_part_bank`.
bool has_roots_with_parts(const Program& program, int first_part_bank) {
  return program.stages.size() == 1 && std::ranges::all_of(program.rules, [&](const RuleCode& rule) {
           const auto terms = std::span(program.terms).subspan(rule.first_term, rule.terms);
           const auto is_part = [&](const TermCode& term) { return term.plane.bank >= first_part_bank; };
           const auto& root = terms.front();
           return !is_part(root) && !root.moves && root.anchor.x == 0 && root.anchor.y == 0 &&
                  root.anchor.octaves == 0 && std::ranges::all_of(terms.subspan(1), [&](const TermCode& term) {
                    return is_part(term) && term.anchor.octaves == 1;
                  });
         });
}

void select_candidates(Scorer::Queued& queued, Index room, Workspace& workspace) {
  workspace.candidates.reserve(std::max(std::min(room, queued.max_candidates), workspace.candidates.capacity()));
  workspace.count.reserve_zeroed(workspace.device, 1);
  queued.selection.candidates = workspace.candidates.span();
  queued.selection.count = workspace.count.span();
  apply_rules(workspace.device, queued.tables, queued.components, queued.selection);
}

}  // namespace

void Workspace::release() {
  scores.release();
  tile_marks.release();
  survivors.release();
  contenders.release();
  gathering.release();
}

Scorer::Scorer(engine::Device& device, Program program, const ScanSettings& settings)
    : program_(std::move(program)), settings_(settings) {
  banks_.upload(device, program_.banks);
  weights_.upload(device, program_.weights);
  terms_.upload(device, program_.terms);
  rules_.upload(device, program_.rules);
  first_rules_.upload(device, program_.first_rules);
  const auto filters = std::span(program_.banks).first(program_.filter_banks_end);
  packed_weights_.reserve(packed_weight_bytes(device, filters));
  pack_weights(device, filters, weights_.span(), packed_weights_.span());
  first_part_bank_ = static_cast<int>(std::ranges::count(filters, 0, &Bank::octaves_above));
  can_gather_ = dpm::can_gather(device, filters.first(first_part_bank_), filters.subspan(first_part_bank_)) &&
                has_roots_with_parts(program_, first_part_bank_);
  device.wait("dpm: other streams read the program");
}

Index Scorer::bytes(const PyramidPlan& plan, const Layout& layout) const {
  const Index maps = bytes_of<float>(layout.scores()) + bytes_of<int>(layout.tiles() * marks_in_tile());
  if (!cascades()) return maps;
  return maps + bytes_of<SurvivingStrip>(2 * layout.stages.back().strips) +
         gathering_bytes(plan.cells, layout.tiles(), program_.filter_banks_end);
}

Responses Scorer::responses(const Tables& tables, const Pyramid& pyramid, Precision precision, int first_bank,
                            int end_bank) const {
  return {tables, pyramid.features(), weights_.span(), packed_weights_.span(), {}, precision, first_bank, end_bank};
}

void Scorer::respond_in_tiles(const Queued& queued, const Pyramid& pyramid, const Layout& layout,
                              Workspace& workspace) const {
  auto& device = workspace.device;
  const auto& tables = queued.tables;
  // A pre-filter's score only decides what goes on, for which half precision will do.
  compute_responses(device, responses(tables, pyramid, Precision::fast, 0, program_.prefilter_banks), program_.banks,
                    layout.sheets);
  auto filters = responses(tables, pyramid, settings_.precision, program_.prefilter_banks, program_.filter_banks_end);
  if (prunes() || surveys()) {
    const Index marks = layout.tiles() * marks_in_tile();
    device.zero(workspace.tile_marks.reserve(marks), bytes_of<int>(marks));
    const Grading grading{workspace.thresholds.span(),
                          std::max(static_cast<int>(settings_.surveyed_thresholds.size()), 1) + 1, marks_in_tile(),
                          workspace.tile_marks.span(), workspace.hypotheses.span()};
    grade_hypotheses(device, tables, queued.components, grading);
    const auto first_tile = [&](Index bank) { return layout.sheets[bank * tables.level_count].first_tile; };
    if (prunes()) {
      filters.tile_marks = grading.tile_marks;
    } else {
      tally_marks(device, tables, grading, first_tile(filters.first_bank), first_tile(filters.end_bank),
                  workspace.work.span());
    }
  }
  compute_responses(device, filters, program_.banks, layout.sheets);
}

void Scorer::respond_in_cascade(Queued& queued, const Pyramid& pyramid, const Layout& layout,
                                Workspace& workspace) const {
  auto& device = workspace.device;
  const auto& tables = queued.tables;
  auto& components = queued.components;
  const auto gather = [&](Precision precision) {
    gather_responses(device, responses(tables, pyramid, precision, first_part_bank_, program_.filter_banks_end),
                     layout.sheets, components.survivors, workspace.gathering.span());
  };
  workspace.gathering.reserve(
      gathering_bytes(std::ssize(pyramid.features()) / cell_features, layout.tiles(), program_.filter_banks_end));
  prepare_gathering(device, pyramid.features(), workspace.gathering.span());

  const int whole_banks_end = prunes() ? first_part_bank_ : program_.filter_banks_end;
  compute_responses(device, responses(tables, pyramid, Precision::fast, 0, whole_banks_end), program_.banks,
                    layout.sheets);
  if (prunes()) {
    components.survivors = workspace.survivors.reset(device, components.strips);
    list_survivors(device, tables, components, workspace.hypotheses.span());
    gather(Precision::fast);
  }
  if (settings_.precision == Precision::fast) return;

  const auto contenders = workspace.contenders.reset(device, components.strips);
  list_contenders(device, tables, components, contenders);
  components.survivors = contenders;
  gather(Precision::exact);
}

Scorer::Queued Scorer::queue(const Pyramid& pyramid, const PyramidPlan& plan, const Layout& layout,
                             Workspace& workspace, const Sampling& sampling, Index max_candidates) const {
  workspace.sheets.upload(workspace.device, layout.sheets);
  workspace.patches.upload(workspace.device, layout.patches);
  workspace.scores.reserve(layout.scores());
  const auto patches_of = [&](const Layout::Stage& stage) {
    return Patches{workspace.patches.span().subspan(stage.first_patch, stage.patches), stage.strips};
  };
  Queued queued{{pyramid.levels(), banks_.span(), workspace.sheets.span(), terms_.span(), rules_.span(),
                 workspace.scores.span(), static_cast<int>(plan.levels.size()), program_.tile.side},
                patches_of(layout.stages.back()),
                {prunes(), sampling, {}, {}},
                max_candidates,
                plan.first_chain,
                plan.octaves};

  // A sample needs the exact scores of hypotheses that the cascade would rule out.
  if (cascades() && sampling.one_in == 0) {
    respond_in_cascade(queued, pyramid, layout, workspace);
  } else {
    respond_in_tiles(queued, pyramid, layout, workspace);
  }
  for (const auto& stage : std::span(layout.stages).first(layout.stages.size() - 1))
    apply_rules(workspace.device, queued.tables, patches_of(stage), queued.selection);
  select_candidates(queued, Index{1} << 16, workspace);
  return queued;
}

void Scorer::collect(Queued queued, Workspace& workspace, const ChooseCandidates& choose, Scan& scan) const {
  auto& device = workspace.device;
  Index count = workspace.count.download(device).front();
  if (count > queued.max_candidates) {
    throw InputError(
        "more hypotheses pass the threshold than there is memory for; give a higher --threshold or more --memory");
  }
  // The maps stay, so an image with more candidates than there was room for only repeats this last stage.
  if (count > std::ssize(queued.selection.candidates)) select_candidates(queued, count + count / 4, workspace);

  std::vector<Candidate> found;
  workspace.candidates.download(device, count, choose ? found : scan.candidates);
  if (choose) {
    found = select(found, choose(found));
    count = std::ssize(found);
    if (count == 0) return;
    workspace.candidates.upload(device, found);
    scan.candidates.insert(scan.candidates.end(), found.begin(), found.end());
  }
  if (scan.max_placements == 0) return;
  workspace.placements.reserve(count * scan.max_placements);
  trace_placements(device, queued.tables,
                   {workspace.candidates.span().first(count), first_rules_.span(), queued.first_chain, queued.octaves,
                    scan.max_placements, workspace.placements.span()});
  workspace.placements.download(device, count * scan.max_placements, scan.placements);
}

}  // namespace tessera::dpm
