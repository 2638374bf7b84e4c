#include "scored/stack/unwinder.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "libbase/os/fd_passing.hpp"
#include "libbase/os/files.hpp"
#include "libbase/os/process_tree.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxFrames = 256;
constexpr std::size_t kMaxNameBytes = 200;
constexpr std::string_view kDeleted = " (deleted)";
#ifdef __x86_64__
constexpr Dwarf_Word kAddressBits = ~Dwarf_Word{0};
#else
// ARM signs return addresses in their top bits, which elfutils before 0.191 does not know.
constexpr Dwarf_Word kAddressBits = (Dwarf_Word{1} << 48U) - 1;
#endif

// Separate debug files are not sought. Nodes would differ in which they have, and elfutils may download them.
int find_no_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/, Dwarf_Addr /*start*/,
                       const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*found*/) {
  return -1;
}

// Returns a function's name as its source has it, without its parameters and its symbol's version.
std::string readable_name(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@')));
  if (name.starts_with("_Z")) {
    const std::unique_ptr<char, decltype(&free)> plain(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
    if (plain) name = replace_all(plain.get(), "(anonymous namespace)::", "");
  }
  std::string shortened;
  for (int depth = 0; const char letter : name) {
    depth += letter == '(' || letter == '<' ? 1 : 0;
    if (depth == 0) shortened += letter;
    depth -= depth > 0 && (letter == ')' || letter == '>') ? 1 : 0;
  }
  // What is left may have a return type before it, and "const" or "[clone .cold]" after it.
  shortened = replace_all(shortened.substr(0, shortened.find(" [")), " const", "");
  return shortened.substr(shortened.rfind(' ') + 1, kMaxNameBytes);
}

// elfutils searches all of a file's symbols for each address, which takes milliseconds in PyTorch's libraries.
// The ranks mostly have the same frames, so each answer is kept.
std::string function_at(Dwfl_Module* module, Dwarf_Addr address, const std::string& file, Dwarf_Addr start) {
  static std::mutex mutex;
  struct Answer {
    std::once_flag is_sought;
    std::string name;
  };
  static std::map<std::pair<std::string, Dwarf_Addr>, Answer> known;
  const unsigned char* build_id = nullptr;
  GElf_Addr ignored = 0;
  const int id_bytes = std::max(dwfl_module_build_id(module, &build_id, &ignored), 0);
  const std::pair key(file + std::string(build_id, build_id + id_bytes), address - start);
  std::unique_lock lock(mutex);
  Answer& answer = known[key];
  lock.unlock();
  std::call_once(answer.is_sought, [&] {
    const char* symbol = dwfl_module_addrname(module, address);
    if (symbol != nullptr) answer.name = readable_name(symbol);
  });
  return answer.name;
}

std::vector<Dwarf_Word> in_dwarf_order(const user_regs_struct& all) {
#ifdef __x86_64__
  return {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8,
          all.r9,  all.r10, all.r11, all.r12, all.r13, all.r14, all.r15, all.rip};
#else
  std::vector<Dwarf_Word> words(std::begin(all.regs), std::end(all.regs));
  words.back() &= kAddressBits;
  words.push_back(all.sp);
  return words;
#endif
}

Dwarf_Word program_counter(const user_regs_struct& all) {
#ifdef __x86_64__
  return all.rip;
#else
  return all.pc;
#endif
}

}  // namespace

Unwinder::Unwinder(const TracedProcess& process) : process_(process), program_(program_of(process.pid())) {
  static const Dwfl_Callbacks kFiles{.find_elf = open_module, .find_debuginfo = find_no_debug_file};
  static const Dwfl_Thread_Callbacks kThreads{
      .next_thread = [](Dwfl* /*dwfl*/, void* /*unwinder*/, void** /*found*/) { return 0; },
      .get_thread =
          [](Dwfl* /*dwfl*/, pid_t /*thread*/, void* unwinder, void** found) {
            *found = unwinder;
            return true;
          },
      .memory_read = read_word,
      .set_initial_registers = set_registers};
  dwfl_ = dwfl_begin(&kFiles);
  dwfl_linux_proc_report(dwfl_, process.pid());
  dwfl_report_end(dwfl_, nullptr, nullptr);
  const auto adopt = [](Dwfl_Module* /*module*/, void** data, const char* name, Dwarf_Addr /*start*/,
                        void* self) {
    *data = self;
    if (Path(name).filename().native().starts_with("libpython"))
      static_cast<Unwinder*>(self)->has_python_ = true;
    return int{DWARF_CB_OK};
  };
  has_python_ = program_.starts_with("python");
  dwfl_getmodules(dwfl_, adopt, this, 0);
  dwfl_attach_state(dwfl_, nullptr, process.pid(), &kThreads, this);
}

