#include "io/video/demuxer.hpp"

extern "C" {
#include <libavutil/pixdesc.h>
}

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"

namespace tessera::io::ffmpeg {
namespace {

using Frame = VideoIndex::Frame;

Orientation orientation_of(const AVStream& stream) {
#if LIBAVCODEC_VERSION_MAJOR >= 61
  const auto* side = av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                                             AV_PKT_DATA_DISPLAYMATRIX);
  const auto* matrix = side == nullptr ? nullptr : side->data;
#else
  const auto* matrix = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
  if (matrix == nullptr) return Orientation::upright;
  // The matrix shows a stored (x, y) at (a x + c y, b x + d y). Its signs tell a mirror, which an angle would not.
  const auto* entries = reinterpret_cast<const std::int32_t*>(matrix);
  const auto [a, b, c, d] = std::array<std::int64_t, 4>{entries[0], entries[1], entries[3], entries[4]};
  using enum Orientation;
  if (std::abs(a) >= std::abs(b)) return a < 0 ? (d < 0 ? half_turn : mirrored) : (d < 0 ? flipped : upright);
  return b < 0 ? (c < 0 ? transverse : turn_left) : (c < 0 ? turn_right : transposed);
}

/// A demuxer skips what it cannot parse, and a camera drops frames; either would shift every later frame. So where the
/// frames keep a steady beat, each beat without a frame becomes a lost one.
std::vector<Frame> with_lost_frames(const std::vector<Frame>& found, double ticks_per_frame) {
  constexpr double max_jitter = 0.25;
  std::vector<Frame> frames;
  std::size_t gaps = 0;
  for (const auto& frame : found) {
    if (!frames.empty()) {
      const auto last = frames.back().timestamp;
      const double beats = (static_cast<double>(frame.timestamp) - static_cast<double>(last)) / ticks_per_frame;
      const bool is_steady = beats > 0.5 && std::abs(beats - std::round(beats)) <= max_jitter;
      if (!is_steady || static_cast<double>(frames.size()) + beats > 2.0 * static_cast<double>(found.size()))
        return found;
      gaps += beats > 1.5 ? 1 : 0;
      for (int beat = 1; beat < std::lround(beats); ++beat) {
        frames.push_back({last + std::llround(beat * ticks_per_frame), false, true});
      }
    }
    frames.push_back(frame);
  }
  // A rate that varies by design has gaps all along.
  return gaps > 1 + found.size() / 10 ? found : frames;
}

void lose_frames_predicted_from_lost_ones(std::vector<Frame>& frames) {
  for (std::size_t frame = 1; frame < frames.size(); ++frame) {
    if (frames[frame - 1].is_lost && !frames[frame].is_key) frames[frame].is_lost = true;
  }
}

/// AVI holds only the times of decoding. A gap in them shows a dropped frame, but not its place if B-frames are
/// decoded out of order.
VideoIndex index_without_timestamps(const std::vector<Frame>& decoded, double ticks_per_frame, bool gaps_are_in_place) {
  const bool has_times = ticks_per_frame > 0 && std::ranges::count(decoded, AV_NOPTS_VALUE, &Frame::timestamp) == 0;
  const auto frames = has_times ? with_lost_frames(decoded, ticks_per_frame) : decoded;
  if (gaps_are_in_place) return {.frames = frames};
  return {.frames = decoded, .unplaced_frames = std::ssize(frames) - std::ssize(decoded)};
}

thread_local Index errors_on_this_thread = 0;

}  // namespace

void note_demuxer_error() { ++errors_on_this_thread; }

void check(int status) {
  if (status >= 0) return;
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  std::array<char, AV_ERROR_MAX_STRING_SIZE> cause{};
  av_strerror(status, cause.data(), cause.size());
  throw InputError(cause.data());
}

ImageLayout layout_of(ImageSize size, AVPixelFormat format) {
  const auto* stored = av_pix_fmt_desc_get(format);
  if (stored == nullptr) throw InputError("no frame of it can be decoded");
  const bool is_grey = stored->nb_components < 3 && (stored->flags & AV_PIX_FMT_FLAG_PAL) == 0;
  return {size, is_grey ? 1 : 3, stored->comp[0].depth > 8 ? SampleType::uint16 : SampleType::uint8};
}

