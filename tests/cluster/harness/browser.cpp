#include "tests/cluster/harness/browser.hpp"

#include <array>

#include <nlohmann/json.hpp>

#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

using Json = nlohmann::json;

// Chromium aborts its page loads when the host gains an address, as a new host does when its IPv6 link-local
// address becomes ready. This script removes those addresses, which may fail harmlessly on a kernel without
// IPv6.
constexpr const char* kSettleScript = R"(for device in $(ls /sys/class/net); do
  ip link set "$device" addrgenmode none; ip -6 address flush dev "$device" scope link
done
)";
// Chromium reads commands from descriptor 3 and replies on descriptor 4. Its own sandbox is off, because that
// refuses to run as root.
constexpr const char* kStartScript = R"(exec chromium --headless --no-sandbox --disable-gpu --no-first-run \
  --disable-background-networking --disable-component-update --no-proxy-server --user-data-dir="$HOME/chromium" \
  --remote-debugging-pipe 3<&0 4>&1 </dev/null >&2)";

std::string literal(std::string_view text) { return Json(text).dump(); }

bool is_error(const Json& message) {
  return message.value("method", "") == "Runtime.exceptionThrown" ||
         message.value("/params/entry/source"_json_pointer, "") == "security";
}

bool is_failed_load(const Json& message) {
  return message.value("/params/entry/source"_json_pointer, "") == "network";
}

}  // namespace

bool Browser::is_installed() { return run({"sh", "-c", "command -v chromium"}).code == 0; }

Browser::Browser(const Host& host, std::string_view url)
    : Browser(host.command({"sh", "-c", std::string(kSettleScript) + kStartScript}), url) {}

Browser::Browser(std::string_view url) : Browser(Words{"sh", "-c", kStartScript}, url) {}

Browser::Browser(const Words& command, std::string_view url)
    : process_(command, {.in = commands_.read_end.get(), .out = replies_.write_end.get(), .log = "chromium"}) {
  set_nonblocking(replies_.read_end.get());
  const Json page = Json::parse(call("Target.createTarget", R"({"url": "about:blank"})"));
  const Json attachment = {{"targetId", page.at("targetId")}, {"flatten", true}};
  session_ = Json::parse(call("Target.attachToTarget", attachment.dump())).at("sessionId");
  call("Runtime.enable", "{}");
  call("Log.enable", "{}");
  const Json visit = Json::parse(call("Page.navigate", Json{{"url", url}}.dump()));
  if (visit.contains("errorText")) throw std::runtime_error(fmt::format("{}: {}", url, visit.dump()));
}

std::string Browser::evaluate(std::string_view expression) {
  const Json request = {{"expression", expression}, {"returnByValue", true}, {"awaitPromise", true}};
  const Json reply = Json::parse(call("Runtime.evaluate", request.dump()));
  if (reply.contains("exceptionDetails"))
    throw std::runtime_error(fmt::format("{}: {}", expression, reply.dump()));
  const Json value = reply.at("result").value("value", Json());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

bool Browser::fits_a_phone() {
  resize(360, 740);
  return evaluate(
             "[...document.querySelectorAll('html, section, details[open] .details')].every(e => e.scrollWidth "
             "<= e.clientWidth)") == "true";
}

std::string Browser::text(std::string_view selector) {
  return evaluate(
      fmt::format(R"((document.querySelector({})?.innerText ?? '').replace(/\s+/g, ' '))", literal(selector)));
}

void Browser::await_text(std::string_view selector, std::string_view part) {
  std::string last;
  try {
    await(fmt::format("`{}` in {}", part, selector), [&] {
      last = text(selector);
      return contains(last, part);
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; it last held `{}`. The page's errors: {}\nIts failed loads: {}",
                                         error.what(), last, join(errors_, "\n"), join(failed_loads_, "\n")));
  }
}

int Browser::count(std::string_view selector) {
  return std::stoi(evaluate(fmt::format("document.querySelectorAll({}).length", literal(selector))));
}

void Browser::focus(std::string_view selector) {
  evaluate(fmt::format("document.querySelector({}).focus()", literal(selector)));
}

void Browser::type(std::string_view text) { call("Input.insertText", Json{{"text", text}}.dump()); }

void Browser::press_enter() {
  call("Input.dispatchKeyEvent", R"({"type": "keyDown", "key": "Enter", "text": "\r"})");
  call("Input.dispatchKeyEvent", R"({"type": "keyUp", "key": "Enter"})");
}

void Browser::resize(int width, int height) {
  const Json screen = {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}};
  call("Emulation.setDeviceMetricsOverride", screen.dump());
}

std::string Browser::call(std::string_view method, std::string_view parameters) {
  Json command = {{"id", ++calls_}, {"method", method}, {"params", Json::parse(parameters)}};
  if (!session_.empty()) command["sessionId"] = session_;
  must(write_all(commands_.write_end.get(), command.dump() + '\0'));
  for (;;) {
    const Json message = Json::parse(receive());
    if (is_error(message)) errors_.push_back(message.at("params").dump());
    if (is_failed_load(message)) failed_loads_.push_back(message.at("params").dump());
    if (message.value("id", 0) != calls_) continue;
    if (message.contains("error")) throw std::runtime_error(fmt::format("{}: {}", method, message.dump()));
    return message.at("result").dump();
  }
}

// Returns Chromium's next message. Each message ends with a zero byte.
std::string Browser::receive() {
  await("Chromium to answer", [&] {
    std::array<char, 65536> bytes{};
    const ssize_t size = read(replies_.read_end.get(), bytes.data(), bytes.size());
    if (size > 0) unread_.append(bytes.data(), static_cast<std::size_t>(size));
    if (!process_.running()) throw std::runtime_error("Chromium has ended");
    return unread_.find('\0') != std::string::npos;
  });
  std::string message = unread_.substr(0, unread_.find('\0'));
  unread_.erase(0, message.size() + 1);
  return message;
}

}  // namespace sc::test
