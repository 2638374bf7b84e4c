// Writes Prometheus's text format.
#pragma once

#include <initializer_list>

#include <fmt/core.h>

#include "libbase/text/text.hpp"

namespace sc {

class Exposition {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  static constexpr std::size_t kMaxLabelBytes = 255;

  // Each of these starts a metric family, to which the samples that follow belong.
  Exposition& gauge(std::string_view name, std::string_view help) { return family("gauge", name, help); }
  Exposition& counter(std::string_view name, std::string_view help) { return family("counter", name, help); }
  Exposition& histogram(std::string_view name, std::string_view help) {
    return family("histogram", name, help);
  }

  template <typename Number>
  void sample(Number value, Labels labels = {}, std::string_view suffix = "") {
    text_ += name_;
    text_ += suffix;
    for (char before = '{'; const auto& [label, text] : labels) {
      text_ += fmt::format(R"({}{}="{}")", before, label, escaped(text));
      before = ',';
    }
    text_ += fmt::format("{} {}\n", std::empty(labels) ? "" : "}", +value);
  }

  std::string take() { return std::move(text_); }

 private:
  // Makes a label's value safe, because one stray byte in a job's name would fail the whole scrape.
  static std::string escaped(std::string_view text) {
    return replace_all(replace_all(printable(text, kMaxLabelBytes), "\\", "\\\\"), "\"", "\\\"");
  }

  Exposition& family(std::string_view type, std::string_view name, std::string_view help) {
    name_ = fmt::format("scorewatch_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    return *this;
  }

  std::string name_;
  std::string text_;
};

}  // namespace sc
