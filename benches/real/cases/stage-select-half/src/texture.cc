// Adds an opaque alpha channel to half-precision textures.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

struct Texel {
  float part[4];
};

template <int Depth> struct Texture {
  std::vector<__fp16> samples;

  int size() const { return static_cast<int>(samples.size() / Depth); }

  Texel read(int at) const {
    Texel texel;
    texel.part[3] = 1.0f;
    for (int i = 0; i < Depth; ++i) texel.part[i] = samples[at * Depth + i];
    return texel;
  }

  void write(int at, Texel texel) {
    for (int i = 0; i < Depth; ++i) samples[at * Depth + i] = texel.part[i];
  }
};

void add_alpha(const Texture<3> &rgb, Texture<4> &rgba) {
  for (int at = 0, end = std::min(rgb.size(), rgba.size()); at < end; ++at) rgba.write(at, rgb.read(at));
}

std::map<std::string, Texture<4>> upload(const std::map<std::string, Texture<3>> &atlas) {
  std::map<std::string, Texture<4>> uploaded;
  for (const auto &[name, rgb] : atlas) {
    Texture<4> &rgba = uploaded[name + ".rgba"];
    rgba.samples.resize(4 * rgb.size());
    add_alpha(rgb, rgba);
  }
  return uploaded;
}