Demuxer::Demuxer(const std::string& path) : errors_before_(errors_on_this_thread) {
  // A name is never a URL, and a playlist must not reach the network.
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  AVFormatContext* format = nullptr;
  const int status = avformat_open_input(&format, ("file:" + path).c_str(), nullptr, &options);
  av_dict_free(&options);
  check(status);
  format_.reset(format);
  check(avformat_find_stream_info(format, nullptr));
  const int best = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  // FFmpeg would draw any .txt file as the frames of a terminal.
  if (best < 0 || format->streams[best]->codecpar->codec_id == AV_CODEC_ID_ANSI) throw InputError("it holds no video");
  stream_ = format->streams[best];
  for (auto* other : std::span(format->streams, format->nb_streams)) {
    if (other != stream_) other->discard = AVDISCARD_ALL;
  }
}

VideoHeader Demuxer::header() const {
  const auto& coded = *stream_->codecpar;
  const auto rate = av_guess_frame_rate(format_.get(), stream_, nullptr);
  // The file's own length may be that of a longer sound track.
  const bool is_timed = format_->nb_streams == 1 && format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
  const double file_seconds = is_timed ? static_cast<double>(format_->duration) / AV_TIME_BASE : 0;
  return {.container = format_->iformat->name,
          .codec = avcodec_get_name(coded.codec_id),
          .layout = layout_of({coded.height, coded.width}, static_cast<AVPixelFormat>(coded.format)),
          .orientation = orientation_of(*stream_),
          .frames_per_second = rate.den == 0 ? 0 : av_q2d(rate),
          .seconds = stream_->duration > 0 ? static_cast<double>(stream_->duration) * av_q2d(stream_->time_base)
                                           : std::max(0.0, file_seconds)};
}

AVPacket* Demuxer::next_packet() {
  while (true) {
    av_packet_unref(packet_.get());
    const int status = av_read_frame(format_.get(), packet_.get());
    if (status == AVERROR(ENOMEM)) check(status);
    if (status < 0) return nullptr;
    if (packet_->stream_index == stream_->index && packet_->size > 0) return packet_.get();
  }
}

bool Demuxer::seek(std::int64_t timestamp) {
  return av_seek_frame(format_.get(), stream_->index, timestamp, AVSEEK_FLAG_BACKWARD) >= 0;
}

VideoIndex Demuxer::make_index() {
  VideoIndex index;
  auto& frames = index.frames;
  std::vector<Frame> decoded;
  bool is_damaged = false;
  while (const auto* packet = next_packet()) {
    is_damaged = is_damaged || errors_on_this_thread > errors_before_ || (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
    // A clip that was cut without re-encoding keeps the frames that its first one is predicted from.
    if ((packet->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
    frames.push_back({packet->pts, (packet->flags & AV_PKT_FLAG_KEY) != 0, false});
    decoded.push_back({packet->dts, frames.back().is_key, false});
  }
  if (frames.empty()) throw InputError("it holds no frames");
  const double rate = header().frames_per_second;
  const double ticks_per_frame = rate > 0 ? 1 / (rate * av_q2d(stream_->time_base)) : 0;
  std::ranges::sort(frames, {}, &Frame::timestamp);
  if (frames.front().timestamp == AV_NOPTS_VALUE ||
      std::ranges::adjacent_find(frames, {}, &Frame::timestamp) != frames.end()) {
    return index_without_timestamps(decoded, ticks_per_frame, stream_->codecpar->video_delay == 0 && !is_damaged);
  }
  index.seconds_per_tick = av_q2d(stream_->time_base);
  if (ticks_per_frame > 0) frames = with_lost_frames(frames, ticks_per_frame);
  // In a sound container, a gap is a frame that the encoder never got, so no other is predicted from it.
  if (is_damaged) lose_frames_predicted_from_lost_ones(frames);
  return index;
}

}  // namespace tessera::io::ffmpeg
