// The layout of every --help. The man pages and bash completion parse it, so we cannot use CLI11's own layout,
// which changes between versions.
#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace sc {

class HelpLayout : public CLI::Formatter {
 public:
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode /*mode*/) const override {
    std::string usage = name + " [OPTIONS]";
    std::string positionals;
    std::string options;
    std::string subcommands;
    for (const CLI::Option* option : app->get_options()) {
      const bool is_positional = !option->nonpositional();
      if (is_positional) usage += " " + make_option_usage(option);
      std::string& rows = is_positional ? positionals : options;
      rows +=
          row(make_option_name(option, is_positional) + make_option_opts(option), option->get_description());
    }
    for (const CLI::App* command : app->get_subcommands({}))
      subcommands += row(command->get_name(), command->get_description());
    if (!subcommands.empty()) usage += " [SUBCOMMAND]";
    const std::string footer = app->get_footer();
    return fmt::format("{}\nUsage: {}\n{}{}{}\n{}{}", app->get_description(), usage,
                       section("Positionals", positionals), section("Options", options),
                       section("Subcommands", subcommands), footer, footer.empty() ? "" : "\n");
  }

 private:
  static std::string row(const std::string& term, const std::string& meaning) {
    constexpr std::size_t kWidth = 26;
    if (term.size() > kWidth) return fmt::format("  {}\n  {:{}}  {}\n", term, "", kWidth, meaning);
    return fmt::format("  {:{}}  {}\n", term, kWidth, meaning);
  }

  static std::string section(std::string_view title, const std::string& rows) {
    return rows.empty() ? "" : fmt::format("\n{}:\n{}", title, rows);
  }
};

// Gives `app` the layout. Call it before adding subcommands, which inherit it.
inline void use_help_layout(CLI::App& app) { app.formatter(std::make_shared<HelpLayout>()); }

}  // namespace sc
