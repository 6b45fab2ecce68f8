#include "io/video/encoder.hpp"

extern "C" {
#include <libavutil/opt.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "io/video/demuxer.hpp"

namespace tessera::io::ffmpeg {
namespace {

void check_written(int status) {
  if (status >= 0) return;
  std::array<char, AV_ERROR_MAX_STRING_SIZE> cause{};
  av_strerror(status, cause.data(), cause.size());
  throw SystemError(std::string("cannot write the video: ") + cause.data());
}

void close_output(AVFormatContext** format) {
  avio_closep(&(*format)->pb);
  avformat_free_context(*format);
}

class Encoder : public VideoEncoder {
 public:
  Encoder(const std::string& path, ImageSize size, double frames_per_second) {
    const auto url = "file:" + path;
    AVFormatContext* format = nullptr;
    check_written(avformat_alloc_output_context2(&format, nullptr, "mp4", url.c_str()));
    format_.reset(format);
    const auto* x264 = avcodec_find_encoder_by_name("libx264");
    codec_.reset(avcodec_alloc_context3(x264 != nullptr ? x264 : avcodec_find_encoder(AV_CODEC_ID_MPEG4)));
    stream_ = avformat_new_stream(format, nullptr);
    if (!codec_ || stream_ == nullptr) throw std::bad_alloc();
    for (auto* frame : {rgb_.get(), yuv_.get()}) {
      frame->width = codec_->width = static_cast<int>(size.columns);
      frame->height = codec_->height = static_cast<int>(size.rows);
      frame->format = frame == rgb_.get() ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_YUV420P;
      check_written(av_frame_get_buffer(frame, 0));
    }
    codec_->pix_fmt = AV_PIX_FMT_YUV420P;
    // What the scaler makes unless it is told otherwise.
    codec_->colorspace = AVCOL_SPC_SMPTE170M;
    codec_->color_range = AVCOL_RANGE_MPEG;
    codec_->framerate = av_d2q(frames_per_second, 65535);
    stream_->time_base = codec_->time_base = av_inv_q(codec_->framerate);
    codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    codec_->thread_count = 0;
    if (x264 != nullptr) {
      av_opt_set(codec_->priv_data, "preset", "veryfast", 0);
      av_opt_set(codec_->priv_data, "crf", "18", 0);
    } else {
      codec_->qmax = 3;
    }
    check_written(avcodec_open2(codec_.get(), nullptr, nullptr));
    check_written(avcodec_parameters_from_context(stream_->codecpar, codec_.get()));
    scaler_.reset(sws_getContext(codec_->width, codec_->height, AV_PIX_FMT_RGB24, codec_->width, codec_->height,
                                 AV_PIX_FMT_YUV420P, SWS_BILINEAR | SWS_ACCURATE_RND, nullptr, nullptr, nullptr));
    if (!scaler_) throw std::bad_alloc();
    check_written(avio_open(&format->pb, url.c_str(), AVIO_FLAG_WRITE));
    check_written(avformat_write_header(format, nullptr));
  }

  void add(const Image& frame) override {
    // The scaler's vector code reads past the end of a row, and FFmpeg's own frames have room for that.
    const Index bytes = frame.layout.row_bytes();
    for (Index y = 0; y < codec_->height; ++y)
      std::memcpy(rgb_->data[0] + y * rgb_->linesize[0], &frame.bytes[y * bytes], bytes);
    check_written(av_frame_make_writable(yuv_.get()));
    sws_scale(scaler_.get(), rgb_->data, rgb_->linesize, 0, codec_->height, yuv_->data, yuv_->linesize);
    yuv_->pts = frames_++;
    encode(yuv_.get());
  }

  void finish() override {
    encode(nullptr);
    check_written(av_write_trailer(format_.get()));
    check_written(avio_closep(&format_->pb));
  }

 private:
  void encode(const AVFrame* frame) {
    check_written(avcodec_send_frame(codec_.get(), frame));
    for (;;) {
      const int status = avcodec_receive_packet(codec_.get(), packet_.get());
      if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
      check_written(status);
      // Without a duration, players drop the last frame.
      packet_->duration = 1;
      av_packet_rescale_ts(packet_.get(), codec_->time_base, stream_->time_base);
      check_written(av_interleaved_write_frame(format_.get(), packet_.get()));
    }
  }

  Owned<AVFormatContext, close_output> format_;
  Owned<AVCodecContext, avcodec_free_context> codec_;
  AVStream* stream_ = nullptr;
  std::unique_ptr<SwsContext, decltype(&sws_freeContext)> scaler_{nullptr, sws_freeContext};
  Owned<AVFrame, av_frame_free> rgb_{av_frame_alloc()};
  Owned<AVFrame, av_frame_free> yuv_{av_frame_alloc()};
  Owned<AVPacket, av_packet_free> packet_{av_packet_alloc()};
  std::int64_t frames_ = 0;
};

}  // namespace
}  // namespace tessera::io::ffmpeg

tessera::io::VideoEncoder* tessera::io::tessera_create_video(const char* path, ImageSize size,
                                                             double frames_per_second) {
  ffmpeg::take_over_log();
  return new ffmpeg::Encoder(path, size, frames_per_second);
}
