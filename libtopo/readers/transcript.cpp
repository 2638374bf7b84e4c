#include "libtopo/readers/transcript.hpp"

#include <algorithm>
#include <set>

#include "libbase/text/encoding.hpp"
#include "libbase/text/units.hpp"
#include "libtopo/json.hpp"
#include "libtopo/readers/scanner.hpp"
#include "libtopo/readers/terminal.hpp"

namespace sc::topo::readers {
namespace {

constexpr std::size_t kMaxBytes = 256 * kMiB;
// The lines are limited too, because a short line takes more memory to keep than its text does.
constexpr std::ptrdiff_t kMaxLines = 5'000'000;
constexpr std::size_t kMaxQuotedMessages = 10;

// Recognizes comments, progress reports and a session's banners, which say nothing about the fabric.
bool is_noise(std::string_view line) {
  return line.starts_with('#') || line == "EOF" || contains(line, "sim_connect: attached") ||
         begins_with_any(line, {"DR path", "[sudo]", "Last login:", "Script started", "Script done", "%YAML"});
}

// Says how to mend a line that mail, a word processor or `cat` has changed. It returns "" for any other line.
std::string_view advice_on_rewritten(std::string_view line) {
  if (is_noise(line) || is_message(line)) return {};
  if (line.starts_with('>') && line.find_first_not_of("> ") != std::string_view::npos)
    return R"(begins with ">", as in quoted mail; remove the ">" from the start of each line)";
  if (contains(line, "\u201c") || contains(line, "\u201d"))
    return R"(has curly quotes; replace each with a plain ")";
  if (contains(line, "Link layer:") && contains(line, "CA '"))
    return R"(joins two outputs; start a new line before "CA")";
  return {};
}

std::size_t indent_of(const Line& line) { return line.text.find_first_not_of(' '); }

class TranscriptReader {
 public:
  TranscriptReader(const SavedFile& file, std::string_view text) : text_(text) { output_.file = file.name; }

  Result<Transcript> read() {
    for (const Passage& passage : split_passages(text_)) {
      if (const auto done = read_passage(passage); !done) return fail(done.error());
    }
    if (transcript_.pieces.empty() && transcript_.netplans.empty()) return nothing_known();
    report_unread();
    return std::move(transcript_);
  }

 private:
  Result<> read_passage(const Passage& passage) {
    for (const Line& line : passage.lines) {
      const std::string_view advice = advice_on_rewritten(trim(line.text));
      if (!advice.empty())
        return fail("{}: this line {}, or save the output again", output_.place(line), advice);
    }
    host_ = passage.host;
    runs_.clear();
    for (std::size_t at = 0; at < passage.lines.size(); ++at) {
      const Line line{passage.lines[at].number, trim(passage.lines[at].text)};
      if (opens_netplan(line.text)) {
        at = take_netplan(passage.lines, at);
      } else if (const auto taken = take(line); !taken) {
        return taken;
      }
    }
    return end_output();
  }

  Result<> take(const Line& line) {
    const Format* owner = format_claiming(line.text);
    if (owner == nullptr && format_ != nullptr && format_->continues != nullptr &&
        format_->continues(line.text)) {
      output_.lines.push_back(line);
      return {};
    }
    if (owner == nullptr) return set_aside(line);
    const auto heading = device_heading(*owner, line.text);
    if (owner != format_ || (heading && headings_.contains(*heading))) {
      if (const auto ended = end_output(); !ended) return ended;
      format_ = owner;
      output_.tool = owner->tool;
    }
    if (heading) headings_.insert(*heading);
    output_.lines.push_back(line);
    return {};
  }

  // Returns the part of a line that names a device of the host, if it does. A host lists each of its devices
  // once, so a heading that comes again begins another host's output.
  static std::optional<std::string_view> device_heading(const Format& format, std::string_view line) {
    if (!format.describes_one_host || (&format == &kIbstat && !contains(line, "'"))) return {};
    if (&format == &kIbvDevinfo && !line.starts_with("hca_id")) return {};
    if (&format == &kRdmaLink)
      line = line.substr(0, std::min(line.find(" subnet_prefix"), line.find(" state")));
    return line.substr(0, line.rfind(" ("));
  }

  Result<> set_aside(const Line& line) {
    if (is_noise(line.text)) return {};
    if (is_message(line.text)) {
      messages_.push_back(line);
      return {};
    }
    const bool ends_in_mid_line = line.text.end() == text_.end();
    if (ends_in_mid_line && format_ != nullptr && output_.lines.back().number + 1 == line.number) {
      return output_.damaged(line);
    }
    unknown_.push_back(line);
    return {};
  }

  Result<> end_output() {
    if (format_ == nullptr) return {};
    auto fabric = format_->read(output_);
    if (!fabric) return fail(fabric.error());
    transcript_.pieces.push_back(
        {format_->tool, format_->describes_one_host, std::string(host_), runs_[format_]++, std::move(*fabric)});
    format_ = nullptr;
    output_.lines.clear();
    headings_.clear();
    return {};
  }

