// Drives a headless Chromium with one page, by the DevTools protocol over a pair of pipes.
#pragma once

#include "tests/cluster/harness/host.hpp"

namespace sc::test {

class Browser {
 public:
  static bool is_installed();

  // Starts Chromium on `host`, which has no route to the outside, and returns once the page has begun to load.
  Browser(const Host& host, std::string_view url);
  // Starts it in the test's own network.
  explicit Browser(std::string_view url);
  void close() { process_.kill(); }

  // Returns the value of a JavaScript expression. A string is returned as it is, and anything else as JSON.
  std::string evaluate(std::string_view expression);
  // Returns the visible text of the first element that matches, with each run of white space reduced to one
  // blank.
  std::string text(std::string_view selector);
  void await_text(std::string_view selector, std::string_view part);
  int count(std::string_view selector);

  void focus(std::string_view selector);
  // Types into the element that has the focus.
  void type(std::string_view text);
  void press_enter();
  void resize(int width, int height);
  // Makes the window as narrow as a phone, and returns whether nothing then scrolls sideways.
  bool fits_a_phone();

  // Returns the page's uncaught exceptions, and whatever its Content-Security-Policy refused.
  const Words& errors() const { return errors_; }

 private:
  Browser(const Words& command, std::string_view url);
  // Calls a DevTools method. `parameters` and the result are JSON.
  std::string call(std::string_view method, std::string_view parameters);
  std::string receive();

  Pipe commands_ = must(make_pipe());
  Pipe replies_ = must(make_pipe());
  Process process_;
  std::string unread_;
  std::string session_;
  int calls_ = 0;
  Words errors_;
  Words failed_loads_;  // These do not count as errors, since a test may stop the server.
};

}  // namespace sc::test