// elfutils' own function would look for a container's files on the host, and would try to trace the process
// itself.
int Unwinder::open_module(Dwfl_Module* module, void** unwinder, const char* name, Dwarf_Addr start,
                          char** /*file*/, Elf** elf) {
  Unwinder& self = *static_cast<Unwinder*>(*unwinder);
  if (std::string_view(name).starts_with("[vdso")) {
    Dwarf_Addr end = start;
    dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
    self.vdso_.resize(end - start);
    *elf = elf_memory(self.vdso_.data(), self.process_.read(start, self.vdso_));
    return -1;
  }
  // The program can be read even after it has been rebuilt.
  const std::string path = Path(name).filename() == self.program_
                               ? fmt::format("/proc/{}/exe", self.process_.pid())
                               : fmt::format("/proc/{}/root{}", self.process_.pid(), name);
  // A GPU's device is mapped too, and must not be opened.
  struct stat about{};
  if (stat(path.c_str(), &about) != 0 || !S_ISREG(about.st_mode)) return -1;
  return open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

bool Unwinder::read_word(Dwfl* /*dwfl*/, Dwarf_Addr address, Dwarf_Word* word, void* unwinder) {
  const Unwinder& self = *static_cast<Unwinder*>(unwinder);
  const std::uint64_t offset = address - stack_pointer(self.state_->registers);
  if (offset < self.state_->stack_bytes && self.state_->stack_bytes - offset >= sizeof *word) {
    std::memcpy(word, &self.state_->stack[offset], sizeof *word);
  } else if (self.process_.read(address, bytes_of(*word)) != sizeof *word) {
    return false;
  }
  *word &= kAddressBits;
  return true;
}

bool Unwinder::set_registers(Dwfl_Thread* thread, void* unwinder) {
  const user_regs_struct& registers = static_cast<Unwinder*>(unwinder)->state_->registers;
  const std::vector<Dwarf_Word> words = in_dwarf_order(registers);
  dwfl_thread_state_register_pc(thread, program_counter(registers));
  return dwfl_thread_state_registers(thread, 0, static_cast<unsigned>(words.size()), words.data());
}

std::vector<pb::Frame> Unwinder::unwind(pid_t thread, const TraceReply& state) {
  using Addresses = std::vector<Dwarf_Addr>;
  const auto collect = [](Dwfl_Frame* frame, void* found) {
    Addresses& addresses = *static_cast<Addresses*>(found);
    Dwarf_Addr address = 0;
    bool is_interrupted = false;
    if (!dwfl_frame_pc(frame, &address, &is_interrupted)) return int{DWARF_CB_ABORT};
    // A return address may already belong to the next line, or the next function.
    addresses.push_back(is_interrupted ? address : address - 1);
    return int{addresses.size() < kMaxFrames ? DWARF_CB_OK : DWARF_CB_ABORT};
  };
  Addresses addresses;
  state_ = &state;
  dwfl_getthread_frames(dwfl_, thread, collect, &addresses);
  std::vector<pb::Frame> frames;
  frames.reserve(addresses.size());
  for (const Dwarf_Addr address : addresses) frames.push_back(describe(address));
  // Where the program has lines, the functions without any are from libraries that were linked into it.
  if (std::ranges::any_of(frames, &pb::Frame::line)) {
    for (pb::Frame& frame : frames) frame.set_is_own(frame.line() != 0);
  }
  return frames;
}

pb::Frame Unwinder::describe(Dwarf_Addr address) const {
  pb::Frame frame;
  Dwfl_Module* module = dwfl_addrmodule(dwfl_, address);
  if (module == nullptr) return frame;
  Dwarf_Addr start = 0;
  const std::string path =
      dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  const std::string file = Path(path).filename();
  frame.set_file(file.starts_with("[vdso") ? "vdso" : replace_all(file, kDeleted, ""));
  frame.set_function(function_at(module, address, frame.file(), start));
  if (frame.function().empty()) frame.set_offset(address - start);
  frame.set_is_own(file == program_ && !file.starts_with("python"));

  // A library's table of lines can take seconds to load, so only the program's own is read.
  Dwfl_Line* place = frame.is_own() ? dwfl_module_getsrc(module, address) : nullptr;
  int line = 0;
  const char* source =
      place != nullptr ? dwfl_lineinfo(place, nullptr, &line, nullptr, nullptr, nullptr) : nullptr;
  if (source == nullptr) return frame;
  frame.set_file(Path(source).filename().native());
  frame.set_line(static_cast<std::uint32_t>(line));
  return frame;
}

}  // namespace sc
