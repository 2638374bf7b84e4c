// Headless Chromium with one page, driven by the DevTools protocol over a pair of pipes.
#pragma once

#include "tests/cluster/harness/host.hpp"

namespace sc::test {

class Browser {
 public:
  static bool is_installed();

  // Starts on `host`, which has no route out, and returns once the page is on its way.
  Browser(const Host& host, std::string_view url);

  // The value of a JavaScript expression: a string as it is, and anything else as JSON.
  std::string evaluate(std::string_view expression);
  // What a reader sees in the first element that matches, with each run of white space as one blank.
  std::string text(std::string_view selector);
  void await_text(std::string_view selector, std::string_view part);
  int count(std::string_view selector);

  void focus(std::string_view selector);
  // Into the element that has the focus.
  void type(std::string_view text);
  void press_enter();
  void resize(int width, int height);

  // Uncaught exceptions, and whatever the Content-Security-Policy refused.
  const Words& errors() const { return errors_; }

 private:
  // `parameters` and the result are JSON.
  std::string call(std::string_view method, std::string_view parameters);
  std::string receive();

  Pipe commands_ = must(make_pipe());
  Pipe replies_ = must(make_pipe());
  Process process_;
  std::string unread_;
  std::string session_;
  int calls_ = 0;
  Words errors_;
  Words failed_loads_;  // no errors, since a test may stop the server
};

}  // namespace sc::test
