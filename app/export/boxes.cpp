#include "app/export/boxes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/wording.hpp"
#include "io/image_sets/image_set.hpp"

namespace tessera {
namespace {

/// Goes through all images and frames in order, and draws those that the options ask for.
class ImageDrawer {
 public:
  explicit ImageDrawer(const Export& run) : run_(run), entries_(run.result.texts("images")) {
    std::set<std::string> stems;
    for (const auto& entry : entries_) stems.insert(io::stem_of(entry));
    stems_differ_ = stems.size() == entries_.size();
  }

  /// Draws it, after the images before it, which have no marks. Returns false once no more are wanted.
  bool draw_up_to(const MarkedImage& marked) {
    for (; image_ < std::ssize(entries_) && std::pair(image_, frame_) <= std::pair(marked.image, marked.frame);
         ++number_) {
      if (run_.options.index && number_ > *run_.options.index) return false;
      Index frames = 1;
      try {
        frames = reader_.frames_of(entries_[image_]);
        if (run_.options.index.value_or(number_) == number_) draw(marked, frames);
      } catch (const InputError& error) {
        if (is_writing_) throw;
        if (unread_++ == 0) first_cause_ = error.what();
      }
      if (++frame_ >= frames) std::tie(image_, frame_) = std::pair(image_ + 1, Index{0});
    }
    return true;
  }

  void finish() {
    draw_up_to({std::ssize(entries_), 0});
    if (!writer_ && unread_ > 0) throw InputError("the images are not where the job read them: " + first_cause_);
    if (!writer_)
      throw InputError(fmt::format("--index: {} is past the last of {} images, which count from 0",
                                   run_.options.index.value_or(0), number_));
    writer_->finish();
    if (unread_ > 0)
      run_.warn(fmt::format("left out {} that cannot be read; the first: {}", counted(unread_, "image"), first_cause_));
  }

 private:
  void draw(const MarkedImage& marked, Index frames) {
    auto rgb = reader_.read(entries_[image_], frame_);
    // The best goes on top.
    for (Index i = std::ssize(marked.marks) - 1; marked.image == image_ && marked.frame == frame_ && i >= 0; --i)
      draw_outline(rgb, marked.marks[i].outline);
    if (!writer_)
      writer_.emplace(run_, io::file_and_frame(entries_[image_]).first,
                      run_.options.index || (entries_.size() == 1 && frames == 1));
    is_writing_ = true;
    writer_->add((stems_differ_ ? "" : fmt::format("{:06}_", image_)) + io::stem_of(reader_.name()), rgb);
    is_writing_ = false;
  }

  const Export& run_;
  std::vector<std::string> entries_;
  bool stems_differ_ = true;
  ImageReader reader_;
  std::optional<FrameWriter> writer_;
  bool is_writing_ = false;  ///< an output that is refused ends the export, and an image that is refused does not
  Index image_ = 0;
  Index frame_ = 0;
  Index number_ = 0;
  Index unread_ = 0;
  std::string first_cause_;
};

}  // namespace

std::string box_rows(const ResultView& result) {
  const auto boxes = std::ranges::find(result.schema, Role::boxes, &Dataset::role);
  return boxes == result.schema.end() ? "" : boxes->dimensions.front();
}

void for_each_marked_image(const ResultView& result, const std::function<bool(const MarkedImage&)>& visit) {
  const auto boxes = result.datasets(Role::boxes);
  const auto images = std::ranges::find_if(result.schema, [rows = box_rows(result)](const Dataset& column) {
    return column.indexes == "images" && column.dimensions.front() == rows;
  });
  if (boxes.empty() || images == result.schema.end()) return;
  auto own = result.presentation.marks != nullptr ? result.presentation.marks(result) : Marks{};
  own.columns.insert(own.columns.begin(), {images->name, boxes.front().name});
  const Index count = result.shape("images", {io::any_extent}).front();
  MarkedImage current{0, 0};
  bool goes_on = true;
  const auto end_image = [&] {
    std::ranges::stable_sort(current.marks, std::greater{}, &Marks::Mark::score);
    goes_on = goes_on && (current.marks.empty() || visit(current));
  };
  io::StoredTable(result, own.columns).for_each_row([&](const io::StoredTable::Row& row) {
    if (row[1].size() != 4) result.refuse_as_damaged("a box should have four sides");
    Marks::Mark mark{{"", {row[1][0], row[1][1], row[1][2] + 1, row[1][3] + 1}}};
    if (own.fill) own.fill(row, mark);
    const auto image = static_cast<Index>(checked_index(result, count, row[0][0]));
    if (image != current.image || mark.frame != current.frame) {
      end_image();
      current = {image, mark.frame};
    }
    current.marks.push_back(std::move(mark));
    return goes_on;
  });
  end_image();
}

Index ImageReader::frames_of(const std::string& entry) {
  const auto [file, frame] = io::file_and_frame(entry);
  if (!frames_ || frames_->input != file) {
    reader_.reset();
    frames_ = io::find_frames(file);
  }
  return frame ? 1 : frames_->count();
}

Image ImageReader::read(const std::string& entry, Index frame) {
  frames_of(entry);
  frame = frames_->is_video() ? io::file_and_frame(entry).second.value_or(frame) : 0;
  if (frame < 0 || frame >= frames_->count()) throw InputError(entry + ": is gone");
  // A reader would keep all the frames that it passes.
  if (!reader_ || frame != next_) reader_.emplace(*frames_, frame, io::Colours::as_stored);
  next_ = frame + 1;
  return io::to_rgb(reader_->read(frame));
}

void write_drawn_images(const Export& run) {
  ImageDrawer drawer(run);
  for_each_marked_image(run.result, [&](const MarkedImage& marked) { return drawer.draw_up_to(marked); });
  drawer.finish();
}

}  // namespace tessera