  // Copies the lines that are indented under "network:", and returns the index of the last. Each keeps its line
  // number, so that errors point into the user's file.
  std::size_t take_netplan(const std::vector<Line>& lines, std::size_t first) {
    const std::size_t margin = indent_of(lines[first]);
    std::string yaml;
    std::size_t number = 1;
    std::size_t at = first;
    for (; at < lines.size(); ++at) {
      const std::string_view text = trim(lines[at].text);
      if (text.starts_with('#')) continue;
      if (at != first && indent_of(lines[at]) <= margin && !has_lost_indentation(text)) break;
      yaml.append(lines[at].number - number, '\n').append(lines[at].text);
      number = lines[at].number;
    }
    transcript_.netplans.push_back({std::string(host_), {std::string(output_.file), std::move(yaml)}});
    return at - 1;
  }

  // Recognizes a line of netplan that lacks its indentation. It is left in, so that the YAML reader rejects it.
  static bool has_lost_indentation(std::string_view line) {
    return begins_with_any(line,
                           {"version:", "renderer:", "ethernets:", "addresses:", "mtu:", "dhcp4:", "}"}) ||
           (line.ends_with(':') && (line.starts_with("en") || line.starts_with("eth")) && !contains(line, " "));
  }

  void report_unread() {
    for (std::size_t index = 0; index < std::min(messages_.size(), kMaxQuotedMessages); ++index) {
      const Line& line = messages_[index];
      transcript_.gaps.push_back(fmt::format("{}: the output may be incomplete, for it has the message \"{}\".",
                                             output_.place(line), printable(line.text, 200)));
    }
    if (messages_.size() > kMaxQuotedMessages) {
      transcript_.gaps.push_back(fmt::format("{} has {}.", printable(output_.file),
                                             count_of(messages_.size() - kMaxQuotedMessages, "more message")));
    }
    if (unknown_.empty()) return;
    transcript_.gaps.push_back(fmt::format("{}: skipped {} of no known kind, from \"{}\" on.",
                                           output_.place(unknown_.front()), count_of(unknown_.size(), "line"),
                                           printable(unknown_.front().text, 80)));
  }

  tl::unexpected<Error> nothing_known() const {
    constexpr std::string_view kAdvice =
        "give the output of ibstat, ibstatus, ibv_devinfo, rdma link, sminfo, iblinkinfo, ibnetdiscover, "
        "ibdev2netdev or nmcli device, a netplan file, or a saved fabric";
    if (!messages_.empty()) {
      return fail("{}: the command failed with \"{}\"; {}", output_.place(messages_.front()),
                  printable(messages_.front().text, 200), kAdvice);
    }
    if (unknown_.empty())
      return fail("{}:1: the file is empty, or has no output in it; {}", printable(output_.file), kAdvice);
    return fail("{}: \"{}\" is of no known kind; {}", output_.place(unknown_.front()),
                printable(unknown_.front().text, 80), kAdvice);
  }

  std::string_view text_;
  Transcript transcript_;
  std::vector<Line> messages_;
  std::vector<Line> unknown_;
  // These describe the passage that is being read.
  std::string_view host_;
  std::map<const Format*, unsigned> runs_;
  // These describe the output that is being collected.
  const Format* format_ = nullptr;
  Output output_;
  std::set<std::string_view> headings_;
};

// Returns what is inside a Markdown code fence, if the whole text is one.
std::string_view without_fence(std::string_view text) {
  text = trim(text);
  const auto first_line_end = text.find('\n');
  if (!text.starts_with("```") || !text.ends_with("\n```")) return text;
  text.remove_suffix(3);
  return text.substr(first_line_end);
}

// Reads a file that begins with "{", which is either netplan in YAML's flow style or a saved fabric.
Result<Transcript> read_braced(const SavedFile& file, const std::string& text) {
  Transcript transcript;
  if (opens_netplan(trim(trim(text).substr(1)))) {
    transcript.netplans.push_back({{}, {file.name, text}});
    return transcript;
  }
  auto fabric = from_json(text);
  if (!fabric) return fail("{}: {}", printable(file.name), fabric.error().message);
  transcript.pieces.emplace_back().fabric = std::move(*fabric);
  return transcript;
}

}  // namespace

Result<Transcript> read_transcript(const SavedFile& file) {
  const std::string name = printable(file.name);
  if (file.bytes.size() > kMaxBytes) return fail("{} is larger than {} MiB; split it", name, kMaxBytes / kMiB);
  auto text = decode_text(file.bytes);
  if (!text) return fail("{} {}", name, text.error().message);
  if (trim(*text).starts_with('{')) return read_braced(file, *text);
  if (const auto inner = without_fence(*text); trim(inner).starts_with('{'))
    return read_braced(file, std::string(inner));
  if (std::ranges::count(*text, '\n') > kMaxLines)
    return fail("{} has more than {} lines; split it", name, kMaxLines);
  *text = plain_text(*text);
  return TranscriptReader(file, *text).read();
}

}  // namespace sc::topo::readers
