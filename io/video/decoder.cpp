extern "C" {
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "io/video/demuxer.hpp"

namespace tessera::io::ffmpeg {
namespace {

/// What a decoder tells only in FFmpeg's log.
struct Complaints {
  std::atomic<bool> bad_checksum = false;      ///< FFV1 paints over such a slice with the frame before
  std::atomic<bool> absent_reference = false;  ///< H.264 and HEVC number their frames, and make up a missing one
};

/// Prints nothing.
void note_complaint(void* source, int level, const char* format, va_list /*arguments*/) {
  const auto* kind = source == nullptr ? nullptr : *static_cast<const AVClass**>(source);
  if (kind == avformat_get_class() && level <= AV_LOG_ERROR) note_demuxer_error();
  if (kind != avcodec_get_class()) return;
  const auto& codec = *static_cast<AVCodecContext*>(source);
  auto* const complaints = static_cast<Complaints*>(codec.opaque);
  if (complaints == nullptr) return;
  if (codec.codec_id == AV_CODEC_ID_FFV1 && level <= AV_LOG_ERROR) complaints->bad_checksum = true;
  const std::string_view message(format);
  if (message.starts_with("Frame num gap") || message.starts_with("Could not find ref with POC")) {
    complaints->absent_reference = true;
  }
}

class Converter {
 public:
  Image convert(const AVFrame& frame, Colours colours) {
    const auto format = static_cast<AVPixelFormat>(frame.format);
    Image image{layout_of({frame.height, frame.width}, format), {}};
    const bool stored_as_grey = image.layout.channels == 1;
    const bool has_luma = (av_pix_fmt_desc_get(format)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) == 0;
    if (colours == Colours::grey_will_do && has_luma) image.layout.channels = 1;
    const bool deep = image.layout.type == SampleType::uint16;
    const auto wanted = image.layout.channels == 1 ? (deep ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8)
                                                   : (deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24);
    // Grey H.264 decodes as colour of no stated range, and stretching it would clip its shadows and highlights.
    const bool is_full_range = stored_as_grey || frame.color_range == AVCOL_RANGE_JPEG ||
                               (image.layout.channels == 1 && frame.color_range == AVCOL_RANGE_UNSPECIFIED);
    prepare({frame.width, frame.height, format, wanted, frame.colorspace, is_full_range ? 1 : 0});

    // The scaler's vector code writes past the end of a row.
    constexpr Index slack_bytes = 128;
    const Index stride = round_up(image.layout.row_bytes(), 64) + slack_bytes;
    padded_.resize(stride * frame.height);
    const std::array<std::uint8_t*, 4> planes = {padded_.data()};
    const std::array<int, 4> strides = {static_cast<int>(stride)};
    check(sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, planes.data(), strides.data()));
    image.allocate();
    for (Index y = 0; y < frame.height; ++y) std::memcpy(image.row(y), &padded_[y * stride], image.layout.row_bytes());
    return image;
  }

 private:
  using Settings = std::array<int, 6>;

  void prepare(const Settings& settings) {
    if (scaler_ && settings == settings_) return;
    const auto [width, height, from, to, colour_space, full_range] = settings;
    scaler_.reset(sws_alloc_context());
    // The ranges must be set first, or a plain copy of the luma is chosen. The flags give the same bits on every CPU.
    const std::array<std::pair<const char*, int>, 9> options = {
        {{"srcw", width},
         {"srch", height},
         {"src_format", from},
         {"src_range", full_range},
         {"dstw", width},
         {"dsth", height},
         {"dst_format", to},
         {"dst_range", 1},
         {"sws_flags", SWS_BILINEAR | SWS_ACCURATE_RND | SWS_BITEXACT | SWS_FULL_CHR_H_INT}}};
    for (const auto& [name, value] : options) check(av_opt_set_int(scaler_.get(), name, value, 0));
    settings_ = {};
    check(sws_init_context(scaler_.get(), nullptr, nullptr));
    const int* const matrix = sws_getCoefficients(colour_space);
    constexpr int unchanged = 1 << 16;
    sws_setColorspaceDetails(scaler_.get(), matrix, full_range, matrix, 1, 0, unchanged, unchanged);
    settings_ = settings;
  }

  std::unique_ptr<SwsContext, void (*)(SwsContext*)> scaler_{nullptr, sws_freeContext};
  Settings settings_{};
  std::vector<std::uint8_t> padded_;
};

class Decoder : public Video {
 public:
  Decoder(std::string path, int threads) : path_(std::move(path)), threads_(threads) {
    if (avcodec_find_decoder(demuxer_.stream().codecpar->codec_id) == nullptr) {
      throw InputError("this FFmpeg has no decoder for " + header_.codec);
    }
  }

  [[nodiscard]] const VideoHeader& header() const override { return header_; }

  VideoIndex make_index() override { return Demuxer(path_).make_index(); }

  Image decode(const VideoIndex& index, Index frame, Colours colours) override {
    const bool is_timed = index.seconds_per_tick > 0;
    const Index key = is_timed ? key_frame_before(index, frame) : 0;
    if (index.frames.at(frame).is_lost) {
      throw InputError("it is missing from the recording, or predicted from a frame that is");
    }
    if (!codec_ || frame < next_ || key > next_) restart(index, key);
    if (is_timed) {
      while (shown_timestamp() < index.frames[frame].timestamp) show_next(true);
    } else {
      for (; next_ <= frame; ++next_) {
        if (!index.frames[next_].is_lost) show_next(false);
      }
    }
    next_ = frame + 1;
    if (!is_intact_ || (is_timed && shown_timestamp() != index.frames[frame].timestamp)) {
      throw InputError("it is damaged, or predicted from a frame that is");
    }
    return converter_.convert(*shown_, colours);
  }

 private:
  static constexpr std::int64_t before_all = INT64_MIN;
  static constexpr std::int64_t after_all = INT64_MAX;

  static Index key_frame_before(const VideoIndex& index, Index frame) {
    while (frame > 0 && !index.frames[frame].is_key) --frame;
    return frame;
  }

  [[nodiscard]] std::int64_t shown_timestamp() const { return has_ended_ ? after_all : shown_->pts; }

  /// Containers seek by the time of decoding, or only roughly, and may land past the key frame; so ever earlier ones
  /// are tried, and at last the start of the file.
  AVPacket* first_packet(const VideoIndex& index, Index key) {
    const auto wanted = index.frames[key].timestamp;
    for (Index back = 0, from = key; from > 0; from = key_frame_before(index, std::max<Index>(0, key - back))) {
      if (!demuxer_.seek(index.frames[from].timestamp)) break;
      auto* packet = demuxer_.next_packet();
      while (packet != nullptr && (packet->flags & AV_PKT_FLAG_KEY) == 0) packet = demuxer_.next_packet();
      if (packet != nullptr && packet->pts != AV_NOPTS_VALUE && packet->pts <= wanted) return packet;
      back = 2 * back + 1;
    }
    if (codec_ || key > 0) demuxer_ = Demuxer(path_);
    return demuxer_.next_packet();
  }

  void restart(const VideoIndex& index, Index key) {
    waiting_ = first_packet(index, key);
    const auto& coded = *demuxer_.stream().codecpar;
    codec_.reset(avcodec_alloc_context3(avcodec_find_decoder(coded.codec_id)));
    check(avcodec_parameters_to_context(codec_.get(), &coded));
    // With threads over frames, a failure could not be pinned to its packet.
    codec_->thread_type = FF_THREAD_SLICE;
    // H.264 would take the start of an open group of pictures for damage; on one thread it flags what it conceals.
    const bool is_h264 = coded.codec_id == AV_CODEC_ID_H264;
    codec_->thread_count = is_h264 ? 1 : threads_;
    codec_->err_recognition = AV_EF_CRCCHECK | (is_h264 ? 0 : AV_EF_EXPLODE);
    // FFmpeg 5 takes a frame that it holds back at the end of a stream for the end itself.
    codec_->flags |= AV_CODEC_FLAG_BITEXACT | AV_CODEC_FLAG_OUTPUT_CORRUPT;
    codec_->opaque = &complaints_;
    if (!has_gaps_) has_gaps_ = std::ranges::any_of(index.frames, &VideoIndex::Frame::is_lost);
    check(avcodec_open2(codec_.get(), nullptr, nullptr));
    av_frame_unref(shown_.get());
    next_ = key;
    has_ended_ = false;
    damaged_.clear();
    spoilt_before_ = before_all;
    last_key_ = before_all;
  }

  /// Damage spoils all that is decoded after it and shown before the next key frame. The rule does not depend on where
  /// decoding began, so every team finds the same frames damaged.
  void note_packet(const AVPacket& packet, bool failed) {
    if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
      last_key_ = packet.pts;
      if (spoilt_before_ == after_all) spoilt_before_ = packet.pts;
    }
    if (failed && packet.pts >= last_key_) spoilt_before_ = after_all;
    if (failed || packet.pts < spoilt_before_) damaged_.insert(packet.pts);
  }

  /// Whether the packet was decoded without complaint.
  bool send_packet(bool is_timed) {
    const auto* packet = waiting_ != nullptr ? std::exchange(waiting_, nullptr) : demuxer_.next_packet();
    complaints_.bad_checksum = false;
    complaints_.absent_reference = false;
    const int status = avcodec_send_packet(codec_.get(), packet);
    if (status == AVERROR(ENOMEM)) check(status);
    if (packet == nullptr) return true;
    // A key frame needs no reference, and a stream with no gap in time may leave numbers out by design.
    const bool follows_loss = complaints_.absent_reference && *has_gaps_ && (packet->flags & AV_PKT_FLAG_KEY) == 0;
    const bool failed =
        status < 0 || complaints_.bad_checksum || follows_loss || (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
    if (is_timed) note_packet(*packet, failed);
    return status >= 0;
  }

  /// Without timestamps, a packet that yields nothing takes a frame's place.
  void show_next(bool is_timed) {
    is_intact_ = false;
    while (true) {
      const int status = avcodec_receive_frame(codec_.get(), shown_.get());
      if (status >= 0) break;
      has_ended_ = status == AVERROR_EOF;
      if (status == AVERROR(ENOMEM)) check(status);
      if (has_ended_ || (!send_packet(is_timed) && !is_timed)) return;
    }
    is_intact_ = damaged_.erase(shown_->pts) == 0 && shown_->decode_error_flags == 0 &&
                 (shown_->flags & AV_FRAME_FLAG_CORRUPT) == 0 && (is_timed || !complaints_.bad_checksum);
  }

  std::string path_;
  int threads_;
  Demuxer demuxer_{path_};
  VideoHeader header_ = demuxer_.header();
  Complaints complaints_;
  std::optional<bool> has_gaps_;  ///< known from the first decoding on
  Owned<AVCodecContext, avcodec_free_context> codec_;
  Owned<AVFrame, av_frame_free> shown_{av_frame_alloc()};
  Converter converter_;

  AVPacket* waiting_ = nullptr;  ///< read by a seek, and not yet decoded
  Index next_ = 0;               ///< the earliest frame that can be had without a restart
  bool is_intact_ = false;
  bool has_ended_ = false;
  std::set<std::int64_t> damaged_;  ///< timestamps of frames that are decoded and not yet shown
  std::int64_t spoilt_before_ = before_all;
  std::int64_t last_key_ = before_all;
};

}  // namespace

void take_over_log() {
  static std::once_flag silenced;
  std::call_once(silenced, av_log_set_callback, note_complaint);
}

}  // namespace tessera::io::ffmpeg

tessera::io::Video* tessera::io::tessera_open_video(const char* path, int threads) {
  ffmpeg::take_over_log();
  return new ffmpeg::Decoder(path, threads);
}
